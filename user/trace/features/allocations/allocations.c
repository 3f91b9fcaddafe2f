/*
 * --allocations: emits what the samples of bpf/allocations.bpf.c stand for, so that each process's
 * add up to the VM's own totals.
 */
#include <bpf/bpf.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "rbloupe.skel.h"
#include "ruby/emulator/allocator.h"
#include "ruby/gc/heap_classes.h"
#include "trace/counts.h"
#include "trace/features/allocations/pool_samples.h"
#include "trace/kernel/budget.h"
#include "trace/kernel/lasting_probes.h"
#include "trace/kernel/programs.h"
#include "trace/names/marker_count.h"
#include "trace/names/operands.h"

#define LEAST_PART 0.15
/* A pool with no new sample, and less than this part of a span's objects, can wait. */
#define LEAST_SHARE 0.01
#define MAX_FRESH_SAMPLES (1 << 16) /* of one pool, between two drains */

struct allocation_sampler {
	const struct trace *trace;
	size_t slot;
};

struct sampled_heap {
	struct sampled_pool {
		uint64_t emitted; /* of its total, with what it had before the recording */
		uint64_t hidden;  /* that has been emitted: see struct pool_state */
		struct pool_samples samples;
	} pools[HEAP_POOLS];
	struct allocation_record *for_classes;
	size_t for_class_count, for_class_capacity;
	bool has_start; /* `emitted` has been set */
};

static struct sampled_heap *heap_of(const struct allocation_sampler *sampler,
				    const struct ruby_process *process)
{
	return process__state(process, sampler->slot);
}

static void configure(struct program_setup *setup, const struct tracer_options *options)
{
	struct rbloupe_bpf *bpf = setup->bpf;

	setup->settings->allocations = options->allocations;
	setup->settings->rare_classes = options->rare_classes;
	setup->uprobes[PROGRAM_ALLOCATION] = bpf->progs.on_allocation;
	bpf_program__set_autoload(bpf->progs.on_allocation, options->allocations);
	if (!options->allocations)
		bpf_map__set_max_entries(bpf->maps.allocation_states, 1);
	if (!options->rare_classes)
		bpf_map__set_max_entries(bpf->maps.class_hits, 1);
}

static void describe_options(struct event_start *start, const struct tracer_options *options)
{
	start->allocations = options->allocations;
}

/* Returns NULL, or why there is none. */
static const char *find_site(const struct trace *trace, const struct known_binary *binary)
{
	__cleanup(elf_file__close) struct elf_file file;
	__cleanup(image__free) struct image image = { 0 };
	struct allocator allocator;
	struct probe_site site;
	struct error ignored;
	const char *reason;

	if (elf_file__open(&file, binary->contents, &ignored) ||
	    image__load(&image, &file, &ignored))
		return "it could not be read";
	reason = allocator__find(&allocator, &site, &image);
	if (reason)
		return reason;
	bpf_map_update_elem(bpf_map__fd(trace->bpf->maps.allocators), &binary->id, &allocator,
			    BPF_ANY);
	probe_sites__add(lasting_probes__sites(trace->lasting, binary, PROGRAM_ALLOCATION), site);
	return NULL;
}

static void binary_added(void *state, struct known_binary *binary)
{
	const struct trace *trace = ((struct allocation_sampler *)state)->trace;
	const char *reason = heap_classes__why_unsupported(&binary->ruby->vm, binary->ruby->gc_stats)
				     ?: trace->no_probes_reason ?: find_site(trace, binary);

	if (reason)
		sentences__add(trace->notices, "the allocations of %s are not sampled: %s",
			       binary->path, reason);
}

/* False if they cannot be read. */
static bool read_totals(struct ruby_process *process, uint64_t *totals)
{
	const struct gc_stats *stats = process->binary->ruby->gc_stats;
	struct memory memory = process__memory(process);

	return stats && !process->ended &&
	       gc_stats__read_terms(stats, GC_STAT_total_allocated_objects, &memory, process->bias,
				    totals, HEAP_POOLS);
}

/* A new program's are 0. Any other process has to be read. */
static void note_start(void *state, struct ruby_process *process)
{
	struct sampled_heap *heap = heap_of(state, process);
	uint64_t totals[HEAP_POOLS] = { 0 };

	heap->has_start = (process->from_birth && !process->parent) || read_totals(process, totals);
	for (size_t i = 0; i < HEAP_POOLS; i++)
		heap->pools[i].emitted = totals[i];
}

static void set_income(void *state)
{
	const struct trace *trace = ((struct allocation_sampler *)state)->trace;
	double part =
		fmax(ALLOCATIONS_PART * trace->budget_left, LEAST_PART) / (1 + trace->options.wall);

	trace->shared->allocations_income_ns = budget__income_of_sample(
		trace->options.budget * part / COST_MARGIN, trace->options.rate_hz);
}

static void starting(void *state)
{
	set_income(state);
	FOR_EACH_TRACED(process, ((struct allocation_sampler *)state)->trace)
		note_start(state, process);
}

static void take_sample(const struct trace *trace, struct sampled_heap *heap,
			const struct allocation_record *sample)
{
	struct sampled_pool *pool = &heap->pools[sample->pool % HEAP_POOLS];

	if (!heap->has_start && !pool->emitted)
		pool->emitted = sample->number - sample->weight;
	if (pool->samples.fresh == MAX_FRESH_SAMPLES || heap->for_class_count == MAX_FRESH_SAMPLES)
		counts__lose(trace->counts, LOSS_ALLOCATIONS, 1);
	else if (sample->is_for_class)
		ARRAY_PUSH(heap->for_classes, heap->for_class_count, heap->for_class_capacity,
			   *sample);
	else
		pool_samples__add(&pool->samples, sample);
}

static void take_record(void *state, struct ruby_process *process, const void *record, size_t size)
{
	const struct trace *trace = ((struct allocation_sampler *)state)->trace;
	uint32_t type = ((const struct signal_record *)record)->type;

	(void)size;
	if (type == RECORD_ALLOCATION_DEBT)
		lasting_probes__take_debt(trace->lasting, process, PROGRAM_ALLOCATION);
	else if (type == RECORD_ALLOCATION)
		take_sample(trace, heap_of(state, process), record);
}

/* Objects whose sample cannot be named count as not sampled. */
static void emit(const struct allocation_sampler *sampler, struct ruby_process *process,
		 size_t pool, struct pool_part part)
{
	const struct trace *trace = sampler->trace;
	struct event_allocations event = { .count = (uint64_t)part.objects,
					   .slot_bytes = (uint64_t)SMALLEST_SLOT_BYTES << pool };
	struct named_count named;
	struct count_key key;

	heap_of(sampler, process)->pools[pool].emitted += event.count;
	if (!event.count)
		return;
	if (part.sample && counts__name(trace->counts, &part.sample->key, &named)) {
		event.class = operands__use_class(trace->dictionary, &part.sample->class);
		event.deviation = (uint64_t)ceil(sqrt(part.variance));
	} else {
		key = marker_count__key(trace, process, process->pid, MARKER_NOT_SAMPLED);
		key.kind = COUNT_ALLOCATIONS;
		event.is_hidden = part.is_hidden;
		if (!counts__name(trace->counts, &key, &named))
			return;
	}
	event.thread = named.thread;
	event.stack = named.stack;
	listeners__emit(trace->listeners,
			&(struct event){ .kind = EVENT_allocations, .allocations = event });
}

static double objects_until(const struct sampled_pool *pool, uint64_t total)
{
	return total > pool->emitted ? (double)(total - pool->emitted) : 0;
}

/* The parts are rounded so that they add up. */
static void emit_until(const struct allocation_sampler *sampler, struct ruby_process *process,
		       size_t index, uint64_t total)
{
	struct sampled_pool *pool = &heap_of(sampler, process)->pools[index];
	struct pool_parts parts = pool_samples__divide(&pool->samples, objects_until(pool, total));
	double sum = 0;

	for (size_t i = 0; i < parts.count; i++) {
		double before = round(sum);

		sum += parts.items[i].objects;
		parts.items[i].objects = round(sum) - before;
		emit(sampler, process, index, parts.items[i]);
	}
	free(parts.items);
}

/* What a new process did before its first sample, such as to boot, is unlike what follows. */
static void emit_first(const struct allocation_sampler *sampler, struct ruby_process *process,
		       size_t index)
{
	struct sampled_pool *pool = &heap_of(sampler, process)->pools[index];
	const struct allocation_record *first = pool->samples.items;

	if (process->from_birth && pool->samples.fresh &&
	    pool->samples.fresh == pool->samples.count && first->number > first->weight)
		emit(sampler, process, index,
		     (struct pool_part){
			     .objects = objects_until(pool, first->number - first->weight) });
}

/* Of a process that has ended, the kernel side has the last totals. */
static void read_state(const struct trace *trace, struct ruby_process *process,
		       struct allocation_state *state, uint64_t *totals)
{
	bpf_map_lookup_elem(bpf_map__fd(trace->bpf->maps.allocation_states), &process->id, state);
	if (!read_totals(process, totals))
		for (size_t i = 0; i < HEAP_POOLS; i++)
			totals[i] = MAX(state->pools[i].total, state->pools[i].last_total);
}

static void emit_for_classes(const struct allocation_sampler *sampler, struct ruby_process *process)
{
	struct sampled_heap *heap = heap_of(sampler, process);

	for (const struct allocation_record *sample = heap->for_classes;
	     sample && sample < heap->for_classes + heap->for_class_count; sample++)
		emit(sampler, process, sample->pool % HEAP_POOLS,
		     (struct pool_part){ sample, sample->weight,
					 .variance = (double)sample->weight * sample->weight });
	heap->for_class_count = 0;
}

/* If most of what the probe saw was hidden, or it last saw that and is out, so is the rest. */
static double hidden_among(const struct sampled_pool *pool, const struct pool_state *state,
			   uint64_t total)
{
	double hidden = (double)(state->hidden - pool->hidden);
	double seen = pool_samples__weight(&pool->samples);
	double rest = fmax(objects_until(pool, total) - seen, 0);

	return hidden > seen || (state->hidden && !state->was_fair && seen <= 0)
		       ? rest
		       : fmin(hidden, rest);
}

static void emit_span(const struct allocation_sampler *sampler, struct ruby_process *process,
		      bool is_last)
{
	struct sampled_heap *heap = heap_of(sampler, process);
	uint64_t totals[HEAP_POOLS] = { 0 };
	struct allocation_state state = { 0 };
	double all = 0;

	read_state(sampler->trace, process, &state, totals);
	emit_for_classes(sampler, process);
	for (size_t i = 0; i < HEAP_POOLS; i++)
		all += objects_until(&heap->pools[i], totals[i]);
	for (size_t i = 0; i < HEAP_POOLS; i++) {
		struct sampled_pool *pool = &heap->pools[i];

		if ((!heap->has_start && !pool->emitted) ||
		    (!is_last && !pool->samples.fresh &&
		     objects_until(pool, totals[i]) <= LEAST_SHARE * all))
			continue;
		emit_first(sampler, process, i);
		emit(sampler, process, i,
		     (struct pool_part){ .objects = hidden_among(pool, &state.pools[i], totals[i]),
					 .is_hidden = true });
		pool->hidden = state.pools[i].hidden;
		emit_until(sampler, process, i, totals[i]);
	}
}

static bool has_fresh_samples(const struct sampled_heap *heap)
{
	for (size_t i = 0; i < HEAP_POOLS; i++)
		if (heap->pools[i].samples.fresh)
			return true;
	return heap->for_class_count;
}

static void after_counts(void *state)
{
	const struct trace *trace = ((struct allocation_sampler *)state)->trace;

	FOR_EACH_TRACED(process, trace)
		if (trace->started && process->binary->verified && !process->ended &&
		    (trace->finishing || process->activity ||
		     has_fresh_samples(heap_of(state, process))))
			emit_span(state, process, trace->finishing);
}

static void process_added(void *state, struct ruby_process *process)
{
	if (((struct allocation_sampler *)state)->trace->started)
		note_start(state, process);
}

static void forget_process(const struct allocation_sampler *sampler, struct ruby_process *process)
{
	struct sampled_heap *heap = heap_of(sampler, process);

	for (size_t i = 0; i < HEAP_POOLS; i++)
		pool_samples__free(&heap->pools[i].samples);
	free(heap->for_classes);
	*heap = (struct sampled_heap){ 0 };
}

static void process_gone(void *state, struct ruby_process *process)
{
	const struct trace *trace = ((struct allocation_sampler *)state)->trace;

	if (trace->started && process->event && process->binary->verified)
		emit_span(state, process, true);
	bpf_map_delete_elem(bpf_map__fd(trace->bpf->maps.allocation_states), &process->id);
	forget_process(state, process);
}

/* The totals show what a gap has missed. */
static void ignore_gap(void *state, struct ruby_process *process)
{
	(void)state, (void)process;
}

static void *open_allocations(const struct trace *trace)
{
	struct allocation_sampler *sampler;

	if (!trace->options.allocations)
		return NULL;
	sampler = COPY_OF((struct allocation_sampler){
		trace, process_table__reserve(trace->processes, sizeof(struct sampled_heap)) });
	lasting_probes__use(
		trace->lasting, PROGRAM_ALLOCATION,
		(struct probe_user){ sampler, true, ignore_gap, .gap_ends = ignore_gap });
	return sampler;
}

static void close_allocations(void *state)
{
	FOR_EACH_TRACED(process, ((struct allocation_sampler *)state)->trace)
		forget_process(state, process);
}

const struct feature allocations_feature = {
	.configure = configure,
	.describe_options = describe_options,
	.open = open_allocations,
	.starting = starting,
	.close = close_allocations,
	.record = take_record,
	.after_counts = after_counts,
	.drained = set_income,
	.binary_added = binary_added,
	.process_added = process_added,
	.process_gone = process_gone,
};
