#include "trace/features/samples/unsampled_time.h"

#include <math.h>
#include <stdlib.h>

#include "trace/counts.h"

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
static bool switches_enough(struct unsampled_time *state, struct ruby_process *process,
			    uint64_t cpu_ns, double share)
{
	double used_ns = (double)(cpu_ns - state->cpu_ns), switches;
	struct switch_count count = { 0 };

	if (!process->ended)
		proc__each_thread(process->pid, add_switches, &count);
	if (!count.all)
		return false;
	switches = (double)count.all - (double)state->switches;
	state->switches = count.all;
	state->cpu_ns = cpu_ns;
	state->tid = count.tid;
	return switches * MOST_NS_PER_SWITCH >= share * used_ns;
}

static uint64_t thread_of(const struct trace *trace, struct ruby_process *process, uint32_t tid)
{
	struct thread_record unnamed = { .id = MADE_UP_ID + tid,
					 .tid = tid,
					 .flags = (pid_t)tid == process->pid ? THREAD_IS_MAIN : 0 };

	for (size_t i = process->threads.count; i-- > 0;) {
		const struct thread_record *known = &process->threads.items[i].record;

		if (known->tid == tid && !(known->flags & THREAD_IN_FIBER))
			return known->id;
	}
	thread_table__add(&process->threads, &unnamed, trace->options.limits.threads);
	return unnamed.id;
}

static void count_switching(const struct trace *trace, struct ruby_process *process, uint32_t tid,
			    uint64_t samples)
{
	__cleanup(cleanup_free) struct stack_record *stack = xcalloc(1, sizeof(*stack));
	struct count_key key = { .stack = MADE_UP_ID,
				 .thread = thread_of(trace, process, tid),
				 .process = process->id,
				 .kind = COUNT_SAMPLES,
				 .detail = PLACE_KERNEL };

	stack->type = RECORD_STACK;
	stack->id = key.stack;
	stack->entries[stack->depth++] = MARKER_SWITCHING;
	dictionary__add_record(trace->dictionary, stack);
	counts__emit(trace->counts, &key, samples);
}

static void begin_again(struct unsampled_time *state)
{
	state->expected = state->counted = 0;
	state->is_explained = false;
}

void unsampled_time__make_up(struct unsampled_time *state, const struct trace *trace,
			     struct ruby_process *process, uint64_t cpu_ns, uint64_t used_ns)
{
	double in_span = (double)used_ns * trace->options.rate_hz / NS_PER_S, missing;
	/* Lost samples are not unsampled time. They may be of this span or of the next. */
	uint64_t lost = counts__lost(trace->counts, LOSS_SAMPLES);

	if (lost != state->lost || !process->binary->verified) {
		state->lost = state->next_lost;
		state->next_lost = lost;
		begin_again(state);
		return;
	}
	state->expected += in_span;
	missing = floor(state->expected - state->counted);
	if (!state->is_explained && missing > LEAST_DEVIATIONS * sqrt(state->expected)) {
		state->is_explained =
			switches_enough(state, process, cpu_ns, missing / state->expected);
		if (!state->is_explained)
			begin_again(state);
	}
	/* What was missed earlier is spread out, so that it makes no spike in the timeline. */
	if (!process->ended && !trace->finishing)
		missing = fmin(missing, ceil(in_span));
	if (state->is_explained && missing > 0)
		count_switching(trace, process, state->tid, (uint64_t)missing);
	if (state->expected >= MOST_SAMPLES)
		begin_again(state);
}
