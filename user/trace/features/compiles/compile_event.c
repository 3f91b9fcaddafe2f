#include "trace/features/compiles/compile_event.h"

struct event_compile compile_event__begun(struct tracer *tracer, struct process *process,
					  const struct compile_inputs_record *inputs)
{
	struct dictionary *dictionary = tracer->dictionary;
	struct operand_strings operands =
		operands__use(&tracer->operands, dictionary, inputs->operands);
	const char *insn =
		vm_instructions__name(&process->binary->ruby->instructions, inputs->handler);
	struct event_compile event = { .at_ns = announcer__elapsed(&tracer->announcer,
								   inputs->time_ns),
				       .trigger = inputs->trigger,
				       .position = inputs->position,
				       .receiver = operands.classes[0],
				       .argument = operands.classes[1],
				       .call = operands.call,
				       .outcome = COMPILE_OUTCOME_UNFINISHED };

	roster__announce(tracer, process);
	event.thread = announcer__thread(&tracer->announcer, process, process, inputs->thread);
	event.stack = dictionary__use_stack(dictionary, inputs->stack);
	event.self = operands__use_class(dictionary, &inputs->self);
	event.insn =
		insn ? dictionary__use_string(dictionary, vm_instructions__plain_name(insn)) : 0;
	return event;
}

static void emit_change(const struct tracer *tracer, uint64_t compile, const char *name,
			uint64_t change, bool is_perf)
{
	uint32_t string = dictionary__use_string(tracer->dictionary, name);

	listeners__emit(tracer->listeners,
			EVENT(compile_counter, .compile = compile, .name = string,
			      .change = (int64_t)change, .is_perf = is_perf));
}

void compile_event__emit_changes(const struct tracer *tracer, const struct process *process,
				 const struct event_compile *event,
				 const struct compile_results_record *results)
{
	const struct compile_effects *effects =
		&process->binary->compile_sites->effects[results->jit];
	const struct perf_event_list *perf = &tracer->options.perf_events;

	for (size_t i = 0; event->has_counters && i < results->change_count; i++) {
		const struct word_change *change = &results->changes[i];
		const struct counter_source *counter =
			effects->counters[change->word % WATCHED_WORDS];

		if (counter && change->after != change->before &&
		    (!counter->needs_flag || process->jit.full_stats))
			emit_change(tracer, event->id, counter->name,
				    change->after - change->before, false);
	}
	for (size_t i = 0; !(results->flags & RESULT_EVENTS_UNKNOWN) && i < perf->count; i++)
		emit_change(tracer, event->id, perf->events[i].name, results->events[i], true);
}
