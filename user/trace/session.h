/* The state of a live trace, which the files of this folder share. */
#pragma once

#include "ruby/layout/layout_check.h"
#include "trace/features/compiles/compilations.h"
#include "trace/features/native/native.h"
#include "trace/kernel/programs.h"
#include "trace/names/operands.h"
#include "trace/processes/announcer.h"
#include "trace/processes/thread_survey.h"
#include "trace/tracer.h"

#define DRAIN_INTERVAL_NS NS_PER_S
#define MAX_ARRIVALS 256
/* The parts of a process's budget that these may have. The exit probes get what they leave. */
#define INVALIDATIONS_PART 0.25
#define WAITS_PART 0.4

#define WAS_STOPPED "rbloupe was stopped"
#define FIRST_THREAD_ENDED "its first thread has ended, and the kernel ties probes to that one"
#define RAN_BEFORE_PROBES "its JIT code ran before its probes were in"

/* The processes that may be becoming Rubies. */
struct arrivals {
	struct arrival {
		struct arrival_record record;
		uint64_t since_ns, next_ns;
	} items[MAX_ARRIVALS];
	size_t count;
	uint64_t next_ns;
};

/* A count that was made in user space, or whose binary has not been verified yet. */
struct held_count {
	struct count_key key;
	uint64_t amount;
};

/* What --diagnose has kept. Evidence is freed once it has been emitted. */
struct failures {
	struct kept_failure {
		struct evidence *evidence;
		const struct known_binary *binary; /* of a walk, as is the stack */
		uint64_t stack;
	} items[MAX_KEPT_FAILURES];
	size_t count, emitted, files;
	uint64_t outside_kernel; /* kept or not */
};

/* Where the trace stands against its limits. */
struct pressure {
	uint64_t rss_bytes;
	bool out_of_memory, dropped_threads;
	bool had_no_room; /* for a process, since the last scan */
	unsigned int told;
	/* The pids that are counted as lost: met since the last scan began, and in the one before.
	 */
	struct number_map turned_away, earlier;
	uint64_t lost_in_kernel;
};

/* Under options.part_ns. */
struct parts {
	uint64_t run, number;
	bool renewing;
	struct operand_table operands; /* the next part's */
	struct event_cost spent;       /* before this part */
};

struct tracer {
	struct tracer_options options;
	const struct listeners *listeners;
	struct target *target;
	struct programs programs;
	struct ring_buffer *records;
	int events; /* an epoll descriptor over those */
	struct catalog *catalog;
	struct dictionary *dictionary;
	struct operand_table operands;
	struct native *native;	   /* NULL without --native */
	struct compiles *compiles; /* NULL without --compiles */
	struct announcer announcer;
	struct windows windows;
	struct standings standings;
	struct pressure pressure;
	struct parts parts;

	struct process *processes; /* a hash table, by id */
	size_t alive, seen;
	struct arrivals arrivals;
	bool must_scan;
	bool awaits_boot; /* of a process on which to verify its binary */
	struct held_count *held;
	size_t held_count, held_capacity;
	bool said_shared_threads;
	uint64_t next_look_ns; /* at them */
	struct {
		uint64_t last_ns, next_ns; /* 0 while no process's waits are thinned */
		uint64_t cost_ns;
		bool told;
	} long_waits;

	char **notices; /* that have not been emitted yet */
	size_t notice_count, notice_capacity;
	struct error refusal;
	struct failures failures;
	uint64_t lost[LOSS_COUNT];	   /* in user space */
	uint64_t lost_emitted[LOSS_COUNT]; /* on both sides */
	uint64_t lost_ends;

	bool started, finishing;
	uint64_t next_drain_ns;
	uint64_t drains;
};

/* Tells the user and the recording, at the next drain. */
void tracer__notice(struct tracer *tracer, const char *format, ...) __printf(2, 3);

/* parts.c: the start and end of a recording, and the cutting of a run into several. */
void parts__emit_start(struct tracer *tracer);
void parts__emit_end(struct tracer *tracer);
/* These go around each drain. The first returns whether the part ends with it. */
bool parts__prepare(struct tracer *tracer, uint64_t now);
void parts__conclude(struct tracer *tracer, uint64_t now, bool ends);

/* pressure.c: what gives way at the limits. */
void pressure__update(struct tracer *tracer);
/* Counts a Ruby as lost, once. If it only lacked room, it is tried again. */
void pressure__turn_away(struct tracer *tracer, pid_t pid, bool for_room);
void pressure__begin_scan(struct tracer *tracer);
void pressure__begin_part(struct tracer *tracer);
void pressure__free(struct pressure *pressure);

/* binary_care.c: lets go of the binaries that have changed, or that nothing runs any more. */
void binary_care__update(struct tracer *tracer);

/* discovery.c: finding Rubies, and making their binaries known to the kernel side. */
void discovery__prepare_command(struct tracer *tracer);
void discovery__scan(struct tracer *tracer);

enum finding {
	FOUND_NOTHING, /* it has ended, or cannot be read */
	FOUND_NO_RUBY,
	FOUND_UNSTARTED,
	FOUND_RUBY, /* whether it is traced or not */
};

enum finding discovery__consider(struct tracer *tracer, pid_t pid, bool may_enter);
/* False for a process outside the target's family. */
bool discovery__may_be_target(const struct tracer *tracer, pid_t pid);
/* Follows up on arrivals, and scans if that is needed. */
void discovery__update(struct tracer *tracer);
/* Gives the kernel side a binary's layout and addresses, as they are now. */
void discovery__publish(struct tracer *tracer, const struct known_binary *binary);
/* Takes its probes out, and has the kernel side enter no more of its processes. */
void discovery__withdraw(struct tracer *tracer, struct known_binary *binary);
/* Stops tracing a binary, for the reason in binary->refusal. */
void discovery__refuse(struct tracer *tracer, struct known_binary *binary, pid_t pid);

/* arrivals.c */
void arrivals__add(struct tracer *tracer, const struct arrival_record *record);
/* For a process that maps a Ruby whose VM has not started. */
void arrivals__watch(struct tracer *tracer, pid_t pid);
void arrivals__update(struct tracer *tracer);

/* bystanders.c */
size_t bystanders__count(struct tracer *tracer, const struct known_binary *binary, size_t enough);
bool bystanders__is_one(struct tracer *tracer, const struct known_binary *binary, pid_t pid);

/* crowds.c: each goes with a process's coming or going. */
void crowds__add(struct tracer *tracer, struct known_binary *binary);
void crowds__remove(struct known_binary *binary);
/* At each drain: counts the processes that are no targets, where probes have been slow. */
void crowds__update(struct tracer *tracer);
bool crowds__leave_no_room(const struct known_binary *binary);

/* trust.c: verifying layouts. A binary with a wrong one is refused. */
enum layout_verdict trust__decide(struct tracer *tracer, struct process *process);
void trust__update(struct tracer *tracer);
/* Whether a count of an unverified binary can be held until the next drain. If not, it says so. */
bool trust__can_wait(struct tracer *tracer, struct process *process);

/* waits.c, long_waits.c and shared_threads.c: what --wall needs from user space. */
void waits__enter_earlier(struct tracer *tracer);
/* After a look at a thread whose wait has been entered: it may be queued for the GVL meanwhile. */
void waits__await_queueing(struct tracer *tracer, const struct thread_survey *survey,
			   const struct vm_thread *thread, uint32_t tid);
/* Takes back an entry that was made in user space. False if the kernel side has replaced it. */
bool waits__withdraw(struct tracer *tracer, uint32_t tid, uint64_t since_ns);
void long_waits__follow(struct tracer *tracer, struct process *process);
void long_waits__find(struct tracer *tracer);
void shared_threads__count(struct tracer *tracer);

/* roster.c: the table of processes. */
struct process *roster__find(const struct tracer *tracer, uint32_t id);
void roster__add(struct tracer *tracer, struct process *process);
/* `end` is NULL if it is not known how. */
void roster__mark_ended(struct tracer *tracer, struct process *process,
			const struct process_end_record *end);
/* Takes a process that is not wanted out of the kernel's table. */
void roster__ignore(struct tracer *tracer, uint32_t id, pid_t pid);
/* Makes sure that the recording has a process, before an event refers to it. */
void roster__announce(struct tracer *tracer, struct process *process);
/* Whose the counts of a process are: its own, or its parent's if it is only a step of `spawn`. */
struct process *roster__owner(const struct tracer *tracer, struct process *process);
/* Does so for each new process, in the order in which they came. */
void roster__announce_new(struct tracer *tracer);
/* As the recording starts, so that the counters' changes count from there. */
void roster__read_again(struct tracer *tracer);
/* Reads the processes, emits what has changed, and forgets those that ended before `ended_ns`. */
void roster__refresh(struct tracer *tracer, uint64_t ended_ns, bool all);

/* cpu_times.c: the clocks are read as a span of counts ends, and reported after its samples. */
/* For a process that is no fork. `exec` is its slot of the shared `execs`. */
void cpu_times__follow(struct process *process, uint64_t exec);
void cpu_times__start(struct tracer *tracer);
void cpu_times__read(struct tracer *tracer);
void cpu_times__report(struct tracer *tracer, struct process *process);
void cpu_times__end(struct tracer *tracer, struct process *process);

/* crashes.c: a crash is emitted once, when the process or the recording ends. */
void crashes__add_fault(struct process *process, const struct fault_record *record);
void crashes__emit(struct tracer *tracer, struct process *process);

/* failures.c: without --diagnose these keep nothing. */
void failures__add_walk(struct tracer *tracer, struct process *process, const struct walk_log *log);
void failures__add_layout(struct tracer *tracer, struct process *process);
/* If it could not be analysed, or lacks probe sites. */
void failures__add_binary(struct tracer *tracer, struct known_binary *binary);
/* A clause about --diagnose, for the message about such a binary. */
const char *failures__advice(const struct tracer *tracer, const struct known_binary *binary);
void failures__emit(struct tracer *tracer);
void failures__free(struct failures *failures);

/* intake.c: the records from the ring buffer. Its context is the tracer. */
int intake__record(void *context, void *record, size_t size);

/* invalidation_probes.c */
void invalidation_probes__prepare(struct tracer *tracer, struct known_binary *binary);
void invalidation_probes__describe(struct tracer *tracer, const struct process *process);

/* compile_probes.c: without --compiles they do nothing. */
void compile_probes__prepare(struct tracer *tracer, struct known_binary *binary);
void compile_probes__describe(struct tracer *tracer, const struct process *process);

/* drain.c: the first ends a span of counts, and the second turns that span into events. */
void drain__switch(struct tracer *tracer);
void drain__counts(struct tracer *tracer);
void drain__emit(struct tracer *tracer, const struct count_key *key, uint64_t count);
/* Keeps a count for the next drain. */
void drain__hold(struct tracer *tracer, const struct count_key *key, uint64_t amount);

/* exit_probes.c: when exits are counted. */
void exit_probes__prepare(struct tracer *tracer, struct known_binary *binary);
/* Under --exits exact, for a process whose probes were out from then until now. */
void exit_probes__interrupt(struct tracer *tracer, struct process *process, uint64_t at_ns);
/* For a process whose binary has been given a no_exits_reason. */
void exit_probes__stop(struct tracer *tracer, struct process *process);
void exit_probes__describe(struct tracer *tracer, const struct process *process);
