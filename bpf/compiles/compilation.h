/* A compilation that is under way. */
#pragma once

#include "core/maps.h"
#include "records/compile.h"

/* A range may start at the last word, as far as the verifier knows. */
struct word_copy {
	__u64 words[WATCHED_WORDS + WATCHED_RANGE_WORDS];
	__u64 unread; /* a bit for each range */
};

struct open_compilation {
	__u64 return_address;
	__u64 stack_pointer; /* at the JIT function's entry, and so at its return */
	__u64 arguments[2];  /* that function's first */
	__u64 stub;	     /* the very first, mixed with the process */
	__u32 watch;	     /* the key of its compile_watch */
	__u32 is_described;

	/* The perf events, which count only while the thread is on a CPU and in the JIT. */
	__u64 event_starts[MAX_PERF_EVENTS];
	__u32 events_run;
	__u32 switches;

	__u32 position_word, position_candidates; /* words that moved as a write position does */
	__u64 encoded, length, listed;		  /* the instructions' address, and in words */
	struct compile_inputs_record inputs;
	struct listing_record listing;
	struct compile_results_record results;
	struct word_copy before, after;
};

/* By the kernel's own id of the thread. */
DEFINE_MAP(compilations, HASH, MAX_OPEN_COMPILATIONS, __u32, struct open_compilation, 0);
DEFINE_MAP(compile_watches, ARRAY, MAX_BINARIES *WATCHED_JITS, __u32, struct compile_watch, 0);
DEFINE_MAP(instruction_shapes, HASH, MAX_BINARIES * 256, struct instruction_key,
	   struct instruction_shape, BPF_F_NO_PREALLOC);
