#include "analysis/time/interpreted.h"

#include <stdlib.h>

#include "analysis/jit/jit_stats.h"

#define AS_REASON_WORDS(name, word, meaning) { word, meaning },
const struct reason_words reason_words[] = { INTERPRETER_REASONS(AS_REASON_WORDS) };

/* What is known beside a sample's own sign. */
struct circumstances {
	const struct profile *profile;
	struct method_facts {
		uint8_t proof;	 /* the SIGN_LOOP or SIGN_RESET that some sample of it had */
		uint8_t by_exit; /* the reason that its costliest exit gives, if it has one */
	} * methods;
	bool is_out_of_memory, skips_cold_methods, saw_every_exit; /* of the process at hand */
};

static enum interpreter_reason reason_of_site(const struct exit_causes *causes,
					      const struct tally_row *site)
{
	__cleanup(site_cause__free) struct site_cause cause = site_cause__of(causes, site);

	return cause.commonest == EXIT_CAUSE_INVALIDATED || cause.commonest == EXIT_CAUSE_TRACING
		       ? REASON_INVALIDATED
		       : REASON_SIDE_EXIT;
}

static enum interpreter_reason reason_of(const struct circumstances *known,
					 const struct count *count, uint32_t method)
{
	enum interpreter_sign sign = count->key.evidence;

	if (known->methods[method].by_exit && sign != SIGN_TRACED &&
	    exit_costs__may_explain(known->profile, count))
		return known->methods[method].by_exit;
	/* It takes a few samples to prove these. */
	if (sign == SIGN_COLD || sign == SIGN_NONE)
		sign = known->methods[method].proof ?: sign;
	if (known->is_out_of_memory && (sign == SIGN_LEFT_JIT || sign == SIGN_REFUSED))
		return REASON_NO_CODE_MEMORY;
	switch (sign) {
	case SIGN_JIT_OFF:
		return REASON_JIT_OFF;
	case SIGN_LEFT_JIT:
		return known->saw_every_exit ? REASON_UNKNOWN : REASON_SIDE_EXIT;
	case SIGN_COLD:
		return REASON_NOT_HOT_YET;
	case SIGN_LOOP:
		return REASON_ENTERED_ONCE;
	case SIGN_REFUSED:
		return known->skips_cold_methods ? REASON_NOT_HOT_YET : REASON_NOT_COMPILABLE;
	case SIGN_TRACED:
	case SIGN_RESET:
		return REASON_INVALIDATED;
	default:
		return REASON_UNKNOWN;
	}
}

static uint32_t method_of(const struct profile *profile, const struct count *count)
{
	return profile__leaf(profile, profile__ruby_stack(profile, count->key.stack))->method;
}

static void add_process(struct interpreted *interpreted, struct circumstances *known,
			const struct process *process)
{
	const struct profile *profile = known->profile;

	known->is_out_of_memory = jit_stats__out_of_memory(profile, ALONE(process));
	known->skips_cold_methods = jit_stats__last(profile, process, "cold_iseq_entry");
	known->saw_every_exit = side_exits__count(profile, ALONE(process)).exact;
	FOR_EACH_COUNT(count, ALONE(process), COUNTED_SAMPLES) {
		uint32_t stack = profile__ruby_stack(profile, count->key.stack), method;
		enum interpreter_reason reason;

		if (count->key.kind != PLACE_INTERPRETER)
			continue;
		method = method_of(profile, count);
		reason = reason_of(known, count, method);
		interpreted->by_reason[reason] += count->amount;
		if (stack == ROOT_STACK)
			continue;
		TALLY_ADD(&interpreted->methods, count->amount, method, reason);
		TALLY_ADD(&interpreted->stacks, count->amount, method, reason, stack,
			  count->key.evidence);
	}
}

struct interpreted interpreted__of(const struct profile *profile,
				   const struct process_list *processes)
{
	struct interpreted interpreted = { .costs = exit_costs__of(profile, processes),
					   .causes = exit_causes__of(profile, processes) };
	struct circumstances known = { profile, .methods = xcalloc(profile->frame_count,
								   sizeof(*known.methods)) };
	const struct tally *parts = &interpreted.costs.parts;

	FOR_EACH_COUNT(count, processes, COUNTED_SAMPLES)
		if (count->key.kind == PLACE_INTERPRETER &&
		    (count->key.evidence == SIGN_LOOP || count->key.evidence == SIGN_RESET))
			known.methods[method_of(profile, count)].proof = count->key.evidence;
	for (size_t i = 0; i < parts->count; i++) {
		uint32_t method = (uint32_t)parts->rows[i].key[0];

		if (!known.methods[method].by_exit)
			known.methods[method].by_exit =
				reason_of_site(&interpreted.causes,
					       exit_costs__main_site(&interpreted.costs, method));
	}
	FOR_EACH_PROCESS(process, processes)
		if (process->samples[PLACE_INTERPRETER])
			add_process(&interpreted, &known, process);
	tally__rank(&interpreted.methods);
	tally__merge(&interpreted.stacks);
	free(known.methods);
	return interpreted;
}

void interpreted__free(struct interpreted *interpreted)
{
	exit_costs__free(&interpreted->costs);
	exit_causes__free(&interpreted->causes);
	tally__free(&interpreted->methods);
	tally__free(&interpreted->stacks);
}

const struct tally_row *interpreted__site(const struct interpreted *interpreted,
					  const struct tally_row *row)
{
	return row->key[INTERPRETED_REASON] == REASON_SIDE_EXIT
		       ? exit_costs__main_site(&interpreted->costs,
					       (uint32_t)row->key[INTERPRETED_METHOD])
		       : NULL;
}
