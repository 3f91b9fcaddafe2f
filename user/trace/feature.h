/* What a feature is: the hooks through which the tracer calls it, and what it may use. */
#pragma once

#include "event/listener.h"
#include "trace/options.h"
#include "util/text.h"

#define DRAIN_INTERVAL_NS NS_PER_S

struct error;
struct known_binary;
struct ruby_process;
struct program_setup;

/* The modules that all features share, and how far the trace is. Only the tracer writes to it. */
struct trace {
	struct tracer_options options;
	struct target *target;
	const struct listeners *listeners;
	struct open_feature *features;

	struct programs *programs;
	struct rbloupe_bpf *bpf; /* the skeleton of those */
	struct shared_state *shared;
	struct probes *probes;
	struct lasting_probes *lasting;
	struct catalog *catalog;
	struct process_table *processes;
	struct announcer *announcer;
	struct dictionary *dictionary;
	struct operand_table *operands;
	struct counts *counts;
	struct sentences *notices; /* for the user and the recording, at the next drain */
	struct limit_watch *limit_watch;

	const char *no_probes_reason; /* why no probe can be in a single process, or NULL */
	double budget_left;	      /* the part of the budget that sampling leaves for probes */
	bool started, finishing;
	uint64_t drains;
};

/* Each group of hooks is in the order of the calls. All but `open` may be NULL. */
struct feature {
	/* These two are called whether the feature is on or off. The first may be called twice. */
	void (*configure)(struct program_setup *setup, const struct tracer_options *options);
	void (*describe_options)(struct event_start *start, const struct tracer_options *options);
	/* Returns the `state` for the other hooks, or NULL if the feature is off. */
	void *(*open)(const struct trace *trace);
	int (*attach)(void *state, struct error *error);
	/* Just before sampling starts, and just after. */
	void (*starting)(void *state);
	void (*started)(void *state);
	/* Just before sampling stops. The last drain follows. */
	void (*stopping)(void *state);
	/* Frees what the state points to. The state itself is freed next. */
	void (*close)(void *state);

	/* Each turn of the loop. The first lowers `until_ns` to when the feature next has work. */
	void (*limit_sleep)(void *state, uint64_t *until_ns);
	/* For each record about a traced process, once the shared modules have had it. */
	void (*record)(void *state, struct ruby_process *process, const void *record, size_t size);
	/* For work that must not wait, such as taking out probes, and then for the rest. */
	void (*react)(void *state);
	void (*update)(void *state);

	/* Each drain. The first has the kernel side count what is still going on. */
	void (*flush)(void *state);
	void (*before_counts)(void *state);
	void (*after_counts)(void *state);
	/* While each process's `activity` still says what it did in the span. Not at the end. */
	void (*review)(void *state);
	void (*drained)(void *state);

	/* A binary has been analysed or, with a `process`, found to have a wrong layout. */
	void (*binary_judged)(void *state, struct known_binary *binary,
			      struct ruby_process *process);
	/* Before any of its processes is added. A binary's id is used again once it is gone. */
	void (*binary_added)(void *state, struct known_binary *binary);

	/* The first comes before a process has lasting probes, and the second once it may have. */
	void (*process_added)(void *state, struct ruby_process *process);
	void (*arm)(void *state, struct ruby_process *process);
	/* It has just been announced. */
	void (*describe)(void *state, struct ruby_process *process);
	/* Its JIT's counters have just been read. */
	void (*process_read)(void *state, struct ruby_process *process);
	/* Takes out the probes that the feature has placed itself. `reason` lasts. */
	void (*disarm)(void *state, struct ruby_process *process, const char *reason);
	/* Its binary has been written to, and can have no more probes. */
	void (*binary_modified)(void *state, struct ruby_process *process);
	/* The first comes at once, and the second after its last counts. It is freed then. */
	void (*process_ended)(void *state, struct ruby_process *process);
	void (*process_gone)(void *state, struct ruby_process *process);

	/* Between two parts of a run, and then once the process has been announced again. */
	void (*part_ended)(void *state, struct ruby_process *process);
	void (*part_begun)(void *state, struct ruby_process *process);

	/* Adds how many failures it has kept, which make a recording useful without any Ruby. */
	void (*count_failures)(void *state, size_t *count);
};

/* A feature that is on. The last of a trace's has no hooks. */
struct open_feature {
	const struct feature *hooks;
	void *state;
};

#define CALL_FEATURES(trace, hook, ...)                                                        \
	do {                                                                                   \
		for (const struct open_feature *each = (trace)->features; each->hooks; each++) \
			if (each->hooks->hook)                                                 \
				each->hooks->hook(each->state, ##__VA_ARGS__);                 \
	} while (0)
