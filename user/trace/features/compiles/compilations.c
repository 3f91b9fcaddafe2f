#include "trace/features/compiles/compilations.h"

#include <bpf/bpf.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "trace/features/compiles/code_map.h"
#include "trace/features/compiles/compile_event.h"
#include "trace/features/compiles/listings.h"
#include "trace/features/compiles/replay/replay_log.h"
#include "trace/session.h"

/* About ten seconds of compiling flat out. */
#define MAX_QUEUE_BYTES (64 << 20)

/* A compilation whose results have not come. */
struct begun {
	struct compile_inputs_record inputs;
	bool is_wanted;
	struct buffer listing;
};

struct compiling_process {
	uint32_t id;
	struct code_map *code;
	struct recipe *recipe; /* NULL without --for-replay */
	struct number_map listing_of_iseq;
	struct latest_words latest;
	struct futile_stubs futile; /* as last emitted */
	struct begun *begun;	    /* at most one for each thread */
	size_t begun_count, begun_capacity;
	UT_hash_handle hh;
};

struct compiles {
	struct tracer *tracer;
	struct buffer queue; /* each record follows its size */
	struct compiling_process *processes;
	struct listings listings;
	struct recipes *recipes; /* NULL without --for-replay */
	uint32_t last_id;
};

struct compiles *compiles__new(struct tracer *tracer)
{
	struct compiles *compiles = tracer->options.compiles ? xcalloc(1, sizeof(*compiles)) : NULL;

	if (compiles)
		*compiles = (struct compiles){ .tracer = tracer,
					       .listings = { .listeners = tracer->listeners,
							     .dictionary = tracer->dictionary } };
	if (compiles && tracer->options.for_replay)
		compiles->recipes = recipes__new(tracer->listeners, tracer->dictionary);
	return compiles;
}

static void free_state(struct compiling_process *state)
{
	while (state->begun_count)
		buffer__free(&state->begun[--state->begun_count].listing);
	free(state->begun);
	code_map__release(state->code);
	recipe__free(state->recipe);
	number_map__free(&state->listing_of_iseq);
	free(state);
}

void compiles__free(struct compiles *compiles)
{
	struct compiling_process *state, *next;

	if (!compiles)
		return;
	state = compiles->processes;
	HASH_CLEAR(hh, compiles->processes);
	for (; state; state = next) {
		next = state->hh.next;
		free_state(state);
	}
	buffer__free(&compiles->queue);
	listings__free(&compiles->listings);
	recipes__free(compiles->recipes);
	free(compiles);
}

void compiles__take(struct compiles *compiles, const void *record, size_t size)
{
	const struct signal_record *head = record;

	if (!compiles)
		return;
	if (compiles->queue.length > MAX_QUEUE_BYTES && head->type != RECORD_PROCESS) {
		compiles->tracer->lost[LOSS_COMPILES] += head->type == RECORD_COMPILE_RESULTS;
		return;
	}
	buffer__append(&compiles->queue, &size, sizeof(size));
	buffer__append(&compiles->queue, record, size);
}

static struct compiling_process *state_of(struct compiles *compiles, const struct process *process)
{
	uint32_t id = process->id, parent_id = process->parent;
	struct compiling_process *state, *parent;

	HASH_FIND(hh, compiles->processes, &id, sizeof(id), state);
	if (state)
		return state;
	HASH_FIND(hh, compiles->processes, &parent_id, sizeof(parent_id), parent);
	state = xcalloc(1, sizeof(*state));
	state->id = id;
	state->code = code_map__new(parent ? parent->code : NULL);
	if (compiles->recipes)
		state->recipe = recipe__new(compiles->recipes, process->binary,
					    parent ? parent->recipe : NULL);
	if (parent)
		state->latest = parent->latest;
	HASH_ADD(hh, compiles->processes, id, sizeof(state->id), state);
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

static void on_inputs(struct compiles *compiles, struct compiling_process *state,
		      const struct compile_inputs_record *inputs)
{
	const struct tracer *tracer = compiles->tracer;
	struct dictionary_leaf leaf = dictionary__leaf(tracer->dictionary, inputs->stack);
	struct begun *earlier = begun_by(state, inputs->task);

	/* Its results were lost, and that has been counted. */
	if (earlier)
		forget(state, earlier);
	ARRAY_PUSH(state->begun, state->begun_count, state->begun_capacity,
		   (struct begun){ .inputs = *inputs,
				   .is_wanted = inputs->time_ns >= tracer->announcer.start_ns &&
						method_filter__matches(tracer->options.compiles,
								       leaf.label, leaf.path) });
}

static void on_listing(struct compiles *compiles, const struct process *process,
		       struct compiling_process *state, const struct listing_record *record)
{
	const struct known_binary *binary = process->binary;
	struct begun *begun = begun_by(state, record->task);

	if (!begun || !begun->is_wanted || !binary->compile_sites->shapes)
		return;
	listings__add(&compiles->listings, &begun->listing, binary->ruby,
		      binary->compile_sites->shapes, record);
	number_map__set(&state->listing_of_iseq, begun->inputs.iseq,
			record->state == LISTING_GOES_ON
				? UINT32_MAX
				: listings__use(&compiles->listings, &begun->listing));
}

static struct event_compile describe(struct compiles *compiles, struct process *process,
				     const struct compiling_process *state,
				     const struct compile_inputs_record *inputs)
{
	struct event_compile event = compile_event__begun(compiles->tracer, process, inputs);
	uint32_t listing = number_map__get(&state->listing_of_iseq, inputs->iseq);

	event.id = ++compiles->last_id;
	event.listing = listing == UINT32_MAX ? 0 : listing;
	return event;
}

struct patch {
	struct tracer *tracer;
	struct process *process;
	uint32_t kind;
	uint64_t time_ns;
};

static void emit_invalidated(uint32_t compile, void *context)
{
	const struct patch *patch = context;
	struct tracer *tracer = patch->tracer;

	roster__announce(tracer, patch->process);
	listeners__emit(tracer->listeners,
			EVENT(compile_invalidated, .compile = compile,
			      .process = patch->process->event,
			      .at_ns = announcer__elapsed(&tracer->announcer, patch->time_ns),
			      .kind = patch->kind));
}

static void discard_code(struct compiling_process *state, struct patch patch)
{
	code_map__each(state->code, emit_invalidated, &patch);
	code_map__release(state->code);
	state->code = code_map__new(NULL);
}

static void on_patch(struct tracer *tracer, struct process *process,
		     struct compiling_process *state, const struct code_patch_record *record)
{
	struct patch patch = { tracer, process, record->kind, record->time_ns };
	uint32_t compile = code_map__find(state->code, record->position);

	/* Some builds' code GC goes through the TracePoint's function, from inside the compiler. */
	if (record->is_all && state->begun_count)
		patch.kind = INVALIDATION_CODE_GC;
	if (record->is_all) {
		discard_code(state, patch);
		recipe__discard_all(state->recipe);
	} else if (compile)
		emit_invalidated(compile, &patch);
}

static void add_to_recipe(const struct compiles *compiles, const struct process *process,
			  struct compiling_process *state, const struct begun *begun,
			  const struct compile_measures *measures)
{
	struct replay_compilation compilation = {
		.process = begun->is_wanted ? process->event : 0,
		.compile = begun->is_wanted ? compiles->last_id : 0,
		.method = dictionary__leaf(compiles->tracer->dictionary, begun->inputs.stack).label,
		.is_zjit = process->jit.jit == JIT_ZJIT,
		.has_stats = process->jit.full_stats,
		.trigger = begun->inputs.trigger,
		.position = begun->inputs.position,
		.measures = measures,
	};

	recipe__add_compilation(state->recipe, &compilation);
}

static void on_results(struct compiles *compiles, struct process *process,
		       struct compiling_process *state, struct compile_results_record *results)
{
	struct begun *begun = begun_by(state, results->task);
	struct event_compile event = { 0 };
	struct compile_measures measures;

	if (!begun)
		return;
	measures = compile_effects__measure(&process->binary->compile_sites->effects[results->jit],
					    begun->inputs.trigger, results, &state->latest);
	if (measures.code_gc_before || measures.code_gc_during)
		discard_code(state, (struct patch){ compiles->tracer, process, INVALIDATION_CODE_GC,
						    begun->inputs.time_ns });
	if (begun->inputs.position < 0)
		begun->inputs.position = results->position;
	if (begun->is_wanted) {
		event = describe(compiles, process, state, &begun->inputs);
		event.outcome = measures.outcome;
		event.has_counters = measures.has_counters;
		event.time_ns = measures.time_ns;
		event.has_bytes = measures.has_bytes;
		event.inline_bytes = measures.inline_bytes;
		event.outlined_bytes = measures.outlined_bytes;
		listeners__emit(compiles->tracer->listeners,
				&(struct event){ .kind = EVENT_compile, .compile = event });
		compile_event__emit_changes(compiles->tracer, process, &event, results);
	}
	add_to_recipe(compiles, process, state, begun, &measures);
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
	struct replay_record recipe;
};

static void handle(struct compiles *compiles, union queued *record, size_t size)
{
	struct tracer *tracer = compiles->tracer;
	struct process *process = roster__find(tracer, record->head.process);
	struct compiling_process *state;

	if (!process || process->binary->refused)
		return;
	if (!process->binary->verified && record->head.type != RECORD_PROCESS) {
		if (trust__can_wait(tracer, process))
			compiles__take(compiles, record, size);
		else
			tracer->lost[LOSS_COMPILES] += record->head.type == RECORD_COMPILE_RESULTS;
		return;
	}
	state = state_of(compiles, process);
	if (!process->jit.jit && record->head.type == RECORD_COMPILE_INPUTS)
		process__read_jit(process);
	if (record->head.type == RECORD_COMPILE_INPUTS)
		on_inputs(compiles, state, &record->inputs);
	else if (record->head.type == RECORD_LISTING)
		on_listing(compiles, process, state, &record->listing);
	else if (record->head.type == RECORD_COMPILE_RESULTS)
		on_results(compiles, process, state, &record->results);
	else if (record->head.type == RECORD_CODE_PATCH)
		on_patch(tracer, process, state, &record->patch);
	else if (record->head.type == RECORD_REPLAY)
		recipe__take(state->recipe, &record->recipe);
}

static void emit_futile(struct tracer *tracer, struct process *process,
			struct compiling_process *state)
{
	struct futile_stubs now;

	if (bpf_map_lookup_elem(tracer->programs.maps.futile_stubs, &state->id, &now) ||
	    now.count == state->futile.count)
		return;
	roster__announce(tracer, process);
	listeners__emit(tracer->listeners, EVENT(futile_stubs, .process = process->event,
						 .count = now.count - state->futile.count,
						 .ns = now.ns - state->futile.ns));
	state->futile = now;
}

/* What is under way when a process ends is what it died in. */
static void finish(struct compiles *compiles, struct process *process,
		   struct compiling_process *state)
{
	struct tracer *tracer = compiles->tracer;

	for (size_t i = 0; i < state->begun_count; i++) {
		const struct begun *begun = &state->begun[i];
		struct event event = { .kind = EVENT_compile };

		/* If the kernel side no longer has it, it did end, and its results were lost. */
		if (bpf_map_delete_elem(tracer->programs.maps.compilations, &begun->inputs.task) ||
		    !process || !begun->is_wanted)
			continue;
		event.compile = describe(compiles, process, state, &begun->inputs);
		listeners__emit(tracer->listeners, &event);
		if (process->ended && WIFSIGNALED(process->end.wait_status) &&
		    WTERMSIG(process->end.wait_status) != SIGKILL)
			add_to_recipe(compiles, process, state, begun,
				      &(struct compile_measures){
					      .outcome = COMPILE_OUTCOME_UNFINISHED });
	}
	bpf_map_delete_elem(tracer->programs.maps.futile_stubs, &state->id);
}

void compiles__drain(struct compiles *compiles)
{
	__cleanup(buffer__free) struct buffer queue = { 0 };
	struct compiling_process *next;
	struct tracer *tracer;
	union queued record;
	size_t size;

	if (!compiles || !compiles->tracer->started)
		return;
	tracer = compiles->tracer;
	queue = compiles->queue;
	compiles->queue = (struct buffer){ 0 };
	for (size_t at = 0; at < queue.length; at += sizeof(size) + size) {
		memcpy(&size, queue.bytes + at, sizeof(size));
		memcpy(&record, queue.bytes + at + sizeof(size),
		       size < sizeof(record) ? size : sizeof(record));
		handle(compiles, &record, size);
	}
	for (struct process *process = tracer->processes; process; process = process->hh.next)
		if (process->binary->verified &&
		    (process->activity || process->ended || tracer->finishing))
			emit_futile(tracer, process, state_of(compiles, process));
	for (struct compiling_process *state = compiles->processes; state; state = next) {
		struct process *process = roster__find(tracer, state->id);

		next = state->hh.next;
		if (process && !process->ended && !tracer->finishing)
			continue;
		finish(compiles, process, state);
		HASH_DEL(compiles->processes, state);
		free_state(state);
	}
}
