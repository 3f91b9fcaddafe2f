/* Judges each series' newest entry by its own recent entries. */
#pragma once

#include "history/store.h"

enum checked_metric {
	CHECK_CPU,
	CHECK_RATIO,
	CHECK_TIME_IN_JIT,
	CHECK_EXITS,
	CHECK_INVALIDATIONS,
	CHECK_COMPILE_TIME,
	CHECK_CODE_SIZE,
	CHECK_COUNT,
};

struct check_options {
	/* How much worse than the median is too much: in points for a share, else in percent. */
	double thresholds[CHECK_COUNT];
	double spreads; /* and in spreads of the earlier entries */
	int64_t window; /* how many of those are used */
};

#define DEFAULT_CHECK_OPTIONS                                                         \
	{                                                                             \
		.thresholds = { 40, 1, 5, 25, 20, 50, 5 }, .spreads = 4, .window = 10 \
	}

/* What --threshold calls it. */
const char *checked_metric__name(size_t metric);

/* Prints its verdict. Returns whether it is a regression. */
bool check__series(const struct series_id *id, const struct series *series,
		   const struct check_options *options, FILE *out);
