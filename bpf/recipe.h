/*
 * The work of sending one step of a recipe. BPF has no recursion and few frames, so what is still
 * to be read is a stack of jobs: the last one added is done first.
 */
#pragma once

#include "compilation.h"
#include "replay_records.h"
#include "ruby_internals.h"
#include "walking.h"

#include "calls.h"
#include "walker/flags.h"

#define MAX_JOBS 64
#define KEPT_CONSTANTS 2

enum job_kind {
	JOB_VALUE,	  /* a word; `b` says that it is a constant that has a cref */
	JOB_VALUES,	  /* an address and a count */
	JOB_CLASS,	  /* a class, and how far the search for its superclass is */
	JOB_SHAPE,	  /* an index */
	JOB_METHOD,	  /* a class, an ID, and how far the search is */
	JOB_BLOCK,	  /* an environment */
	JOB_CODE,	  /* an iseq */
	JOB_INSTRUCTION,  /* a body and a position */
	JOB_OPERAND,	  /* an address and a type */
	JOB_KNOWN_CALLS,  /* a body, a position, and the calls since the last constant */
	JOB_WORDS,	  /* an address and a count */
	JOB_NAMES,	  /* the same, of IDs; an ID of 0 ends them too */
	JOB_CASES,	  /* the same, of a Hash's entries */
	JOB_MACHINE_CODE, /* from a position to another, after an address */
};

struct job {
	__u32 kind, use;
	__u64 a, b, c;
};

struct recipe {
	struct replay_layout layout;
	__u64 binary;
	__u64 job_count;
	__u64 constants[KEPT_CONSTANTS]; /* the latest that JOB_KNOWN_CALLS has passed */
	struct job job;			 /* the one in hand */
	struct job jobs[MAX_JOBS];
	struct replay_item item; /* the one being filled in */
	struct replay_record record;
};

DEFINE_MAP(replay_layouts, ARRAY, MAX_BINARIES, __u32, struct replay_layout, 0);
DEFINE_MAP(recipes, ARRAY, 1, __u32, struct recipe, 0); /* under --for-replay, one a walk */

/* recipe.bpf.c. These three are called with a walk whose context has been found. */
int send_compile_step(struct walk *walk, struct compilation *compilation, __u32 binary);
int send_written_code(struct walk *walk, struct compilation *compilation, __u32 binary);
int send_other_step(struct walk *walk, __u32 binary, __u32 kind, __u64 first, __u64 second);

/* Sends recipe->item, as unreadable if the walk has failed. */
int send_item(struct walk *walk, struct recipe *recipe, __u32 tag);
/* Whether something has yet to be sent. From then on it counts as sent. */
int is_news(struct walk *walk, __u32 tag, __u64 key);

/* recipe_peeks.bpf.c: adds the jobs for the innermost frame, which is at its instruction. */
int add_peeks(struct walk *walk, struct recipe *recipe, __u64 frame);

/* recipe_values.bpf.c and recipe_code.bpf.c: each does recipe->job. */
int do_value(struct walk *walk, struct recipe *recipe);
int do_class(struct walk *walk, struct recipe *recipe);
int do_shape(struct walk *walk, struct recipe *recipe);
int do_method(struct walk *walk, struct recipe *recipe);
int do_block(struct walk *walk, struct recipe *recipe);
int do_code(struct walk *walk, struct recipe *recipe);
int do_instruction(struct walk *walk, struct recipe *recipe);
int do_operand(struct walk *walk, struct recipe *recipe);
int do_known_calls(struct walk *walk, struct recipe *recipe);
int do_list(struct walk *walk, struct recipe *recipe);

__u64 walk_array_entry(struct walk *walk, __u64 array, __u64 index);
__u64 walk_send_string(struct walk *walk, __u64 string);
__u64 walk_send_class_name(struct walk *walk, __u64 class);
__u64 class_of(struct walk *walk, struct recipe *recipe, __u64 value);
__u64 code_key(struct walk *walk, __u64 iseq);

static __always_inline void add_job(struct walk *walk, struct recipe *recipe, struct job job)
{
	__u64 count = recipe->job_count;

	WALK_BOUND(count);
	if (count >= MAX_JOBS) {
		walk->unsent = 1;
		return;
	}
	recipe->jobs[count] = job;
	recipe->job_count = count + 1;
}

#define ADD_JOB(...) add_job(walk, recipe, (struct job){ .kind = __VA_ARGS__ })

static __always_inline const struct instruction_shape *shape_at(struct walk *walk,
								struct recipe *recipe, __u64 pc)
{
	struct instruction_key key = { recipe->binary, read_word(walk, pc) - walk->bias };

	return bpf_map_lookup_elem(&instruction_shapes, &key);
}
