/* What a dictionary holds. */
#pragma once

#include "trace/names/dictionary.h"
#include "util/buffer.h"
#include "util/interner.h"
#include "util/number_map.h"

/* Here texts, frames and nodes are numbered from 1. `event` is the recording's id, or 0. */
struct known_text {
	uint32_t length;
	uint32_t event;
};

struct frame {
	uint32_t kind, label, path;
	int32_t line, first_line;
};

struct node {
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
	struct node *nodes;
	size_t text_count, text_capacity, frame_count, frame_capacity, node_count, node_capacity;
	struct number_map node_of_pair;
	struct number_map text_of_id, frame_of_id, node_of_id;
	uint32_t string_events, frames_emitted, stack_events;
	struct buffer label;
	struct trail trails[TRAILS];
};

uint32_t dictionary__intern_text(struct dictionary *dictionary, struct text text);
struct text dictionary__text_at(const struct dictionary *dictionary, uint32_t number);
/* The node of a stack's id, or of `[stack dropped]`; or 0. */
uint32_t dictionary__node(struct dictionary *dictionary, uint64_t id);
