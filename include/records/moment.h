/* What threads did, in time order: samples, waits, and the starts and ends of requests. */
#pragma once

#include "map_entries.h"

/* RECORD_MOMENT: a sample, or a piece of a wait. The counts have it too. */
struct moment_record {
	__u32 type;
	__u32 process;
	__u32 tid;
	__u32 weight;	   /* how many samples it stands for, or how many waits that end with it */
	__u32 gvl_waiters; /* the threads that waited for a sample's thread */
	__u32 padding;
	__u64 request; /* as in struct request_watch */
	__u64 from_ns, until_ns;
	struct count_key key;
};

/* The thread's two clocks. */
struct thread_time {
	__u64 wall_ns, cpu_ns;
};

/*
 * RECORD_BOUNDARY: a thread has left a request, entered one, or both. RECORD_SAME_CALL has only the
 * first three fields: the thread waits again, in the same call of a method as its last walked wait.
 */
struct boundary_record {
	__u32 type;
	__u32 process;
	__u32 tid;
	__u32 waits; /* in the one that has ended, walked or not */
	__u64 ended, begun;
	struct thread_time before, after; /* the first is zeroed if it may have been earlier */
};

/* Where a thread's stack shows which request or job it is in. Most are addresses. */
struct request_place {
	__u64 cfp;	   /* in the context of its root fiber */
	__u64 stack_start; /* of that context */
	__u64 frame;	   /* of the outermost landmark */
	__u64 iseq_field, iseq;
	__u64 object; /* that holds something which is made anew for each request */
};

/* The value of the `request_watches` map. Its key is the thread's id. */
struct request_watch {
	__u32 process;
	__u32 waits;
	struct request_place place;
	__u64 request;		  /* the address of that thing, or 0 outside any */
	struct thread_time known; /* until when that has held */
	__u64 is_still;		  /* it has not run since */
	__u64 actor, epoch;	  /* as in its last walk */
	/* Of its last wait, if that was walked: the innermost frame, and the values below it. */
	__u64 call_frame, call_values, call_hash;
};

_Static_assert(sizeof(struct moment_record) == 48 + sizeof(struct count_key), "no hidden padding");
_Static_assert(sizeof(struct boundary_record) == 64, "no hidden padding");
_Static_assert(sizeof(struct request_watch) == 128, "no hidden padding");
