/* The keys and values of the BPF maps, and the state that both sides share in memory. */
#pragma once

#include "kinds.h"
#include "records/endpoint.h"
#include "records/failure.h"
#include "ruby_vm.h"

/* The costs that the kernel side keeps within their parts of a process's budget. */
enum debt {
	DEBT_INVALIDATIONS,
	DEBT_WAITS,
	DEBT_ALLOCATION_HITS,
	DEBT_ALLOCATION_WALKS,
	DEBT_COUNT,
};

#define DEBT_UNIT_NS 8

/* The value of the `processes` map. Its key is the pid in rbloupe's own namespace. */
struct process_entry {
	__u32 id;
	__u32 binary;
	__u64 bias;
	__u32 address_space;  /* the id of the ancestor that mapped the binary */
	__u8 compiling;	      /* counts down from the last sample that was in the JIT compiler */
	__u8 jit;	      /* enum running_jit. One that is on stays on */
	__u8 ending;	      /* its last memory has been sent */
	__u8 has_failed_stub; /* one has been noted at some time */
	struct address_range jit_code; /* as far as samples have shown it */
	__u16 hint_debts[2];	       /* see hint_at_exit */
	__u32 hinted_method;	       /* the low half of its iseq */
	/* In steps of DEBT_UNIT_NS. Both wrap around. */
	struct process_debt {
		__u32 spent;
		__u32 earned;
	} debts[DEBT_COUNT];
	__u64 rested_ns; /* until when it has earned by the clock */
	__u16 in_debt;	 /* a bit for each probe_program whose probes are out for that, or going */
	__u16 thins_waits;	/* it has had a wait that was not walked */
	__u32 walk_credit;	/* see weight_by_depth */
	__u64 limit_generation; /* in which its CPU limit was last read, plus one */
};

/* In the `programs_seen` map, what an executable file is. */
enum program_kind {
	PROGRAM_UNKNOWN,
	PROGRAM_OTHER,
	PROGRAM_RUBY, /* it has the VM in it, or links it */
};

/* The key of the two `counts` maps. */
struct count_key {
	__u64 stack;
	__u64 thread;
	__u64 operands; /* an operands_record: of an exit, or of a sample's dynamic call; or 0 */
	__u64 endpoint; /* an endpoint_record, or 0 */
	__u32 process;
	__u32 handler; /* of an exit's instruction, in the file; for a sample, the call's depth */
	__u16 kind;
	__u16 request; /* 0, or the number under which a request_record may give a better endpoint
			*/
	__u32 detail;  /* enum place, wait, exit_kind or invalidation_kind */
};

/* The `detail` of samples has their place, and then the detail of the `samples` event. */
#define PLACE_BITS 8

/* The `detail` of exits has their kind, then this flag, and then the account's `sample`. */
#define EXIT_HAD_INTERRUPT (1 << 7)
#define EXIT_KIND_MASK (EXIT_HAD_INTERRUPT - 1)
#define EXIT_KIND_BITS 8

/* The value of the `waiting` map. Its key is the thread's id in rbloupe's own namespace. */
struct wait_entry {
	struct count_key key;
	__u64 since_ns;	    /* the time before this is already counted */
	__u64 thread;	    /* its rb_thread_t */
	__u64 queued_ns;    /* when it was seen to have come to wait for the GVL, or 0 */
	__u64 run_delay_ns; /* its time in run queues so far, plus one; or 0 */
	__u32 others;	    /* how many waits that were not walked it stands for */
	__u16 is_walked;    /* as it began, and not entered by user space */
	__u16 is_in_request;
	__u64 others_from_ns; /* and for which part of them; else when it began */
	__u64 others_ns;
	__u64 cpu_ns; /* the thread's CPU clock as it began, or 0 */
};

/*
 * A wait that is not walked has three parts. The first is timed, and goes to the next walked wait
 * at its place. That one stands for the second too. What it lasts beyond those, user space finds.
 * In a request it finds all that last SURELY_FOUND_NS, so one of those is counted just once.
 */
#define SURELY_FOUND_NS 350000000
#define LEAST_TIMED_NS 50000
#define MOST_TIMED_NS 12000000
#define LEAST_LONG_NS 1000000
#define MOST_LONG_NS 100000000
#define LEAST_REACH_NS 100000000

/* Where the second part ends. A walk then stands for about as much time as a find does. */
static inline __u32 long_wait_ns(__u64 reach_ns, __u32 n)
{
	__u64 ns = LEAST_LONG_NS + (reach_ns > LEAST_REACH_NS ? reach_ns : LEAST_REACH_NS) / n;

	return ns < MOST_LONG_NS ? ns : MOST_LONG_NS;
}

/*
 * Where the first ends. One walk in very many must not add more than four times that reach. How
 * long a preemption lasts has nothing to do with its stack, so more of that can be timed.
 */
static inline __u32 timed_wait_ns(__u32 long_ns, int is_preempted)
{
	__u32 second = 4 * (long_ns - LEAST_LONG_NS);

	if (is_preempted)
		return long_ns < MOST_TIMED_NS ? long_ns : MOST_TIMED_NS;
	return second < long_ns - LEAST_TIMED_NS ? long_ns - second : LEAST_TIMED_NS;
}

/* Waits count from `from_ns` on. Up to `until_ns`, each moment also stands for unwatched ones. */
struct wait_window {
	__u64 from_ns, until_ns;
	__u64 unwatched;
};

/* How many moments this one stands for. */
static inline __u64 wait_weight_at(const struct wait_window *window, __u64 at_ns)
{
	if (at_ns < window->from_ns)
		return 0;
	return at_ns < window->until_ns ? 1 + window->unwatched : 1;
}

static inline __u64 weighted_wait_ns(const struct wait_window *window, __u64 from, __u64 until)
{
	__u64 last = until < window->until_ns ? until : window->until_ns;

	from = from > window->from_ns ? from : window->from_ns;
	return (until > from ? until - from : 0) +
	       (last > from ? last - from : 0) * window->unwatched;
}

#define TIMED_STEP_NS 16
#define WAIT_PLACES 16 /* told apart by how a thread waits, and where; 0 is for preemptions */

struct wait_place {
	__u16 turns;	/* recent waits */
	__u16 thinning; /* the owner's N, until its next walk here or the next drain; 0 for none */
	__u32 timed;	/* in steps, and already weighted */
};

/* The state of the threads whose ids lead to this slot. */
struct wait_slot {
	__u64 unwalked; /* a wait that is going on and has no entry in `waiting`, or 0 */
	__u32 process;	/* of that wait, as is the place */
	__u32 place;
	__u32 owner; /* the one thread that may leave waits unwalked */
	__u32 owned_generation;
	__u32 generation;
	__u32 long_ns;	     /* where the second part of the unwalked wait ends */
	__u64 owner_execs;   /* since an exec makes it another process's */
	__u64 is_in_request; /* of the unwalked wait */
	__u64 padding[2];
	struct wait_place places[WAIT_PLACES];
};

/* A slot goes to another thread once its owner has not needed it for a whole drain. */
static inline int is_wait_slot_held(const struct wait_slot *slot, __u32 generation)
{
	return slot->unwalked || (slot->owner && generation - slot->owned_generation < 2);
}

#define TID_BITS 22
#define UNWALKED(tid, since_ns) ((since_ns) / 1024 << TID_BITS | (tid))
#define UNWALKED_TID(unwalked) ((unwalked) % (1 << TID_BITS))
#define UNWALKED_AGE_NS(unwalked, now_ns) \
	((UNWALKED(0, now_ns) - ((unwalked)-UNWALKED_TID(unwalked))) >> TID_BITS << 10)

/* The key of the `sleepers` map. Its value is the thread's key in `waiting`. */
struct sleeper_key {
	__u64 thread;
	__u64 process;
};

/* The `function_kinds` map has an enum native_kind for each step of a binary's code, or 0. */
#define FUNCTION_STEP 16
#define STEPS_PER_PAGE 2048
#define MAX_FUNCTION_PAGES 256 /* of one binary */

struct function_page_key {
	__u32 binary;
	__u32 page;
};

struct function_page {
	__u8 kinds[STEPS_PER_PAGE];
};

enum probe_reach {
	REACH_NONE, /* its hits count for nothing */
	REACH_PROCESS,
	REACH_BINARY,
};

/* A probe's attach cookie. */
union probe_cookie {
	struct {
		__u8 binary;
		__u8 reach;
		__u8 role;
		__u8 detail;
		__u8 stepped;  /* the kernel single-steps its instruction, which costs more */
		__u8 account;  /* that its hits are charged to; 0 for none */
		__u16 opening; /* of that account */
	};
	__u64 bits;
};

/* Probes that are still hit this long after their limit was passed are overrunning. */
#define OVERRUN_NS 20000000

/* The cost of the exit probes in one process, from when they are armed until they are out. */
struct probe_account {
	__u64 spent_ns;
	__u64 limit_ns;	 /* user space is woken when this is passed */
	__u64 passed_ns; /* when that was, or 0 */
	__u64 last_hit_ns;
	__u16 opening;	 /* tells this use of the account from earlier ones */
	__u8 sample;	 /* its number, if the probes are in for a sample of the time; else 0 */
	__u8 is_inexact; /* the process's count is, so most exits may go without a walk */
	__u32 counting;	 /* the probes are all in, not on their way out, and not overrunning */
	/* The tally now, and when spent_ns last grew by step_ns and the time before that. */
	__u64 step_ns;
	struct checkpoint {
		__u64 time_ns; /* less queued_ns */
		__u64 spent_ns;
		__u32 hits;
		__u32 exits; /* side exits */
	} tally, newer, older;
	__u64 queued_ns;		      /* for a CPU, between two hits of one thread */
	__u64 last_thread, last_run_delay_ns; /* at the last hit */
	__u64 trapped_ns;		      /* the part of spent_ns that is the traps' */
	__u64 stopped_cpu_ns; /* the process's CPU clock if the keeper has taken them out, or 0 */
};

/* Set before the programs are loaded. */
struct settings {
	__u64 seed;	  /* of every hash, so that a process cannot aim at another's names */
	__u64 wake_bytes; /* wake user space when the ring buffer holds this much */
	__u64 invalidations_income_ns; /* what a sample earns its process for them; 0 for no limit
					*/
	__u64 period_ns;	       /* between two samples of a CPU */
	__u64 slow_ns;		       /* --slow; 0 to send no moments */
	__u32 pid_namespace;	       /* rbloupe's, by inode; 0 for the initial one */
	__u32 walk_slots;
	__u32 affordable_frames; /* of the samples with N times as many, one in N is walked */
	__u32 tracer;		 /* its pid */
	__u16 family_only;	 /* follow only the Rubies in the `family` map */
	__u16 diagnose;
	__u16 native;
	__u16 wall;
	__u32 perf_events; /* how many --event-names there are */
	__u8 for_replay;
	__u8 has_wide_probes; /* some may cover a binary, so every Ruby has to be known */
	__u8 hints;	      /* of exits are wanted from samples */
	__u8 allocations;
	__u8 rare_classes; /* are walked at most of their allocations' hits */
	__u8 page_kib;
	__u8 padding[5];
	__u8 by_trace_events; /* a probe's cookie then lacks its account, which is in `armed` */
	struct endpoint_settings endpoints;
};

/* What one CPU has spent, in the first of its slots. */
struct cpu_tally {
	__u64 samples;	   /* of Rubies */
	__u64 overhead_ns; /* of those samples, and of waits that were not walked */
	__u64 bpf_ns;	   /* of all the programs that are timed */
	__u64 switches;	   /* that the hook for waits has seen */
	__u64 traps[2];	   /* as trap_ns */
	__u64 last_hit;	   /* since the last sample: see mark_of_hit */
	__u64 stolen_ns;   /* that samples have found: see bpf/core/stolen_time.h */
};

/* A walk's claim on its scratch space. The ticket is odd while the slot is in use. */
struct walk_claim {
	__u64 ticket;
	struct cpu_tally tally;
};

/* What the keeper is told. For a process in debt, the program is the one whose probes must go. */
#define ALARM(pid, program) ((program) << TID_BITS | (pid))

#define EXEC_SLOTS 1024
#define EXEC_MARK(pid, cpu_ns) ((cpu_ns) / 1024 << TID_BITS | (pid))
#define EXEC_MARK_PID(mark) ((mark) % (1 << TID_BITS))
#define EXEC_MARK_CPU_NS(mark) ((mark) >> TID_BITS << 10)

struct shared_state {
	struct walk_claim claims[MAX_WALK_SLOTS];
	struct wait_slot wait_slots[WAIT_SLOTS];
	struct probe_account accounts[MAX_ACCOUNTS];
	__u32 trap_ns[2]; /* of an emulated instruction, and of one that is single-stepped */
	__u64 lost[LOSS_COUNT];
	__u64 failed_walks[WALK_ERROR_COUNT]; /* under --diagnose */
	__u64 lost_ends;		      /* processes whose end could not be sent */
	__u64 inode;			      /* the answer of identify_mapping */
	__u64 binaries_era;		      /* it changes when `ruby_files` gains one */
	__u64 dropped_ns;		      /* when probes last came out unknown to the tracer */
	__u64 impatient_ns;		      /* see wait_for_pages */
	__u64 era;			      /* a new one has every name sent again */
	__u32 generation;		      /* its low bit picks the counts map */
	__u32 last_process_id;
	__u32 has_more_counts[2]; /* by that bit */
	struct wait_window wait_window;
	__u64 waits_income_ns; /* what a sample earns its process for them */
	__u64 allocations_income_ns;
	__u64 wait_reach_ns; /* half of the time between the looks for long ones */
	/* The keys of `waiting`, so that its many buckets need no visit; and whether any had no
	 * room. */
	__u32 waiting_tids[WAIT_SLOTS];
	__u64 has_unlisted_waits;
	__u8 used_wait_slots[WAIT_SLOTS]; /* whether each has had an owner */
	/*
	 * A bit for each pid that is a known Ruby. One that is not in `processes` is not wanted.
	 * All other processes pay for this one test.
	 */
	__u64 entered[PID_LIMIT / 64];
	__u64 wanted[PID_LIMIT / 64]; /* likewise for each that is in `processes`, or has been */
	__u64 execs[EXEC_SLOTS];      /* the CPU clocks at the latest of them, by pid */
	__u32 ended[EXEC_SLOTS]; /* the pids of the latest Rubies to end, until they are used again
				  */
	__u32 fruitless_looks[LOOK_SLOTS];	       /* see bpf/core/arrivals.bpf.c */
	__u32 own_hits[PROBE_PROGRAMS][OWN_HIT_SLOTS]; /* see probed_process */
};

/* A thread has a second choice, for when another has its first. */
static inline __u32 wait_slot_index(const struct shared_state *state, __u32 tid)
{
	__u32 one = tid % WAIT_SLOTS, other = tid * 0x9e3779b1U >> 16 & (WAIT_SLOTS - 1);
	const struct wait_slot *first = &state->wait_slots[one];

	if (first->owner == tid || !first->owner)
		return one;
	return state->wait_slots[other].owner == tid || is_wait_slot_held(first, state->generation)
		       ? other
		       : one;
}

static inline struct wait_slot *wait_slot_of(struct shared_state *state, __u32 tid)
{
	return &state->wait_slots[wait_slot_index(state, tid)];
}

/* Call it once the thread is in `waiting`. */
static inline void list_wait(struct shared_state *state, __u32 tid)
{
	__u32 listed = __sync_val_compare_and_swap(&state->waiting_tids[tid % WAIT_SLOTS], 0, tid);

	if (listed && listed != tid)
		state->has_unlisted_waits = 1;
}

#define ENTERED_WORD(state, pid) (&(state)->entered[(pid) % PID_LIMIT / 64])
#define WANTED_WORD(state, pid) (&(state)->wanted[(pid) % PID_LIMIT / 64])
#define ENTERED_BIT(pid) (1ULL << (pid) % 64)

_Static_assert(sizeof(struct process_entry) == 104, "no hidden padding");
_Static_assert(sizeof(struct count_key) == 48, "no hidden padding");
_Static_assert(sizeof(struct wait_entry) == sizeof(struct count_key) + 64, "no hidden padding");
_Static_assert(sizeof(struct wait_slot) == 192, "no hidden padding");
_Static_assert(sizeof(union probe_cookie) == 8, "no hidden padding");
_Static_assert(sizeof(struct settings) == 80 + sizeof(struct endpoint_settings),
	       "no hidden padding");
