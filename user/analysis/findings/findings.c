#include "analysis/findings/findings.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/findings/jit_findings.h"
#include "analysis/findings/line_findings.h"
#include "analysis/findings/memory_findings.h"
#include "analysis/findings/wait_findings.h"

/* With fewer, a cost of a tenth could be missed. */
#define ENOUGH_SAMPLES 200

static void (*const finders[])(struct finding_search *search) = {
	jit_findings__of_exits,	    jit_findings__of_methods,  jit_findings__of_processes,
	jit_findings__of_compiling, jit_findings__of_the_rest, line_findings__of_dispatch,
	line_findings__of_upkeep,
};

static int costliest_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return COMPARE(b->samples, a->samples) ?: COMPARE(a->frame, b->frame) ?: strcmp(a->text, b->text);
}

struct findings findings__of(const struct profile *profile, const struct process_list *processes,
			     const struct origins *origins, const struct interpreted *interpreted)
{
	struct finding_search search = { profile,
					 processes,
					 origins,
					 interpreted,
					 .samples = interpreted->costs.samples,
					 .waits = wait_times__of(profile, processes) };

	search.marks_discarded_code = jit_findings__marks_discarded_code(&search);
	for (size_t i = 0; !interpreted->costs.reason && i < ARRAY_SIZE(finders); i++)
		finders[i](&search);
	if (!search.waits.reason && profile->rate_hz)
		wait_findings__add(&search);
	memory_findings__add(&search);
	SORT(search.found, search.count, costliest_first);
	return (struct findings){ search.count ? NULL : interpreted->costs.reason,
				  search.samples,
				  search.found,
				  search.count,
				  search.waits.busy_ns * (double)profile->rate_hz / NS_PER_S,
				  search.waits.observations };
}

void findings__free(struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		free(findings->items[i].text);
	free(findings->items);
}

struct figure findings__cost(const struct findings *findings, const struct finding *finding)
{
	uint64_t whole = finding->is_of_wall ? findings->observations ?: 1 : findings->samples;
	double share = fmin(finding->samples / findings->wall_samples, 1);
	struct figure cost = figure__share(
		llround(finding->is_of_wall ? share * (double)whole : finding->samples), whole,
		MARGIN_95);

	if (finding->memory_share > 0)
		cost = figure__exact(100 * finding->memory_share);
	if (finding->is_of_wall) {
		cost.value = 100 * share;
		cost.low = fmin(cost.low, cost.value);
		cost.high = fmax(cost.high, cost.value);
	}
	cost.has_interval = true;
	cost.interval[0] = cost.low;
	cost.interval[1] = cost.high;
	return cost;
}

const char *findings__whole(const struct finding *finding)
{
	if (finding->memory_share > 0)
		return "resident memory";
	return finding->is_of_wall ? "wall-clock time" : "CPU time";
}

struct words findings__interval(struct figure cost)
{
	return figure__has_wide_interval(cost) ? words__format("%.1f to %.1f", cost.low, cost.high)
					       : (struct words){ "" };
}

bool findings__lack_samples(const struct findings *findings)
{
	return !findings->count && findings->samples < ENOUGH_SAMPLES;
}

const char *findings__none(const struct findings *findings)
{
	return findings__lack_samples(findings)
		       ? "There are too few samples for any. Record for longer, or under more load."
		       : "Nothing stands out among known problems. The rankings show what else is "
			 "costly.";
}
