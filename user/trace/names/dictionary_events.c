/* Emits each string, frame and stack of a dictionary as it is first used. */
#include "trace/names/dictionary_tables.h"

static uint32_t use_text(struct dictionary *dictionary, uint32_t number)
{
	uint32_t *event = number ? &dictionary->known_texts[number - 1].event : NULL;

	if (event && !*event) {
		*event = ++dictionary->string_events;
		listeners__emit(dictionary->listeners,
				EVENT(string, .id = *event,
				      .bytes = dictionary__text_at(dictionary, number)));
	}
	return event ? *event : 0;
}

uint32_t dictionary__use_string(struct dictionary *dictionary, const char *text)
{
	return use_text(dictionary, dictionary__intern_text(dictionary, text__of(text)));
}

static uint32_t use_frame(struct dictionary *dictionary, uint32_t number)
{
	uint32_t *event = &dictionary->frame_events[number - 1], label, path;
	struct frame frame;

	if (*event)
		return *event;
	memcpy(&frame, interner__at(&dictionary->frames, number - 1), sizeof(frame));
	label = use_text(dictionary, frame.label);
	path = use_text(dictionary, frame.path);
	*event = ++dictionary->frames_emitted;
	listeners__emit(dictionary->listeners,
			EVENT(frame, .id = *event, .kind = frame.kind, .label = label, .path = path,
			      .line = frame.line, .first_line = frame.first_line));
	return *event;
}

uint32_t dictionary__use_stack(struct dictionary *dictionary, uint64_t id)
{
	uint32_t number = dictionary__node(dictionary, id), event;
	uint32_t unsent[MAX_STACK_ENTRIES];
	size_t count = 0;

	for (; number && !dictionary->nodes[number - 1].event;
	     number = dictionary->nodes[number - 1].caller)
		unsent[count++] = number;
	event = number ? dictionary->nodes[number - 1].event : 0;
	while (count) {
		struct node *node = &dictionary->nodes[unsent[--count] - 1];
		uint32_t frame = use_frame(dictionary, node->frame);

		node->event = ++dictionary->stack_events;
		listeners__emit(dictionary->listeners,
				EVENT(stack, .id = node->event, .caller = event, .frame = frame));
		event = node->event;
	}
	return event;
}
