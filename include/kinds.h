/* The small enumerations that both sides share. Recordings store their numbers. */
#pragma once

/* Where a sample found its thread: X(name, number, JSON key). */
#define PLACES(X)                        \
	X(JIT, 0, "jit")                 \
	X(INTERPRETER, 1, "interpreter") \
	X(NATIVE, 2, "native")           \
	X(GC, 3, "gc")                   \
	X(JIT_COMPILE, 4, "jit_compile") \
	X(KERNEL, 5, "kernel")

/* What a sample in native code was doing. 0 is for a recording that does not say. */
#define NATIVE_KINDS(X)                \
	X(C_METHOD, 1, "c_method")     \
	X(EXTENSION, 2, "extension")   \
	X(ALLOCATION, 3, "allocation") \
	X(CALL, 4, "call")             \
	X(LOOKUP, 5, "lookup")         \
	X(OTHER, 6, "other")

/* What a sample in the GC was doing. */
enum gc_work {
	GC_WORK_ANY,
	GC_WORK_MARKING_JIT_CODE
};

/* What the innermost frame showed of why a sample was in the interpreter. */
enum interpreter_sign {
	SIGN_NOT_RECORDED,
	SIGN_NONE,
	SIGN_JIT_OFF,
	SIGN_LEFT_JIT, /* JIT code began the frame. For ZJIT: the method has some */
	SIGN_COLD,     /* the method has had too few calls */
	SIGN_LOOP,     /* it has been seen to loop within one call that the JIT did not begin */
	SIGN_REFUSED,  /* it has had enough calls, and has no code */
	SIGN_TRACED,   /* a TracePoint or Coverage has rewritten its instructions */
	SIGN_RESET,    /* its count of calls has been set back, so it has lost its code */
	SIGN_COUNT,
};

/* The label of the frame that stands for CPU time which no timer can sample. */
#define CONTEXT_SWITCH_LABEL "context switch"

/* Why a thread was off the CPU. */
#define WAITS(X)                                                                                \
	X(BLOCKED, 0, "blocked") /* one of 3 to 6, in a recording that does not say which */    \
	X(GVL, 1, "gvl")	 /* ready to run Ruby code while another thread held the GVL */ \
	X(CPU, 2, "cpu")	 /* ready to run while the kernel ran something else */         \
	X(IO, 3, "io")                                                                          \
	X(SLEEP, 4, "sleep")                                                                    \
	X(LOCK, 5, "lock")	     /* or a queue, or another thread */                        \
	X(IDLE, 6, "idle")	     /* a thread of a server or a pool, with no work */         \
	X(THROTTLED, 7, "throttled") /* ready to run, but its cgroup had used up its CPU limit */

/* Why JIT code handed control to the interpreter. Only the first is a side exit. */
#define EXIT_KINDS(X)                                                                            \
	X(SIDE, 0, "side_exit")                                                                  \
	X(STUB, 1, "stub_exit")			   /* a branch or entry could not be compiled */ \
	X(EXCEPTION_RETURN, 2, "exception_return") /* a frame entered by a handler returned */   \
	X(UNCLASSIFIED, 3, "unclassified")

/* What made the JIT discard code. Each counts a block or patch point; a TracePoint discards all. */
#define INVALIDATION_KINDS(X)                    \
	X(METHOD, 0, "method")                   \
	X(CONSTANT, 1, "constant")               \
	X(CONSTANT_CACHE, 2, "constant_cache")   \
	X(BASIC_OPERATOR, 3, "basic_operator")   \
	X(SINGLETON_CLASS, 4, "singleton_class") \
	X(RACTOR, 5, "ractor")                   \
	X(ENVIRONMENT, 6, "escaped_environment") \
	X(TRACEPOINT, 7, "tracepoint")

/* A kind that only compilations have. No probe counts it: it shows in the VM's code_gc_count. */
#define INVALIDATION_CODE_GC 32

/* What was dropped, cut or unreadable. */
#define LOSSES(X)                                                                          \
	X(SAMPLES, 0, "samples") /* taken, but not counted anywhere */                     \
	X(EXITS, 1, "exits")                                                               \
	X(WAITS, 2, "waits")                                                               \
	X(PROCESSES, 3, "processes") /* Rubies that were seen but could not be followed */ \
	X(INVALIDATIONS, 4, "invalidations")                                               \
	X(COMPILES, 5, "compiles")                                                         \
	X(MOMENTS, 6, "moments")                                                           \
	X(ALLOCATIONS, 7, "allocations")

/* What made the JIT compile. */
#define COMPILE_TRIGGERS(X)                                                                 \
	X(ENTRY, 0, "entry")	       /* a method or block has been called often enough */ \
	X(EXCEPTION, 1, "exception")   /* likewise a frame that a handler resumes */        \
	X(ENTRY_STUB, 2, "entry_stub") /* YJIT: it was entered at another instruction */    \
	X(BRANCH, 3, "branch")	       /* YJIT: compiled code reached code that was not */  \
	X(CALL, 4, "call")	       /* ZJIT: compiled code called a method that was not */

#define COMPILE_OUTCOMES(X)        \
	X(COMPILED, 0, "compiled") \
	X(FAILED, 1, "failed")     \
	X(UNFINISHED, 2, "unfinished") /* the process or the recording ended first */

/* What a frame is. */
#define FRAME_KINDS(X)                                                                          \
	X(RUBY, 0, "ruby")                                                                      \
	X(C_METHOD, 1, "c_method")                                                              \
	X(STATE, 2, "state")	 /* what the VM did for its caller: "gc marking", "off-cpu" */  \
	X(UNKNOWN, 3, "unknown") /* stands for what is missing: "unreadable", "stack cut" */    \
	X(NATIVE, 4, "native")	 /* a symbol in user space; its path is the file that has it */ \
	X(KERNEL, 5, "kernel")

/* What an endpoint serves. */
#define ENDPOINT_KINDS(X)        \
	X(REQUEST, 0, "request") \
	X(JOB, 1, "job")

/* What --diagnose keeps. */
#define FAILURE_KINDS(X)                \
	X(WALK, 0, "stack_walk")        \
	X(LAYOUT, 1, "layout_check")    \
	X(BINARY, 2, "binary_analysis") \
	X(PROBE_SITES, 3, "probe_sites")

/* Whether a thread was in the JIT compiler. */
enum compiler_verdict {
	COMPILER_UNKNOWN,
	COMPILER_OUTSIDE,
	COMPILER_INSIDE,
};

/* What a call passes beside plain arguments. */
enum call_trait {
	CALL_HAS_SPLAT = 1 << 0, /* *array, **hash or ... */
	CALL_PASSES_BLOCK = 1 << 1,
};

/* What the VM's state said at a side exit. */
enum exit_evidence {
	EVIDENCE_NO_INTERRUPT = 1 << 0, /* one of these two is set, except in older recordings */
	EVIDENCE_INTERRUPT = 1 << 1,
	EVIDENCE_CHECKED = 1 << 2, /* its instruction's check was made: see enum exit_check */
	EVIDENCE_OVERFLOW = 1 << 3,
	EVIDENCE_ZERO_DIVISOR = 1 << 4,
	EVIDENCE_FROZEN = 1 << 5,
	EVIDENCE_RACTORS = 1 << 6,	   /* a second Ractor has been made */
	EVIDENCE_REST = 1 << 7,		   /* a multiple assignment has a *rest */
	EVIDENCE_FLIP_FLOP = 1 << 8,	   /* `getspecial` reads no part of a match */
	EVIDENCE_BLOCK_IS_OBJECT = 1 << 9, /* the &block parameter has been read as a value */
	EVIDENCE_ALL = (1 << 10) - 1,
};

#define AS_PLACE(name, number, key) PLACE_##name = (number),
#define AS_NATIVE_KIND(name, number, key) NATIVE_##name = (number),
#define AS_WAIT(name, number, key) WAIT_##name = (number),
#define AS_EXIT_KIND(name, number, key) EXIT_KIND_##name = (number),
#define AS_INVALIDATION_KIND(name, number, key) INVALIDATION_##name = (number),
#define AS_LOSS(name, number, key) LOSS_##name = (number),
#define AS_FAILURE_KIND(name, number, key) FAILURE_##name = (number),
#define AS_COMPILE_TRIGGER(name, number, key) COMPILE_TRIGGER_##name = (number),
#define AS_COMPILE_OUTCOME(name, number, key) COMPILE_OUTCOME_##name = (number),
#define AS_ENDPOINT_KIND(name, number, key) ENDPOINT_##name = (number),
#define AS_FRAME_KIND(name, number, key) FRAME_##name = (number),

/* clang-format off */
enum place { PLACES(AS_PLACE) PLACE_COUNT };
enum native_kind { NATIVE_NOT_RECORDED, NATIVE_KINDS(AS_NATIVE_KIND) NATIVE_KIND_COUNT };
enum wait { WAITS(AS_WAIT) WAIT_COUNT };
enum exit_kind { EXIT_KINDS(AS_EXIT_KIND) EXIT_KIND_COUNT };
enum invalidation_kind { INVALIDATION_KINDS(AS_INVALIDATION_KIND) INVALIDATION_KIND_COUNT };
enum loss { LOSSES(AS_LOSS) LOSS_COUNT };
enum failure_kind { FAILURE_KINDS(AS_FAILURE_KIND) FAILURE_KIND_COUNT };
enum compile_trigger { COMPILE_TRIGGERS(AS_COMPILE_TRIGGER) COMPILE_TRIGGER_COUNT };
enum compile_outcome { COMPILE_OUTCOMES(AS_COMPILE_OUTCOME) COMPILE_OUTCOME_COUNT };
enum endpoint_kind { ENDPOINT_KINDS(AS_ENDPOINT_KIND) ENDPOINT_KIND_COUNT };
enum frame_kind { FRAME_KINDS(AS_FRAME_KIND) FRAME_KIND_COUNT };
/* clang-format on */

static inline int wait__is_for_cpu(enum wait kind)
{
	return kind == WAIT_CPU || kind == WAIT_THROTTLED;
}

/* Whether the thread could not have run, had it been let. */
static inline int wait__is_blocked(enum wait kind)
{
	return kind != WAIT_GVL && !wait__is_for_cpu(kind);
}

/* The rest are not stored. */

/* Among the native kinds of a binary's functions. */
#define MARKS_JIT_CODE NATIVE_KIND_COUNT

/* The JIT that a process runs or, as bits, those that several do. */
enum running_jit {
	RUNS_NO_JIT = 0,
	RUNS_YJIT = 1,
	RUNS_ZJIT = 2,
	RUNS_EITHER = RUNS_YJIT | RUNS_ZJIT,
};

/* What the ring buffer carries: see records.h. */
enum record_type {
	RECORD_STRING,
	RECORD_UNREAD_STRING,
	RECORD_FRAME,
	RECORD_STACK,
	RECORD_THREAD,
	RECORD_PROCESS,
	RECORD_TITLE,
	RECORD_LAST_MEMORY,
	RECORD_PROCESS_END,
	RECORD_JIT_ON,
	RECORD_BUDGET_SPENT,
	RECORD_OPERANDS,
	RECORD_COMPILE_INPUTS,
	RECORD_LISTING,
	RECORD_COMPILE_RESULTS,
	RECORD_CODE_PATCH,
	RECORD_FORK_MEMORY,
	RECORD_FORK_COPIED,
	RECORD_FAULT,
	RECORD_WALK_LOG,
	RECORD_EXEC,
	RECORD_REPLAY,
	RECORD_EXIT_HINT,
	RECORD_LIBRARIES,
	RECORD_BYSTANDER,
	RECORD_DEBT,
	RECORD_NEW_CODE,
	RECORD_THINNED_WAITS,
	RECORD_FIRST_THREAD_END,
	RECORD_STATS_RESET,
	RECORD_ENDPOINT,
	RECORD_REQUEST,
	RECORD_MOMENT,
	RECORD_BOUNDARY,
	RECORD_CALLS,
	RECORD_CPU_LIMIT,
	RECORD_ALLOCATION,
	RECORD_ALLOCATION_DEBT,
};

/* What an entry of the `counts` maps counts. */
enum count_kind {
	COUNT_SAMPLES,
	COUNT_WAIT_NS,
	COUNT_EXITS,
	COUNT_INVALIDATIONS,
	COUNT_TRACER_SAMPLES, /* its key has only the process */
	COUNT_ALLOCATIONS,    /* these come as records */
	COUNT_KINDS,
};

/* What a probe is for. */
enum probe_role {
	PROBE_JIT_ON, /* a JIT is about to be turned on; with `detail`, if the argument says so */
	PROBE_JIT_RESULT,  /* register `detail` holds what JIT code returned */
	PROBE_SLOW_PATH,   /* the same if the zero flag is set; else no JIT code has run */
	PROBE_SHARED_PATH, /* JIT code gave Qundef or did not run: the stack and the frame tell */
	PROBE_STUB_RESULT, /* the result register holds where a stub of YJIT's is to go on */
	/* `detail` is an enum invalidation_kind. */
	PROBE_YJIT_INVALIDATION,
	PROBE_ZJIT_INVALIDATION,
	PROBE_CODE_PATCH,	/* the JIT's write position is at code that it is invalidating */
	PROBE_COMPILE_BEGIN,	/* `detail` is an enum compile_trigger */
	PROBE_COMPILE_POSITION, /* the frame has been brought up to date for a branch */
	PROBE_COMPILE_END,
	PROBE_REPLAY_STEP, /* `detail` is an enum step_kind */
	PROBE_STATS_RESET, /* the program has called reset_stats! */
	PROBE_ALLOCATION,
};

/* The uprobe programs. */
enum probe_program {
	PROGRAM_JIT_EVENT,
	PROGRAM_JIT_RETURN,
	PROGRAM_COMPILE,
	PROGRAM_ALLOCATION,
	PROBE_PROGRAMS,
};
