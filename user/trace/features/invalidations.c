/*
 * Counts invalidations of JIT code. While a process is without its probes, the JIT's own counters
 * tell whether any were missed.
 */
#include "map_entries.h"
#include "rbloupe.skel.h"
#include "trace/counts.h"
#include "trace/kernel/budget.h"
#include "trace/kernel/lasting_probes.h"
#include "trace/kernel/programs.h"

#define UNKNOWN COUNTER_NOT_KEPT

struct invalidation_counter {
	const struct trace *trace;
	size_t slot;
};

struct invalidation_watch {
	bool is_unwatched;
	bool was_unwatched;   /* while it had JIT code */
	uint64_t invalidated; /* the JIT's own measure, as far as it is accounted for */
};

static struct invalidation_watch *watch_of(const struct invalidation_counter *counter,
					   const struct ruby_process *process)
{
	return process__state(process, counter->slot);
}

static void configure(struct program_setup *setup, const struct tracer_options *options)
{
	setup->uprobes[PROGRAM_JIT_EVENT] = setup->bpf->progs.on_jit_event;
	if (options->exits == EXITS_AUTO)
		setup->settings->invalidations_income_ns = budget__income_of_sample(
			options->budget * INVALIDATIONS_PART, options->rate_hz);
}

static void emit_invalidations(void *state, const struct named_count *count)
{
	const struct invalidation_counter *counter = state;

	listeners__emit(counter->trace->listeners,
			EVENT(invalidations, .thread = count->thread, .stack = count->stack,
			      .kind = count->key->detail, .count = count->amount));
}

static void binary_added(void *state, struct known_binary *binary)
{
	const struct trace *trace = ((struct invalidation_counter *)state)->trace;
	struct probe_sites *sites =
		lasting_probes__sites(trace->lasting, binary, PROGRAM_JIT_EVENT);
	const struct probe_sites *switches = &binary->ruby->jit_switches;
	const struct probe_sites *resets = &binary->ruby->stats_resets;

	if (trace->options.exits == EXITS_OFF)
		return;
	*sites = binary->ruby->invalidations.sites;
	/* Only windows need to know when a JIT comes on. */
	for (size_t i = 0; trace->options.exits == EXITS_AUTO && i < switches->count; i++)
		probe_sites__add(sites, switches->sites[i]);
	for (size_t i = 0; i < resets->count; i++)
		probe_sites__add(sites, resets->sites[i]);
}

static struct text why_not_counted(const struct trace *trace, const char *no_sites_reason,
				   const char *refusal)
{
	if (trace->options.exits == EXITS_OFF)
		return text__of("the recording was made with --exits off");
	return text__of(no_sites_reason[0] ? no_sites_reason : refusal);
}

static void describe(void *state, struct ruby_process *process)
{
	const struct trace *trace = ((struct invalidation_counter *)state)->trace;
	struct probe_coverage probes =
		lasting_probes__coverage(trace->lasting, process, PROGRAM_JIT_EVENT);
	const struct invalidation_sites *sites = &process->binary->ruby->invalidations;
	const char *refusal = process->binary->modified ? BINARY_MODIFIED : probes.refusal;

	listeners__emit(trace->listeners,
			EVENT(invalidation_counting, .process = process->event,
			      .missed = process->ran_uncounted || probes.missed,
			      .unwatched = watch_of(state, process)->was_unwatched,
			      .yjit_reason = why_not_counted(trace, sites->yjit_reason, refusal),
			      .zjit_reason = why_not_counted(trace, sites->zjit_reason, refusal)));
}

/* YJIT counts them, and ZJIT times them. */
static uint64_t invalidated_in(const struct ruby_process *process,
			       const struct counter_values *values)
{
	return process__counter(process, values,
				process->jit.jit == JIT_ZJIT ? "invalidation_time_ns"
							     : "invalidation_count");
}

static uint64_t invalidated_so_far(const struct ruby_process *process)
{
	if (process->jit_read && !process->jit.jit)
		return 0;
	return process->ended && !process->readings.at_exit
		       ? UNKNOWN
		       : invalidated_in(process, process->readings.values);
}

/* After its counters have been read, tells whether it had invalidations that were not counted. */
static void check_gap(void *state, struct ruby_process *process)
{
	const struct trace *trace = ((struct invalidation_counter *)state)->trace;
	struct invalidation_watch *watch = watch_of(state, process);
	uint64_t before = watch->invalidated;
	bool is_news = !watch->was_unwatched;

	if (!watch->is_unwatched)
		return;
	watch->invalidated = invalidated_so_far(process);
	if (!trace->started || (process->jit_read && !process->jit.jit) ||
	    (watch->invalidated != UNKNOWN &&
	     !process__counter(process, process->readings.values, "compiled_iseq_count")))
		return;
	watch->was_unwatched = true;
	if (before == UNKNOWN || before != watch->invalidated)
		lasting_probes__miss(trace->lasting, process, PROGRAM_JIT_EVENT);
	else if (is_news && process->event)
		describe(state, process);
}

static void gap_begins(void *state, struct ruby_process *process, enum probe_gap cause)
{
	const struct trace *trace = ((struct invalidation_counter *)state)->trace;
	struct invalidation_watch *watch = watch_of(state, process);

	watch->is_unwatched = true;
	if (cause == GAP_PAUSED) {
		process__read_jit(process);
		watch->invalidated = invalidated_so_far(process);
	} else if (cause == GAP_DROPPED) {
		watch->is_unwatched =
			lasting_probes__coverage(trace->lasting, process, PROGRAM_JIT_EVENT)
				.is_wanted;
		watch->invalidated = UNKNOWN;
	}
}

static void gap_ends(void *state, struct ruby_process *process)
{
	process__read_jit(process);
	check_gap(state, process);
	watch_of(state, process)->is_unwatched = false;
}

static void *open_invalidations(const struct trace *trace)
{
	size_t slot = process_table__reserve(trace->processes, sizeof(struct invalidation_watch));
	void *state = COPY_OF((struct invalidation_counter){ trace, slot });

	counts__handle(
		trace->counts, COUNT_INVALIDATIONS,
		(struct count_handler){ emit_invalidations, state, .loss = LOSS_INVALIDATIONS });
	lasting_probes__use(trace->lasting, PROGRAM_JIT_EVENT,
			    (struct probe_user){ state,
						 .is_budgeted = trace->options.exits == EXITS_AUTO,
						 describe, gap_begins, gap_ends });
	return state;
}

static void take_record(void *state, struct ruby_process *process, const void *record, size_t size)
{
	const struct trace *trace = ((struct invalidation_counter *)state)->trace;
	struct invalidation_watch *watch = watch_of(state, process);
	struct counter_readings *readings = &process->readings;
	const struct signal_record *head = record;

	(void)size;
	if (head->type == RECORD_FORK_COPIED && watch->is_unwatched) {
		watch->invalidated =
			readings->off_at_fork ? 0 : invalidated_in(process, readings->inherited);
	} else if (head->type == RECORD_DEBT) {
		lasting_probes__take_debt(trace->lasting, process, PROGRAM_JIT_EVENT);
		watch->was_unwatched = true;
		lasting_probes__miss(trace->lasting, process, PROGRAM_JIT_EVENT);
	} else if (head->type == RECORD_STATS_RESET) {
		readings->was_reset = true;
		process->activity++;
	}
}

static void process_added(void *state, struct ruby_process *process)
{
	watch_of(state, process)->invalidated = process->parent ? UNKNOWN : 0;
}

static void binary_modified(void *state, struct ruby_process *process)
{
	if (process->event && !process->ended)
		describe(state, process);
}

static void part_ended(void *state, struct ruby_process *process)
{
	struct invalidation_watch *watch = watch_of(state, process);

	watch->was_unwatched &= watch->is_unwatched;
}

const struct feature invalidations_feature = {
	.configure = configure,
	.open = open_invalidations,
	.record = take_record,
	.binary_added = binary_added,
	.process_added = process_added,
	.describe = describe,
	.process_read = check_gap,
	.binary_modified = binary_modified,
	.part_ended = part_ended,
};
