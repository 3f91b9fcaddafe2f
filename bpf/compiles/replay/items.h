/*
 * Sends the items of one step of the replay log. BPF has no recursion and few frames, so what is
 * still to be read is a stack of jobs: the last one added is done first.
 */
#pragma once

#include "compiles/compilation.h"
#include "core/walking.h"
#include "records/replay.h"
#include "ruby_internals.h"

#include "frames/calls.h"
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

struct step_job {
	__u32 kind, use;
	__u64 a, b, c;
};

struct step_reader {
	struct replay_layout layout;
	__u64 binary;
	__u64 job_count;
	__u64 constants[KEPT_CONSTANTS]; /* the latest that JOB_KNOWN_CALLS has passed */
	struct step_job job;		 /* the one in hand */
	struct step_job jobs[MAX_JOBS];
	struct replay_item item; /* the one being filled in */
	struct replay_record record;
};

DEFINE_MAP(replay_layouts, ARRAY, MAX_BINARIES, __u32, struct replay_layout, 0);
DEFINE_MAP(step_readers, ARRAY, 1, __u32, struct step_reader,
	   0); /* under --for-replay, one a walk */

/* Rises when a record is lost, so that everything is sent again. */
extern __u64 replay_era;

/* Sends reader->item, as unreadable if the walk has failed. */
int send_item(struct walk *walk, struct step_reader *reader, __u32 tag);
/* Whether something has yet to be sent. From then on it counts as sent. */
int is_news(struct walk *walk, __u32 tag, __u64 key);

__u64 code_key(struct walk *walk, __u64 iseq);

/* Notes whether something has been sent. Returns whether that is a change. */
static __always_inline bool set_sent(struct walk *walk, __u32 tag, __u64 key, bool is_sent)
{
	__u64 id = mix(mix(mix(walk->seed, replay_era), (__u64)walk->process << 32 | tag), key);
	__u64 *sent = platform_sent_slot(walk, (id >> 8) & (SENT_CACHE_SLOTS - 1));

	if (!sent || (*sent == id) == is_sent)
		return false;
	*sent = is_sent ? id : 0;
	return true;
}

static __always_inline void add_job(struct walk *walk, struct step_reader *reader,
				    struct step_job job)
{
	__u64 count = reader->job_count;

	WALK_BOUND(count);
	if (count >= MAX_JOBS) {
		walk->unsent = 1;
		return;
	}
	reader->jobs[count] = job;
	reader->job_count = count + 1;
}

#define ADD_JOB(...) add_job(walk, reader, (struct step_job){ .kind = __VA_ARGS__ })

static __always_inline const struct instruction_shape *
shape_at(struct walk *walk, struct step_reader *reader, __u64 pc)
{
	struct instruction_key key = { reader->binary, read_word(walk, pc) - walk->bias };

	return bpf_map_lookup_elem(&instruction_shapes, &key);
}
