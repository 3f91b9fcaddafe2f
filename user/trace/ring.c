/* Takes the records from the ring buffer. */
#include "trace/session.h"

static void on_process(struct tracer *tracer, const struct process_record *record)
{
	struct known_binary *binary = catalog__by_id(tracer->catalog, record->binary);
	const struct process *parent = roster__find(tracer, record->parent);
	struct container container;
	struct process *process;

	if (parent)
		container = parent->container;
	/* Its binary was let go as it started. */
	tracer->must_scan |= !binary;
	if (!binary || binary->refused ||
	    (!parent && !target__locate(tracer->target, (pid_t)record->pid, &container))) {
		roster__ignore(tracer, record->process, (pid_t)record->pid);
		if (binary && !binary->refused)
			standing__check_bystander(tracer, (pid_t)record->pid);
		return;
	}
	if (!record->process || tracer->pressure.out_of_memory) {
		roster__ignore(tracer, record->process, (pid_t)record->pid);
		pressure__turn_away(tracer, (pid_t)record->pid, true);
		return;
	}
	process = process__new(record->process, (pid_t)record->pid, binary, record->bias);
	process->parent = record->parent;
	process->parent_event = parent ? parent->event : 0;
	process->ns_pid = (pid_t)record->ns_pid;
	process->container = container;
	process->since_ns = record->time_ns;
	if (!record->parent)
		cpu_times__follow(process, record->exec);
	/* One that was running when its binary was installed may be entered by either side. */
	process->from_birth =
		tracer->started && (record->parent || (!record->had_jit && binary->scanned_ns &&
						       record->time_ns > binary->scanned_ns));
	process->ran_uncounted =
		tracer->started && record->had_jit && process__has_jit_code(process);
	roster__add(tracer, process);
	/* Should the kernel side fail to copy a short fork's counters, this is all there is. */
	if (record->parent)
		process__read_jit(process);
	standing__follow(tracer, process);
	windows__follow(tracer, process, false);
}

/* Forks share their constants, so an ancestor will do if the process itself has ended. */
static void on_unread_string(struct tracer *tracer, const struct unread_string_record *record)
{
	size_t length = record->length > MAX_NAME_BYTES ? MAX_NAME_BYTES : record->length;
	char bytes[MAX_NAME_BYTES];

	for (struct process *process = roster__find(tracer, record->process); process;
	     process = roster__find(tracer, process->parent)) {
		if (process__read_constant(process, record->address, bytes, length)) {
			dictionary__add_string(tracer->dictionary, record->id, bytes, length,
					       length != record->length);
			return;
		}
	}
}

static void on_thread(struct tracer *tracer, struct process *process,
		      const struct thread_record *record)
{
	uint64_t most = tracer->pressure.out_of_memory ? 1 : tracer->options.limits.threads;

	tracer->pressure.dropped_threads |= !thread_table__add(&process->threads, record, most);
	process->has_shared_threads |= !record->tid && process->binary->verified;
}

/* Each of these has the process's id after its type. */
static void on_record_of_process(struct tracer *tracer, const void *record)
{
	const struct title_record *title = record;
	struct process *process = roster__find(tracer, title->process);

	if (!process)
		return;
	switch (title->type) {
	case RECORD_TITLE:
		process__set_title(process, title);
		break;
	case RECORD_THREAD:
		on_thread(tracer, process, record);
		break;
	case RECORD_LAST_MEMORY:
	case RECORD_FORK_MEMORY:
		process__keep_memory(process, record);
		break;
	case RECORD_FORK_COPIED:
		process__read_inherited(process);
		standing__take_inherited(process);
		break;
	case RECORD_JIT_ON:
		windows__follow(tracer, process, true);
		break;
	case RECORD_EXIT_HINT:
		windows__take_hint(tracer, process);
		break;
	case RECORD_DEBT:
		standing__take_debt(tracer, process);
		break;
	case RECORD_FIRST_THREAD_END:
		standing__lose_first_thread(tracer, process);
		break;
	case RECORD_STATS_RESET:
		process->readings.was_reset = true;
		process->activity++;
		break;
	case RECORD_NEW_CODE:
		native__read_mappings(tracer->native, process);
		break;
	case RECORD_THINNED_WAITS:
		long_waits__follow(tracer, process);
		break;
	case RECORD_FAULT:
		crashes__add_fault(process, record);
		break;
	case RECORD_WALK_LOG:
		failures__add_walk(tracer, process, record);
		break;
	case RECORD_PROCESS_END:
		roster__mark_ended(tracer, process, record);
		break;
	default:
		break;
	}
}

int intake__record(void *context, void *record, size_t size)
{
	const struct string_record *string = record;
	struct tracer *tracer = context;

	switch (string->type) {
	case RECORD_STRING:
	case RECORD_FRAME:
	case RECORD_STACK:
		dictionary__add_record(tracer->dictionary, record);
		break;
	case RECORD_UNREAD_STRING:
		on_unread_string(tracer, record);
		break;
	case RECORD_EXEC:
	case RECORD_LIBRARIES:
		arrivals__add(tracer, record);
		break;
	case RECORD_BYSTANDER:
		standing__spare_bystander(
			tracer,
			catalog__by_id(tracer->catalog, ((struct signal_record *)record)->process));
		break;
	case RECORD_OPERANDS:
		if (!tracer->pressure.out_of_memory)
			operands__add(&tracer->operands, record);
		if (tracer->parts.renewing)
			operands__add(&tracer->parts.operands, record);
		break;
	case RECORD_PROCESS:
		on_process(tracer, record);
		compiles__take(tracer->compiles, record, size);
		break;
	case RECORD_COMPILE_INPUTS:
	case RECORD_LISTING:
	case RECORD_COMPILE_RESULTS:
	case RECORD_CODE_PATCH:
	case RECORD_REPLAY:
		compiles__take(tracer->compiles, record, size);
		break;
	default:
		on_record_of_process(tracer, record);
	}
	return 0;
}
