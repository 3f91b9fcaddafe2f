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
	__u32 call_site;   /* of a wait in a request whose calls are counted; else 0 */
	__u64 request;	   /* as in struct request_watch */
	__u64 from_ns, until_ns;
	struct count_key key;
};

/* The thread's two clocks. */
struct thread_time {
	__u64 wall_ns, cpu_ns;
};

/* RECORD_BOUNDARY: a thread has left a request, entered one, or both. */
struct boundary_record {
	__u32 type;
	__u32 process;
	__u32 tid;
	__u32 is_counted; /* the one that has ended has had a RECORD_CALLS for each repeated call */
	__u64 ended, begun;
	struct thread_time before, after; /* the first is zeroed if it may have been earlier */
};

/* Where a thread's stack shows which request or job it is in. Most are addresses. */
struct request_place {
	__u64 cfp;	   /* in the context of its root fiber */
	__u64 stack_start; /* of that context */
	__u64 frame;	   /* of the outermost landmark */
	__u64 iseq_field, iseq;
	__u64 object;	/* that holds something which is made anew for each request */
	__u64 frame_sp; /* as in the layout */
};

struct site_calls {
	__u32 site, calls;
};

/* RECORD_CALLS: some calls of the thread's request. A site can have several records. */
struct calls_record {
	__u32 type;
	__u32 process;
	__u32 tid;
	struct site_calls counted;
};

#define COUNTED_SITES 8

struct call_counter {
	__u64 from_ns;	/* a time before the request began; 0 if it is not counted */
	__u64 hash;	/* of the values on the stack at its last wait */
	__u32 site;	/* of that wait */
	__u32 waits;	/* of the request, counted or not, or else of the last one */
	__u32 newest;	/* among these, which take turns to give way */
	__u32 io_waits; /* among its waits */
	struct site_calls sites[COUNTED_SITES];
};

/* The value of the `request_watches` map. Its key is the thread's id. */
struct request_watch {
	__u32 process;
	__u32 padding;
	struct request_place place;
	__u64 request;		  /* the address of that thing, or 0 outside any */
	struct thread_time known; /* until when that has held */
	__u32 is_still;		  /* it has not run since */
	__u32 has_unread_waits;	  /* since then */
	__u64 actor, epoch;	  /* as in its last walk */
	struct call_counter counter;
};

_Static_assert(sizeof(struct moment_record) == 48 + sizeof(struct count_key), "no hidden padding");
_Static_assert(sizeof(struct boundary_record) == 64, "no hidden padding");
_Static_assert(sizeof(struct request_watch) == 208, "no hidden padding");
_Static_assert(sizeof(struct calls_record) == 20, "no hidden padding");
