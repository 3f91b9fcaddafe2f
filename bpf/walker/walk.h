/*
 * The state of one stack walk.
 *
 * The walker is plain C in the headers of this folder. It is compiled for BPF and for user space,
 * and a platform supplies these before it includes them:
 *
 *   WALK_FUNCTION                          the linkage of a function that is not inlined
 *   WALK_LOOP(name, step)                  defines name(walk, n), which calls step(walk, i) for
 *                                          each i below n until it returns non-zero
 *   WALK_BOUND(variable)                   keeps the compiler from moving a bounds check
 *   platform_read(walk, to, size, address) reads the process's memory; non-zero on failure
 *   platform_read_number(walk, at, size)   gives so many bytes, and fails as read_bytes does
 *   platform_log(walk)                     its struct walk_log *, or NULL if none is kept
 *   platform_copy(to, from, size)          copies the walker's own memory
 *   platform_send(walk, record, size)      hands a record over; non-zero on failure
 *   platform_frame_slot(walk, index)       a struct cached_frame *, or NULL
 *   platform_last_slot(walk, index)        likewise, in a second table
 *   platform_takes_shortcuts(walk)         whether a frame may rest on what was read for another
 *   platform_keeps_borders(walk)           whether walk->borders is wanted
 *   platform_endpoints(walk)               a struct endpoint_settings *
 *   platform_learn_env(walk, self, action) is told of each new action, in endpoints.h
 *   platform_sent_slot(walk, index)        a __u64 *, or NULL
 *
 * Nothing read from the process is trusted: each object's type is checked and each loop bounded.
 */
#pragma once

#include "records.h"
#include "records/moment.h"
#include "records/operand.h"
#include "ruby_constants.h"
#include "ruby_vm.h"

#define MAX_FRAME_SIZE 64
#define FRAMES_PER_READ 32
#define KEPT_ENTERED_FRAMES 4
#define MAX_RESUMERS 16
#define MAX_LANDMARKS 8
#define MAX_BORDERS 1024
#define LINE_BYTES 64
#define KEPT_LINES 16
#define VALUES_BYTES 4096 /* a page: if any of it is in memory, all is */

/* What the leaf frame's pc says about its line. */
enum leaf_position {
	LEAF_PAST_INSTRUCTION, /* as in every caller */
	LEAF_AT_INSTRUCTION,   /* at an exit or a compilation */
	LEAF_STALE,	       /* JIT code does not keep pc current */
	LEAF_STALE_IF_JIT,     /* in a helper, which JIT code may have called without saving pc */
	LEAF_HALF_PUSHED,      /* the frame is not filled in yet, so its caller is the leaf */
};

/*
 * One slot of the frame cache. Readers and writers take no lock: `check` is the key's hash XOR
 * `frame`, so a slot that is read while it is written matches nothing.
 */
struct cached_frame {
	__u64 check;
	__u64 frame;
};

/* The three words at the end of an environment: ep[-2], ep[-1] and ep[0]. */
struct environment {
	__u64 method;
	__u64 previous;
	__u64 flags;
};

struct control_frame {
	__u64 iseq;
	__u64 pc;
	__u64 method;
	__u64 at_instruction;
	__u64 jit_return;
};

/* A method that C code has called, right on top of a Ruby frame. */
struct entered_frame {
	__u32 index; /* among the control frames */
	__u32 depth; /* how many entries of the stack are its callers */
};

/* A C method's frame, or an entry: one that is marked FINISH, since C code runs it and waits. */
struct stack_border {
	__u16 depth;   /* how many entries of the stack are its callers */
	__u16 entries; /* of the borders up to this one */
};

/* A control frame that is a row of LANDMARKS. */
struct landmark {
	__u64 frame;
	__u64 row;
};

struct walk {
	/* Set by the caller. */
	struct ruby_vm vm;
	__u64 bias;
	__u64 seed;
	__u64 era;	  /* what the caches hold from another one does not count */
	__u64 cache_seed; /* a hash of the era and the process */
	__u64 thread_pointer;
	__u64 unique; /* differs from walk to walk */
	__u32 process;
	__u32 address_space;
	__u32 tid;
	__u32 leaf_position;
	__u32 jit; /* enum running_jit */

	/* Found by walk_find_context and walk_read_gc. */
	__u64 ec;
	__u64 thread;
	__u32 resumer_count;  /* more than MAX_RESUMERS if there are more */
	__u32 resumer_frames; /* how many control frames they have */
	__u64 gc_mode;
	__u64 during_gc;
	__u64 has_several_heaps;
	__u64 young_epoch;  /* until this changes, no live object's address is reused */
	__u64 old_epoch;    /* the same for objects in the old generation */
	__u64 frozen_epoch; /* a past one whose names still hold */

	/* Non-zero once a read has failed or has given nonsense. Later reads give zeros or junk. */
	__u64 failed;
	/* Non-zero once any read has failed. Only the caller clears it. */
	__u64 missed;
	/* Non-zero once a record could not be sent: the walk must not be counted. */
	__u64 unsent;

	/* Found by walk_stack. All but the hashes are about the running fiber alone. */
	__u64 cfp;
	__u64 stack_start;
	__u64 stack_end;
	__u64 frame_count;
	__u64 leaf_is_c;
	__u64 hash;
	__u64 hash_of_callers;
	__u64 entered_count;
	struct entered_frame entered[KEPT_ENTERED_FRAMES]; /* a ring of the innermost */
	__u64 landmark_count;				   /* from the root, in its resumers too */
	struct landmark landmarks[MAX_LANDMARKS];
	__u32 border_count; /* more than MAX_BORDERS if they are not all known */
	__u32 entry_count;
	__u32 last_entry; /* its index in `borders` */
	__u8 leaf_is_entry;
	__u8 has_zjit_records;
	__u8 has_extension; /* a C method whose function is not the VM's */
	__u8 has_callback;  /* an entry above such a method */

	/* Working space. BPF has too little stack for it. */
	__u64 cursor;
	__u32 resumers_left;  /* to be walked, with the one that is */
	__u32 earlier_frames; /* of those that have been */
	__u64 is_cut;
	__u64 loop_start;
	__u64 index;			/* of `current` */
	__u64 run, run_start;		/* a frame's key, and the index after it: see cache.h */
	__u64 values_start, values_end; /* the part of the value stack that is in `values` */
	__u64 steps;	   /* along environments and parents, in all the frames so far */
	__u64 identity;	   /* of `current`: see identity.h */
	__u64 is_fleeting; /* `frame` is in an eval, or has a name that was not in memory */
	__u64 rack_env;	   /* of the request, or 0: see frames/endpoints.h */
	__u64 action;	   /* the id of its endpoint, unless that is an app's `call` */
	__u64 actor;	   /* the controller or the like that runs that action, or 0 */
	__u64 gvl_waiters; /* the threads that wait for this one */
	/* The last address of each of `lines`, or 0: see platform.bpf.c. */
	__u64 line_ends[KEPT_LINES];
	struct request_place request_place;
	struct count_key key;
	struct endpoint_record endpoint;
	struct environment environment;
	struct control_frame current;
	struct frame_record frame;
	struct thread_record thread_record;
	struct operands_record operands;
	struct unread_string_record unread;
	struct string_record string;
	__u8 lines[KEPT_LINES * LINE_BYTES + sizeof(__u64)];
	__u8 frames[FRAMES_PER_READ * MAX_FRAME_SIZE + RUBY_VALUE_SIZE];
	__u8 values[VALUES_BYTES + sizeof(struct environment)];
	struct stack_record stack;
	struct stack_border borders[MAX_BORDERS];
	__u64 resumers[MAX_RESUMERS]; /* their contexts, innermost first */
};
