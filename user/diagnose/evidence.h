/* One failure, with all that is needed to run the code that failed once more. */
#pragma once

#include "diagnose/sparse_memory.h"
#include "event/listener.h"
#include "ruby/vm/walker.h"
#include "util/error.h"

#define NO_FAILURE "no failure" /* the outcome of code that did not fail when it was run again */
#define MAX_EXCERPT_BYTES (32 << 20)
#define MAX_EXCERPT_PIECES 65536

/* A recording has each under its name, so that these structs can change. */
struct evidence_inputs {
	struct ruby_vm vm;
	uint64_t bias;
	struct walk_inputs walk;
	uint64_t object_class, late_classes[2]; /* as in struct ruby_binary */
	uint32_t layout_is_exact;
	uint64_t file_size;
};

/* Bytes of a file. */
struct file_piece {
	uint64_t offset;
	size_t size;
	char *bytes;
};

struct evidence {
	enum failure_kind kind;
	struct error error; /* as it happened; it has no cure */
	char *binary;
	uint64_t pid;
	struct evidence_inputs inputs;
	struct sparse_memory memory; /* of a walk or a layout check */
	struct file_piece *pieces;   /* of a binary */
	size_t piece_count, piece_capacity, piece_bytes;
	bool overflowed;
};

/* The layout starts with every field absent, and the other inputs at zero. */
struct evidence *evidence__new(enum failure_kind kind, struct text binary, struct text error);
void cleanup_evidence(struct evidence **evidence);

static inline bool evidence__is_of_file(const struct evidence *evidence)
{
	return evidence->kind == FAILURE_BINARY || evidence->kind == FAILURE_PROBE_SITES;
}

/* Whether it lacks something that there was no room for. */
static inline bool evidence__is_too_large(const struct evidence *evidence)
{
	return evidence->overflowed || evidence->memory.overflowed;
}

/* A name that this release does not have is ignored. */
void evidence__add_input(struct evidence *evidence, const struct event_failure_input *input);
void evidence__add_bytes(struct evidence *evidence, const struct event_failure_bytes *bytes);

/* Emits the `failure` event and its parts. */
void evidence__emit(const struct evidence *evidence, uint64_t stack,
		    const struct listeners *listeners);
