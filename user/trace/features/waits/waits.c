/*
 * --wall: counts the time that threads spend off the CPU. bpf/waits.bpf.c is the other side.
 *
 * While a CPU switches too often for the budget, the hook rests. The window after each rest begins
 * and ends as a whole recording does, and its waits count for the rest too.
 */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "map_entries.h"
#include "rbloupe.skel.h"
#include "trace/counts.h"
#include "trace/features/waits/switch_load.h"
#include "trace/features/waits/wait_entries.h"
#include "trace/features/waits/wait_kinds.h"
#include "trace/kernel/budget.h"
#include "trace/kernel/programs.h"
#include "util/clock.h"

#define LOOK_INTERVAL_NS (100 * NS_PER_MS) /* at the load, while there are no rests */
#define SHORTEST_WINDOW_NS (8 * NS_PER_MS)
#define LONGEST_WINDOW_NS (200 * NS_PER_MS)
/* A wait that ends before it has been entered is missed, so that must be a small part. */
#define WINDOW_PER_ENTERING 20
/* Of what sampling and rbloupe's own work leave of the budget; and of all of it, at least. */
#define PART_OF_THE_REST 0.5
#define LEAST_PART 0.05

struct wait_counter {
	const struct trace *trace;
	size_t slot; /* of the last `on_ns` at which a process's earlier waits were entered */
	struct switch_load load;
	uint64_t on_ns;	      /* since when the hook is attached, or 0 while it rests */
	uint64_t next_ns;     /* when that may change */
	uint64_t rested_ns;   /* since when it rests */
	uint64_t entering_ns; /* how long the last entering took */
	unsigned int thinning;
	bool has_rested;
};

static void configure(struct program_setup *setup, const struct tracer_options *options)
{
	struct rbloupe_bpf *bpf = setup->bpf;

	setup->settings->wall = options->wall;
	setup->settings->period_ns = NS_PER_S / options->rate_hz;
	bpf_program__set_autoload(bpf->progs.on_switch, options->wall);
	bpf_program__set_autoload(bpf->progs.settle_waits, options->wall);
	bpf_program__set_autoload(bpf->progs.is_running, options->wall);
	if (options->wall) {
		setup->while_sampling[setup->while_sampling_count++] = bpf->progs.on_switch;
	} else {
		bpf_map__set_max_entries(bpf->maps.waiting, 1);
		bpf_map__set_max_entries(bpf->maps.sleepers, 1);
	}
}

static void describe_options(struct event_start *start, const struct tracer_options *options)
{
	start->wall = start->wait_kinds = options->wall;
}

static void name_stack(void *state, struct named_count *count)
{
	struct dictionary *dictionary = ((struct wait_counter *)state)->trace->dictionary;
	const struct known_thread *thread =
		thread_table__find(&count->process->threads, count->key->thread);
	struct waiter waiter = { count->key->stack, thread ? thread->record.flags : 0,
				 count->endpoint && count->endpoint->rank != RANK_TASK };

	count->detail = wait_kinds__judge(dictionary, waiter, count->key->detail);
	count->stack = dictionary__use_wait(dictionary, waiter.stack, count->detail);
}

/* A wait that goes on is counted again in the next span, under names that were sent long ago. */
static void emit_waits(void *state, const struct named_count *count)
{
	const struct wait_counter *waits = state;

	counts__keep_names(waits->trace->counts, count->key);
	listeners__emit(waits->trace->listeners,
			EVENT(waits, .thread = count->thread, .stack = count->stack,
			      .wait = count->detail, .ns = count->amount));
}

static void *open_waits(const struct trace *trace)
{
	struct wait_counter *waits;

	if (!trace->options.wall)
		return NULL;
	waits = COPY_OF((struct wait_counter){ .trace = trace });
	waits->slot = process_table__reserve(trace->processes, sizeof(uint64_t));
	counts__handle(trace->counts, COUNT_WAIT_NS,
		       (struct count_handler){ emit_waits, waits, LOSS_WAITS, .is_time = true,
					       .name_stack = name_stack });
	return waits;
}

/* The hook sees all the waits of a fork, unless it has rested. */
static void enter_earlier_waits(struct wait_counter *waits)
{
	FOR_EACH_TRACED(process, waits->trace) {
		uint64_t *entered_ns = process__state(process, waits->slot);

		if (*entered_ns == waits->on_ns || process->ended || !process->binary->verified ||
		    (process->parent && !waits->has_rested))
			continue;
		*entered_ns = waits->on_ns;
		wait_entries__add_earlier(waits->trace, process, waits->on_ns);
	}
}

static void begin_watching(struct wait_counter *waits, uint64_t on_ns)
{
	uint64_t cpu_ns = clock__read(CLOCK_THREAD_CPUTIME_ID);

	waits->on_ns = on_ns;
	enter_earlier_waits(waits);
	waits->entering_ns = clock__read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
}

static void set_income(void *state)
{
	const struct trace *trace = ((struct wait_counter *)state)->trace;
	double part = fmin(fmax(PART_OF_THE_REST * trace->budget_left, LEAST_PART), WAITS_PART);

	trace->shared->waits_income_ns =
		budget__income_of_sample(trace->options.budget * part, trace->options.rate_hz);
}

static void started(void *state)
{
	struct wait_counter *waits = state;

	set_income(waits);
	begin_watching(waits, announcer__start_ns(waits->trace->announcer));
	waits->load.budget = waits->trace->options.budget;
	waits->load.looked_ns = waits->on_ns;
	waits->next_ns = waits->on_ns + LOOK_INTERVAL_NS;
}

/* Windows of one length could keep meeting one phase of a periodic thread. */
static void begin_rest(struct wait_counter *waits)
{
	const struct trace *trace = waits->trace;
	uint64_t window_ns = SHORTEST_WINDOW_NS + WINDOW_PER_ENTERING * waits->entering_ns;

	programs__pause(trace->programs, trace->bpf->progs.on_switch);
	programs__run(trace->bpf->progs.settle_waits, true);
	trace->shared->wait_window.from_ns = UINT64_MAX;
	waits->on_ns = 0;
	waits->rested_ns = clock__now();
	window_ns += (uint64_t)random() % SHORTEST_WINDOW_NS;
	waits->next_ns = waits->rested_ns +
			 (waits->thinning - 1) * clock__earlier(window_ns, LONGEST_WINDOW_NS);
	if (!waits->has_rested)
		sentences__add(trace->notices,
			       "a CPU switches between threads too often to see each switch within "
			       "the budget, so waits are estimated from a sample of the time");
	waits->has_rested = true;
}

static void begin_window(struct wait_counter *waits)
{
	const struct trace *trace = waits->trace;
	uint64_t now, unwatched;

	/* The hook may have been entering a wait as it was detached. */
	programs__run(trace->bpf->progs.settle_waits, true);
	if (programs__resume(trace->programs, trace->bpf->progs.on_switch)) {
		counts__lose(trace->counts, LOSS_WAITS, 1);
		begin_rest(waits);
		return;
	}
	now = clock__now();
	/* The rest is longer than planned if rbloupe was held up. */
	unwatched = (now - waits->rested_ns) / LONGEST_WINDOW_NS + 1;
	unwatched = unwatched < waits->thinning ? waits->thinning - 1 : unwatched;
	waits->next_ns = now + (now - waits->rested_ns) / unwatched;
	trace->shared->wait_window = (struct wait_window){ now, waits->next_ns, unwatched };
	begin_watching(waits, now);
}

static void end_rests(const struct trace *trace)
{
	programs__run(trace->bpf->progs.settle_waits, false);
	trace->shared->wait_window.unwatched = 0;
}

static void look_at_load(struct wait_counter *waits)
{
	const struct trace *trace = waits->trace;
	uint32_t slots = programs__settings(trace->programs)->walk_slots;
	uint64_t switches[MAX_WALK_SLOTS], now = clock__now();
	uint64_t on_ns =
		waits->on_ns > waits->load.looked_ns ? waits->on_ns : waits->load.looked_ns;

	for (uint32_t slot = 0; slot < slots; slot++)
		switches[slot] = trace->shared->claims[slot].tally.switches;
	waits->thinning = switch_load__update(&waits->load, switches, slots, on_ns, now);
	waits->next_ns = now + LOOK_INTERVAL_NS;
	if (waits->thinning > 1)
		begin_rest(waits);
	else if (trace->shared->wait_window.unwatched)
		end_rests(trace);
}

static void limit_sleep(void *state, uint64_t *until_ns)
{
	*until_ns = clock__earlier(*until_ns, ((struct wait_counter *)state)->next_ns);
}

/* Waking costs more than a look at the load, so one that is nearly due shares another's. */
static void update(void *state)
{
	struct wait_counter *waits = state;
	uint64_t early_ns = waits->on_ns && waits->thinning <= 1 ? LOOK_INTERVAL_NS / 2 : 0;
	bool is_due = clock__now() + early_ns >= waits->next_ns;

	if (waits->on_ns)
		enter_earlier_waits(waits);
	if (is_due && waits->on_ns)
		look_at_load(waits);
	else if (is_due)
		begin_window(waits);
}

/* The last rest needs its window too. */
static void stopping(void *state)
{
	struct wait_counter *waits = state;
	uint64_t until_ns, now;

	if (waits->has_rested && !waits->on_ns)
		begin_window(waits);
	now = clock__now();
	until_ns = waits->trace->shared->wait_window.until_ns;
	if (until_ns > now)
		usleep((until_ns - now) / NS_PER_US);
}

/* Counts the time so far of the threads that are still off the CPU. */
static void flush(void *state)
{
	const struct wait_counter *waits = state;

	programs__run(waits->trace->bpf->progs.settle_waits, false);
}

const struct feature waits_feature = {
	.configure = configure,
	.describe_options = describe_options,
	.open = open_waits,
	.started = started,
	.stopping = stopping,
	.limit_sleep = limit_sleep,
	.update = update,
	.flush = flush,
	.drained = set_income,
};
