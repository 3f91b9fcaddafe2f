/* The stacks that --source and --group-by pick, as a tree in which equal texts are merged. */
#pragma once

#include "report/options.h"

struct stack_label {
	const char *text;	   /* printable; NULL for a root that stands for no group */
	const struct frame *frame; /* NULL for a group or a leaf */
};

/* A count of the measure. A key that does not apply has a label without text. */
struct picked_count {
	const struct count *count;
	uint64_t amount; /* see measurement__amount */
	uint32_t group_key, leaf_key;
};

struct stacks {
	const struct profile *profile;
	bool as_lines;
	struct interner texts;
	struct spelling *spellings; /* by key */
	size_t key_count, key_capacity;
	/* The keys in these are slots while texts are added, until those are sorted. */
	uint32_t *caller_keys, *leaf_keys; /* by frame */
	struct picked_count *picked;	   /* for a format that keeps the labels of counts apart */
	size_t picked_count, picked_capacity;
};

/*
 * With `as_lines`, no text holds a semicolon or ends like a count, and nodes come in the byte order
 * of their paths joined by semicolons. A frame is then visited twice: as the end of a path, and as
 * a caller.
 */
struct stacks *stacks__new(const struct profile *profile, const struct report_options *options,
			   bool as_lines);
void stacks__free(struct stacks *stacks);

/* Walks one tree for each group, in the order of their texts. */
void stacks__walk(struct stacks *stacks, const struct tree_visitor *visitor);

/* It lives as long as `stacks`. */
struct stack_label stacks__label(const struct stacks *stacks, uint32_t key);
