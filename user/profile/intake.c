/* Adds events to a profile. They are untrusted: this is where they are checked. */
#include <stdlib.h>

#include "profile/side_exits.h"
#include "util/escape.h"

#define MAX_TEXT_BYTES 4096
#define MAX_NOTICES 1000
#define MAX_RATE_HZ 1000000
/* The largest count that every JSON reader keeps exactly. */
#define MAX_TOTAL (1ULL << 53)
#define MAX_TOTAL_NS ((uint64_t)INT64_MAX)

/* Returns the condition, and counts an inconsistency if it is false. */
static bool holds(struct profile *profile, bool condition)
{
	profile->inconsistencies += !condition;
	return condition;
}

static char *copy_text(struct text text)
{
	bool cut = text.length > MAX_TEXT_BYTES;
	struct buffer copy = { 0 };

	escape__utf8(&copy, text.bytes, cut ? MAX_TEXT_BYTES : text.length);
	if (cut)
		buffer__add(&copy, "...");
	return buffer__take(&copy);
}

static void replace_text(char **slot, struct text text)
{
	free(*slot);
	*slot = copy_text(text);
}

static uint32_t add_name(struct profile *profile, struct text text)
{
	__cleanup(cleanup_free) char *copy = copy_text(text);

	return interner__add_string(&profile->names, copy);
}

static const char *keep_text(struct profile *profile, struct text text)
{
	return profile__name(profile, add_name(profile, text));
}

/* Gives an id its index, unless it is 0 or taken. */
static bool define(struct profile *profile, struct id_map *map, uint64_t id, size_t index)
{
	uint32_t taken;

	if (!holds(profile, id && index < UINT32_MAX && !id_map__find(map, id, &taken)))
		return false;
	id_map__add(map, id, (uint32_t)index);
	return true;
}

static uint32_t resolve(struct profile *profile, const struct id_map *map, uint64_t id,
			uint32_t placeholder)
{
	uint32_t index = placeholder;

	holds(profile, id_map__find(map, id, &index));
	return index;
}

static uint32_t resolve_name(struct profile *profile, uint64_t id)
{
	return id ? resolve(profile, &profile->name_ids, id, NO_NAME) : NO_NAME;
}

static uint32_t resolve_owner(struct profile *profile, uint64_t id)
{
	return id ? resolve(profile, &profile->process_ids, id, UNKNOWN_PROCESS) : UNKNOWN_PROCESS;
}

/* NULL for a missing process: the states of several must not mix in the placeholder. */
static struct process *find_process(struct profile *profile, uint64_t id)
{
	uint32_t index = resolve(profile, &profile->process_ids, id, UNKNOWN_PROCESS);

	return index == UNKNOWN_PROCESS ? NULL : &profile->processes[index];
}

/* The index that a key has; a new key gets `next`. */
static uint32_t slot_of(struct slots *slots, const void *key, size_t size, size_t next)
{
	uint32_t number = interner__add(&slots->keys, key, size);

	if (number == slots->count)
		ARRAY_PUSH(slots->indexes, slots->count, slots->capacity, (uint32_t)next);
	return slots->indexes[number];
}

static void on_start(void *context, const struct event_start *event)
{
	struct profile *profile = context;

	if (!holds(profile, !profile->started))
		return;
	profile->started = true;
	profile->unix_ns = event->unix_ns;
	profile->rate_hz = holds(profile, event->rate_hz <= MAX_RATE_HZ) ? event->rate_hz : 0;
	profile->version = keep_text(profile, event->version);
	profile->host = keep_text(profile, event->host);
	profile->kernel = keep_text(profile, event->kernel);
	profile->target = keep_text(profile, event->target);
	profile->exits_mode = keep_text(profile, event->exits);
	profile->wall = event->wall;
	profile->native = event->native;
}

static void on_end(void *context, const struct event_end *event)
{
	struct profile *profile = context;

	profile->ended = true;
	profile->tracer = *event;
}

static void on_clock(void *context, const struct event_clock *event)
{
	struct profile *profile = context;

	if (holds(profile, event->elapsed_ns >= profile->duration_ns))
		profile->duration_ns = event->elapsed_ns;
}

static void on_notice(void *context, const struct event_notice *event)
{
	struct profile *profile = context;
	struct notice notice = { .process = resolve_owner(profile, event->process) };
	uint32_t key[2] = { notice.process };

	if (profile->notice_count == MAX_NOTICES) {
		profile->notices_left_out++;
		return;
	}
	key[1] = add_name(profile, event->message);
	notice.message = profile__name(profile, key[1]);
	if (interner__add(&profile->notice_keys, key, sizeof(key)) == profile->notice_count)
		ARRAY_PUSH(profile->notices, profile->notice_count, profile->notice_capacity,
			   notice);
}

static void on_lost(void *context, const struct event_lost *event)
{
	struct profile *profile = context;

	if (!holds(profile, event->what < LOSS_COUNT &&
				    event->count <= MAX_TOTAL - profile->lost[event->what]))
		return;
	profile->lost[event->what] += event->count;
	profile->processes[resolve_owner(profile, event->process)].lost[event->what] +=
		event->count;
}

static void on_string(void *context, const struct event_string *event)
{
	struct profile *profile = context;

	define(profile, &profile->name_ids, event->id, add_name(profile, event->bytes));
}

static uint32_t method_of(struct profile *profile, const struct frame *frame)
{
	int64_t key[] = { frame->kind, frame->label, frame->path, frame->first_line };

	return slot_of(&profile->method_slots, key, sizeof(key), profile->frame_count);
}

static void on_frame(void *context, const struct event_frame *event)
{
	struct profile *profile = context;
	struct frame frame = {
		.kind = holds(profile, event->kind < FRAME_KIND_COUNT) ? event->kind
								       : FRAME_UNKNOWN,
		.label = resolve_name(profile, event->label),
		.path = resolve_name(profile, event->path),
		.line = event->line,
		.first_line = event->first_line,
	};
	uint32_t name;

	if (event->label && !id_map__find(&profile->name_ids, event->label, &name)) {
		define(profile, &profile->frame_ids, event->id, MISSING_FRAME);
	} else if (define(profile, &profile->frame_ids, event->id, profile->frame_count)) {
		frame.method = method_of(profile, &frame);
		ARRAY_PUSH(profile->frames, profile->frame_count, profile->frame_capacity, frame);
	}
}

/* A caller is looked up before its callee is defined, so stacks cannot form a cycle. */
static void on_stack(void *context, const struct event_stack *event)
{
	struct profile *profile = context;
	struct stack stack = {
		.caller = ROOT_STACK,
		.frame = resolve(profile, &profile->frame_ids, event->frame, MISSING_FRAME),
	};

	if (event->caller)
		stack.caller = resolve(profile, &profile->stack_ids, event->caller, MISSING_STACK);
	stack.depth = profile->stacks[stack.caller].depth + 1;
	if (!holds(profile, stack.depth <= MAX_STACK_DEPTH)) {
		define(profile, &profile->stack_ids, event->id, stack.caller);
		return;
	}
	if (stack.depth == MAX_STACK_DEPTH)
		stack.frame = CUT_FRAME;
	stack.unreadable = profile->stacks[stack.caller].unreadable ||
			   profile->frames[stack.frame].kind == FRAME_UNKNOWN;
	if (define(profile, &profile->stack_ids, event->id, profile->stack_count))
		ARRAY_PUSH(profile->stacks, profile->stack_count, profile->stack_capacity, stack);
}

static void on_process(void *context, const struct event_process *event)
{
	struct profile *profile = context;
	struct process process = {
		.pid = event->pid,
		.ns_pid = event->ns_pid,
		.ruby = keep_text(profile, event->ruby),
		.binary = keep_text(profile, event->binary),
		.container_id = keep_text(profile, event->container_id),
		.container_name = keep_text(profile, event->container_name),
		.pod = keep_text(profile, event->pod),
		.jit = "",
		.forked = event->parent != 0,
		.parent = event->parent ? resolve(profile, &profile->process_ids, event->parent,
						  UNKNOWN_PROCESS)
					: UNKNOWN_PROCESS,
		.from_birth = event->from_birth,
		.since_ns = event->since_ns,
	};

	if (define(profile, &profile->process_ids, event->id, profile->process_count))
		ARRAY_PUSH(profile->processes, profile->process_count, profile->process_capacity,
			   process);
}

static void on_title(void *context, const struct event_title *event)
{
	struct process *process = find_process(context, event->process);

	if (process)
		replace_text(&process->title, event->title);
}

static void on_jit(void *context, const struct event_jit *event)
{
	struct process *process = find_process(context, event->process);

	if (!process)
		return;
	process->jit_seen_off |= !event->unknown && !event->name.length && !process->readings.count;
	process->jit_told = !event->unknown;
	process->jit = keep_text(context, event->name);
	process->jit_built_in = event->built_in;
	process->full_stats = event->full_stats;
}

static void on_process_end(void *context, const struct event_process_end *event)
{
	struct process *process = find_process(context, event->process);

	if (!process)
		return;
	process->ended = true;
	process->end = *event;
}

static void on_thread(void *context, const struct event_thread *event)
{
	struct profile *profile = context;
	struct thread thread = {
		.process = resolve(profile, &profile->process_ids, event->process, UNKNOWN_PROCESS),
		.tid = event->tid,
		.name = keep_text(profile, event->name),
		.ractor = keep_text(profile, event->ractor),
		.fiber = event->fiber,
	};

	if (define(profile, &profile->thread_ids, event->id, profile->thread_count))
		ARRAY_PUSH(profile->threads, profile->thread_count, profile->thread_capacity,
			   thread);
}

static void add_to_totals(struct profile *profile, struct process *process,
			  const struct count_key *key, uint64_t amount)
{
	profile->totals[key->measure] += amount;
	process->totals[key->measure] += amount;
	if (key->measure == MEASURE_EXITS)
		process->exits[key->kind] += amount;
	if (key->measure != MEASURE_SAMPLES)
		return;
	process->samples[key->kind] += amount;
	if (profile->stacks[key->stack].unreadable)
		profile->unreadable_samples += amount;
}

static void store_count(struct profile *profile, const struct count_key *key, uint64_t amount)
{
	struct process *process = &profile->processes[profile->threads[key->thread].process];
	uint32_t slot = slot_of(&profile->count_slots, key, sizeof(*key), process->count_count);

	if (slot == process->count_count)
		ARRAY_PUSH(process->counts, process->count_count, process->count_capacity,
			   (struct count){ .key = *key });
	process->counts[slot].amount += amount;
	process->counts[slot].estimate +=
		(double)amount * (process->windows.told ? process->windows.weight : 1);
	add_to_totals(profile, process, key, amount);
}

static void add_count(struct profile *profile, struct count_key key, uint64_t thread,
		      uint64_t stack, uint64_t amount)
{
	uint64_t limit = key.measure == MEASURE_WAITS ? MAX_TOTAL_NS : MAX_TOTAL;

	if (!amount || !holds(profile, amount <= limit - profile->totals[key.measure]))
		return;
	key.thread = resolve(profile, &profile->thread_ids, thread, UNKNOWN_THREAD);
	key.stack = stack ? resolve(profile, &profile->stack_ids, stack, MISSING_STACK) : NO_STACK;
	store_count(profile, &key, amount);
}

static void on_samples(void *context, const struct event_samples *event)
{
	struct count_key key = { .measure = MEASURE_SAMPLES, .kind = (uint32_t)event->place };

	if (holds(context, event->place < PLACE_COUNT))
		add_count(context, key, event->thread, event->stack, event->count);
}

static void on_waits(void *context, const struct event_waits *event)
{
	struct count_key key = { .measure = MEASURE_WAITS, .kind = WAIT_BLOCKED };

	if (event->wait < WAIT_COUNT)
		key.kind = (uint32_t)event->wait;
	add_count(context, key, event->thread, event->stack, event->ns);
}

static uint32_t keep_operands(struct profile *profile, uint64_t receiver, uint64_t argument,
			      uint64_t call, uint64_t call_traits)
{
	struct operands operands = { resolve_name(profile, receiver),
				     resolve_name(profile, argument), resolve_name(profile, call),
				     call_traits & (CALL_HAS_SPLAT | CALL_PASSES_BLOCK) };

	return receiver || call ? interner__add(&profile->operands, &operands, sizeof(operands)) + 1
				: 0;
}

static void on_dispatches(void *context, const struct event_dispatches *event)
{
	struct profile *profile = context;
	struct count_key key = {
		.measure = MEASURE_DISPATCHES,
		.thread = resolve(profile, &profile->thread_ids, event->thread, UNKNOWN_THREAD),
		.stack = resolve(profile, &profile->stack_ids, event->stack, MISSING_STACK),
		.operands = keep_operands(profile, event->receiver, 0, event->call, 0),
	};
	const struct process *process = &profile->processes[profile->threads[key.thread].process];
	const uint64_t *totals = process->totals;

	if (!holds(profile,
		   event->depth && event->depth < profile->stacks[key.stack].depth &&
			   event->count <= totals[MEASURE_SAMPLES] - totals[MEASURE_DISPATCHES]))
		return;
	if (profile->stacks[profile__ruby_stack(profile, key.stack)].depth > event->depth + 1)
		key.kind = DISPATCH_DEEPER;
	while (profile->stacks[key.stack].depth > event->depth)
		key.stack = profile->stacks[key.stack].caller;
	if (event->count)
		store_count(profile, &key, event->count);
}

static void on_exits(void *context, const struct event_exits *event)
{
	/* A kind from a later release is still known not to be a side exit. */
	struct count_key key = {
		.measure = MEASURE_EXITS,
		.kind = event->kind < EXIT_KIND_COUNT ? event->kind : EXIT_KIND_UNCLASSIFIED,
		.insn = resolve_name(context, event->insn),
		.operands = keep_operands(context, event->receiver, event->argument, event->call,
					  event->call_traits),
	};

	add_count(context, key, event->thread, event->stack, event->count);
}

static void on_exit_windows(void *context, const struct event_exit_windows *event)
{
	struct process *process = find_process(context, event->process);

	if (process)
		side_exits__add_windows(process, event);
}

static void on_exit_counting(void *context, const struct event_exit_counting *event)
{
	struct process *process = find_process(context, event->process);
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
		replace_text(&counting->reason, event->reason);
}

static void on_invalidation_counting(void *context, const struct event_invalidation_counting *event)
{
	struct process *process = find_process(context, event->process);

	if (!process)
		return;
	process->invalidations.missed |= event->missed;
	process->invalidations.yjit_reason = keep_text(context, event->yjit_reason);
	process->invalidations.zjit_reason = keep_text(context, event->zjit_reason);
}

static void on_invalidations(void *context, const struct event_invalidations *event)
{
	struct count_key key = { .measure = MEASURE_INVALIDATIONS, .kind = (uint32_t)event->kind };

	if (holds(context, event->kind < INVALIDATION_KIND_COUNT))
		add_count(context, key, event->thread, event->stack, event->count);
}

static void on_stats_reading(void *context, const struct event_stats_reading *event)
{
	struct profile *profile = context;
	struct process *process = find_process(profile, event->process);

	if (!process)
		return;
	process->readings.from_fork |= event->at_fork && !process->readings.count;
	process->readings.count++;
	process->readings.at_exit = event->at_exit;
}

static void on_stat(void *context, const struct event_stat *event)
{
	struct profile *profile = context;
	struct process *process = find_process(profile, event->process);
	struct counter counter = { .name = resolve_name(profile, event->name),
				   .first = event->value };
	uint64_t key[] = { event->process, counter.name };
	struct readings *readings;
	uint32_t slot;

	if (!process || counter.name == NO_NAME || !holds(profile, process->readings.count))
		return;
	readings = &process->readings;
	counter.in_first_reading = readings->count == 1;
	slot = slot_of(&profile->counter_slots, key, sizeof(key), readings->counter_count);
	if (slot == readings->counter_count)
		ARRAY_PUSH(readings->counters, readings->counter_count, readings->counter_capacity,
			   counter);
	readings->counters[slot].last = event->value;
	readings->counters[slot].withdrawn = event->withdrawn;
}

struct listener profile__listener(struct profile *profile)
{
	static const struct listener_handlers handlers = {
		.on_start = on_start,
		.on_end = on_end,
		.on_clock = on_clock,
		.on_notice = on_notice,
		.on_lost = on_lost,
		.on_string = on_string,
		.on_frame = on_frame,
		.on_stack = on_stack,
		.on_process = on_process,
		.on_title = on_title,
		.on_jit = on_jit,
		.on_process_end = on_process_end,
		.on_thread = on_thread,
		.on_samples = on_samples,
		.on_waits = on_waits,
		.on_exit_counting = on_exit_counting,
		.on_exit_windows = on_exit_windows,
		.on_exits = on_exits,
		.on_invalidation_counting = on_invalidation_counting,
		.on_invalidations = on_invalidations,
		.on_dispatches = on_dispatches,
		.on_stats_reading = on_stats_reading,
		.on_stat = on_stat,
	};

	return (struct listener){ &handlers, profile };
}
