/*
 * Decides whether a process that has been found is traced. That includes verifying its binary's
 * layout: no count is emitted until then, and a binary with a wrong one is refused.
 */
#pragma once

#include "trace/processes/process_table.h"
#include "util/error.h"

/* Start it with only `trace` set. */
struct admission {
	const struct trace *trace;
	bool awaits_boot; /* until a process has started far enough to check its binary's layout */
	struct error refusal; /* why the first Ruby that could not be traced was not, or empty */
};

enum admission_result {
	FOUND_NOTHING, /* it has ended, or cannot be read */
	FOUND_NO_RUBY,
	FOUND_UNSTARTED, /* its VM has not started, or it was left for the kernel side to enter */
	FOUND_DOUBTED,	 /* its layout was refused, which it may overturn: see verification.h */
	FOUND_RUBY,	 /* whether it is traced or not */
};

/* Looks at a process. Without `may_enter`, it is left to the kernel side if that can enter it. */
enum admission_result admission__consider(struct admission *admission, pid_t pid, bool may_enter);
/* For a process that the kernel side has entered by itself. */
void admission__take_entered(struct admission *admission, const struct process_record *record);

/* The first tries each layout that is not verified yet. The second says when to do so again. */
void admission__verify_layouts(struct admission *admission);
uint64_t admission__next_ns(const struct admission *admission);
