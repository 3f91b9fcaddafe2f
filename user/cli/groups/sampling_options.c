#include "cli/groups/sampling_options.h"

#include <string.h>

#include "util/log.h"

#define MAX_RATE_HZ 10000
/* A sample costs about a third more with --native, and the budget is the same. */
#define NATIVE_RATE_HZ 67
/* At the usual rate, samples would leave little of the budget for allocations. */
#define ALLOCATIONS_RATE_HZ 19
#define MIN_BUDGET_PERCENT 0.01

#define AS_SPEC(limit, usual, least, most)          \
	{ .name = #limit,                           \
	  .offset = offsetof(struct limits, limit), \
	  .minimum = (least),                       \
	  .maximum = (most) },

static const struct option_spec limits[] = { LIMITS(AS_SPEC) };

static const char *name_at(size_t index)
{
	return index < ARRAY_SIZE(limits) ? limits[index].name : NULL;
}

/* "memory=256M" */
static int parse_limit(const struct option_spec *option, const char *text, void *field,
		       struct error *error)
{
	__cleanup(cleanup_free) char *name = xstrndup(text, strcspn(text, "="));
	const char *equals = strchr(text, '=');
	int index = 0;

	(void)option;
	if (option__choice(&(struct option_spec){ .choice_at = name_at }, name, &index, error))
		return ERROR_USAGE;
	if (!equals)
		return error__set(error, ERROR_USAGE, "%s needs a value, as in %s=1000", name,
				  name);
	return option__size(&limits[index], equals + 1, (char *)field + limits[index].offset,
			    error);
}

#define AT(field) offsetof(struct sampling_options, field)

static const struct option_spec options[] = {
	OPTION("rate", "HZ", option__integer, AT(rate_hz),
	       "Samples a second on each CPU (default 99; with --native, 67; with --allocations "
	       "and in serve, 19)",
	       .letter = 'r', .minimum = 1, .maximum = MAX_RATE_HZ),
	FLAG("wall", AT(wall), "Also count the time that threads spend waiting"),
	FLAG("allocations", AT(allocations), "Also estimate the objects that each line allocates"),
	OPTION("exits", "MODE", option__choice, AT(exits),
	       "How to count the JIT's side exits: auto (the default) keeps within the "
	       "budget, "
	       "and exact counts every one, however much that slows a process down",
	       .choices = WORDS("auto", "exact", "off")),
	OPTION("budget", "PERCENT", option__percent, AT(budget),
	       "What exits, waits and allocations may cost each process, of its CPU time (default: "
	       "what sampling leaves of 1; in serve without --wall or --allocations, of 0.5)"),
	OPTION("limit", "NAME=VALUE", parse_limit, AT(limits),
	       "Change the limit on processes, threads, binaries, stacks, frames, counts, "
	       "ring or memory: memory=256M. Past one, data is dropped and counted",
	       .is_list = true, .repetition = REPETITION_ADDS),
	{ 0 },
};

const struct option_group sampling_group = { "Sampling", options };

int sampling_options__apply(const struct sampling_options *given, const struct arguments *arguments,
			    struct tracer_options *tracing, struct error *error)
{
	tracing->wall = given->wall;
	tracing->allocations = given->allocations;
	tracing->budget_is_for_all = !arguments__gave(arguments, &given->budget);
	if (given->budget < MIN_BUDGET_PERCENT)
		return error__set(error, ERROR_USAGE,
				  "--budget must be at least %g; for no probes use --exits off",
				  MIN_BUDGET_PERCENT);
	if (!tracing->budget_is_for_all && given->exits != EXITS_AUTO && !tracing->wall &&
	    !tracing->allocations)
		log__warning("--budget changes nothing here: it is for --exits auto, --wall and "
			     "--allocations");
	tracing->rate_hz = given->rate_hz;
	if (tracing->native && !arguments__gave(arguments, &given->rate_hz))
		tracing->rate_hz = NATIVE_RATE_HZ;
	if (tracing->allocations && !arguments__gave(arguments, &given->rate_hz))
		tracing->rate_hz = ALLOCATIONS_RATE_HZ;
	tracing->exits = given->exits;
	tracing->budget = given->budget / 100;
	tracing->limits = given->limits;
	return 0;
}
