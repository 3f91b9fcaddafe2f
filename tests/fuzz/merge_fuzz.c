/*
 * Makes up to eight recordings of the input, a byte for each kind and each field, and merges them.
 * What comes out must be one valid recording.
 */
#include "../unit/merge_support.h"
#include "event/binary_codec.h"
#include "event/recording/merge/merge.h"
#include "profile/profile.h"

#define MAX_INPUTS 8

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint8_t take(struct text *input)
{
	if (!input->length)
		return 0;
	input->length--;
	return (uint8_t)*input->bytes++;
}

/* Small numbers meet each other as ids; the rest reach up to the largest. */
static void fill(struct event *event, const struct event_schema *schema, struct text *input)
{
	event->kind = schema->kind;
	for (const struct field_schema *field = schema->fields; field->name; field++) {
		uint8_t byte = take(input);

		if (field->type == FIELD_text)
			EVENT_FIELD(event_text, event, field) = (struct text){ "ab", byte / 100 };
		else if (field->type == FIELD_flag)
			EVENT_FIELD(event_flag, event, field) = byte > 200;
		else
			EVENT_FIELD(event_uint, event, field) =
				byte < 192 ? byte % 4 : UINT64_MAX >> (byte - 192);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup(cleanup_profile) struct profile *profile = profile__new();
	struct text input = { (const char *)data, size };
	struct buffer events[MAX_INPUTS] = { 0 };
	struct merge_input inputs[MAX_INPUTS];
	struct listeners out = { 0 };
	struct validity seen;
	struct error error;
	size_t count = 0;

	while (input.length) {
		const struct event_schema *schema = event_schema__by_number(take(&input) % 64);
		struct listeners recorder = { 0 };
		struct event event = { 0 };

		fill(&event, schema ?: event_schema__by_number(EVENT_clock), &input);
		count += !count || (event.kind == EVENT_start && count < MAX_INPUTS);
		listeners__add(&recorder, event_buffer__recorder(&events[count - 1]));
		listeners__emit(&recorder, &event);
	}
	for (size_t i = 0; i < count; i++)
		inputs[i] = (struct merge_input){ "input", { events[i].bytes, events[i].length } };
	listeners__add(&out, validity__listener(&seen));
	listeners__add(&out, profile__listener(profile));
	if (merge__play(inputs, count, &out, &error) && seen.events)
		abort();
	for (size_t i = 0; i < count; i++)
		buffer__free(&events[i]);
	return 0;
}
