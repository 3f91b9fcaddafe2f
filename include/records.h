/*
 * What the kernel side sends through the ring buffer.
 *
 * Strings, frames, stacks and threads are known by a 64-bit hash of their contents, and each is
 * sent before the first count that uses it. One may be sent again.
 */
#pragma once

#include <linux/types.h>

#include "bounds.h"
#include "kinds.h"

/* Only `length` bytes of `bytes` are sent. */
struct string_record {
	__u32 type;
	__u16 length;
	__u16 cut;
	__u64 id;
	__u64 bytes[MAX_NAME_BYTES / 8 + 1];
};

/* A string on a page that the process has not mapped in, such as a C literal after a fork. */
struct unread_string_record {
	__u32 type;
	__u32 process;
	__u64 id;
	__u64 address;
	__u64 length;
};

enum frame_record_flags {
	FRAME_IS_C_METHOD = 1 << 0,
	FRAME_IN_BLOCK = 1 << 1,
	FRAME_OWNER_IS_SINGLETON = 1 << 2,
	FRAME_IS_PARSING = 1 << 3, /* it has only a path */
};

struct frame_record {
	__u32 type;
	__u16 flags;
	__u16 block_levels;
	__u64 id;
	__u64 name; /* strings */
	__u64 owner;
	__u64 path;
	__s32 line;
	__s32 first_line;
};

/*
 * An entry of a stack is a marker, a user or kernel address, or the id of a frame_record. Ids have
 * top bits that no address has.
 */
#define FRAME_ID_TAG_MASK (3ULL << 62)
#define FRAME_ID_TAG (1ULL << 62)

enum frame_marker {
	MARKER_UNREADABLE = 1,
	MARKER_CUT,
	MARKER_NO_FRAMES,
	MARKER_GC,
	MARKER_GC_MARKING,
	MARKER_GC_SWEEPING,
	MARKER_GC_COMPACTING,
	MARKER_JIT_COMPILE,
	MARKER_OFF_CPU,
	MARKER_GVL_WAIT,
	MARKER_CPU_WAIT,
	MARKER_SWITCHING,
	MARKER_NATIVE_MISSING,
	MARKER_NOT_SAMPLED,
	MARKER_COUNT,
};

/* Room for the Ruby frames, some markers, the native frames and the kernel's frames. */
#define MAX_STACK_ENTRIES (MAX_STACK_DEPTH + 8 + MAX_NATIVE_DEPTH + MAX_KERNEL_DEPTH)

/* Root first. Only `depth` entries are sent. */
struct stack_record {
	__u32 type;
	__u32 process;
	__u64 id;
	__u64 depth;
	__u64 entries[MAX_STACK_ENTRIES];
};

enum thread_record_flags {
	THREAD_IS_MAIN = 1 << 0,
	THREAD_IN_FIBER = 1 << 1,
	THREAD_IS_NOT_RUBY = 1 << 2,
};

struct thread_record {
	__u32 type;
	__u32 process;
	__u64 id;
	__u64 name; /* strings */
	__u64 ractor_name;
	__u32 ractor_number; /* 0 for the main Ractor */
	__u32 tid;
	__u32 flags;
	__u32 padding;
};

struct process_record {
	__u32 type;
	__u32 process; /* 0 if there was no room for it */
	__u32 parent;
	__u32 binary;
	__u32 pid;
	__u32 ns_pid;
	__u64 bias;
	__u64 time_ns;
	__u64 exec;    /* its slot of `execs` */
	__u32 had_jit; /* one that is no fork: its JIT was on before it was entered */
	__u32 padding;
};

/*
 * A process that may be a Ruby which the kernel side cannot enter. RECORD_EXEC: it has executed
 * such a program. RECORD_LIBRARIES: it has libraries that have not been seen together.
 */
struct arrival_record {
	__u32 type;
	__u32 pid;
	__u64 key;  /* in `programs_seen` */
	__u64 size; /* of the program's file */
	__u64 kind; /* enum program_kind */
};

/* The start of a process's argument area, of which `argument_bytes` were arguments at exec. */
struct title_record {
	__u32 type;
	__u32 process;
	__u32 argument_bytes;
	__u32 length;
	char bytes[MAX_TITLE_BYTES];
};

/* One last_range, as a process ends or, in RECORD_FORK_MEMORY, as it is forked. */
struct last_memory_record {
	__u32 type;
	__u32 process;
	__u64 address;
	__u64 size;
	__u8 bytes[MAX_LAST_RANGE_BYTES];
};

struct process_end_record {
	__u32 type;
	__u32 process;
	__u32 executed;
	__u32 wait_status;
	__u64 time_ns;
	__u64 cpu_ns; /* all that it has used */
};

/* Code that user space may not have seen mapped. */
struct new_code_record {
	__u32 type;
	__u32 process;
	__u64 address;
	__u64 inode; /* the number of the file that is there, or 0 if that is not known */
};

/* The kernel's totals for the cgroup that has throttled a process most. */
struct cpu_limit_record {
	__u32 type;
	__u32 process;
	__u64 group; /* a hash, which only tells one from another */
	__u64 quota_ns, period_ns;
	__u32 periods, throttled_periods;
};

/*
 * Most of these wake user space. RECORD_FORK_COPIED ends a fork's memory. RECORD_BYSTANDER has the
 * id of a binary, in place of a process's.
 */
struct signal_record {
	__u32 type;
	__u32 process;
};

_Static_assert(sizeof(struct string_record) == 24 + MAX_NAME_BYTES, "no hidden padding");
_Static_assert(sizeof(struct unread_string_record) == 32, "no hidden padding");
_Static_assert(sizeof(struct frame_record) == 48, "no hidden padding");
_Static_assert(sizeof(struct stack_record) == 24 + 8 * MAX_STACK_ENTRIES, "no hidden padding");
_Static_assert(sizeof(struct thread_record) == 48, "no hidden padding");
_Static_assert(sizeof(struct process_record) == 56, "no hidden padding");
_Static_assert(sizeof(struct arrival_record) == 32, "no hidden padding");
_Static_assert(sizeof(struct title_record) == 16 + MAX_TITLE_BYTES, "no hidden padding");
_Static_assert(sizeof(struct last_memory_record) == 24 + MAX_LAST_RANGE_BYTES, "no hidden padding");
_Static_assert(sizeof(struct new_code_record) == 24, "no hidden padding");
_Static_assert(sizeof(struct process_end_record) == 32, "no hidden padding");
_Static_assert(sizeof(struct cpu_limit_record) == 40, "no hidden padding");
