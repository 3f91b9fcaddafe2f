#include <math.h>
#include <stdlib.h>

#include "trace/session.h"

#define LEAST_DEVIATIONS 2
/* A comparison begins again after so many, or a change of habit would take long to show. */
#define MOST_SAMPLES 2000
#define MOST_NS_PER_SWITCH 100000.0
/* As the id of a stack or, with a tid added, of a thread. All the others are hashes. */
#define MADE_UP_ID (1ULL << 32)

struct switch_count {
	uint64_t all, most;
	uint32_t tid;
};

static void add_switches(pid_t tid, void *context)
{
	struct switch_count *count = context;
	struct proc_status status;

	if (!proc__status(tid, &status))
		return;
	count->all += status.switches;
	if (status.switches > count->most)
		*count = (struct switch_count){ count->all, status.switches, (uint32_t)tid };
}

/* Whether its switches since the last look could have taken this share of its CPU time. */
static bool switches_enough(struct process *process, double share)
{
	struct shortfall *state = &process->shortfall;
	double cpu_ns = (double)(process->reported_cpu_ns - state->cpu_ns), switches;
	struct switch_count count = { 0 };

	if (!process->ended)
		proc__each_thread(process->pid, add_switches, &count);
	if (!count.all)
		return false;
	switches = (double)count.all - (double)state->switches;
	state->switches = count.all;
	state->cpu_ns = process->reported_cpu_ns;
	state->tid = count.tid;
	return switches * MOST_NS_PER_SWITCH >= share * cpu_ns;
}

static uint64_t thread_of(const struct tracer *tracer, struct process *process, uint32_t tid)
{
	struct thread_record unnamed = { .id = MADE_UP_ID + tid,
					 .tid = tid,
					 .flags = (pid_t)tid == process->pid ? THREAD_IS_MAIN : 0 };

	for (size_t i = process->threads.count; i-- > 0;) {
		const struct thread_record *known = &process->threads.items[i].record;

		if (known->tid == tid && !(known->flags & THREAD_IN_FIBER))
			return known->id;
	}
	thread_table__add(&process->threads, &unnamed, tracer->options.limits.threads);
	return unnamed.id;
}

static void count_switching(struct tracer *tracer, struct process *process, uint64_t samples)
{
	__cleanup(cleanup_free) struct stack_record *stack = xcalloc(1, sizeof(*stack));
	struct count_key key = { .stack = MADE_UP_ID,
				 .thread = thread_of(tracer, process, process->shortfall.tid),
				 .process = process->id,
				 .kind = COUNT_SAMPLES,
				 .detail = PLACE_KERNEL };

	stack->type = RECORD_STACK;
	stack->id = key.stack;
	stack->entries[stack->depth++] = MARKER_SWITCHING;
	dictionary__add_record(tracer->dictionary, stack);
	drain__emit(tracer, &key, samples);
}

static void begin_again(struct shortfall *state)
{
	state->expected = state->counted = 0;
	state->is_explained = false;
}

void shortfall__make_up(struct tracer *tracer, struct process *process, uint64_t used_ns)
{
	struct shortfall *state = &process->shortfall;
	double in_span = (double)used_ns * tracer->options.rate_hz / NS_PER_S, missing;
	/* Lost samples are no shortfall. They may be of this span or of the next. */
	uint64_t lost = tracer->lost[LOSS_SAMPLES] + tracer->programs.shared->lost[LOSS_SAMPLES];

	if (lost != state->lost || !process->binary->verified) {
		state->lost = state->next_lost;
		state->next_lost = lost;
		begin_again(state);
		return;
	}
	state->expected += in_span;
	missing = floor(state->expected - state->counted);
	if (!state->is_explained && missing > LEAST_DEVIATIONS * sqrt(state->expected)) {
		state->is_explained = switches_enough(process, missing / state->expected);
		if (!state->is_explained)
			begin_again(state);
	}
	/* What was missed earlier is spread out, so that it makes no spike in the timeline. */
	if (!process->ended && !tracer->finishing)
		missing = fmin(missing, ceil(in_span));
	if (state->is_explained && missing > 0)
		count_switching(tracer, process, (uint64_t)missing);
	if (state->expected >= MOST_SAMPLES)
		begin_again(state);
}
