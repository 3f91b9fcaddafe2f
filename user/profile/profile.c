#include "profile/profile.h"

#include <stdlib.h>

#include "profile/intake/checked.h"
#include "profile/intake/compilations.h"
#include "profile/intake/counters.h"
#include "profile/intake/counts.h"
#include "profile/intake/failures.h"
#include "profile/intake/memory.h"
#include "profile/intake/moments.h"
#include "profile/intake/template_name.h"
#include "profile/intake/timeline.h"

#define MAX_NOTICES 1000
#define MAX_RATE_HZ 1000000

static void add_placeholder_frame(struct profile *profile, enum frame_kind kind, const char *label)
{
	struct frame frame = {
		.kind = kind,
		.label = interner__add_string(&profile->names, label),
		.method = (uint32_t)profile->frame_count,
	};

	ARRAY_PUSH(profile->frames, profile->frame_count, profile->frame_capacity, frame);
}

static void add_placeholders(struct profile *profile)
{
	static const struct stack stacks[] = {
		[ROOT_STACK] = { 0 },
		[MISSING_STACK] = { .frame = MISSING_FRAME, .depth = 1, .unreadable = true },
		[NO_STACK] = { .frame = NO_STACK_FRAME, .depth = 1 },
	};
	static const struct process process = {
		.ruby = "",
		.binary = "",
		.container_id = "",
		.container_name = "",
		.pod = "",
		.host = "",
		.jit = "",
	};
	static const struct thread thread = { .name = "", .ractor = "" };

	interner__add_string(&profile->names, "");
	add_placeholder_frame(profile, FRAME_UNKNOWN, "missing from the recording");
	add_placeholder_frame(profile, FRAME_STATE, "no Ruby stack");
	add_placeholder_frame(profile, FRAME_UNKNOWN, "stack cut");
	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++)
		ARRAY_PUSH(profile->stacks, profile->stack_count, profile->stack_capacity,
			   stacks[i]);
	ARRAY_PUSH(profile->processes, profile->process_count, profile->process_capacity, process);
	ARRAY_PUSH(profile->threads, profile->thread_count, profile->thread_capacity, thread);
}

struct profile *profile__new(void)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));

	profile->version = profile->host = profile->kernel = "";
	profile->target = profile->exits_mode = "";
	profile->name_ids.noun = "string";
	profile->frame_ids.noun = "frame";
	profile->stack_ids.noun = "stack";
	profile->process_ids.noun = "process";
	profile->thread_ids.noun = "thread";
	add_placeholders(profile);
	return profile;
}

static void free_process(struct process *process)
{
	free(process->title);
	free(process->counts);
	free(process->track.points);
	free(process->span_counts.items);
	free(process->compiles.indexes);
	free(process->counting.reason);
	free(process->readings.counters);
	if (process->memory)
		free(process->memory->points);
	free(process->memory);
}

static void free_compiles(struct compile_store *store)
{
	for (size_t i = 0; i < store->listing_count; i++)
		free(store->listings[i].lines);
	free(store->listings);
	free(store->items);
	free(store->changes);
	id_map__free(&store->ids);
	id_map__free(&store->listing_ids);
}

void profile__free(struct profile *profile)
{
	if (!profile)
		return;
	for (size_t i = 0; i < profile->process_count; i++)
		free_process(&profile->processes[i]);
	free(profile->view.shown);
	free(profile->frames);
	free(profile->stacks);
	free(profile->processes);
	free(profile->threads);
	free(profile->notices);
	free(profile->failures);
	free_compiles(&profile->compiles);
	moments__free(profile);
	interner__free(&profile->names);
	interner__free(&profile->operands);
	interner__free(&profile->notice_keys);
	id_map__free(&profile->name_ids);
	id_map__free(&profile->frame_ids);
	id_map__free(&profile->stack_ids);
	id_map__free(&profile->process_ids);
	id_map__free(&profile->thread_ids);
	slots__free(&profile->method_slots);
	slots__free(&profile->count_slots);
	slots__free(&profile->counter_slots);
	slots__free(&profile->vm_slots);
	free(profile);
}

void cleanup_profile(struct profile **profile)
{
	profile__free(*profile);
}

static void on_start(void *context, const struct event_start *event)
{
	struct profile *profile = context;

	if (!checked__holds(profile, !profile->started))
		return;
	profile->started = true;
	profile->unix_ns = event->unix_ns;
	profile->rate_hz =
		checked__holds(profile, event->rate_hz <= MAX_RATE_HZ) ? event->rate_hz : 0;
	profile->version = checked__keep_text(profile, event->version);
	profile->host = checked__keep_text(profile, event->host);
	profile->kernel = checked__keep_text(profile, event->kernel);
	profile->target = checked__keep_text(profile, event->target);
	profile->exits_mode = checked__keep_text(profile, event->exits);
#define COPY_OPTION(name) profile->name = event->name;
	COUNTING_OPTIONS(COPY_OPTION)
	profile->wait_kinds = event->wait_kinds;
	profile->slow_ns = event->slow_ns;
	profile->some_threads = event->some_threads || profile->view.focus;
	if (event->compiles.length)
		profile->compiles.filter = checked__keep_text(profile, event->compiles);
	if (event->event_names.length)
		profile->compiles.event_names = checked__keep_text(profile, event->event_names);
	profile->budget_ppm = event->budget_ppm;
	profile->limit_ns = event->limit_ns;
	profile->subprocesses = event->subprocesses;
	profile->keep_root = event->keep_root;
	profile->no_titles = event->no_titles;
	profile->diagnose = event->diagnose;
	profile->for_replay = event->for_replay;
}

static void on_command_failed(void *context, const struct event_command_failed *event)
{
	struct profile *profile = context;

	profile->command_status = event->status;
}

static void on_end(void *context, const struct event_end *event)
{
	struct profile *profile = context;

	profile->ended = true;
	profile->tracer = *event;
}

static void on_error(void *context, const struct event_error *event)
{
	struct profile *profile = context;

	profile->error = checked__keep_text(profile, event->message);
	profile->error_cure = checked__keep_text(profile, event->cure);
}

static void on_clock(void *context, const struct event_clock *event)
{
	struct profile *profile = context;

	if (checked__holds(profile, event->elapsed_ns >= profile->duration_ns))
		profile->duration_ns = event->elapsed_ns;
	timeline__advance(profile, profile->duration_ns);
}

static void on_notice(void *context, const struct event_notice *event)
{
	struct profile *profile = context;
	struct notice notice = { .process = checked__owner(profile, event->process) };
	uint32_t key[2] = { notice.process };

	if (profile->notice_count == MAX_NOTICES) {
		profile->notices_left_out++;
		return;
	}
	key[1] = checked__add_name(profile, event->message);
	notice.message = profile__name(profile, key[1]);
	if (interner__add(&profile->notice_keys, key, sizeof(key)) == profile->notice_count)
		ARRAY_PUSH(profile->notices, profile->notice_count, profile->notice_capacity,
			   notice);
}

static void on_string(void *context, const struct event_string *event)
{
	struct profile *profile = context;

	checked__define(profile, &profile->name_ids, event->id,
			checked__add_name(profile, event->bytes));
}

static uint32_t method_of(struct profile *profile, const struct frame *frame)
{
	int64_t key[] = { frame->kind, frame->label, frame->path, frame->first_line };

	return *slots__at(&profile->method_slots, key, sizeof(key), profile->frame_count);
}

static void name_template(struct profile *profile, struct frame *frame)
{
	__cleanup(cleanup_free) char *label = template_name__of(
		profile__name(profile, frame->label), profile__name(profile, frame->path));

	if (!label || frame->kind != FRAME_RUBY)
		return;
	frame->ruby_label = frame->label;
	frame->label = interner__add_string(&profile->names, label);
}

static void on_frame(void *context, const struct event_frame *event)
{
	struct profile *profile = context;
	struct frame frame = {
		.kind = checked__holds(profile, event->kind < FRAME_KIND_COUNT) ? event->kind
										: FRAME_UNKNOWN,
		.label = checked__name(profile, event->label),
		.path = checked__name(profile, event->path),
		.line = event->line,
		.first_line = event->first_line,
	};
	uint32_t name;

	if (event->label && !id_map__find(&profile->name_ids, event->label, &name)) {
		checked__define(profile, &profile->frame_ids, event->id, MISSING_FRAME);
	} else if (checked__define(profile, &profile->frame_ids, event->id, profile->frame_count)) {
		name_template(profile, &frame);
		frame.method = method_of(profile, &frame);
		frame.is_in_focus = profile->view.focus &&
				    profile->view.focus(profile->view.context, profile, &frame);
		ARRAY_PUSH(profile->frames, profile->frame_count, profile->frame_capacity, frame);
	}
}

/* A caller is looked up before its callee is defined, so stacks cannot form a cycle. */
static void on_stack(void *context, const struct event_stack *event)
{
	struct profile *profile = context;
	struct stack stack = {
		.caller = ROOT_STACK,
		.frame =
			checked__resolve(profile, &profile->frame_ids, event->frame, MISSING_FRAME),
	};

	if (event->caller)
		stack.caller = checked__resolve(profile, &profile->stack_ids, event->caller,
						MISSING_STACK);
	stack.depth = profile->stacks[stack.caller].depth + 1;
	if (!checked__holds(profile, stack.depth <= MAX_PROFILE_DEPTH)) {
		checked__define(profile, &profile->stack_ids, event->id, stack.caller);
		return;
	}
	if (stack.depth == MAX_PROFILE_DEPTH)
		stack.frame = CUT_FRAME;
	stack.unreadable = profile->stacks[stack.caller].unreadable ||
			   profile->frames[stack.frame].kind == FRAME_UNKNOWN;
	stack.is_in_focus = profile->stacks[stack.caller].is_in_focus ||
			    profile->frames[stack.frame].is_in_focus;
	if (checked__define(profile, &profile->stack_ids, event->id, profile->stack_count))
		ARRAY_PUSH(profile->stacks, profile->stack_count, profile->stack_capacity, stack);
}

/* A process that outlived one recording of a merge may be met again in the next. */
static void link_to_earlier_part(struct profile *profile, uint32_t index)
{
	const struct process *process = &profile->processes[index];
	/* Equal texts are one string. */
	uint64_t key[] = { process->pid, process->ns_pid, (uintptr_t)process->host,
			   (uintptr_t)process->binary, (uintptr_t)process->container_id };
	uint32_t *latest = slots__at(&profile->vm_slots, key, sizeof(key), UNKNOWN_PROCESS);
	struct process *earlier = &profile->processes[*latest];

	if (earlier->outlived && !process->from_birth)
		earlier->continuation = index;
	*latest = index;
}

static void on_process(void *context, const struct event_process *event)
{
	struct profile *profile = context;
	struct process process = {
		.pid = event->pid,
		.ns_pid = event->ns_pid,
		.ruby = checked__keep_text(profile, event->ruby),
		.binary = checked__keep_text(profile, event->binary),
		.container_id = checked__keep_text(profile, event->container_id),
		.container_name = checked__keep_text(profile, event->container_name),
		.pod = checked__keep_text(profile, event->pod),
		.host = checked__keep_text(profile, event->host),
		.cpu = event->cpu.length ? checked__keep_text(profile, event->cpu) : "x86-64",
		.jit = "",
		.forked = event->parent != 0,
		.parent = checked__owner(profile, event->parent),
		.from_birth = event->from_birth,
		.has_cpu_time = event->has_cpu_time,
		.hides_gc = event->hides_gc,
		.is_stripped = event->is_stripped,
		.has_endpoints = event->has_endpoints,
		.since_ns = event->since_ns,
	};

	if (!checked__define(profile, &profile->process_ids, event->id, profile->process_count))
		return;
	ARRAY_PUSH(profile->processes, profile->process_count, profile->process_capacity, process);
	profile->names_hosts |= process.host[0] != '\0';
	link_to_earlier_part(profile, (uint32_t)profile->process_count - 1);
}

static void on_title(void *context, const struct event_title *event)
{
	struct process *process = checked__process(context, event->process);

	if (process)
		checked__replace_text(&process->title, event->title);
}

static void on_jit(void *context, const struct event_jit *event)
{
	struct process *process = checked__process(context, event->process);

	if (!process)
		return;
	process->jit_seen_off |= !event->unknown && !event->name.length && !process->readings.count;
	process->jit_told = !event->unknown;
	process->jit = checked__keep_text(context, event->name);
	process->jit_built_in = event->built_in;
	process->full_stats = event->full_stats;
}

static void on_process_end(void *context, const struct event_process_end *event)
{
	struct process *process = checked__process(context, event->process);

	if (!process)
		return;
	process->ended = !event->outlived;
	process->outlived = event->outlived;
	process->end = *event;
}

static void on_thread(void *context, const struct event_thread *event)
{
	struct profile *profile = context;
	struct thread thread = {
		.process = checked__resolve(profile, &profile->process_ids, event->process,
					    UNKNOWN_PROCESS),
		.tid = event->tid,
		.name = checked__keep_text(profile, event->name),
		.ractor = checked__keep_text(profile, event->ractor),
		.fiber = event->fiber,
		.endpoint = checked__add_name(profile, event->endpoint),
		.endpoint_kind =
			event->endpoint_kind == ENDPOINT_REQUEST ? ENDPOINT_REQUEST : ENDPOINT_JOB,
	};

	if (checked__define(profile, &profile->thread_ids, event->id, profile->thread_count))
		ARRAY_PUSH(profile->threads, profile->thread_count, profile->thread_capacity,
			   thread);
}

static void on_exit_windows(void *context, const struct event_exit_windows *event)
{
	struct profile *profile = context;
	struct process *process = checked__process(profile, event->process);

	if (process)
		window_totals__add(&process->windows, event, profile->duration_ns);
}

static void on_exit_counting(void *context, const struct event_exit_counting *event)
{
	struct process *process = checked__process(context, event->process);
	struct counting *counting;
	uint64_t at_ns;

	if (!process)
		return;
	counting = &process->counting;
	if (!counting->told)
		counting->changed_ns = process->since_ns;
	at_ns = event->at_ns > counting->changed_ns ? event->at_ns : counting->changed_ns;
	if (counting->now)
		counting->counted_ns += at_ns - counting->changed_ns;
	if (event->counting && !counting->ever) {
		counting->first_ns = at_ns;
		counting->late |= counting->told && at_ns > process->since_ns;
	}
	counting->late |= event->missed;
	counting->stopped |= counting->now && !event->counting;
	counting->ever |= event->counting;
	counting->now = event->counting;
	counting->changed_ns = at_ns;
	counting->told = true;
	if (event->reason.length)
		checked__replace_text(&counting->reason, event->reason);
}

static void on_invalidation_counting(void *context, const struct event_invalidation_counting *event)
{
	struct process *process = checked__process(context, event->process);

	if (!process)
		return;
	process->invalidations.missed |= event->missed;
	process->invalidations.unwatched |= event->unwatched;
	process->invalidations.yjit_reason = checked__keep_text(context, event->yjit_reason);
	process->invalidations.zjit_reason = checked__keep_text(context, event->zjit_reason);
}

#define AS_HANDLER_ROW(name, ...) .on_##name = counts__on_##name,

struct listener profile__listener(struct profile *profile)
{
	static const struct listener_handlers handlers = {
		.on_event = checked__begin_event,
		.on_start = on_start,
		.on_end = on_end,
		.on_command_failed = on_command_failed,
		.on_error = on_error,
		.on_clock = on_clock,
		.on_notice = on_notice,
		.on_lost = counts__on_lost,
		.on_string = on_string,
		.on_frame = on_frame,
		.on_stack = on_stack,
		.on_process = on_process,
		.on_title = on_title,
		.on_jit = on_jit,
		.on_process_end = on_process_end,
		.on_thread = on_thread,
		.on_cpu_time = counts__on_cpu_time,
		.on_cpu_limit = counts__on_cpu_limit,
		.on_memory = memory__on_reading,
		.on_moment = moments__on_moment,
		.on_request = moments__on_request,
		.on_request_step = moments__on_step,
		.on_allocations = counts__on_allocations,
		.on_calls = counts__on_calls,
		.on_exit_counting = on_exit_counting,
		.on_exit_windows = on_exit_windows,
		.on_exits = counts__on_exits,
		.on_invalidation_counting = on_invalidation_counting,
		.on_dispatches = counts__on_dispatches,
		.on_stats_reading = counters__on_reading,
		.on_stat = counters__on_stat,
		.on_crash = profile_failures__on_crash,
		.on_failure = profile_failures__on_failure,
		.on_failures_left_out = profile_failures__on_left_out,
		.on_compile_recording = compilations__on_recording,
		.on_instruction = compilations__on_instruction,
		.on_compile = compilations__on_compile,
		.on_compile_counter = compilations__on_counter,
		.on_compile_invalidated = compilations__on_invalidated,
		.on_futile_stubs = compilations__on_futile,
		.on_samples = counts__on_samples,
		PLAIN_COUNTS(AS_HANDLER_ROW)
	};

	return (struct listener){ &handlers, profile };
}
