/* One run of a batch's compilations in a local Ruby, and what came of each. */
#pragma once

#include "host/perf_events.h"
#include "recompile/cases.h"
#include "recompile/local_ruby.h"
#include "util/interner.h"

struct rerun_options {
	char *const *ruby_options; /* ends in NULL; may be NULL */
	const struct perf_event_list *events;
	uint64_t limit_ns; /* 0 for one that suits the batch */
	bool dumps;	   /* keep what the JIT says of each compilation */
};

struct repeat {
	bool has_result;
	struct result result;
	char *obstacle; /* why it has none, or NULL if the rerun's trouble says */
	char *dump;
	uint64_t time_ns, events[MAX_PERF_EVENTS];
};

struct rerun {
	struct repeat *repeats; /* as the recording's compilations */
	size_t count;
	struct interner lacks; /* what the recording lacked, in words */
	char *trouble;	       /* why Ruby did not get to the end, or NULL */
};

/* Fails only if nothing could be run. */
int rerun__run(struct rerun *rerun, const struct batch *batch, const struct local_ruby *ruby,
	       const struct rerun_options *options, struct error *error);
void rerun__free(struct rerun *rerun);
