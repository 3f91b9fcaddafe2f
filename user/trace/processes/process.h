/* One Ruby process: what is known about it, and the reading of its memory. */
#pragma once

#include <uthash.h>

#include "host/containers/containers.h"
#include "ruby/vm/threads.h"
#include "trace/binaries/catalog.h"
#include "trace/processes/remote_pages.h"
#include "trace/processes/thread_table.h"

struct copied_memory;

/* The JIT's counters, as last read and as last emitted. */
struct counter_readings {
	struct counter_values *values, *emitted;
	struct counter_values *inherited; /* by a fork, until they are emitted */
	bool off_at_fork;		  /* likewise */
	bool was_reset; /* a probe saw reset_stats!, and no reading has said so yet */
	bool pending;
	bool at_exit;
};

struct ruby_process {
	uint32_t id; /* the kernel side's */
	uint32_t parent;
	pid_t pid, ns_pid;
	struct known_binary *binary;
	uint64_t bias;
	struct container container;
	uint64_t since_ns;
	bool from_birth;
	bool lacks_first_thread; /* so it can have no probes of its own */

	uint32_t event; /* its id in the recording; 0 until it has been announced */
	uint32_t parent_event;
	bool carried; /* over from an earlier part of the run */
	char *title;
	char *arguments; /* never emitted: see title__reduce() */
	struct jit_state jit;
	uint64_t jit_read_ns;
	bool title_pending;
	bool jit_read; /* "off" is only said of a JIT that was seen to be */
	bool jit_pending;
	bool ran_uncounted; /* its JIT was on in the recording before the exit probes were */
	uint64_t activity;  /* what was counted since the last refresh */
	uint64_t refreshed_cpu_ns;
	uint64_t first_cpu_ns; /* its CPU clock where the recording counts from */
	uint64_t span_cpu_ns;  /* and when the counts were last switched */
	uint64_t span_used_ns; /* by how much that was more than the time before */
	uint64_t span_ns;      /* when that was read */
	struct counter_readings readings;

	struct thread_table threads;
	struct frame_cache *frames; /* for one whose stacks user space often walks; else NULL */
	uint32_t lent_thread_event; /* its one thread, while it counts as its parent's */

	bool is_remote; /* its binary is: see host/target_file.h */
	struct remote_pages remote;
	int memory_fd;
	bool ended;
	bool end_unseen; /* `end` has only the time by which it had ended */
	struct copied_memory *last_memory, *fork_memory;
	struct process_end_record end;
	char *states; /* of the features: see process_table__reserve */
	UT_hash_handle hh;
};

struct ruby_process *process__new(uint32_t id, pid_t pid, struct known_binary *binary,
				  uint64_t bias);
void process__free(struct ruby_process *process);

static inline void *process__state(const struct ruby_process *process, size_t slot)
{
	return process->states + slot;
}

/*
 * The process's memory, which stays that of this VM if the pid executes another program or is used
 * again. Once the process has ended, it is what the kernel side copied out.
 */
struct memory process__memory(struct ruby_process *process);
/* The first reads that alone. The second also reads constants from the process's files. */
struct live_vm process__own_vm(struct ruby_process *process);
struct live_vm process__vm(struct ruby_process *process);

/* Its CPU clock, or 0 if that cannot be read. */
uint64_t process__cpu_ns(const struct ruby_process *process);
/* Sets first_cpu_ns of a process that is no fork. `exec` is its slot of the shared `execs`. */
void process__start_clock(struct ruby_process *process, uint64_t exec);

/* In the last span. To move probes among processes that use less would cost more than those do. */
bool process__is_busy(const struct ruby_process *process);

/* Whether its VM has started. */
bool process__has_vm(struct ruby_process *process);

/* Reads constant bytes from the files that it has mapped; never the program's data. */
bool process__read_constant(struct ruby_process *process, uint64_t address, void *to, size_t size);

void process__set_title(struct ruby_process *process, const struct title_record *record);
void process__keep_memory(struct ruby_process *process, const struct last_memory_record *record);

/* These read the process, and leave what has changed pending. */
void process__read_title(struct ruby_process *process);
void process__read_jit(struct ruby_process *process);

/* Reads the counters that a fork began with, from the memory that was kept for that. */
void process__read_inherited(struct ruby_process *process);

/* One of a reading's counters, or COUNTER_NOT_KEPT. `values` may be NULL. */
uint64_t process__counter(const struct ruby_process *process, const struct counter_values *values,
			  const char *name);

/* Whether its JIT may have compiled something by now, as it may if it cannot be read. */
bool process__has_jit_code(struct ruby_process *process);
