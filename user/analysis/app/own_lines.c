#include "analysis/app/own_lines.h"

#include "util/number_map.h"

/* A block shares its line with its method, and a template has a frame in each process. */
static uint32_t *first_frames_of_lines(const struct profile *profile)
{
	uint32_t *first = xcalloc(profile->frame_count, sizeof(*first));
	__cleanup(slots__free) struct slots lines = { 0 };

	for (size_t i = 0; i < profile->frame_count; i++) {
		const struct frame *frame = &profile->frames[i];
		int64_t key[] = { frame->path, frame->line, frame->line ? 0 : frame->method };

		first[i] = *slots__at(&lines, key, sizeof(key), i);
	}
	return first;
}

struct own_lines own_lines__of(const struct profile *profile, const struct origins *origins,
			       const struct stack_weights *weights)
{
	__cleanup(number_map__free) struct number_map examples = { 0 };
	__cleanup(cleanup_free) uint32_t *lines = first_frames_of_lines(profile);
	struct own_lines own = { 0 };

	for (uint32_t i = ROOT_STACK + 1; i < profile->stack_count; i++) {
		const struct origin_time *spender = origins__spender(origins, i);
		uint32_t stack = origins__own_stack(origins, i);

		if (!weights->of_stack[i] || stack == ROOT_STACK)
			continue;
		if (!number_map__get(&examples, (uintptr_t)spender))
			number_map__set(&examples, (uintptr_t)spender, i);
		own.calls_gems |= spender->kind == ORIGIN_GEM;
		TALLY_ADD(&own.lines, weights->of_stack[i], lines[profile->stacks[stack].frame]);
		TALLY_ADD(&own.spenders, weights->of_stack[i], lines[profile->stacks[stack].frame],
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
