#include "trace/names/dictionary.h"

#include <stdlib.h>

#include "util/buffer.h"
#include "util/interner.h"
#include "util/number_map.h"
#include "walker/hash.h"

#define WAIT_MARKERS 2		/* at most, on top of a stack */
#define CUT_MARK "\xe2\x80\xa6" /* an ellipsis */

/* Here texts, frames and nodes are numbered from 1. `event` is the recording's id, or 0. */
struct known_text {
	uint32_t length;
	uint32_t event;
};

struct known_frame {
	uint32_t kind, label, path;
	int32_t line, first_line;
};

struct stack_node {
	uint32_t caller, frame, event;
	uint32_t first_callee; /* most have no other, and so stay out of node_of_pair */
};

/* The root of a process's last new stack. Its next one most often begins in the same way. */
#define TRAILS 16
#define TRAIL_DEPTH 256

struct trail {
	uint64_t entries[TRAIL_DEPTH];
	uint32_t nodes[TRAIL_DEPTH];
	size_t depth;
};

/* Most native frames are the same few thousand calls, and naming one takes many look-ups. */
#define NAMED_ADDRESSES (1 << 14)

struct named_address {
	uint64_t address;
	uint32_t process, frame;
};

struct dictionary {
	const struct listeners *listeners;
	native_namer *name_native;
	void *context;
	struct dictionary_room room;
	struct dictionary_drops drops;
	struct dictionary *successor;

	struct interner texts, frames;
	struct known_text *known_texts;
	uint32_t *frame_events;
	struct stack_node *nodes;
	size_t text_count, text_capacity, frame_count, frame_capacity, node_count, node_capacity;
	struct number_map node_of_pair;
	struct number_map text_of_id, frame_of_id, node_of_id;
	uint32_t string_events, frames_emitted, stack_events;
	struct buffer label;
	struct trail trails[TRAILS];
	struct named_address *named; /* NULL until it is needed */
};

static const struct {
	enum frame_kind kind;
	const char *label;
} markers[MARKER_COUNT] = {
	[0] = { FRAME_UNKNOWN, "unreadable" },
	[MARKER_UNREADABLE] = { FRAME_UNKNOWN, "unreadable" },
	[MARKER_CUT] = { FRAME_UNKNOWN, "stack cut" },
	[MARKER_NO_FRAMES] = { FRAME_STATE, "no ruby frames" },
	[MARKER_GC] = { FRAME_STATE, "gc" },
	[MARKER_GC_MARKING] = { FRAME_STATE, "gc marking" },
	[MARKER_GC_SWEEPING] = { FRAME_STATE, "gc sweeping" },
	[MARKER_GC_COMPACTING] = { FRAME_STATE, "gc compacting" },
	[MARKER_JIT_COMPILE] = { FRAME_STATE, "jit compile" },
	[MARKER_OFF_CPU] = { FRAME_STATE, "off-cpu" },
	[MARKER_GVL_WAIT] = { FRAME_STATE, "waiting for gvl" },
	[MARKER_CPU_WAIT] = { FRAME_STATE, "waiting for cpu" },
	[MARKER_SWITCHING] = { FRAME_STATE, CONTEXT_SWITCH_LABEL },
	[MARKER_NATIVE_MISSING] = { FRAME_NATIVE, "native frames missing" },
	[MARKER_NOT_SAMPLED] = { FRAME_UNKNOWN, "not sampled" },
};

struct dictionary *dictionary__new(const struct listeners *listeners)
{
	struct dictionary *dictionary = xcalloc(1, sizeof(*dictionary));

	dictionary->listeners = listeners;
	dictionary->room = (struct dictionary_room){ UINT64_MAX, UINT64_MAX, false };
	return dictionary;
}

void dictionary__set_namer(struct dictionary *dictionary, native_namer *name_native, void *context)
{
	dictionary->name_native = name_native;
	dictionary->context = context;
}

static void free_tables(struct dictionary *dictionary)
{
	interner__free(&dictionary->texts);
	interner__free(&dictionary->frames);
	number_map__free(&dictionary->node_of_pair);
	number_map__free(&dictionary->text_of_id);
	number_map__free(&dictionary->frame_of_id);
	number_map__free(&dictionary->node_of_id);
	buffer__free(&dictionary->label);
	free(dictionary->known_texts);
	free(dictionary->frame_events);
	free(dictionary->nodes);
	free(dictionary->named);
}

void dictionary__free(struct dictionary *dictionary)
{
	for (struct dictionary *next; dictionary; dictionary = next) {
		next = dictionary->successor;
		free_tables(dictionary);
		free(dictionary);
	}
}

void dictionary__set_room(struct dictionary *dictionary, struct dictionary_room room)
{
	dictionary->room = room;
}

struct dictionary_drops dictionary__drops(const struct dictionary *dictionary)
{
	return dictionary->drops;
}

void dictionary__begin_renewal(struct dictionary *dictionary)
{
	dictionary->successor = dictionary__new(dictionary->listeners);
	dictionary__set_namer(dictionary->successor, dictionary->name_native, dictionary->context);
	dictionary->successor->room = dictionary->room;
	dictionary->successor->room.closed = false;
}

void dictionary__renew(struct dictionary *dictionary)
{
	struct dictionary *successor = dictionary->successor;

	free_tables(dictionary);
	*dictionary = *successor;
	free(successor);
}

static uint32_t intern_text(struct dictionary *dictionary, struct text text)
{
	uint32_t number = interner__add(&dictionary->texts, text.bytes ?: "", text.length);

	if (number == dictionary->text_count)
		ARRAY_PUSH(dictionary->known_texts, dictionary->text_count,
			   dictionary->text_capacity, (struct known_text){ .length = text.length });
	return number + 1;
}

static struct text text_at(const struct dictionary *dictionary, uint32_t number)
{
	if (!number)
		return text__of("");
	return (struct text){ interner__at(&dictionary->texts, number - 1),
			      dictionary->known_texts[number - 1].length };
}

static uint32_t intern_label(struct dictionary *dictionary)
{
	return intern_text(dictionary,
			   (struct text){ dictionary->label.bytes, dictionary->label.length });
}

static uint32_t intern_frame(struct dictionary *dictionary, struct known_frame frame)
{
	uint32_t number = interner__add(&dictionary->frames, &frame, sizeof(frame));

	if (number == dictionary->frame_count)
		ARRAY_PUSH(dictionary->frame_events, dictionary->frame_count,
			   dictionary->frame_capacity, 0);
	return number + 1;
}

static uint32_t named_frame(struct dictionary *dictionary, enum frame_kind kind, const char *label)
{
	return intern_frame(
		dictionary,
		(struct known_frame){ .kind = kind,
				      .label = intern_text(dictionary, text__of(label)) });
}

static uint32_t marker_frame(struct dictionary *dictionary, uint64_t marker)
{
	return named_frame(dictionary, markers[marker].kind, markers[marker].label);
}

void dictionary__add_string(struct dictionary *dictionary, uint64_t id, const char *bytes,
			    size_t length, bool cut)
{
	for (; dictionary; dictionary = dictionary->successor) {
		if (dictionary->room.closed)
			continue;
		buffer__truncate(&dictionary->label, 0);
		buffer__append(&dictionary->label, bytes, length);
		if (cut)
			buffer__add(&dictionary->label, CUT_MARK);
		number_map__set(&dictionary->text_of_id, id, intern_label(dictionary));
	}
}

struct text dictionary__text(const struct dictionary *dictionary, uint64_t id)
{
	return text_at(dictionary, number_map__get(&dictionary->text_of_id, id));
}

/* "block (2 levels) in Cart#total" */
static uint32_t label_of(struct dictionary *dictionary, const struct frame_record *record)
{
	struct text owner = dictionary__text(dictionary, record->owner);
	struct text name = dictionary__text(dictionary, record->name);
	struct buffer *label = &dictionary->label;

	buffer__truncate(label, 0);
	if (record->block_levels > 1)
		buffer__printf(label, "block (%u levels) in ", record->block_levels);
	else if (record->flags & FRAME_IN_BLOCK)
		buffer__add(label, "block in ");
	if (record->owner) {
		buffer__append(label, owner.bytes, owner.length);
		buffer__add(label, record->flags & FRAME_OWNER_IS_SINGLETON ? "." : "#");
	}
	buffer__append(label, name.bytes, name.length);
	return intern_label(dictionary);
}

/* "<parse and compile cart.rb>" */
static uint32_t parsing_label_of(struct dictionary *dictionary, const struct frame_record *record)
{
	buffer__truncate(&dictionary->label, 0);
	buffer__printf(&dictionary->label, "<parse and compile %s>",
		       basename(dictionary__text(dictionary, record->path).bytes));
	return intern_label(dictionary);
}

static bool is_missing(const struct dictionary *dictionary, uint64_t id)
{
	return id && !number_map__get(&dictionary->text_of_id, id);
}

static bool admits(const struct dictionary *dictionary, const struct number_map *known, uint64_t id,
		   uint64_t most, bool *dropped)
{
	if (!dictionary->room.closed && known->count < most)
		return true;
	*dropped |= !number_map__get(known, id);
	return false;
}

static void add_frame(struct dictionary *dictionary, const struct frame_record *record)
{
	struct known_frame frame = { .kind = record->flags & FRAME_IS_C_METHOD ? FRAME_C_METHOD
									       : FRAME_RUBY,
				     .path = number_map__get(&dictionary->text_of_id, record->path),
				     .line = record->line,
				     .first_line = record->first_line };

	if (!admits(dictionary, &dictionary->frame_of_id, record->id, dictionary->room.frames,
		    &dictionary->drops.frames) ||
	    is_missing(dictionary, record->name) || is_missing(dictionary, record->owner) ||
	    is_missing(dictionary, record->path))
		return;
	frame.label = record->flags & FRAME_IS_PARSING ? parsing_label_of(dictionary, record)
						       : label_of(dictionary, record);
	number_map__set(&dictionary->frame_of_id, record->id, intern_frame(dictionary, frame));
}

static uint32_t missing_frame(struct dictionary *dictionary)
{
	return dictionary->drops.frames ? named_frame(dictionary, FRAME_UNKNOWN, "frame dropped")
					: marker_frame(dictionary, MARKER_UNREADABLE);
}

static uint32_t name_address(struct dictionary *dictionary, uint32_t process, uint64_t address)
{
	struct native_frame native = dictionary->name_native(process, address, dictionary->context);

	return intern_frame(
		dictionary,
		(struct known_frame){
			.kind = native.file ? FRAME_NATIVE : FRAME_KERNEL,
			.label = intern_text(dictionary, text__of(native.symbol)),
			.path = native.file ? intern_text(dictionary, text__of(native.file)) : 0,
		});
}

/* The kernel's addresses mean the same in every process. */
static uint32_t frame_of_address(struct dictionary *dictionary, uint32_t process, uint64_t address)
{
	uint32_t owner = address > INT64_MAX ? 0 : process, frame;
	size_t slot = mix(mix(0, owner), address) % NAMED_ADDRESSES;

	if (dictionary->named && dictionary->named[slot].address == address &&
	    dictionary->named[slot].process == owner)
		return dictionary->named[slot].frame;
	frame = name_address(dictionary, process, address);
	if (!dictionary->named)
		dictionary->named = xcalloc(NAMED_ADDRESSES, sizeof(*dictionary->named));
	dictionary->named[slot] = (struct named_address){ address, owner, frame };
	return frame;
}

void dictionary__forget_addresses(struct dictionary *dictionary)
{
	for (; dictionary; dictionary = dictionary->successor) {
		free(dictionary->named);
		dictionary->named = NULL;
	}
}

static uint32_t frame_without_record(struct dictionary *dictionary, uint32_t process,
				     uint64_t entry)
{
	if (entry < MARKER_COUNT)
		return marker_frame(dictionary, entry);
	if ((entry & FRAME_ID_TAG_MASK) == FRAME_ID_TAG || !dictionary->name_native)
		return missing_frame(dictionary);
	return frame_of_address(dictionary, process, entry);
}

static uint32_t intern_node(struct dictionary *dictionary, uint32_t caller, uint32_t frame)
{
	uint32_t first = caller ? dictionary->nodes[caller - 1].first_callee : 0, node;
	uint64_t pair = (uint64_t)caller << 32 | frame;

	if (first && dictionary->nodes[first - 1].frame == frame)
		return first;
	if ((first || !caller) && (node = number_map__get(&dictionary->node_of_pair, pair)))
		return node;
	ARRAY_PUSH(dictionary->nodes, dictionary->node_count, dictionary->node_capacity,
		   (struct stack_node){ .caller = caller, .frame = frame });
	if (first || !caller)
		number_map__set(&dictionary->node_of_pair, pair, dictionary->node_count);
	else
		dictionary->nodes[caller - 1].first_callee = dictionary->node_count;
	return dictionary->node_count;
}

static void add_stack(struct dictionary *dictionary, const struct stack_record *record)
{
	struct trail *trail = &dictionary->trails[record->process % TRAILS];
	size_t shared = 0;
	uint32_t node;

	if (!admits(dictionary, &dictionary->node_of_id, record->id, dictionary->room.stacks,
		    &dictionary->drops.stacks))
		return;
	while (shared < trail->depth && shared < record->depth &&
	       trail->entries[shared] == record->entries[shared])
		shared++;
	node = shared ? trail->nodes[shared - 1] : 0;
	trail->depth = shared;
	for (uint64_t i = shared; i < record->depth; i++)
		number_map__prefetch(&dictionary->frame_of_id, record->entries[i]);
	for (uint64_t i = shared; i < record->depth; i++) {
		uint64_t entry = record->entries[i];
		/* Only a frame that is known means the same next time, and in another process. */
		uint32_t known = (entry & FRAME_ID_TAG_MASK) == FRAME_ID_TAG
					 ? number_map__get(&dictionary->frame_of_id, entry)
					 : 0;

		node = intern_node(
			dictionary, node,
			known ?: frame_without_record(dictionary, record->process, entry));
		if (!known || trail->depth != i || i == TRAIL_DEPTH)
			continue;
		trail->entries[i] = entry;
		trail->nodes[trail->depth++] = node;
	}
	if (node)
		number_map__set(&dictionary->node_of_id, record->id, node);
}

void dictionary__add_record(struct dictionary *dictionary, const void *record)
{
	const struct string_record *string = record;

	if (string->type == RECORD_STRING)
		dictionary__add_string(dictionary, string->id, (const char *)string->bytes,
				       string->length, string->cut);
	for (; dictionary; dictionary = dictionary->successor) {
		if (string->type == RECORD_FRAME)
			add_frame(dictionary, record);
		else if (string->type == RECORD_STACK)
			add_stack(dictionary, record);
	}
}

static struct known_frame frame_at(const struct dictionary *dictionary, uint32_t number)
{
	struct known_frame frame;

	memcpy(&frame, interner__at(&dictionary->frames, number - 1), sizeof(frame));
	return frame;
}

static struct dictionary_leaf leaf_of(const struct dictionary *dictionary, uint32_t node)
{
	struct known_frame frame = { 0 };

	if (node)
		frame = frame_at(dictionary, dictionary->nodes[node - 1].frame);
	return (struct dictionary_leaf){ text_at(dictionary, frame.label).bytes,
					 text_at(dictionary, frame.path).bytes, node };
}

struct dictionary_leaf dictionary__leaf(const struct dictionary *dictionary, uint64_t stack)
{
	return leaf_of(dictionary, number_map__get(&dictionary->node_of_id, stack));
}

struct dictionary_leaf dictionary__caller(const struct dictionary *dictionary,
					  struct dictionary_leaf leaf)
{
	return leaf_of(dictionary, leaf.node ? dictionary->nodes[leaf.node - 1].caller : 0);
}

void dictionary__keep_stack(struct dictionary *dictionary, uint64_t id)
{
	struct dictionary *next = dictionary->successor;
	uint32_t frames[MAX_STACK_ENTRIES], node = 0;
	size_t count = 0;

	if (!next || number_map__get(&next->node_of_id, id))
		return;
	for (uint32_t at = number_map__get(&dictionary->node_of_id, id); at;
	     at = dictionary->nodes[at - 1].caller)
		frames[count++] = dictionary->nodes[at - 1].frame;
	while (count) {
		struct known_frame frame = frame_at(dictionary, frames[--count]);

		frame.label = intern_text(next, text_at(dictionary, frame.label));
		frame.path = frame.path ? intern_text(next, text_at(dictionary, frame.path)) : 0;
		node = intern_node(next, node, intern_frame(next, frame));
	}
	if (node)
		number_map__set(&next->node_of_id, id, node);
}

/* The node of a stack's id, or of `[stack dropped]`; or 0. */
static uint32_t node_of(struct dictionary *dictionary, uint64_t id)
{
	uint32_t number = number_map__get(&dictionary->node_of_id, id);

	if (!number && id && dictionary->drops.stacks)
		number = intern_node(dictionary, 0,
				     named_frame(dictionary, FRAME_UNKNOWN, "stack dropped"));
	return number;
}

static uint32_t use_text(struct dictionary *dictionary, uint32_t number)
{
	uint32_t *event = number ? &dictionary->known_texts[number - 1].event : NULL;

	if (event && !*event) {
		*event = ++dictionary->string_events;
		listeners__emit(dictionary->listeners,
				EVENT(string, .id = *event, .bytes = text_at(dictionary, number)));
	}
	return event ? *event : 0;
}

uint32_t dictionary__use_string(struct dictionary *dictionary, const char *text)
{
	return use_text(dictionary, intern_text(dictionary, text__of(text)));
}

static uint32_t use_frame(struct dictionary *dictionary, uint32_t number)
{
	uint32_t *event = &dictionary->frame_events[number - 1], label, path;
	struct known_frame frame;

	if (*event)
		return *event;
	frame = frame_at(dictionary, number);
	label = use_text(dictionary, frame.label);
	path = use_text(dictionary, frame.path);
	*event = ++dictionary->frames_emitted;
	listeners__emit(dictionary->listeners,
			EVENT(frame, .id = *event, .kind = frame.kind, .label = label, .path = path,
			      .line = frame.line, .first_line = frame.first_line));
	return *event;
}

static uint32_t use_node(struct dictionary *dictionary, uint32_t number)
{
	uint32_t unsent[MAX_STACK_ENTRIES + WAIT_MARKERS], event;
	size_t count = 0;

	for (; number && !dictionary->nodes[number - 1].event;
	     number = dictionary->nodes[number - 1].caller)
		unsent[count++] = number;
	event = number ? dictionary->nodes[number - 1].event : 0;
	while (count) {
		struct stack_node *node = &dictionary->nodes[unsent[--count] - 1];
		uint32_t frame = use_frame(dictionary, node->frame);

		node->event = ++dictionary->stack_events;
		listeners__emit(dictionary->listeners,
				EVENT(stack, .id = node->event, .caller = event, .frame = frame));
		event = node->event;
	}
	return event;
}

uint32_t dictionary__use_stack(struct dictionary *dictionary, uint64_t id)
{
	return use_node(dictionary, node_of(dictionary, id));
}

uint32_t dictionary__use_wait(struct dictionary *dictionary, uint64_t id, enum wait kind)
{
	uint32_t node = node_of(dictionary, id);

	if (!node)
		return 0;
	node = intern_node(dictionary, node, marker_frame(dictionary, MARKER_OFF_CPU));
	if (!wait__is_blocked(kind))
		node = intern_node(dictionary, node,
				   marker_frame(dictionary, kind == WAIT_GVL ? MARKER_GVL_WAIT
									     : MARKER_CPU_WAIT));
	return use_node(dictionary, node);
}
