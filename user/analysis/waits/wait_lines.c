#include "analysis/waits/wait_lines.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/waits/wait_times.h"

#define FIRST_WITH_READY_QUEUE "3.2"
/* So that a sum of any number of them stays in range. */
#define MAX_HELD_NS 1e13

uint32_t wait_lines__call_in(const struct profile *profile, uint32_t stack)
{
	while (profile__leaf(profile, stack)->kind == FRAME_STATE &&
	       profile->stacks[stack].caller != ROOT_STACK)
		stack = profile->stacks[stack].caller;
	return profile__leaf(profile, stack)->method;
}

static struct tally by_line(const struct profile *profile, const struct origins *origins,
			    const struct process_list *processes, enum count_type type)
{
	struct tally lines = { 0 };

	FOR_EACH_COUNT(count, processes, type)
		if (wait__is_blocked(count->key.kind))
			TALLY_ADD(&lines, count->amount,
				  origins__own_frame(origins, count->key.stack),
				  wait_lines__call_in(profile, count->key.stack), count->key.kind,
				  origins__spender_number(origins, count->key.stack));
	return lines;
}

struct wait_lines wait_lines__of(const struct profile *profile, const struct origins *origins,
				 const struct process_list *processes)
{
	__cleanup(tally__free) struct tally times =
		by_line(profile, origins, processes, COUNTED_WAITS);
	__cleanup(tally__free) struct tally ended =
		by_line(profile, origins, processes, COUNTED_ENDED_WAITS);
	struct wait_lines lines = { 0 };

	tally__rank(&times);
	tally__merge(&ended);
	lines.items = xcalloc(times.count, sizeof(*lines.items));
	FOR_EACH_ROW(row, &times)
		lines.items[lines.count++] =
			(struct wait_line){ (uint32_t)row->key[0],
					    (uint32_t)row->key[1],
					    row->key[2],
					    origins__numbered(origins, row->key[3]),
					    row->count,
					    tally__at(&ended, row) };
	return lines;
}

void wait_lines__free(struct wait_lines *lines)
{
	free(lines->items);
}

struct tally gvl_holders__of(const struct profile *profile, const struct origins *origins,
			     const struct process_list *processes)
{
	struct tally holders = { 0 };

	FOR_EACH_COUNT(count, processes, COUNTED_GVL_WAITERS)
		if (profile->rate_hz)
			TALLY_ADD(&holders,
				  (uint64_t)fmin((double)count->amount * NS_PER_S /
							 (double)profile->rate_hz,
						 MAX_HELD_NS),
				  origins__own_frame(origins, count->key.stack),
				  profile->threads[count->key.thread].endpoint);
	tally__rank(&holders);
	return holders;
}

const char *gvl_holders__why_unknown(const struct profile *profile, const struct process *process)
{
	return wait_times__of(profile, ALONE(process)).reason
		       ?: strverscmp(process->ruby, FIRST_WITH_READY_QUEUE) < 0
			  ? "its Ruby is older than " FIRST_WITH_READY_QUEUE
			  : NULL;
}
