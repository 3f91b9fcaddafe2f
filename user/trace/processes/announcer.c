#include "trace/processes/announcer.h"

#include <stdlib.h>
#include <sys/wait.h>

#include "ruby/arch/abi.h"
#include "walker/hash.h"

#define MAX_THREADS_IN_ENDPOINTS 65536 /* pairs of the two, in one process */

struct announcer {
	const struct listeners *listeners;
	struct dictionary *dictionary;
	bool no_titles, in_parts;
	uint64_t start_ns;
	uint32_t processes, threads; /* how many have been announced */
};

struct announcer *announcer__new(const struct listeners *listeners, struct dictionary *dictionary,
				 const struct tracer_options *options)
{
	return COPY_OF((struct announcer){ listeners, dictionary,
					   .no_titles = options && options->no_titles,
					   .in_parts = options && options->part_ns });
}

struct dictionary *announcer__dictionary(const struct announcer *announcer)
{
	return announcer->dictionary;
}

void announcer__start(struct announcer *announcer, uint64_t start_ns)
{
	announcer->start_ns = start_ns;
	announcer->processes = announcer->threads = 0;
}

uint64_t announcer__start_ns(const struct announcer *announcer)
{
	return announcer->start_ns;
}

uint64_t announcer__elapsed(const struct announcer *announcer, uint64_t time_ns)
{
	return time_ns > announcer->start_ns ? time_ns - announcer->start_ns : 0;
}

static void emit_process(struct announcer *announcer, struct ruby_process *process)
{
	/* A fork whose parent is not in the recording would seem to have begun from nothing. */
	bool is_orphan = process->parent && !process->parent_event;

	process->event = ++announcer->processes;
	listeners__emit(announcer->listeners,
			EVENT(process, .id = process->event,
			      .parent = process->carried ? 0 : process->parent_event,
			      .pid = process->pid, .ns_pid = process->ns_pid,
			      .ruby = text__of(process->binary->ruby->version),
			      .binary = text__of(process->binary->path),
			      .container_id = text__of(process->container.id),
			      .container_name = text__of(process->container.name),
			      .pod = text__of(process->container.pod),
			      .since_ns = announcer__elapsed(announcer, process->since_ns),
			      .from_birth = process->from_birth && !process->carried && !is_orphan,
			      .key = announcer->in_parts ? process->id : 0, .has_cpu_time = true,
			      .hides_gc = !process->binary->ruby->vm.gc.known,
			      .is_stripped = process->binary->ruby->function_kinds.is_stripped,
			      .has_endpoints = ruby_vm__has_endpoints(&process->binary->ruby->vm),
			      .cpu = text__of(abi__name())));
}

static void emit_counter(struct announcer *announcer, const struct ruby_process *process,
			 struct counter_value counter, bool is_withdrawn)
{
	uint32_t name = dictionary__use_string(
		announcer->dictionary,
		jit_counters__name(process->binary->ruby->counters, counter.number));

	listeners__emit(announcer->listeners, EVENT(stat, .process = process->event, .name = name,
						    .value = is_withdrawn ? 0 : counter.value,
						    .withdrawn = is_withdrawn));
}

static struct counter_value counter_at(const struct counter_values *values, size_t at)
{
	return values && at < values->count ? values->items[at]
					    : (struct counter_value){ .number = UINT64_MAX };
}

/* Only what differs from the last reading has an event. */
static void emit_reading(struct announcer *announcer, struct ruby_process *process, bool at_fork)
{
	struct counter_readings *readings = &process->readings;
	const struct counter_values *values = at_fork ? readings->inherited : readings->values;

	listeners__emit(announcer->listeners,
			EVENT(stats_reading, .process = process->event,
			      .at_exit = !at_fork && readings->at_exit, .at_fork = at_fork,
			      .after_reset = !at_fork && readings->was_reset));
	readings->was_reset &= at_fork;
	for (size_t at = 0, last = 0; at <= values->count; at++) {
		struct counter_value now = counter_at(values, at), before;

		for (; (before = counter_at(readings->emitted, last)).number < now.number; last++)
			emit_counter(announcer, process, before, true);
		if (at < values->count &&
		    (before.number != now.number || before.value != now.value))
			emit_counter(announcer, process, now, false);
		last += before.number == now.number;
	}
	free(readings->emitted);
	readings->emitted = counter_values__copy(values);
}

static void emit_jit(struct announcer *announcer, struct ruby_process *process)
{
	struct counter_readings *readings = &process->readings;
	bool built_in = process->binary->ruby->has_jit;

	if (readings->off_at_fork)
		listeners__emit(announcer->listeners,
				EVENT(jit, .process = process->event, .name = text__of(""),
				      .built_in = built_in));
	if (process->jit_pending)
		listeners__emit(announcer->listeners,
				EVENT(jit, .process = process->event,
				      .name = text__of(jit__name(process->jit.jit)),
				      .built_in = built_in, .full_stats = process->jit.full_stats,
				      .unknown = built_in && !process->jit_read));
	if (readings->inherited)
		emit_reading(announcer, process, true);
	if (readings->pending)
		emit_reading(announcer, process, false);
	free(readings->inherited);
	readings->inherited = NULL;
	readings->off_at_fork = false;
}

void announcer__update(struct announcer *announcer, struct ruby_process *process)
{
	if (!process->event)
		emit_process(announcer, process);
	if (process->title_pending && !announcer->no_titles)
		listeners__emit(announcer->listeners, EVENT(title, .process = process->event,
							    .title = text__of(process->title)));
	emit_jit(announcer, process);
	process->title_pending = process->jit_pending = process->readings.pending = false;
}

static uint32_t emit_thread(struct announcer *announcer, const struct ruby_process *process,
			    const struct thread_record *record,
			    const struct endpoint_label *endpoint)
{
	struct text name = dictionary__text(announcer->dictionary, record->name);
	struct text ractor = dictionary__text(announcer->dictionary, record->ractor_name);
	char number[16];

	if (announcer->no_titles)
		name = ractor = text__of("");
	if (!record->id)
		name = text__of("(other threads)");
	else if (!name.length && (record->flags & THREAD_IS_MAIN))
		name = text__of("main");
	else if (record->flags & THREAD_IS_NOT_RUBY)
		name = text__of("native");
	if (!ractor.length && record->ractor_number) {
		snprintf(number, sizeof(number), "#%u", record->ractor_number);
		ractor = text__of(number);
	}
	listeners__emit(announcer->listeners,
			EVENT(thread, .id = ++announcer->threads, .process = process->event,
			      .tid = record->tid, .name = name, .ractor = ractor,
			      .fiber = record->flags & THREAD_IN_FIBER,
			      .endpoint = text__of(endpoint ? endpoint->name : ""),
			      .endpoint_kind = endpoint ? endpoint->kind : 0));
	return announcer->threads;
}

/* A thread has an event for each endpoint. Past a limit, threads share those. */
static uint32_t thread_in(struct announcer *announcer, struct ruby_process *process,
			  const struct thread_record *record, const struct endpoint_label *endpoint)
{
	struct number_map *events = &process->threads.event_in_endpoint;
	uint64_t key = mix(endpoint->id, record->id);

	if (!number_map__get(events, key) && events->count >= MAX_THREADS_IN_ENDPOINTS) {
		record = &process->threads.others.record;
		key = endpoint->id;
	}
	if (!number_map__get(events, key))
		number_map__set(events, key, emit_thread(announcer, process, record, endpoint));
	return number_map__get(events, key);
}

uint32_t announcer__thread(struct announcer *announcer, struct ruby_process *process,
			   const struct ruby_process *owner, uint64_t id,
			   const struct endpoint_label *endpoint)
{
	struct known_thread *thread = thread_table__find(&process->threads, id);
	uint32_t *event;

	if (!thread)
		return 0;
	if (endpoint && owner == process)
		return thread_in(announcer, process, &thread->record, endpoint);
	event = owner == process ? &thread->event : &process->lent_thread_event;
	if (!*event)
		*event = emit_thread(announcer, owner, &thread->record, NULL);
	return *event;
}

void announcer__carry_over(struct ruby_process *process)
{
	struct counter_readings *readings = &process->readings;

	process->carried = process->event;
	process->event = process->parent_event = process->lent_thread_event = 0;
	if (!process->carried)
		return;
	process->ran_uncounted = false;
	process->title_pending = process->title;
	process->jit_pending = process->jit_read || !process->binary->ruby->has_jit;
	readings->pending = readings->values;
	free(readings->emitted);
	readings->emitted = NULL;
}

void announcer__end(struct announcer *announcer, const struct ruby_process *process)
{
	int status = (int)process->end.wait_status;

	listeners__emit(announcer->listeners,
			EVENT(process_end, .process = process->event,
			      .until_ns = announcer__elapsed(announcer, process->end.time_ns),
			      .executed = process->end.executed, .unseen = process->end_unseen,
			      .status = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
			      .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0));
}
