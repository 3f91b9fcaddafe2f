/* One run of the tracer: from its start to the duration's end, the target's exit or a signal. */
#pragma once

#include "event/recording/writer.h"
#include "host/child.h"
#include "trace/tracer.h"
#include "util/out_of_memory.h"

/* What shows a run while it is live. */
struct live_view {
	/* Called at the start, and after each drain, signal and key. False ends the run. */
	bool (*update)(void *context);
	/* Gives the terminal back, until the next update. May be NULL. */
	void (*hide)(void *context);
	void *context;
	bool reads_keys; /* from stdin */
	int outlet;	 /* a descriptor whose becoming writable calls for an update; or 0 */
};

struct live_run {
	/* Set by the caller. */
	struct target_request request; /* empty with a command */
	struct tracer_options options;
	struct listeners listeners;
	struct live_view view;		 /* zeroed for none */
	FILE *command_output;		 /* if set, the command is kept off the terminal */
	struct recording_writer *writer; /* NULL to keep no recording */
	bool replaces_file;		 /* which then stays as it is until a Ruby is traced */

	struct child child;
	struct target *target;
	struct tracer *tracer;
	int signals;
	int wakers; /* an epoll set of the signals and the keys */
	char *description;
	struct rescue rescue;
};

/* Gets ready, without emitting an event or running the command. Always follow it with __close. */
int live_run__open(struct live_run *run, struct error *error);

/*
 * Traces. Once it has emitted the start event it also emits the end event, whatever it returns.
 * After a signal during start-up it runs nothing, and returns the exit status for that signal.
 */
int live_run__trace(struct live_run *run, struct error *error);

/* Interrupts the command, as Ctrl-C would. */
void live_run__interrupt(struct live_run *run);

/* Fails, with the cause, if no Ruby was traced. */
int live_run__check_found(const struct live_run *run, struct error *error);

/* Ends the tracing, and waits for a command that is still running. Returns its status, or 0. */
int live_run__close(struct live_run *run);
