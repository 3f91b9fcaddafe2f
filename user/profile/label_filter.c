#include "profile/label_filter.h"

#include <errno.h>
#include <stdlib.h>

#include "util/glob.h"

#define MAX_LISTED 8
#define MAX_LISTED_BYTES 40

static const char *noun_of(enum label_id label)
{
	return labels[label].noun ?: labels[label].name;
}

void label_filter__add(struct label_filter *filter, enum label_id label, const char *format, ...)
{
	struct label_pattern pattern = { .label = label };
	va_list arguments;

	va_start(arguments, format);
	pattern.text = xvasprintf(format, arguments);
	va_end(arguments);
	buffer__printf(&filter->words, "%s%s %s", filter->count ? filter->separator : "",
		       noun_of(label), pattern.text);
	ARRAY_PUSH(filter->patterns, filter->count, filter->capacity, pattern);
}

void label_filter__free(struct label_filter *filter)
{
	for (size_t i = 0; i < filter->count; i++)
		free(filter->patterns[i].text);
	for (size_t i = 0; i < LABEL_COUNT; i++)
		interner__free(&filter->offered[i]);
	free(filter->patterns);
	buffer__free(&filter->words);
	buffer__free(&filter->own_host);
}

static bool picks_by(struct label_filter *filter, enum label_id label, struct event event)
{
	__cleanup(cleanup_free) char *value = NULL;
	bool has_patterns = false, matches = false;

	if (!labels[label].value_of || labels[label].event != event.kind)
		return true;
	/* Only in a merge of several hosts does a process name its own. */
	if (label == LABEL_HOST && !event.process.host.length)
		event.process.host = text__of(buffer__string(&filter->own_host));
	value = labels[label].value_of(&event);
	if (value[0] && filter->offered[label].count <= MAX_LISTED)
		interner__add(&filter->offered[label], value, strnlen(value, MAX_LISTED_BYTES));
	for (size_t i = 0; i < filter->count; i++) {
		struct label_pattern *pattern = &filter->patterns[i];

		if (pattern->label != label)
			continue;
		has_patterns = true;
		if (labels[label].matches ? labels[label].matches(&event, pattern->text)
					  : glob__matches(pattern->text, value))
			matches = pattern->has_matched = true;
	}
	return matches || !has_patterns;
}

bool label_filter__picks(struct label_filter *filter, const struct event *event)
{
	bool picks = true;

	/* A pid or a container on another host is not the one that was meant. */
	if (!picks_by(filter, LABEL_HOST, *event))
		return false;
	for (enum label_id label = 0; label < LABEL_COUNT; label++)
		picks &= picks_by(filter, label, *event);
	return picks;
}

bool label_filter__divides_processes(const struct label_filter *filter)
{
	for (size_t i = 0; i < filter->count; i++)
		if (!labels[filter->patterns[i].label].of_process)
			return true;
	return false;
}

int label_filter__check(struct label_filter *filter, enum event_kind kind, struct error *error)
{
	/* A recording without a process still has its host. */
	if (!filter->offered[LABEL_HOST].count)
		picks_by(filter, LABEL_HOST,
			 (struct event){ .kind = EVENT_process, .process = { 0 } });
	for (size_t i = 0; i < filter->count; i++) {
		const struct label_pattern *pattern = &filter->patterns[i];
		const struct interner *offered = &filter->offered[pattern->label];
		__cleanup(buffer__free) struct buffer list = { 0 };

		if (pattern->has_matched || labels[pattern->label].event != kind)
			continue;
		for (uint32_t at = 0; at < offered->count; at++)
			buffer__printf(&list, "%s%s", at ? ", " : "",
				       at < MAX_LISTED ? interner__at(offered, at) : "...");
		error__set(error, -ENOENT, "the recording has no %s %s", noun_of(pattern->label),
			   pattern->text);
		return error__cure(error, "It has: %s.", offered->count ? list.bytes : "none");
	}
	return 0;
}
