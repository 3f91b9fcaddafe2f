#include "profile/selection.h"

#include <stdlib.h>

#include "event/schema.h"
#include "util/buffer.h"

enum selection_choice {
	UNDEFINED, /* it is passed on, and the profile reports the missing id */
	KEPT,
	DROPPED,
};

/* A process's JIT as it was last seen before the range, which is where its changes start from. */
struct earlier_jit {
	uint64_t process;
	struct event_jit state; /* its name is `name` */
	char *name;
	struct event_stat *stats;
	size_t count, capacity;
	struct number_map stat_of_name;
};

void selection__free(struct selection *selection)
{
	for (size_t i = 0; i < selection->earlier_count; i++) {
		free(selection->earlier[i].name);
		free(selection->earlier[i].stats);
		number_map__free(&selection->earlier[i].stat_of_name);
	}
	free(selection->earlier);
	number_map__free(&selection->earlier_of_process);
	number_map__free(&selection->processes);
	number_map__free(&selection->threads);
	number_map__free(&selection->pids);
	number_map__free(&selection->compiles);
}

static bool is_dropped(const struct number_map *choices, uint64_t id)
{
	return id && number_map__get(choices, id) == DROPPED;
}

static void choose(struct number_map *choices, uint64_t id, bool keep)
{
	if (id)
		number_map__set(choices, id, keep ? KEPT : DROPPED);
}

/* The time between two clocks is in the range if its middle is. */
static void survey_clock(void *context, const struct event_clock *event)
{
	struct selection *selection = context;
	struct selection_survey *survey = &selection->survey;
	uint64_t before = survey->duration_ns, middle = before / 2 + event->elapsed_ns / 2;

	if (event->elapsed_ns < before)
		return;
	survey->duration_ns = event->elapsed_ns;
	if (middle < selection->rules.from_ns)
		survey->from_ns = survey->to_ns = event->elapsed_ns;
	else if (!selection->rules.to_ns || middle < selection->rules.to_ns)
		survey->to_ns = event->elapsed_ns;
}

static void survey_start(void *context, const struct event_start *event)
{
	struct label_filter *filter = ((struct selection *)context)->rules.filter;

	if (filter && !filter->own_host.length)
		buffer__append(&filter->own_host, event->host.bytes, event->host.length);
}

static bool picks(const struct selection *selection, struct event event)
{
	return !selection->rules.filter || label_filter__picks(selection->rules.filter, &event);
}

static void survey_process(void *context, const struct event_process *event)
{
	struct selection *selection = context;
	bool keep = picks(selection, (struct event){ .kind = EVENT_process, .process = *event });

	choose(&selection->processes, event->id, keep);
	choose(&selection->pids, event->pid, keep);
	selection->survey.processes += keep;
	selection->survey.processes_in_range +=
		keep && selection->survey.to_ns == selection->survey.duration_ns;
}

static void survey_end(void *context, const struct event_process_end *event)
{
	struct selection *selection = context;

	if (!selection->rules.from_ns || selection->survey.from_ns != selection->survey.duration_ns)
		return;
	selection->survey.processes_in_range -=
		event->process && number_map__get(&selection->processes, event->process) == KEPT;
	choose(&selection->processes, event->process, false);
}

static void survey_thread(void *context, const struct event_thread *event)
{
	struct selection *selection = context;
	bool keep = !is_dropped(&selection->processes, event->process) &&
		    picks(selection, (struct event){ .kind = EVENT_thread, .thread = *event });

	choose(&selection->threads, event->id, keep);
}

static bool began_slow_before(const struct event_request *request, uint64_t ns)
{
	return request->is_slow &&
	       (request->until_ns < request->ns || request->until_ns - request->ns < ns);
}

static void survey_request(void *context, const struct event_request *event)
{
	struct selection_survey *survey = &((struct selection *)context)->survey;

	if (began_slow_before(event, survey->to_ns))
		survey->requests_ns = survey->duration_ns;
}

struct listener selection__surveyor(struct selection *selection)
{
	static const struct listener_handlers handlers = { .on_start = survey_start,
							   .on_clock = survey_clock,
							   .on_process = survey_process,
							   .on_process_end = survey_end,
							   .on_thread = survey_thread,
							   .on_request = survey_request };

	return (struct listener){ &handlers, selection };
}

static struct earlier_jit *earlier_jit_of(struct selection *selection, uint64_t process)
{
	uint32_t number = number_map__get(&selection->earlier_of_process, process);

	if (!number) {
		ARRAY_PUSH(selection->earlier, selection->earlier_count,
			   selection->earlier_capacity, (struct earlier_jit){ .process = process });
		number = selection->earlier_count;
		number_map__set(&selection->earlier_of_process, process, number);
	}
	return &selection->earlier[number - 1];
}

static void hold_state(struct selection *selection, const struct event_jit *event)
{
	struct earlier_jit *jit = earlier_jit_of(selection, event->process);

	free(jit->name);
	jit->name = text__copy(event->name);
	jit->state = *event;
	jit->state.name = text__of(jit->name);
}

static void hold_stat(struct selection *selection, const struct event_stat *event)
{
	struct earlier_jit *jit = earlier_jit_of(selection, event->process);
	uint32_t number = number_map__get(&jit->stat_of_name, event->name);

	if (number) {
		jit->stats[number - 1] = *event;
		return;
	}
	ARRAY_PUSH(jit->stats, jit->count, jit->capacity, *event);
	number_map__set(&jit->stat_of_name, event->name, jit->count);
}

static void begin_range(struct selection *selection)
{
	selection->has_begun = true;
	for (size_t i = 0; i < selection->earlier_count; i++) {
		const struct earlier_jit *jit = &selection->earlier[i];

		if (jit->name)
			listener__emit(selection->next,
				       &(struct event){ .kind = EVENT_jit, .jit = jit->state });
		if (jit->count)
			listener__emit(selection->next,
				       EVENT(stats_reading, .process = jit->process));
		for (size_t j = 0; j < jit->count; j++)
			listener__emit(selection->next, &(struct event){ .kind = EVENT_stat,
									 .stat = jit->stats[j] });
	}
}

/* Returns whether an event from before the range still holds in it. */
static bool take_earlier(struct selection *selection, struct event *event)
{
	switch (event->kind) {
	case EVENT_jit:
		hold_state(selection, &event->jit);
		return false;
	case EVENT_stat:
		hold_stat(selection, &event->stat);
		return false;
	case EVENT_memory:
		event->memory.at_ns = 0;
		return true;
	case EVENT_process:
		event->process.from_birth = false;
		return true;
	case EVENT_exit_counting:
		event->exit_counting.missed = false;
		return true;
	case EVENT_invalidation_counting:
		event->invalidation_counting.missed = false;
		return true;
	case EVENT_compile_recording:
		event->compile_recording.missed = false;
		return true;
	case EVENT_start:
	case EVENT_notice:
	case EVENT_string:
	case EVENT_frame:
	case EVENT_stack:
	case EVENT_title:
	case EVENT_thread:
	case EVENT_instruction:
		return true;
	default:
		return false;
	}
}

/* A request is recorded as it ends. Returns whether the event is of a slow one in the range. */
static bool take_later(struct selection *selection, struct event *event)
{
	switch (event->kind) {
	case EVENT_process:
		choose(&selection->processes, event->process.id, false);
		return false;
	case EVENT_thread:
		if (is_dropped(&selection->processes, event->thread.process))
			choose(&selection->threads, event->thread.id, false);
		return selection->clock_ns <= selection->survey.requests_ns;
	case EVENT_string:
	case EVENT_frame:
	case EVENT_stack:
		return selection->clock_ns <= selection->survey.requests_ns;
	case EVENT_request:
		selection->keeps_steps =
			began_slow_before(&event->request, selection->survey.to_ns);
		return selection->keeps_steps;
	case EVENT_request_step:
		return selection->keeps_steps;
	default:
		return false;
	}
}

/*
 * Makes its times count from the range's start. False if it is about something that was dropped; a
 * crash is about the whole process.
 */
static bool adapt_fields(const struct selection *selection, struct event *event)
{
	const struct event_schema *schema = event_schema__by_number(event->kind);
	uint64_t start_ns = selection->survey.from_ns;

	for (const struct field_schema *field = schema->fields; field->name; field++) {
		event_uint *value = &EVENT_FIELD(event_uint, event, field);

		if (field->role == ROLE_TIME)
			*value = *value > start_ns ? *value - start_ns : 0;
		if (field->defines)
			continue;
		if ((field->role == ROLE_PROCESS && event->kind != EVENT_process &&
		     is_dropped(&selection->processes, *value)) ||
		    (field->role == ROLE_THREAD && event->kind != EVENT_crash &&
		     is_dropped(&selection->threads, *value)) ||
		    (field->role == ROLE_COMPILE && is_dropped(&selection->compiles, *value)))
			return false;
	}
	return true;
}

/* A fork whose parent is left out must not look as if its counters began at zero. */
static bool adapt_process(const struct selection *selection, struct event_process *process)
{
	if (is_dropped(&selection->processes, process->parent)) {
		process->parent = 0;
		process->from_birth = false;
	}
	return !is_dropped(&selection->processes, process->id);
}

/* Where the recording has the tracer's cost by the second, the end gives that of the range. */
static void adapt_cost(struct selection *selection, struct event *event)
{
	const struct event_cost *before = &selection->cost_before, *after = &selection->cost_after;

	if (event->kind == EVENT_cost && selection->clock_ns <= selection->survey.to_ns)
		*(selection->has_begun ? &selection->cost_after : &selection->cost_before) =
			event->cost;
	if (event->kind != EVENT_end || after->user_cpu_ns <= before->user_cpu_ns)
		return;
	event->end.trap_ns = after->trap_ns - before->trap_ns;
	event->end.has_traps &= after->trap_ns >= before->trap_ns;
	event->end.user_cpu_ns = after->user_cpu_ns - before->user_cpu_ns;
	event->end.bpf_cpu_ns = before->bpf_cpu_ns >= 0 && after->bpf_cpu_ns >= before->bpf_cpu_ns
					? after->bpf_cpu_ns - before->bpf_cpu_ns
					: -1;
}

static bool is_passed(struct selection *selection, struct event *event)
{
	const struct selection_rules *rules = &selection->rules;

	if (event->kind == EVENT_clock)
		selection->clock_ns = event->clock.elapsed_ns;
	if (!selection->has_begun &&
	    (!rules->from_ns || selection->clock_ns > selection->survey.from_ns))
		begin_range(selection);
	adapt_cost(selection, event);
	if (event->kind == EVENT_end || event->kind == EVENT_error ||
	    event->kind == EVENT_command_failed)
		return true;
	if (event->kind == EVENT_cost)
		return false;
	if ((selection->clock_ns > selection->survey.to_ns && !take_later(selection, event)) ||
	    !adapt_fields(selection, event) ||
	    (event->kind == EVENT_process && !adapt_process(selection, &event->process)))
		return false;
	if (event->kind == EVENT_failure && is_dropped(&selection->pids, event->failure.pid))
		return false;
	if (event->kind == EVENT_frame && rules->no_lines)
		event->frame.line = 0;
	return selection->has_begun || take_earlier(selection, event);
}

static void filter_event(void *context, const struct event *original)
{
	__cleanup(buffer__free) struct buffer target = { 0 };
	struct selection *selection = context;
	const struct label_filter *filter = selection->rules.filter;
	struct event event = *original;
	bool passed = is_passed(selection, &event);

	if (event.kind == EVENT_compile && !passed)
		choose(&selection->compiles, event.compile.id, false);
	if (event.kind == EVENT_start && filter && filter->words.length) {
		buffer__append(&target, event.start.target.bytes, event.start.target.length);
		buffer__printf(&target, " (only %s)", filter->words.bytes);
		event.start.target = (struct text){ target.bytes, target.length };
	}
	if (event.kind == EVENT_start) {
		event.start.unix_ns += selection->survey.from_ns;
		event.start.some_threads |= filter && label_filter__divides_processes(filter);
	}
	if (passed)
		listener__emit(selection->next, &event);
}

struct listener selection__filter(struct selection *selection, struct listener next)
{
	static const struct listener_handlers handlers = { .on_event = filter_event };

	selection->next = next;
	return (struct listener){ &handlers, selection };
}
