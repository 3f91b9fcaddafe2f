/* --wall: counts the time that threads spend off the CPU. bpf/waits.bpf.c is the other side. */
#include "map_entries.h"
#include "rbloupe.skel.h"
#include "trace/counts.h"
#include "trace/features/waits/wait_entries.h"
#include "trace/kernel/budget.h"
#include "trace/kernel/programs.h"

struct wait_counter {
	const struct trace *trace;
	size_t slot; /* of whether a process's earlier waits have been entered */
};

static void configure(struct program_setup *setup, const struct tracer_options *options)
{
	struct rbloupe_bpf *bpf = setup->bpf;

	setup->settings->wall = options->wall;
	setup->settings->sample_incomes_ns[DEBT_WAITS] =
		budget__income_of_sample(options->budget * WAITS_PART, options->rate_hz);
	bpf_program__set_autoload(bpf->progs.on_switch, options->wall);
	bpf_program__set_autoload(bpf->progs.settle_waits, options->wall);
	if (options->wall) {
		setup->while_sampling[setup->while_sampling_count++] = bpf->progs.on_switch;
	} else {
		bpf_map__set_max_entries(bpf->maps.waiting, 1);
		bpf_map__set_max_entries(bpf->maps.sleepers, 1);
	}
}

static void describe_options(struct event_start *start, const struct tracer_options *options)
{
	start->wall = options->wall;
}

static void emit_waits(void *state, const struct named_count *count)
{
	const struct wait_counter *waits = state;

	listeners__emit(waits->trace->listeners,
			EVENT(waits, .thread = count->thread, .stack = count->stack,
			      .wait = count->key->detail, .ns = count->amount));
}

static void *open_waits(const struct trace *trace)
{
	struct wait_counter *waits;

	if (!trace->options.wall)
		return NULL;
	waits = COPY_OF((struct wait_counter){ .trace = trace });
	waits->slot = process_table__reserve(trace->processes, sizeof(bool));
	counts__handle(trace->counts, COUNT_WAIT_NS,
		       (struct count_handler){ emit_waits, waits, LOSS_WAITS, .is_time = true });
	return waits;
}

static void enter_earlier_waits(void *state)
{
	struct wait_counter *waits = state;

	FOR_EACH_TRACED(process, waits->trace) {
		bool *is_entered = process__state(process, waits->slot);

		if (process->parent || *is_entered || process->ended || !process->binary->verified)
			continue;
		*is_entered = true;
		wait_entries__add_earlier(waits->trace, process);
	}
}

/* Counts the time so far of the threads that are still off the CPU. */
static void flush(void *state)
{
	const struct wait_counter *waits = state;

	programs__run(waits->trace->bpf->progs.settle_waits, 0);
}

const struct feature waits_feature = {
	.configure = configure,
	.describe_options = describe_options,
	.open = open_waits,
	.started = enter_earlier_waits,
	.update = enter_earlier_waits,
	.flush = flush,
};
