/* Judges the newest entry of a history by its baseline: the recent entries that are like it. */
#pragma once

#include <jansson.h>

#include "analysis/diff/worse_endpoints.h"
#include "analysis/usual.h"

#define MAX_GROWN_SITES 5

/* Before each key of top_exit_reasons, as in the VM's counters. */
#define EXIT_REASON_PREFIX "exit_"

/* A metric of an entry; NAN if it is missing or null. */
double entry__number(const json_t *entry, const char *key);
/* One of `whole_run`, `full_stats` and `complete`. */
bool entry__is_set(const json_t *entry, const char *flag);

enum checked_metric {
	CHECK_CPU,
	CHECK_RATIO,
	CHECK_TIME_IN_JIT,
	CHECK_EXITS,
	CHECK_INVALIDATIONS,
	CHECK_COMPILE_TIME,
	CHECK_CODE_SIZE,
	CHECK_ENDPOINTS, /* it has no one value, and `endpoints` has its figures */
	CHECK_COUNT,
};

struct check_options {
	/* How much worse than the median is too much: in points for a share, else in percent. */
	double thresholds[CHECK_COUNT];
	double spreads; /* and in spreads of the earlier entries */
	int64_t window; /* how many of those are used */
};

#define DEFAULT_CHECK_OPTIONS                                                             \
	{                                                                                 \
		.thresholds = { 40, 1, 5, 25, 20, 50, 5, 25 }, .spreads = 4, .window = 10 \
	}

/* What --threshold calls it. */
const char *checked_metric__name(size_t metric);

enum metric_verdict {
	METRIC_UNJUDGED,
	METRIC_ABSENT, /* the program has no such thing, which is not worth saying */
	METRIC_OF_AGE, /* over its limit, as an older or a younger service could be */
	METRIC_USUAL,
	METRIC_WORSE,
};

struct judged_metric {
	enum metric_verdict verdict;
	const char *key; /* what was read from the entry */
	double value, median, limit;
	bool is_share; /* more is better */
	bool is_floor; /* the true value may be any higher */
};

enum regression_verdict {
	REGRESSION_INCOMPLETE, /* the newest entry's recording was */
	REGRESSION_TOO_FEW,    /* the baseline has fewer than MIN_EARLIER entries */
	REGRESSION_NO_METRIC,  /* none could be judged */
	REGRESSION_NONE,
	REGRESSION_UNDECIDED, /* its CPU time is over the limit, but it was warming up */
	REGRESSION_FOUND,
};

/* Its strings point into the entries. */
struct regression {
	enum regression_verdict verdict;
	size_t baseline_count;
	bool is_whole_run; /* else it is a part of a service's life, and exits are per CPU second */
	struct judged_metric metrics[CHECK_COUNT];
	struct worse_endpoints endpoints;

	/* What may explain a regression that was found. */
	struct grown_site {
		const char *name; /* of a site, or of an instruction */
		double now, before;
	} sites[MAX_GROWN_SITES];
	size_t site_count;
	bool sites_are_floors, sites_are_rough;
	const char *ruby, *ruby_before;	    /* NULL if not known */
	double processes, processes_before; /* NAN likewise */
};

/* Takes the metrics of one or more entries, the oldest first. */
struct regression regression__judge(const json_t *const *entries, size_t count,
				    const struct check_options *options);
