#include "cli/groups/sampling_options.h"

#include "cli/groups/limit_option.h"
#include "util/log.h"

#define MAX_RATE_HZ 10000
#define MIN_BUDGET_PERCENT 0.01

static const struct option_spec options[] = {
	{
		.name = "rate",
		.letter = 'r',
		.value = "HZ",
		.help = "Samples a second on each CPU (default 99; in serve, 19)",
		.parse = option__integer,
		.offset = offsetof(struct sampling_options, rate_hz),
		.minimum = 1,
		.maximum = MAX_RATE_HZ,
	},
	{
		.name = "exits",
		.value = "MODE",
		.help = "How to count the JIT's side exits: auto (the default) keeps within the "
			"budget, "
			"and exact counts every one, however much that slows a process down",
		.parse = option__choice,
		.offset = offsetof(struct sampling_options, exits),
		.choices = WORDS("auto", "exact", "off"),
	},
	{
		.name = "budget",
		.value = "PERCENT",
		.help = "What --exits auto may cost each process, of its CPU time (default: what "
			"sampling leaves of 1)",
		.parse = option__percent,
		.offset = offsetof(struct sampling_options, budget),
	},
	{
		.name = "limit",
		.value = "NAME=VALUE",
		.help = "Change the limit on processes, threads, binaries, stacks, frames, counts, "
			"ring or memory: memory=256M. Past one, data is dropped and counted",
		.parse = option__limits,
		.offset = offsetof(struct sampling_options, limits),
		.is_list = true,
		.repetition = REPETITION_ADDS,
	},
	{ 0 },
};

const struct option_group sampling_group = { "Sampling", options };

int sampling_options__apply(const struct sampling_options *given, const struct arguments *arguments,
			    struct tracer_options *tracing, struct error *error)
{
	tracing->budget_is_for_all = !arguments__gave(arguments, &given->budget);
	if (given->budget < MIN_BUDGET_PERCENT)
		return error__set(error, ERROR_USAGE,
				  "--budget must be at least %g; for no probes use --exits off",
				  MIN_BUDGET_PERCENT);
	if (!tracing->budget_is_for_all && given->exits != EXITS_AUTO && !tracing->wall)
		log__warning(
			"--budget changes nothing here: it is for --exits auto and for --wall");
	tracing->rate_hz = given->rate_hz;
	tracing->exits = given->exits;
	tracing->budget = given->budget / 100;
	tracing->limits = given->limits;
	return 0;
}
