/*
 * The keeper is a second process, which holds every uprobe. Only a running process can take one
 * out, and the tracer may be busy, blocked or stopped. The keeper takes out those whose budget is
 * spent, and all of them when the tracer is stopped or gone. probes.h is the tracer's side.
 */
#pragma once

#include "trace/kernel/links.h"

/* For the trace events of a file that is no Ruby. */
#define OTHER_FILE MAX_BINARIES

enum keeper_order {
	ORDER_ATTACH, /* it comes with the file's descriptor, and is answered */
	ORDER_DETACH,
	ORDER_DETACH_NOW, /* it is answered once the kernel has finished */
	ORDER_FORGET_FILE,
	ORDER_DROP_ALL, /* likewise */
};

struct keeper_request {
	enum keeper_order order;
	uint32_t file;
	uint64_t set;	   /* a number that the tracer chooses */
	uint8_t account;   /* they come out when its limit has been passed */
	bool is_on_credit; /* they come out when their process is in debt */
	struct probe_places places;
};

struct keeper_answer {
	int status;
	uint64_t cpu_ns; /* that it took. Taking them out again takes about as long. */
};

struct keeper_options {
	int socket;
	pid_t tracer;
	struct shared_state *shared;
	int alarms;
	int programs[PROBE_PROGRAMS];
	bool by_trace_events;
};

/* The keeper's whole life, in a fork of the tracer. It ends when the socket is closed. */
void probe_keeper__run(const struct keeper_options *options);
