#include "history/revisions.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/escape.h"
#include "util/text.h"

#define EARLIER_KEY "earlier_revisions"
#define HEADING_START "==> revision "
#define BARE_HEADING "==> no revision <==\n"

int revision__check(const char *revision, struct error *error)
{
	__cleanup(cleanup_free) char *printable =
		escape__printable_copy(revision, strlen(revision));

	if (strlen(revision) <= MAX_REVISION && strcmp(printable, revision) == 0)
		return 0;
	return error__set(error, -EINVAL, "a revision must be printable, and at most %d bytes",
			  MAX_REVISION);
}

const char *revision__of(const json_t *metrics)
{
	return json_string_value(json_object_get(metrics, "revision"));
}

struct revisions revisions__of(const struct series *series)
{
	struct revisions all = { 0 };

	for (size_t i = 0; i < series->count; i++) {
		const struct series_entry *day = &series->entries[i];
		json_t *earlier;
		size_t at;

		json_array_foreach(json_object_get(day->metrics, EARLIER_KEY), at, earlier)
			if (json_is_object(earlier))
				ARRAY_PUSH(all.items, all.count, all.capacity,
					   (struct dated_entry){ day->date, json_incref(earlier) });
		ARRAY_PUSH(all.items, all.count, all.capacity,
			   (struct dated_entry){ day->date, json_incref(day->metrics) });
	}
	return all;
}

void revisions__free(struct revisions *revisions)
{
	for (size_t i = 0; i < revisions->count; i++)
		json_decref(revisions->items[i].metrics);
	free(revisions->items);
}

void revisions__detach(json_t *metrics)
{
	json_object_del(metrics, EARLIER_KEY);
}

bool revisions__join_day(const struct revisions *revisions, history_date date, json_t *metrics)
{
	json_auto_t *earlier = json_array();
	bool replaces = false;

	for (size_t i = 0; i < revisions->count; i++) {
		json_auto_t *entry = NULL;

		if (revisions->items[i].date != date)
			continue;
		entry = json_copy(revisions->items[i].metrics);
		revisions__detach(entry);
		if (strcmp(revision__of(entry) ?: "", revision__of(metrics) ?: "") != 0) {
			json_array_append(earlier, entry);
			continue;
		}
		replaces = true;
		/* A new entry has all of rbloupe's keys, so any others are somebody's own. */
		json_object_update_missing(metrics, entry);
	}
	if (json_array_size(earlier))
		json_object_set(metrics, EARLIER_KEY, earlier);
	return replaces;
}

void revisions__join_reports(struct buffer *out, const char *revision, const char *report,
			     const char *earlier)
{
	__cleanup(cleanup_free) char *heading =
		revision ? xasprintf(HEADING_START "%s <==\n", revision) : xstrdup(BARE_HEADING);
	__cleanup(buffer__free) struct buffer others = { 0 };
	bool is_kept = revision;

	for (const char *line = earlier, *end; *line; line = end) {
		end = strchrnul(line, '\n');
		end += *end == '\n';
		if (text__after(line, HEADING_START) || text__after(line, BARE_HEADING))
			is_kept = !text__after(line, heading);
		else if (line == earlier && is_kept)
			buffer__add(&others, BARE_HEADING);
		if (is_kept)
			buffer__append(&others, line, end - line);
	}
	buffer__printf(out, "%s%s%s", revision || others.length ? heading : "", report,
		       buffer__string(&others));
}
