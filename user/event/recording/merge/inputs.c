#include "event/recording/merge/inputs.h"

#include <stdlib.h>

#include "event/binary_codec.h"
#include "event/recording/reader.h"
#include "util/glob.h"

static bool is_host(const char *pattern, struct text host)
{
	__cleanup(cleanup_free) char *name = text__copy(host);

	return glob__matches(pattern, name);
}

static bool has_host(struct text events, const char *pattern)
{
	struct event event;

	while (event_buffer__next(&events, &event))
		if ((event.kind == EVENT_start && is_host(pattern, event.start.host)) ||
		    (event.kind == EVENT_process && event.process.host.length &&
		     is_host(pattern, event.process.host)))
			return true;
	return false;
}

/* Their time, their losses and their notices would otherwise count as this host's. */
static void drop_other_hosts(struct merge_inputs *inputs, const char *pattern)
{
	size_t kept = 0;

	for (size_t i = 0; i < inputs->count; i++) {
		struct merge_input item = inputs->items[i];

		if (!has_host(item.events, pattern))
			continue;
		inputs->items[i] = inputs->items[kept];
		inputs->items[kept++] = item;
	}
	while (kept && inputs->count > kept)
		free((char *)inputs->items[--inputs->count].events.bytes);
}

void merge_inputs__take(struct merge_inputs *inputs, const char *name, struct buffer *events)
{
	struct merge_input item = { .name = name, .events.length = events->length };

	item.events.bytes = xreallocarray(buffer__take(events), item.events.length + 1, 1);
	ARRAY_PUSH(inputs->items, inputs->count, inputs->capacity, item);
}

static int add(struct merge_inputs *inputs, const char *path, struct error *error)
{
	__cleanup(buffer__free) struct buffer events = { 0 };
	struct recording_status status;
	int result = recording__read(path, ONLY(event_buffer__recorder(&events)), &status, error);

	if (result)
		return result;
	recording_status__warn(&status, path);
	merge_inputs__take(inputs, recording__name(path), &events);
	return 0;
}

int merge_inputs__read(struct merge_inputs *inputs, const struct recording_list *list,
		       const char *host, struct error *error)
{
	for (size_t i = 0; i < list->count; i++) {
		int result = add(inputs, list->items[i].path, error);

		if (result)
			return result;
	}
	if (host)
		drop_other_hosts(inputs, host);
	return 0;
}

void merge_inputs__free(struct merge_inputs *inputs)
{
	for (size_t i = 0; i < inputs->count; i++)
		free((char *)inputs->items[i].events.bytes);
	free(inputs->items);
}
