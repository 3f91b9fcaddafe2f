#include "history/dashboard.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "history/archive.h"
#include "history/dashboard/dashboard_page.h"
#include "history/revisions.h"

#define DATA_VERSION 1
#define MAX_HELPERS 7
#define DUMP_FLAGS (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

static int write_json(const struct store *store, const char *inner, const json_t *value,
		      struct error *error)
{
	__cleanup(buffer__free) struct buffer text = { 0 };
	FILE *out = buffer__open(&text);

	json_dumpf(value, out, DUMP_FLAGS);
	fputc('\n', out);
	fclose(out);
	return store__write(store, inner, text.bytes, text.length, error);
}

/* The last archive that was looked into. */
struct known_archive {
	history_date month;
	uint32_t days;
};

/* Its path in the store, or null if it has gone. */
static json_t *find_report(const struct store *store, const struct series_id *id, history_date date,
			   struct known_archive *known)
{
	__cleanup(cleanup_free) char *plain = series_id__report_path(id, date);
	__cleanup(cleanup_free) char *archive = series_id__archive_path(id, date);

	if (store__has(store, plain))
		return json_string(plain);
	if (known->month != date / 100)
		*known = (struct known_archive){ date / 100, archive__days(store, archive) };
	return known->days >> date % 100 & 1 ? json_string(archive) : json_null();
}

/* What the page and the index have of one series. */
struct series_outcome {
	json_t *page, *index;
	int status;
	struct error error;
};

/* Reading YAML takes most of the time, so each core takes a series at a time. */
struct work {
	const struct store *store;
	struct series_ids ids;
	struct series_outcome *outcomes;
	size_t next;
};

static int add_series(const struct store *store, const struct series_id *id,
		      struct series_outcome *outcome)
{
	__cleanup(cleanup_free) char *inner = xasprintf("json/%s-stats/%s.json", id->jit, id->name);
	__cleanup(series__free) struct series series = { 0 };
	json_auto_t *entries = json_array(), *rows = json_array(), *file = NULL;
	struct error *error = &outcome->error;
	int status = store__load(store, id, &series, error);
	__cleanup(revisions__free) struct revisions revisions = revisions__of(&series);
	struct known_archive archive = { 0 };

	if (status)
		return status;
	for (size_t i = 0; i < revisions.count; i++) {
		const struct dated_entry *entry = &revisions.items[i];
		json_t *report = find_report(store, id, entry->date, &archive);

		revisions__detach(entry->metrics);
		/* They are half of an entry's size, and its report has them. */
		json_object_del(entry->metrics, "top_exit_sites");
		json_object_del(entry->metrics, "top_exit_site_intervals");
		json_object_del(entry->metrics, "top_exit_site_shares");
		json_array_append_new(rows, dashboard_page__row(entry, json_string_value(report)));
		json_array_append_new(entries,
				      json_pack("{sIss?sosO}", "date", (json_int_t)entry->date,
						"revision", revision__of(entry->metrics), "report",
						report, "metrics", entry->metrics));
	}
	outcome->page = dashboard_page__series(id, inner, rows);
	outcome->index = json_pack("{sssssssO?}", "name", id->name, "jit", id->jit, "path", inner,
				   "latest", json_array_get(entries, revisions.count - 1));
	file = json_pack("{sisssssO}", "format_version", DATA_VERSION, "name", id->name, "jit",
			 id->jit, "entries", entries);
	return write_json(store, inner, file, error);
}

static void *take_series(void *context)
{
	struct work *work = context;

	for (size_t i;
	     (i = __atomic_fetch_add(&work->next, 1, __ATOMIC_RELAXED)) < work->ids.count;)
		work->outcomes[i].status =
			add_series(work->store, &work->ids.items[i], &work->outcomes[i]);
	return NULL;
}

static int gather(const struct store *store, json_t *page, json_t *index, struct error *error)
{
	struct work work = { .store = store };
	long cores = sysconf(_SC_NPROCESSORS_ONLN), started = 0;
	int status = store__list(store, NULL, &work.ids, error);
	pthread_t helpers[MAX_HELPERS];

	work.outcomes = xcalloc(work.ids.count + 1, sizeof(*work.outcomes));
	while (started + 1 < cores && started < MAX_HELPERS &&
	       pthread_create(&helpers[started], NULL, take_series, &work) == 0)
		started++;
	take_series(&work);
	while (started)
		pthread_join(helpers[--started], NULL);
	for (size_t i = 0; i < work.ids.count; i++) {
		json_array_append_new(page, work.outcomes[i].page);
		json_array_append_new(index, work.outcomes[i].index);
		if (status == 0 && (status = work.outcomes[i].status))
			*error = work.outcomes[i].error;
	}
	free(work.outcomes);
	series_ids__free(&work.ids);
	return status;
}

int history__write_dashboard(const struct store *store, struct error *error)
{
	json_auto_t *page = json_array(), *series = json_array();
	json_auto_t *index = json_pack("{sisO}", "format_version", DATA_VERSION, "series", series);
	int status = gather(store, page, series, error);

	status = status ?: write_json(store, "json/index.json", index, error);
	return status ?: dashboard_page__write(store, page, error);
}
