#include "event/recording/merge/inputs.h"

#include <errno.h>
#include <stdlib.h>

#include "event/event_buffer.h"
#include "profile/loader.h"
#include "util/glob.h"

int merged_input__list(struct recording_list *list, const char *path, struct error *error)
{
	size_t first = list->count;

	recording_list__add(list, path);
	for (size_t i = first; i < list->count; i++)
		if (list->items[i].problem)
			return error__set(error, -ENOENT, "%s", list->items[i].problem);
	return 0;
}

bool merged_input__is_host(const char *pattern, struct text host)
{
	__cleanup(cleanup_free) char *name = xstrndup(host.bytes ?: "", host.length);

	return glob__matches(pattern, name);
}

static bool has_host(struct text tape, const char *pattern)
{
	struct event event;

	while (event_buffer__next(&tape, &event))
		if ((event.kind == EVENT_start &&
		     merged_input__is_host(pattern, event.start.host)) ||
		    (event.kind == EVENT_process && event.process.host.length &&
		     merged_input__is_host(pattern, event.process.host)))
			return true;
	return false;
}

/* Their time, their losses and their notices would otherwise count as this host's. */
static void drop_other_hosts(struct merged_input *input, const char *pattern)
{
	size_t kept = 0;

	for (size_t i = 0; i < input->count; i++) {
		struct merge_input item = input->items[i];

		if (!has_host(item.tape, pattern))
			continue;
		input->items[i] = input->items[kept];
		input->items[kept++] = item;
	}
	while (kept && input->count > kept)
		free((char *)input->items[--input->count].tape.bytes);
}

static int add(struct merged_input *input, const char *path, struct error *error)
{
	__cleanup(buffer__free) struct buffer tape = { 0 };
	struct merge_input item = { .name = input__name(path) };
	struct listeners listeners = { 0 };
	struct recording_status status;
	int result;

	listeners__add(&listeners, event_buffer__recorder(&tape));
	result = recording__read(path, &listeners, &status, error);
	if (result)
		return result;
	recording_status__warn(&status, path);
	item.tape.length = tape.length;
	item.tape.bytes = xreallocarray(buffer__take(&tape), item.tape.length + 1, 1);
	ARRAY_PUSH(input->items, input->count, input->capacity, item);
	return 0;
}

int merged_input__read(struct merged_input *input, const struct recording_list *list,
		       const char *host, struct error *error)
{
	for (size_t i = 0; i < list->count; i++) {
		int result = add(input, list->items[i].path, error);

		if (result)
			return result;
	}
	if (host)
		drop_other_hosts(input, host);
	return 0;
}

void merged_input__free(struct merged_input *input)
{
	for (size_t i = 0; i < input->count; i++)
		free((char *)input->items[i].tape.bytes);
	free(input->items);
}
