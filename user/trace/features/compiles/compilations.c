#include "trace/features/compiles/compilations.h"

#include <bpf/bpf.h>
#include <sys/wait.h>

#include "rbloupe.skel.h"
#include "trace/counts.h"
#include "trace/features/compiles/code_map.h"
#include "trace/features/compiles/listings.h"
#include "trace/features/compiles/replay/step_items.h"
#include "trace/features/compiles/replay/steps.h"
#include "trace/names/operands.h"

/* About ten seconds of compiling flat out. */
#define MAX_QUEUE_BYTES (64 << 20)

/* A compilation whose results have not come. */
struct begun {
	struct compile_inputs_record inputs;
	bool is_wanted;
	struct buffer listing;
};

struct compiling_process {
	struct code_map *code;
	struct replay_log *log; /* NULL without --for-replay */
	struct number_map listing_of_iseq;
	struct latest_words latest;
	struct futile_stubs futile; /* as last emitted */
	struct begun *begun;	    /* at most one for each thread */
	size_t begun_count, begun_capacity;
};

struct compilations {
	const struct trace *trace;
	struct compile_sites *const *sites;
	struct buffer queue; /* each record follows its size */
	size_t slot; /* of a pointer to a process's state, which is NULL until it is needed */
	struct listings listings;
	struct replay_store *store; /* NULL without --for-replay */
	uint32_t last_id;
};

struct compilations *compilations__new(const struct trace *trace,
				       struct compile_sites *const *sites)
{
	struct compilations *all = COPY_OF((struct compilations){ .trace = trace, .sites = sites });

	all->slot = process_table__reserve(trace->processes, sizeof(void *));
	all->listings = (struct listings){ trace->listeners, .dictionary = trace->dictionary };
	if (trace->options.for_replay)
		all->store = replay_store__new(trace->listeners, trace->dictionary);
	return all;
}

static void free_state(struct compiling_process **slot)
{
	struct compiling_process *state = *slot;

	if (!state)
		return;
	*slot = NULL;
	while (state->begun_count)
		buffer__free(&state->begun[--state->begun_count].listing);
	free(state->begun);
	code_map__release(state->code);
	replay_log__free(state->log);
	number_map__free(&state->listing_of_iseq);
	free(state);
}

void compilations__free(struct compilations *all)
{
	FOR_EACH_TRACED(process, all->trace)
		free_state(process__state(process, all->slot));
	buffer__free(&all->queue);
	listings__free(&all->listings);
	replay_store__free(all->store);
	free(all);
}

void compilations__take(struct compilations *all, const void *record, size_t size)
{
	const struct signal_record *head = record;

	if (head->type != RECORD_PROCESS && head->type != RECORD_COMPILE_INPUTS &&
	    head->type != RECORD_LISTING && head->type != RECORD_COMPILE_RESULTS &&
	    head->type != RECORD_CODE_PATCH && head->type != RECORD_REPLAY)
		return;
	if (all->queue.length > MAX_QUEUE_BYTES && head->type != RECORD_PROCESS) {
		counts__lose(all->trace->counts, LOSS_COMPILES,
			     head->type == RECORD_COMPILE_RESULTS);
		return;
	}
	buffer__append(&all->queue, &size, sizeof(size));
	buffer__append(&all->queue, record, size);
}

static struct compiling_process *state_of(struct compilations *all,
					  const struct ruby_process *process)
{
	const struct ruby_process *forker =
		process_table__find(all->trace->processes, process->parent);
	struct compiling_process **slot = process__state(process, all->slot), *state, *parent;

	if (*slot)
		return *slot;
	parent = forker ? *(struct compiling_process **)process__state(forker, all->slot) : NULL;
	state = *slot = xcalloc(1, sizeof(*state));
	state->code = code_map__new(parent ? parent->code : NULL);
	if (all->store)
		state->log = replay_log__new(all->store, process->binary->ruby,
					     all->sites[process->binary->id],
					     parent ? parent->log : NULL);
	if (parent)
		state->latest = parent->latest;
	return state;
}

static struct begun *begun_by(const struct compiling_process *state, uint32_t task)
{
	for (size_t i = 0; i < state->begun_count; i++)
		if (state->begun[i].inputs.task == task)
			return &state->begun[i];
	return NULL;
}

static void forget(struct compiling_process *state, struct begun *begun)
{
	buffer__free(&begun->listing);
	*begun = state->begun[--state->begun_count];
}

static void on_inputs(struct compilations *all, struct compiling_process *state,
		      const struct compile_inputs_record *inputs)
{
	const struct trace *trace = all->trace;
	struct dictionary_leaf leaf = dictionary__leaf(trace->dictionary, inputs->stack);
	struct begun *earlier = begun_by(state, inputs->task);

	/* Its results were lost, and that has been counted. */
	if (earlier)
		forget(state, earlier);
	ARRAY_PUSH(state->begun, state->begun_count, state->begun_capacity,
		   (struct begun){
			   .inputs = *inputs,
			   .is_wanted = inputs->time_ns >= announcer__start_ns(trace->announcer) &&
					method_filter__matches(trace->options.compiles, leaf.label,
							       leaf.path, NULL) });
}

static void on_listing(struct compilations *all, const struct ruby_process *process,
		       struct compiling_process *state, const struct listing_record *record)
{
	const struct known_binary *binary = process->binary;
	struct begun *begun = begun_by(state, record->task);

	if (!begun || !begun->is_wanted || !all->sites[binary->id]->shapes)
		return;
	listings__add(&all->listings, &begun->listing, binary->ruby, all->sites[binary->id]->shapes,
		      record);
	number_map__set(&state->listing_of_iseq, begun->inputs.iseq,
			record->state == LISTING_GOES_ON
				? UINT32_MAX
				: listings__use(&all->listings, &begun->listing));
}

/* The event of a compilation, as unfinished. What it refers to has been emitted. */
static struct event_compile describe(struct compilations *all, struct ruby_process *process,
				     const struct compiling_process *state,
				     const struct compile_inputs_record *inputs)
{
	const struct trace *trace = all->trace;
	struct dictionary *dictionary = trace->dictionary;
	struct operand_strings operands = operands__use(trace->operands, inputs->operands);
	const char *insn =
		vm_instructions__name(&process->binary->ruby->instructions, inputs->handler);
	uint32_t listing = number_map__get(&state->listing_of_iseq, inputs->iseq);
	struct event_compile event = { .id = ++all->last_id,
				       .listing = listing == UINT32_MAX ? 0 : listing,
				       .at_ns = announcer__elapsed(trace->announcer,
								   inputs->time_ns),
				       .trigger = inputs->trigger,
				       .position = inputs->position,
				       .receiver = operands.classes[0],
				       .argument = operands.classes[1],
				       .call = operands.call,
				       .outcome = COMPILE_OUTCOME_UNFINISHED };

	process_table__announce(trace->processes, process);
	event.thread = announcer__thread(trace->announcer, process, process, inputs->thread, NULL);
	event.stack = dictionary__use_stack(dictionary, inputs->stack);
	event.self = operands__use_class(dictionary, &inputs->self);
	event.insn =
		insn ? dictionary__use_string(dictionary, vm_instructions__plain_name(insn)) : 0;
	return event;
}

static void emit_change(const struct trace *trace, uint64_t compile, const char *name,
			uint64_t change, bool is_perf)
{
	uint32_t string = dictionary__use_string(trace->dictionary, name);

	listeners__emit(trace->listeners, EVENT(compile_counter, .compile = compile, .name = string,
						.change = (int64_t)change, .is_perf = is_perf));
}

static void emit_changes(const struct compilations *all, const struct ruby_process *process,
			 const struct event_compile *event,
			 const struct compile_results_record *results)
{
	const struct trace *trace = all->trace;
	const struct compile_effects *effects =
		&all->sites[process->binary->id]->effects[results->jit];
	const struct perf_event_list *perf = &trace->options.perf_events;

	for (size_t i = 0; event->has_counters && i < results->change_count; i++) {
		const struct word_change *change = &results->changes[i];
		const struct counter_source *counter =
			effects->counters[change->word % WATCHED_WORDS];

		if (counter && change->after != change->before &&
		    (!counter->needs_flag || process->jit.full_stats))
			emit_change(trace, event->id, counter->name, change->after - change->before,
				    false);
	}
	for (size_t i = 0; !(results->flags & RESULT_EVENTS_UNKNOWN) && i < perf->count; i++)
		emit_change(trace, event->id, perf->events[i].name, results->events[i], true);
}

struct code_patch {
	const struct trace *trace;
	struct ruby_process *process;
	uint32_t kind;
	uint64_t time_ns;
};

static void emit_invalidated(uint32_t compile, void *context)
{
	const struct code_patch *patch = context;
	const struct trace *trace = patch->trace;

	process_table__announce(trace->processes, patch->process);
	listeners__emit(trace->listeners,
			EVENT(compile_invalidated, .compile = compile,
			      .process = patch->process->event,
			      .at_ns = announcer__elapsed(trace->announcer, patch->time_ns),
			      .kind = patch->kind));
}

static void discard_code(struct compiling_process *state, struct code_patch patch)
{
	code_map__each(state->code, emit_invalidated, &patch);
	code_map__release(state->code);
	state->code = code_map__new(NULL);
}

static void on_patch(const struct trace *trace, struct ruby_process *process,
		     struct compiling_process *state, const struct code_patch_record *record)
{
	struct code_patch patch = { trace, process, record->kind, record->time_ns };
	uint32_t compile = code_map__find(state->code, record->position);

	if (record->is_all) {
		discard_code(state, patch);
		steps__discard_all(state->log);
	} else if (compile)
		emit_invalidated(compile, &patch);
}

static void add_to_log(const struct compilations *all, const struct ruby_process *process,
		       struct compiling_process *state, const struct begun *begun,
		       const struct compile_measures *measures)
{
	struct replay_compilation compilation = {
		.process = begun->is_wanted ? process->event : 0,
		.compile = begun->is_wanted ? all->last_id : 0,
		.method = dictionary__leaf(all->trace->dictionary, begun->inputs.stack).label,
		.is_zjit = process->jit.jit == JIT_ZJIT,
		.has_stats = process->jit.full_stats,
		.trigger = begun->inputs.trigger,
		.position = begun->inputs.position,
		.measures = measures,
	};

	steps__add_compilation(state->log, &compilation);
}

static void on_results(struct compilations *all, struct ruby_process *process,
		       struct compiling_process *state, struct compile_results_record *results)
{
	struct begun *begun = begun_by(state, results->task);
	struct event_compile event = { 0 };
	struct compile_measures measures;

	if (!begun)
		return;
	measures = compile_effects__measure(&all->sites[process->binary->id]->effects[results->jit],
					    begun->inputs.trigger, results, &state->latest);
	if (measures.code_gc_before || measures.code_gc_during)
		discard_code(state, (struct code_patch){ all->trace, process, INVALIDATION_CODE_GC,
							 begun->inputs.time_ns });
	if (begun->inputs.position < 0)
		begun->inputs.position = results->position;
	if (begun->is_wanted) {
		event = describe(all, process, state, &begun->inputs);
		event.outcome = measures.outcome;
		event.has_counters = measures.has_counters;
		event.time_ns = measures.time_ns;
		event.has_bytes = measures.has_bytes;
		event.inline_bytes = measures.inline_bytes;
		event.outlined_bytes = measures.outlined_bytes;
		listeners__emit(all->trace->listeners,
				&(struct event){ .kind = EVENT_compile, .compile = event });
		emit_changes(all, process, &event, results);
	}
	add_to_log(all, process, state, begun, &measures);
	code_map__add(state->code, measures.code, event.id);
	forget(state, begun);
}

union queued {
	struct signal_record head;
	struct process_record process;
	struct compile_inputs_record inputs;
	struct listing_record listing;
	struct compile_results_record results;
	struct code_patch_record patch;
	struct replay_record log;
};

static void handle(struct compilations *all, union queued *record, size_t size)
{
	const struct trace *trace = all->trace;
	struct ruby_process *process = process_table__find(trace->processes, record->head.process);
	struct compiling_process *state;

	if (!process || process->binary->refused)
		return;
	if (!process->binary->verified && record->head.type != RECORD_PROCESS) {
		if (counts__can_wait(trace->counts, process))
			compilations__take(all, record, size);
		else
			counts__lose(trace->counts, LOSS_COMPILES,
				     record->head.type == RECORD_COMPILE_RESULTS);
		return;
	}
	state = state_of(all, process);
	if (!process->jit.jit && record->head.type == RECORD_COMPILE_INPUTS)
		process__read_jit(process);
	if (record->head.type == RECORD_COMPILE_INPUTS)
		on_inputs(all, state, &record->inputs);
	else if (record->head.type == RECORD_LISTING)
		on_listing(all, process, state, &record->listing);
	else if (record->head.type == RECORD_COMPILE_RESULTS)
		on_results(all, process, state, &record->results);
	else if (record->head.type == RECORD_CODE_PATCH)
		on_patch(trace, process, state, &record->patch);
	else if (record->head.type == RECORD_REPLAY)
		step_items__take(state->log, &record->log);
}

static void emit_futile(const struct trace *trace, struct ruby_process *process,
			struct compiling_process *state)
{
	struct futile_stubs now;

	if (bpf_map_lookup_elem(bpf_map__fd(trace->bpf->maps.futile_stubs), &process->id, &now) ||
	    now.count == state->futile.count)
		return;
	process_table__announce(trace->processes, process);
	listeners__emit(trace->listeners, EVENT(futile_stubs, .process = process->event,
						.count = now.count - state->futile.count,
						.ns = now.ns - state->futile.ns));
	state->futile = now;
}

/* What is under way when a process ends is what it died in. */
static void finish(struct compilations *all, struct ruby_process *process,
		   struct compiling_process *state)
{
	const struct trace *trace = all->trace;

	for (size_t i = 0; i < state->begun_count; i++) {
		const struct begun *begun = &state->begun[i];
		struct event event = { .kind = EVENT_compile };

		/* If the kernel side no longer has it, it did end, and its results were lost. */
		if (bpf_map_delete_elem(bpf_map__fd(trace->bpf->maps.compilations),
					&begun->inputs.task) ||
		    !begun->is_wanted)
			continue;
		event.compile = describe(all, process, state, &begun->inputs);
		listeners__emit(trace->listeners, &event);
		if (process->ended && WIFSIGNALED(process->end.wait_status) &&
		    WTERMSIG(process->end.wait_status) != SIGKILL)
			add_to_log(all, process, state, begun,
				   &(struct compile_measures){
					   .outcome = COMPILE_OUTCOME_UNFINISHED });
	}
	bpf_map_delete_elem(bpf_map__fd(trace->bpf->maps.futile_stubs), &process->id);
}

void compilations__drain(struct compilations *all)
{
	__cleanup(buffer__free) struct buffer queue = { 0 };
	const struct trace *trace = all->trace;
	union queued record;
	size_t size;

	if (!trace->started)
		return;
	queue = all->queue;
	all->queue = (struct buffer){ 0 };
	for (size_t at = 0; at < queue.length; at += sizeof(size) + size) {
		memcpy(&size, queue.bytes + at, sizeof(size));
		memcpy(&record, queue.bytes + at + sizeof(size),
		       size < sizeof(record) ? size : sizeof(record));
		handle(all, &record, size);
	}
	FOR_EACH_TRACED(process, trace)
		if (process->binary->verified &&
		    (process->activity || process->ended || trace->finishing))
			emit_futile(trace, process, state_of(all, process));
	FOR_EACH_TRACED(process, trace) {
		struct compiling_process **state = process__state(process, all->slot);

		if (!*state || (!process->ended && !trace->finishing))
			continue;
		finish(all, process, *state);
		free_state(state);
	}
}
