/* Each method's repeated compilations beside the recorded ones. */
#pragma once

#include "recompile/rerun.h"

enum verdict {
	VERDICT_MATCHES,
	VERDICT_DIFFERS,
	VERDICT_UNREPLAYABLE,
	VERDICT_COUNT,
};

/* Prints a row for each method, and then why each that does not match does not. */
void verdicts__write(FILE *out, const struct batch *batch, const struct rerun *rerun);
/* Adds each method to `counts` once. It matches if it does in every rerun. */
void verdicts__count(const struct batch *batch, const struct rerun *reruns, size_t rerun_count,
		     size_t counts[VERDICT_COUNT]);
/* What the JIT printed in each compilation. */
void verdicts__write_dumps(FILE *out, const struct batch *batch, const struct rerun *rerun);
/* The methods for which two Rubies gave different results. */
void verdicts__write_pair(FILE *out, const struct batch *batch, const struct rerun reruns[2]);
