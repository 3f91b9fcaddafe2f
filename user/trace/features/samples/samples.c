/* Emits the CPU samples, and each process's CPU time as the kernel accounts it. */
#include <bpf/bpf.h>

#include "map_entries.h"
#include "rbloupe.skel.h"
#include "trace/counts.h"
#include "trace/features/samples/unsampled_time.h"
#include "trace/names/operands.h"

struct samples {
	const struct trace *trace;
	size_t slot;
	size_t pages[MAX_BINARIES]; /* that each has in the `function_kinds` map */
};

struct sampled_process {
	uint64_t reported_ns;	 /* of its CPU time */
	uint64_t tracer_samples; /* of rbloupe's own work in it, that have not been reported */
	struct unsampled_time unsampled;
};

static void emit_samples(void *state, const struct named_count *count)
{
	const struct samples *samples = state;
	const struct trace *trace = samples->trace;
	struct sampled_process *own = process__state(count->process, samples->slot);
	struct operand_strings call = operands__use(trace->operands, count->key->operands);

	own->unsampled.counted += (double)count->amount;
	listeners__emit(trace->listeners,
			EVENT(samples, .thread = count->thread, .stack = count->stack,
			      .place = count->key->detail % (1 << PLACE_BITS),
			      .count = count->amount, .detail = count->key->detail >> PLACE_BITS));
	if (count->key->operands)
		listeners__emit(trace->listeners,
				EVENT(dispatches, .thread = count->thread, .stack = count->stack,
				      .depth = count->key->handler, .receiver = call.classes[0],
				      .call = call.call, .count = count->amount));
}

static void add_tracer_samples(void *state, const struct named_count *count)
{
	const struct samples *samples = state;
	struct sampled_process *own = process__state(count->process, samples->slot);

	own->tracer_samples += count->amount;
	own->unsampled.counted += (double)count->amount;
}

static void *open_samples(const struct trace *trace)
{
	struct samples *samples = COPY_OF((struct samples){
		trace,
		.slot = process_table__reserve(trace->processes, sizeof(struct sampled_process)) });

	counts__handle(trace->counts, COUNT_SAMPLES,
		       (struct count_handler){ emit_samples, samples, .loss = LOSS_SAMPLES });
	counts__handle(
		trace->counts, COUNT_TRACER_SAMPLES,
		(struct count_handler){ add_tracer_samples, samples, .is_of_process = true });
	return samples;
}

static void binary_added(void *state, struct known_binary *binary)
{
	struct samples *samples = state;
	const struct function_kinds *kinds = &binary->ruby->function_kinds;
	int map = bpf_map__fd(samples->trace->bpf->maps.function_kinds);
	struct function_page_key key = { .binary = binary->id };
	bool is_full = false;

	for (; key.page < kinds->count; key.page++)
		is_full |= bpf_map_update_elem(map, &key, &kinds->pages[key.page], BPF_ANY) != 0;
	if (is_full)
		sentences__add(
			samples->trace->notices,
			"there is no room for the functions of %s, so its native time may be "
			"under the wrong kind",
			binary->path);
	for (; key.page < samples->pages[binary->id]; key.page++)
		bpf_map_delete_elem(map, &key);
	samples->pages[binary->id] = kinds->count;
}

/* Reports the time up to this reading of its CPU clock. */
static void report(const struct samples *samples, struct ruby_process *process, uint64_t cpu_ns)
{
	struct sampled_process *own = process__state(process, samples->slot);
	uint64_t last_ns = process->first_cpu_ns + own->reported_ns;
	uint64_t used_ns = cpu_ns > last_ns ? cpu_ns - last_ns : 0;

	if (!process->event)
		return;
	own->reported_ns += used_ns;
	unsampled_time__make_up(&own->unsampled, samples->trace, process, last_ns + used_ns,
				used_ns);
	if (used_ns || own->tracer_samples)
		listeners__emit(samples->trace->listeners,
				EVENT(cpu_time, .process = process->event, .ns = used_ns,
				      .tracer_samples = own->tracer_samples));
	own->tracer_samples = 0;
}

static void after_counts(void *state)
{
	const struct samples *samples = state;

	FOR_EACH_TRACED(process, samples->trace)
		report(samples, process, process->span_cpu_ns);
}

static void process_gone(void *state, struct ruby_process *process)
{
	report(state, process, process->end.cpu_ns);
}

const struct feature samples_feature = {
	.open = open_samples,
	.after_counts = after_counts,
	.binary_added = binary_added,
	.process_gone = process_gone,
};
