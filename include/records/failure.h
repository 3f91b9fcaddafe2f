/* What the kernel side sends about a crash, and under --diagnose about a walk that failed. */
#pragma once

#include "kinds.h"
#include "records.h"

enum fault_record_flags {
	FAULT_IS_FATAL = 1 << 0,	 /* the signal has no handler */
	FAULT_ON_SIGNAL_STACK = 1 << 1,	 /* the thread is in a handler, on its alternate stack */
	FAULT_SWITCHES_STACK = 1 << 2,	 /* this signal's handler will run there */
	FAULT_WAS_RUNNING_RUBY = 1 << 3, /* it has a context, and was in no system call */
};

/* A signal that may end a process, as one of its threads takes it. */
struct fault_record {
	__u32 type;
	__u32 process;
	__u64 stack; /* 0 if it could not be sent, as is the thread */
	__u64 thread;
	__u64 time_ns;
	__u64 native_sp;
	__u64 ruby_position; /* changes when the thread runs Ruby code */
	__u32 tid;
	__u16 signal;
	__u8 flags;
	__u8 compiler;
};

/* Why the walker gave up: X(name, words). */
#define WALK_ERRORS(X)                                                    \
	X(UNREADABLE, "it points to memory that cannot be read")          \
	X(BAD_CFP, "its frame pointer is not at a frame")                 \
	X(BAD_FRAME_TYPE, "its type is not known, or it has no iseq")     \
	X(BAD_ENVIRONMENT, "its environment has no flags")                \
	X(ENDLESS_ENVIRONMENT, "its environments never reach a method")   \
	X(NOT_METHOD_ENTRY, "its method entry is another kind of object") \
	X(NOT_ISEQ, "its iseq is another kind of object")                 \
	X(BAD_ISEQ, "its iseq has an unknown type, or endless parents")   \
	X(BAD_LINES, "its line table has no such position")               \
	X(NOT_STRING, "one of its names is not a String")                 \
	X(NOT_ARRAY, "a table of names is not an Array, or is too short")

#define AS_WALK_ERROR(name, words) WALK_ERROR_##name,

/* clang-format off */
enum walk_error { WALK_ERRORS(AS_WALK_ERROR) WALK_ERROR_COUNT };
/* clang-format on */

enum walk_stage {
	WALK_STAGE_NONE, /* nothing has failed */
	WALK_STAGE_CONTEXT,
	WALK_STAGE_STACK,
	WALK_STAGE_FRAME,
};

#define MAX_LOGGED_READS 1024
#define LOGGED_READ_BYTES 24
#define LOGGED_FRAME_BYTES 2048
#define WALK_LOGS_PER_ERROR 3

/* A longer read is of a name, whose other bytes decide nothing. */
struct logged_read {
	__u64 address;
	__u32 size;
	__u32 failed;
	__u8 bytes[LOGGED_READ_BYTES];
};

/*
 * A walk's first failure, with the reads that found its context and those of the frame that failed.
 * Only `count` reads are sent. They may hold the program's data: see user/diagnose/redaction.h.
 */
struct walk_log {
	__u32 type;
	__u32 process;
	__u64 stack;
	__u64 thread_pointer;
	__u32 leaf_position;
	__u32 stage;
	__u32 error;
	__u32 frame; /* among the control frames, from 0 at the root */
	__u32 count; /* past MAX_LOGGED_READS, some were lost */
	__u32 context_count;
	__u64 frames_address;
	__u64 frames_size; /* 0 if they could not be read */
	__u8 frames[LOGGED_FRAME_BYTES];
	struct logged_read reads[MAX_LOGGED_READS];
};

_Static_assert(sizeof(struct fault_record) == 56, "no hidden padding");
_Static_assert(sizeof(struct logged_read) == 16 + LOGGED_READ_BYTES, "no hidden padding");
_Static_assert(__builtin_offsetof(struct walk_log, frames) == 64, "no hidden padding");
