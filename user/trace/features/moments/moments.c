/* Emits when each sample was taken and each wait passed. bpf/moments.bpf.c is the other side. */
#include "rbloupe.skel.h"
#include "records/moment.h"
#include "trace/counts.h"
#include "trace/kernel/programs.h"

#define MAX_MOMENTS (1 << 17) /* between two drains */

struct moment_log {
	const struct trace *trace;
	struct moment_record *items;
	size_t count, capacity;
};

static void configure(struct program_setup *setup, const struct tracer_options *options)
{
	setup->settings->slow_ns = options->slow_ns;
	if (!options->slow_ns)
		bpf_map__set_max_entries(setup->bpf->maps.request_watches, 1);
}

static void describe_options(struct event_start *start, const struct tracer_options *options)
{
	start->slow_ns = options->slow_ns;
}

static void *open_moments(const struct trace *trace)
{
	return trace->options.slow_ns ? COPY_OF((struct moment_log){ .trace = trace }) : NULL;
}

static void close_moments(void *state)
{
	free(((struct moment_log *)state)->items);
}

static void take_record(void *state, struct ruby_process *process, const void *record, size_t size)
{
	const struct moment_record *moment = record;
	struct moment_log *moments = state;

	(void)process, (void)size;
	if (moment->type != RECORD_MOMENT)
		return;
	if (moments->count == MAX_MOMENTS)
		counts__lose(moments->trace->counts, LOSS_MOMENTS, 1);
	else
		ARRAY_PUSH(moments->items, moments->count, moments->capacity, *moment);
}

static void emit_moment(const struct trace *trace, const struct moment_record *record)
{
	struct event event =
		*EVENT(moment, .at_ns = announcer__elapsed(trace->announcer, record->from_ns));
	struct named_count named;

	if (!counts__name(trace->counts, &record->key, &named))
		return;
	event.moment.thread = named.thread;
	event.moment.stack = named.stack;
	event.moment.state = named.detail % (1 << PLACE_BITS);
	if (record->key.kind == COUNT_SAMPLES) {
		event.moment.gvl_waiters = (uint64_t)record->gvl_waiters * record->weight;
	} else {
		event.moment.wait_ns =
			announcer__elapsed(trace->announcer, record->until_ns) - event.moment.at_ns;
		event.moment.waits = record->weight;
	}
	if (record->key.kind == COUNT_SAMPLES || event.moment.wait_ns)
		listeners__emit(trace->listeners, &event);
}

static void after_counts(void *state)
{
	struct moment_log *moments = state;

	for (size_t i = 0; moments->trace->started && i < moments->count; i++)
		emit_moment(moments->trace, &moments->items[i]);
	moments->count = 0;
}

const struct feature moments_feature = {
	.configure = configure,
	.describe_options = describe_options,
	.open = open_moments,
	.close = close_moments,
	.record = take_record,
	.after_counts = after_counts,
};
