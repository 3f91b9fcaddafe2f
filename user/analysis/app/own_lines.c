#include "analysis/app/own_lines.h"

#include "util/number_map.h"

struct own_lines own_lines__of(const struct profile *profile, const struct origins *origins,
			       const struct stack_weights *weights)
{
	__cleanup(number_map__free) struct number_map examples = { 0 };
	struct own_lines own = { 0 };

	for (uint32_t i = ROOT_STACK + 1; i < profile->stack_count; i++) {
		const struct origin_time *spender = origins__spender(origins, i);

		if (!weights->of_stack[i] || origins__own_stack(origins, i) == ROOT_STACK)
			continue;
		if (!number_map__get(&examples, (uintptr_t)spender))
			number_map__set(&examples, (uintptr_t)spender, i);
		own.calls_gems |= spender->kind == ORIGIN_GEM;
		TALLY_ADD(&own.lines, weights->of_stack[i], origins__own_frame(origins, i));
		TALLY_ADD(&own.spenders, weights->of_stack[i], origins__own_frame(origins, i),
			  number_map__get(&examples, (uintptr_t)spender));
	}
	tally__rank(&own.lines);
	tally__merge(&own.spenders);
	return own;
}

void own_lines__free(struct own_lines *lines)
{
	tally__free(&lines->lines);
	tally__free(&lines->spenders);
}

struct tally own_lines__spenders(const struct own_lines *lines, uint64_t frame)
{
	const struct tally *all = &lines->spenders;
	struct tally own = { 0 };

	for (const struct tally_row *row =
		     tally__first_from(all, &(struct tally_row){ .key = { frame } });
	     row < all->rows + all->count && row->key[0] == frame; row++)
		tally__add(&own, *row);
	tally__rank(&own);
	return own;
}
