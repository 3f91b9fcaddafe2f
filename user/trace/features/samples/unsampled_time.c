#include "trace/features/samples/unsampled_time.h"

#include <math.h>

#include "trace/counts.h"
#include "trace/names/marker_count.h"

#define LEAST_DEVIATIONS 2
/* A comparison begins again after so many, or a change of habit would take long to show. */
#define MOST_SAMPLES 2000
#define MOST_NS_PER_SWITCH 100000.0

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

static void count_switching(const struct trace *trace, struct ruby_process *process, uint32_t tid,
			    uint64_t samples)
{
	struct count_key key = marker_count__key(trace, process, tid, MARKER_SWITCHING);

	key.kind = COUNT_SAMPLES;
	key.detail = PLACE_KERNEL;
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
