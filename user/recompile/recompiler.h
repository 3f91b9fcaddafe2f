/* `replay --recompile` and `--emit`: their work on one recording after another. */
#pragma once

#include "profile/profile.h"
#include "recompile/verdicts.h"

#define MAX_RUBIES 2

struct recompile_options {
	bool recompile, benchmark;
	struct ruby_names {
		const char *items[MAX_RUBIES];
		size_t count;
	} rubies;
	const char *methods, *emit, *event_names, *results_file;
	int64_t iterations;
	uint64_t limit_ns;
};

/* A zeroed struct does nothing. */
struct recompiler {
	const struct recompile_options *given;
	bool is_strict;
	struct method_filter filter;
	struct perf_event_list events;
	struct rerun_options rerun;
	struct local_ruby rubies[MAX_RUBIES];
	size_t ruby_count;
	struct json_t *records;
	size_t scripts; /* that --emit has written */
};

/* Finds the Rubies. Set `given`, `is_strict`, `filter`, `events` and `rerun` first. */
int recompiler__prepare(struct recompiler *recompiler, struct error *error);

/* Prints what came of a recording's cases, and counts their verdicts. */
int recompiler__run(struct recompiler *recompiler, const char *path, const struct profile *profile,
		    struct cases *cases, size_t counts[VERDICT_COUNT], struct error *error);

/* Writes --results-file. */
int recompiler__finish(struct recompiler *recompiler, struct error *error);
void recompiler__free(struct recompiler *recompiler);
