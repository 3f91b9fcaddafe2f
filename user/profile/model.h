/*
 * What a profile holds, for the reports to read. Every index in it is valid, whatever the events
 * were. Every string is UTF-8 and owned by the profile, but may hold control characters.
 */
#pragma once

#include "profile/id_map.h"
#include "profile/window_totals.h"

/* The tracer's deepest stack is about half of this. */
#define MAX_PROFILE_DEPTH 8192

/* The entries that every profile starts with. */
enum {
	NO_NAME = 0, /* the empty string */
	UNKNOWN_PROCESS = 0,
	UNKNOWN_THREAD = 0,
};
enum {
	MISSING_FRAME,
	NO_STACK_FRAME,
	CUT_FRAME
};
enum {
	ROOT_STACK,
	MISSING_STACK,
	NO_STACK
}; /* the root has no frame, and nothing is counted on it */

struct frame {
	enum frame_kind kind;
	uint32_t label, path; /* names */
	uint32_t ruby_label;  /* as recorded, where `label` is a template's; else NO_NAME */
	bool is_in_focus;
	uint32_t method; /* the first frame that differs from this one only in `line` */
	int64_t line, first_line;
};

struct stack {
	uint32_t caller; /* always a smaller index */
	uint32_t frame;
	uint16_t depth;
	bool unreadable; /* it holds a FRAME_UNKNOWN frame */
	bool is_in_focus;
};

struct thread {
	uint32_t process;
	uint64_t tid;
	const char *name, *ractor;
	bool fiber;
	uint32_t endpoint; /* a name, or NO_NAME: a thread has an entry for each */
	enum endpoint_kind endpoint_kind;
};

#define AS_COUNT_TYPE(name, NAME, ...) COUNTED_##NAME,

/* Each comes from the event of that name. */
enum count_type {
	COUNTED_SAMPLES,
	PLAIN_COUNTS(AS_COUNT_TYPE) COUNTED_EXITS,
	COUNTED_DISPATCHES,  /* samples; the stack ends at the frame that made the call */
	COUNTED_IDLE,	     /* the waits of that kind, which count only where they are asked for */
	COUNTED_CALLS,	     /* how many such events there were */
	COUNTED_ALLOCATIONS, /* the leaf is their class; without one, no sample stands for them */
	COUNTED_ALLOCATED_BYTES,
	/* These are sums of the fields of moments, on the stack of the sample or the wait. */
	COUNTED_GVL_WAITERS,
	COUNTED_ENDED_WAITS,
	COUNTED_TYPES
};

enum dispatch_kind {
	DISPATCH_IN_CALLEE, /* the called method was the innermost Ruby frame */
	DISPATCH_DEEPER,
};

/* What an instruction worked on. All but the traits are names. */
struct operands {
	uint32_t receiver, argument, call, call_traits;
};

/* How much of one thing was counted on one stack, with the same labels. */
struct count {
	struct counted {
		enum count_type type;
		uint32_t kind; /* enum place, wait, exit_kind, invalidation_kind or dispatch_kind */
		uint32_t thread; /* which gives it its labels: see label.h */
		uint32_t stack;
		union {
			uint32_t leaf; /* a name, for one more frame on top of the stack */
			uint32_t insn; /* an exit's leaf is its instruction */
		};
		uint32_t operands; /* in the profile's, plus one; or 0 */
		union {
			/* enum exit_evidence, interpreter_sign, native_kind or gc_work */
			uint32_t evidence;
			uint32_t calls;	    /* in the request */
			uint32_t is_hidden; /* as in the `allocations` event */
		};
		union {
			uint32_t group; /* of the windows, for exits that stand for more */
			uint32_t call_site;
		};
	} key;
	uint64_t amount;	/* samples, nanoseconds or exits */
	struct weighed weighed; /* see side_exits__estimate; allocations' spread is a variance */
};

struct counter {
	uint32_t name;
	bool in_first_reading;
	bool withdrawn; /* the last reading could not give it */
	uint64_t first, last;
	uint64_t reading, previous; /* the one that last changed it, and its value before that */
	uint64_t cleared;	    /* the sum of its last values before each fall */
};

struct readings {
	uint64_t count;
	bool at_exit;	    /* of the last one */
	bool from_fork;	    /* the first one has the values that the process inherited */
	bool was_reset;	    /* by the program's call of reset_stats! */
	uint64_t last_fall; /* the reading that last showed a reset, or 0 */
	struct counter *counters;
	size_t counter_count, counter_capacity;
	struct counter side_exits; /* the sum of those that count them; withdrawn if one fell */
};

/* The history of a process's exit_counting events. */
struct counting {
	bool told, ever, now; /* there was such an event; exits were ever counted; they are now */
	bool late;	      /* the process ran uncounted first */
	bool stopped;	      /* at least once */
	uint64_t first_ns, changed_ns;
	uint64_t counted_ns; /* up to changed_ns */
	char *reason;	     /* the last one given, or NULL */
};

/* A process's last invalidation_counting event. The reasons are NULL without one. */
struct invalidation_counting {
	bool missed, unwatched;
	const char *yjit_reason, *zjit_reason;
};

struct crash {
	int signal; /* 0 if there was no crash */
	enum compiler_verdict compiler;
	uint32_t thread, stack; /* UNKNOWN_THREAD and ROOT_STACK if they are not known */
	uint64_t at_ns;
};

/* One that --diagnose kept. */
struct failure {
	enum failure_kind kind;
	uint32_t stack; /* or ROOT_STACK */
	uint64_t pid;
	const char *error, *binary;
};

/* The instructions of a compiled method. */
struct bytecode {
	struct listing_line {
		uint64_t position;
		uint32_t name, operands;
	} * lines;
	size_t count, capacity;
	bool is_cut;
};

struct compile_change {
	uint32_t name;
	bool is_perf; /* of --event-names, and not one of the VM's counters */
	int64_t change;
};

struct compile {
	uint64_t id, at_ns;
	uint32_t thread, stack;
	uint32_t listing; /* plus one; or 0 */
	int64_t position; /* negative if it is not known */
	uint32_t insn, self, receiver, argument, call;
	enum compile_trigger trigger;
	enum compile_outcome outcome;
	bool has_counters, has_bytes;
	int64_t time_ns, inline_bytes, outlined_bytes;
	size_t first_change, change_count;
	/* The patches of its code, here or in forks, and the first of them. */
	uint64_t invalidations, invalidated_ns;
	uint32_t invalidated_in; /* a process */
	int invalidation;	 /* enum invalidation_kind, or INVALIDATION_CODE_GC */
};

/* A process's compilations. The reasons are NULL without a compile_recording event. */
struct compile_recording {
	bool missed;
	const char *reason, *yjit_invalidations_reason, *zjit_invalidations_reason;
	uint64_t futile_count, futile_ns;
	uint32_t *indexes; /* of its compilations */
	size_t count, capacity;
};

struct compile_store {
	const char *filter, *event_names; /* NULL without the option */
	struct compile *items;
	size_t count, capacity;
	struct compile_change *changes;
	size_t change_count, change_capacity;
	struct bytecode *listings;
	size_t listing_count, listing_capacity;
	struct id_map ids, listing_ids;
};

/* The timeline's spans end at the recording's clocks. Neighbours merge to stay this few. */
#define MAX_SPANS 240

/* What one process did in one span. */
struct timeline_point {
	uint32_t span;
	uint64_t samples[PLACE_COUNT];
	uint64_t exits; /* the side exits that the probes saw */
};

/* A process has points only where it has counts. They are in time order. */
struct timeline_track {
	struct timeline_point *points;
	size_t count, capacity;
};

/* How much of a process's count fell in one span. */
struct span_count {
	uint32_t count, span;
	uint64_t amount;
};

/* In no order. Several may be of the same count and span. */
struct span_counts {
	struct span_count *items;
	size_t count, capacity;
};

/* A sample, or a piece of a wait. */
struct moment {
	uint64_t at_ns, ns;
	uint32_t thread, stack;
	bool is_wait;
	uint8_t state; /* enum wait if it is one, else enum place */
};

struct moments {
	struct moment *items;
	size_t count, capacity;
};

/* A request or job, as in its event. The times of its steps are from the start of its `ns`. */
struct seen_request {
	uint32_t thread;
	struct event_request event;
	struct moments steps;
};

#define MAX_SLOW_REQUESTS 100

struct request_store {
	struct seen_request slowest[MAX_SLOW_REQUESTS]; /* in no order */
	size_t slowest_count;
	struct seen_request *open; /* among those: the one that steps are for; or NULL */
	/* With timeline.keeps_moments, all of them, without steps. */
	struct seen_request *all;
	size_t count, capacity;
};

/* What a CPU limit did to a process's cgroup. */
struct cpu_limit {
	uint64_t cores_ppm, periods, throttled_periods;
};

/* A zeroed struct has one span, of no length. */
struct timeline {
	uint64_t ends_ns[MAX_SPANS];
	uint32_t last;
	uint64_t shortest_ns; /* the last span grows until it is this long */
	bool splits_counts;   /* set it before the first event, for each process's `span_counts` */
	bool keeps_moments;   /* likewise for these */
	struct moments moments;
};

struct memory_readings {
	struct event_memory first, last;
	struct memory_point {
		uint64_t at_ns, resident_bytes, anonymous_bytes, heap_bytes;
		uint64_t live_objects, old_objects, major_gcs, age_ns;
		bool is_marking;
	} * points; /* one for each reading, in time order */
	size_t count, capacity;
};

struct process {
	uint64_t pid, ns_pid;
	char *title; /* the last one, or NULL */
	const char *ruby, *binary, *cpu, *container_id, *container_name, *pod;
	const char *host; /* empty unless the recording is a merge of several hosts */
	const char *jit;  /* empty while none is on */
	bool jit_told, jit_built_in, full_stats;
	bool jit_seen_off; /* before any counter was read */
	bool forked, from_birth, ended;
	bool outlived;	 /* in a merge: its own recording ended, at end.until_ns, and it did not */
	uint32_t parent; /* an index, if it was forked */
	uint32_t continuation; /* the same VM in a later recording of a merge, or UNKNOWN_PROCESS */
	uint64_t since_ns;
	struct event_process_end end;
	struct crash crash;
	uint64_t totals[COUNTED_TYPES];
	uint64_t samples[PLACE_COUNT];
	uint64_t samples_before_jit[PLACE_COUNT]; /* a part of those */
	bool hides_gc;				  /* its GC's time counts as native */
	bool is_stripped;
	bool has_endpoints; /* its requests and jobs could be told */
	bool has_cpu_time;  /* by the kernel's account */
	uint64_t cpu_ns, tracer_samples;
	uint64_t exits[EXIT_KIND_COUNT];
	uint64_t waits_ns[WAIT_COUNT];
	uint64_t walked_waits, requests, slow_requests; /* how many */
	bool thins_waits;				/* some stand for others */
	double wait_squares[WAIT_COUNT]; /* of the amounts that its waits came in, but for the idle
					    ones */
	struct cpu_limit cpu_limit;
	struct memory_readings *memory; /* NULL without any */
	uint64_t lost[LOSS_COUNT];	/* the unknown process has those of no known owner */
	struct count *counts;
	size_t count_count, count_capacity;
	struct counting counting;
	struct invalidation_counting invalidations;
	struct window_totals windows;
	double extrapolated_exits; /* the sum of `weighed.beyond` over its side exits */
	struct readings readings;
	struct compile_recording compiles;
	struct timeline_track track;
	struct span_counts span_counts;
};

struct notice {
	uint32_t process;
	const char *message;
};

#define MAX_FAULTS 10

/* An inconsistency, for a warning. */
struct fault {
	enum fault_kind {
		FAULT_MISSING,
		FAULT_BAD_DEFINITION, /* of 0, or of an id that is taken */
		FAULT_IMPOSSIBLE,     /* it has no id */
	} kind;
	enum event_kind event;
	uint64_t position; /* of the event, from 1 */
	const char *noun;  /* what the id is of */
	uint64_t id;
};

struct profile;

/* Which stacks a profile keeps, and how it shows them. See analysis/app/view.h. */
struct stack_view {
	/* If it is set before the first event, only stacks with a frame that it picks are counted.
	 */
	bool (*focus)(const void *context, const struct profile *profile,
		      const struct frame *frame);
	const void *context;
	uint32_t *
		shown; /* for each counted stack, the one to draw and to rank methods by; or NULL */
	bool is_app_only;
};

struct profile {
	bool started, ended;
	bool marked_incomplete; /* by its reader: some events never arrived, as after damage */
	COUNTING_OPTIONS(AS_OPTION_FLAG)
	bool wait_kinds;   /* no wait is only known to be blocked */
	uint64_t slow_ns;  /* 0 if it has no requests */
	bool some_threads; /* a filter has left the others out, or some of their counts */
	bool names_hosts;  /* some process has a host of its own */
	uint64_t unix_ns, duration_ns;
	uint64_t rate_hz; /* 0 when not known */
	const char *version, *host, *kernel, *target, *exits_mode;
	uint64_t budget_ppm, limit_ns; /* 0 when not known, or not given */
	bool subprocesses, keep_root, no_titles, diagnose, for_replay;
	const char *error, *error_cure; /* what ended the run; NULL if nothing did */
	uint64_t command_status;	/* 0 unless the command that was recorded failed */
	struct event_end tracer;

	uint64_t totals[COUNTED_TYPES]; /* bounded, so that no sum of amounts overflows */
	uint64_t lost[LOSS_COUNT];
	uint64_t unreadable_samples;
	uint64_t inconsistencies; /* ids that nothing defined, and events that cannot be true */
	struct fault faults[MAX_FAULTS]; /* the first of those, each id once */
	size_t fault_count;
	uint64_t events;       /* so far */
	enum event_kind event; /* the latest */

	struct frame *frames;
	size_t frame_count, frame_capacity;
	struct stack *stacks;
	size_t stack_count, stack_capacity;
	struct process *processes;
	size_t process_count, process_capacity;
	struct thread *threads;
	size_t thread_count, thread_capacity;
	struct notice *notices;
	size_t notice_count, notice_capacity;
	uint64_t notices_left_out;
	struct failure *failures;
	size_t failure_count, failure_capacity;
	uint64_t failures_left_out;

	struct compile_store compiles;
	struct request_store requests;
	struct timeline timeline;
	struct stack_view view;

	struct interner names, operands, notice_keys;
	struct id_map name_ids, frame_ids, stack_ids, process_ids, thread_ids;
	struct slots method_slots, count_slots, counter_slots, vm_slots;
};

/* It has its first and last events, was not marked incomplete, and no event was inconsistent. */
bool profile__is_complete(const struct profile *profile);

/* What a count's `operands` stands for. Its names are NO_NAME where there is none. */
struct operands profile__operands(const struct profile *profile, uint64_t index);

static inline const char *profile__name(const struct profile *profile, uint64_t name)
{
	return interner__at(&profile->names, (uint32_t)name);
}

static inline const struct frame *profile__leaf(const struct profile *profile, uint32_t stack)
{
	return &profile->frames[profile->stacks[stack].frame];
}

static inline uint32_t profile__shown(const struct profile *profile, uint32_t stack)
{
	return profile->view.shown ? profile->view.shown[stack] : stack;
}

static inline struct process *profile__process_of(const struct profile *profile, uint32_t thread)
{
	return &profile->processes[profile->threads[thread].process];
}

static inline bool profile__is_context_switch(const struct profile *profile,
					      const struct frame *frame)
{
	return frame->kind == FRAME_STATE &&
	       strcmp(profile__name(profile, frame->label), CONTEXT_SWITCH_LABEL) == 0;
}

/* Some of a profile's processes. The pointers hold until its next event. */
struct process_list {
	const struct process **items;
	size_t count;
};

#define ALONE(process) (&(struct process_list){ &(process), 1 })

/* All of them, in the order in which they appeared; the unknown one only if it has counts. */
struct process_list profile__processes(const struct profile *profile);
/* It suits __cleanup(). */
void process_list__free(struct process_list *list);

uint64_t process_list__total(const struct process_list *list, enum count_type type);
uint64_t process_list__samples_in(const struct process_list *list, enum place place);

/* Orders them by count and span, and adds up those that have both in common. */
void span_counts__merge(struct span_counts *counts);

static inline bool process__is_known(const struct profile *profile, const struct process *process)
{
	return process != &profile->processes[UNKNOWN_PROCESS];
}

/* It is known to have no JIT on, whether or not its Ruby was built with one. */
static inline bool process__runs_no_jit(const struct process *process)
{
	return process->jit_told && !process->jit[0];
}

static inline bool process__runs_zjit(const struct process *process)
{
	return strcmp(process->jit, "zjit") == 0;
}

static inline bool process__is_in_container(const struct process *process)
{
	return process->container_id[0] || process->container_name[0];
}

/* Its amount is in nanoseconds. */
static inline bool count_type__is_wait(enum count_type type)
{
	return type == COUNTED_WAITS || type == COUNTED_IDLE;
}

static inline bool counted__is_side_exit(const struct counted *key)
{
	return key->type == COUNTED_EXITS && key->kind == EXIT_KIND_SIDE;
}

/* When it left the recording. */
static inline uint64_t process__until_ns(const struct profile *profile,
					 const struct process *process)
{
	return process->ended || process->outlived ? process->end.until_ns : profile->duration_ns;
}

/* The longest part of a stack that ends in a Ruby frame, or ROOT_STACK. */
uint32_t profile__ruby_stack(const struct profile *profile, uint32_t stack);

#define FOR_EACH_PROCESS(process_, list)                                        \
	for (const struct process *process_ = NULL, /* NOLINT(*-parentheses) */ \
		     *const *each_ = (list)->items;                             \
	     each_ && each_ < (list)->items + (list)->count && ((process_) = *each_); each_++)

/* Goes over the counts of one type in a list of processes. */
#define FOR_EACH_COUNT(count_, list, type_)                                               \
	for (size_t process_ = 0, at_ = 0; process_ < (list)->count; process_++, at_ = 0) \
		for (const struct count *count_; /* NOLINT(*-parentheses) */              \
		     ((count_) = process__next_count((list)->items[process_], (type_), &at_));)

static inline const struct count *process__next_count(const struct process *process,
						      enum count_type type, size_t *at)
{
	while (*at < process->count_count)
		if (process->counts[(*at)++].key.type == type)
			return &process->counts[*at - 1];
	return NULL;
}
