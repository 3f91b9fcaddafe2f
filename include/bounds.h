/* The limits that both sides know. The docs say what happens past each. */
#pragma once

#define MAX_PROCESSES 16384
#define MAX_FAMILY 65536 /* descendants of the targets, Ruby or not */
#define MAX_BINARIES 256
#define MAX_WAITING_THREADS 65536
#define MAX_FIBERS 65536 /* of one process */
#define MAX_COUNTS 32768 /* distinct counts between two drains */

#define MAX_STACK_DEPTH 4096
#define MAX_KERNEL_DEPTH 64
#define MAX_NATIVE_DEPTH 256 /* frames of user space that --native shows on one stack */
#define MAX_NAME_BYTES 1024
#define MAX_TITLE_BYTES 512

#define PID_LIMIT (1U << 22) /* the kernel's PID_MAX_LIMIT */

/* Both caches forget on a collision, which costs time and never a name. Powers of two. */
#define FRAME_CACHE_SLOTS (1 << 18)
#define SENT_CACHE_SLOTS (1 << 18)
/* The frames of the last stack, by depth, for each of some processes. Powers of two. */
#define LAST_STACKS 128
#define LAST_STACK_DEPTH 512
/* The frames that last followed one, for each of some frames. Powers of two. */
#define FRAME_RUNS 8192
#define RUN_FRAMES 8
#define LAST_FRAME_SLOTS (LAST_STACKS * LAST_STACK_DEPTH + FRAME_RUNS * RUN_FRAMES)

/* A collision in these costs time. */
#define LOOK_SLOTS 4096
#define WAIT_SLOTS 4096
#define OWN_HIT_SLOTS 1024
#define MAX_SEEN_PROGRAMS 8192

#define MAX_KNOWN_INSTRUCTIONS (MAX_BINARIES * 160)
#define MAX_SITE_VARIANTS 16 /* combinations of classes at one site between two drains */
#define SITE_VARIANT_SLOTS 2048

#define MAX_ENDPOINTS 4096
#define MAX_WATCHED_THREADS 8192 /* whose requests are followed */
#define REQUEST_SLOTS 1024	 /* a collision between two processes costs labels */

/* Under --native. */
#define MAX_UNWOUND_FRAMES 2048
#define MAX_UNWOUND_REGIONS 320 /* of one process */
#define MAX_UNWIND_ROWS (1 << 21)
#define MAX_ROLE_RANGES 48
#define RULE_CACHE_SLOTS (1 << 14)

#define MAX_KEPT_FAILURES 64 /* by --diagnose */
#define MAX_KEPT_FILES 4     /* of those, binaries */
#define MAX_OPEN_COMPILATIONS 256
#define MAX_LISTED_INSTRUCTIONS 4096
#define MAX_PERF_EVENTS 8

#define MAX_LOOP_TURNS (1 << 20)
#define MAX_WALK_SLOTS 1024
#define MAX_ACCOUNTS 256
#define MAX_JIT_CALLS 32 /* places from which the VM calls JIT code */
#define MAX_LAST_RANGES 26
#define MAX_LAST_RANGE_BYTES 4096
