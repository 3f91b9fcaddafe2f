#include "profile/recent.h"

#include <stdlib.h>
#include <uthash.h>

#include "profile/intake/checked.h"

/* Clocks come a little over a second apart. */
#define CLOCK_SLACK_NS (NS_PER_S / 2)
#define MAX_TICKS (2 * MAX_RECENT_SECONDS)
/* No honest event comes near this, and it keeps every sum in range. */
#define MAX_AMOUNT (1ULL << 36)
#define MAX_CPU_NS (1ULL << 52)
#define MAX_WAIT_NS (1ULL << 46)

/* What came between two clocks. */
struct tick {
	uint64_t until_ns;
	uint64_t lost[LOSS_COUNT];
};

/* One process's part of a tick. */
struct slice {
	uint64_t clock;
	size_t counts;
	uint64_t cpu_ns, tracer_samples;
	bool has_windows;
	struct event_exit_windows windows;
};

struct recent_process {
	struct process process; /* first, for recent__id_of */
	uint64_t id;
	struct window_totals running; /* since it appeared, for the latest weight */
	char *ruby, *jit, *container_id, *container_name;
	struct memory_readings memory; /* only the last */
	struct slice *slices;
	size_t slice_count, slice_capacity;
	struct recent_thread *threads;
	UT_hash_handle hh;
};

struct recent_thread {
	uint64_t id;
	struct recent_process *member;
	struct recent_thread *next;
	uint32_t labels; /* one of the threads of `code` */
	UT_hash_handle hh;
};

struct recent {
	uint64_t length_ns, from_ns, clocks;
	struct profile *code;
	struct tick ticks[MAX_TICKS];
	size_t tick_count;
	struct recent_process *members;
	struct recent_thread *threads;
	struct number_map labels_of_endpoint; /* by its name */
};

struct recent *recent__new(unsigned int seconds)
{
	struct recent *recent = xcalloc(1, sizeof(*recent));

	recent->length_ns = seconds * NS_PER_S;
	recent->code = profile__new();
	recent->tick_count = 1;
	return recent;
}

static void remove_member(struct recent *recent, struct recent_process *member)
{
	for (struct recent_thread *thread; recent->threads && (thread = member->threads);) {
		member->threads = thread->next;
		HASH_DEL(recent->threads, thread);
		free(thread);
	}
	HASH_DEL(recent->members, member);
	free(member->process.title);
	free(member->process.counts);
	free(member->process.counting.reason);
	free(member->ruby);
	free(member->jit);
	free(member->container_id);
	free(member->container_name);
	free(member->slices);
	free(member);
}

void recent__free(struct recent *recent)
{
	while (recent->members)
		remove_member(recent, recent->members);
	number_map__free(&recent->labels_of_endpoint);
	profile__free(recent->code);
	free(recent);
}

const struct profile *recent__code(const struct recent *recent)
{
	return recent->code;
}

static struct recent_process *find_member(const struct recent *recent, uint64_t id)
{
	struct recent_process *member;

	HASH_FIND(hh, recent->members, &id, sizeof(id), member);
	return member;
}

static struct recent_thread *find_thread(const struct recent *recent, uint64_t id)
{
	struct recent_thread *thread;

	HASH_FIND(hh, recent->threads, &id, sizeof(id), thread);
	return thread;
}

static struct slice *current_slice(const struct recent *recent, struct recent_process *member)
{
	if (!member->slice_count || member->slices[member->slice_count - 1].clock != recent->clocks)
		ARRAY_PUSH(member->slices, member->slice_count, member->slice_capacity,
			   (struct slice){ .clock = recent->clocks });
	return &member->slices[member->slice_count - 1];
}

/* `amount` may have wrapped, to take a count out again. */
static void add_to_totals(struct process *process, const struct counted *key, uint64_t amount)
{
	process->totals[key->type] += amount;
	if (key->type == COUNTED_WAITS)
		process->waits_ns[key->kind] += amount;
	else
		(key->type == COUNTED_SAMPLES ? process->samples : process->exits)[key->kind] +=
			amount;
}

static void drop_first_slice(struct recent_process *member)
{
	struct process *process = &member->process;
	size_t counts = member->slices[0].counts;

	for (size_t i = 0; i < counts; i++)
		add_to_totals(process, &process->counts[i].key, -process->counts[i].amount);
	process->cpu_ns -= member->slices[0].cpu_ns;
	process->tracer_samples -= member->slices[0].tracer_samples;
	process->count_count -= counts;
	if (counts)
		memmove(process->counts, process->counts + counts,
			process->count_count * sizeof(*process->counts));
	memmove(member->slices, member->slices + 1, --member->slice_count * sizeof(struct slice));
}

static void on_clock(void *context, const struct event_clock *event)
{
	struct recent *recent = context;
	struct tick *ticks = recent->ticks;
	struct recent_process *member, *next;

	if (event->elapsed_ns < ticks[recent->tick_count - 1].until_ns)
		return;
	while (recent->tick_count == MAX_TICKS ||
	       (recent->tick_count &&
		event->elapsed_ns - ticks[0].until_ns + CLOCK_SLACK_NS > recent->length_ns)) {
		recent->from_ns = ticks[0].until_ns;
		memmove(ticks, ticks + 1, --recent->tick_count * sizeof(*ticks));
	}
	ticks[recent->tick_count++] = (struct tick){ .until_ns = event->elapsed_ns };
	recent->clocks++;
	HASH_ITER(hh, recent->members, member, next) {
		while (member->slice_count &&
		       recent->clocks - member->slices[0].clock >= recent->tick_count)
			drop_first_slice(member);
		if (member->process.ended && !member->process.count_count)
			remove_member(recent, member);
	}
}

static void on_lost(void *context, const struct event_lost *event)
{
	struct recent *recent = context;

	if (event->what < LOSS_COUNT && event->count < MAX_AMOUNT)
		recent->ticks[recent->tick_count - 1].lost[event->what] += event->count;
}

static const char *keep(char **slot, struct text text)
{
	checked__replace_text(slot, text);
	return *slot;
}

static void on_process(void *context, const struct event_process *event)
{
	struct recent *recent = context;
	struct recent_process *member;

	if (find_member(recent, event->id))
		return;
	member = xcalloc(1, sizeof(*member));
	member->id = event->id;
	member->process = (struct process){
		.pid = event->pid,
		.ruby = keep(&member->ruby, event->ruby),
		.container_id = keep(&member->container_id, event->container_id),
		.container_name = keep(&member->container_name, event->container_name),
		.binary = "",
		.pod = "",
		.host = "",
		.jit = "",
		.has_cpu_time = event->has_cpu_time,
		.hides_gc = event->hides_gc,
		.has_endpoints = event->has_endpoints,
		.since_ns = event->since_ns,
	};
	HASH_ADD(hh, recent->members, id, sizeof(member->id), member);
}

static void on_title(void *context, const struct event_title *event)
{
	struct recent_process *member = find_member(context, event->process);

	if (member)
		keep(&member->process.title, event->title);
}

static void on_jit(void *context, const struct event_jit *event)
{
	struct recent_process *member = find_member(context, event->process);

	if (!member)
		return;
	member->process.jit = keep(&member->jit, event->name);
	member->process.jit_told = !event->unknown;
	member->process.jit_built_in = event->built_in;
}

static void on_memory(void *context, const struct event_memory *event)
{
	struct recent_process *member = find_member(context, event->process);

	if (!member)
		return;
	member->memory.last = *event;
	member->process.memory = &member->memory;
}

static void on_process_end(void *context, const struct event_process_end *event)
{
	struct recent_process *member = find_member(context, event->process);

	if (member)
		member->process.ended = true;
}

/* All threads in an endpoint share one entry, so these grow with its names and not with time. */
static uint32_t labels_of(struct recent *recent, const struct event_thread *event)
{
	struct profile *code = recent->code;
	struct thread shared = code->threads[UNKNOWN_THREAD];

	shared.endpoint = checked__add_name(code, event->endpoint);
	shared.endpoint_kind =
		event->endpoint_kind == ENDPOINT_REQUEST ? ENDPOINT_REQUEST : ENDPOINT_JOB;
	if (shared.endpoint == NO_NAME)
		return UNKNOWN_THREAD;
	if (!number_map__get(&recent->labels_of_endpoint, shared.endpoint)) {
		number_map__set(&recent->labels_of_endpoint, shared.endpoint, code->thread_count);
		ARRAY_PUSH(code->threads, code->thread_count, code->thread_capacity, shared);
	}
	return number_map__get(&recent->labels_of_endpoint, shared.endpoint);
}

static void on_thread(void *context, const struct event_thread *event)
{
	struct recent *recent = context;
	struct recent_process *member = find_member(recent, event->process);
	struct recent_thread *thread;

	if (!member || find_thread(recent, event->id))
		return;
	thread = COPY_OF((struct recent_thread){ event->id, member, .next = member->threads,
						 .labels = labels_of(recent, event) });
	member->threads = thread;
	HASH_ADD(hh, recent->threads, id, sizeof(thread->id), thread);
}

static void add_count(struct recent *recent, struct counted key, uint64_t thread, uint64_t stack,
		      uint64_t amount, const struct event_exits *exits)
{
	const struct recent_thread *counted = find_thread(recent, thread);
	struct recent_process *member = counted ? counted->member : NULL;
	struct process *process;
	struct weighed weighed = { 0 };
	struct slice *slice;

	if (!member || !amount || amount >= (key.type == COUNTED_WAITS ? MAX_WAIT_NS : MAX_AMOUNT))
		return;
	process = &member->process;
	slice = current_slice(recent, member);
	if (exits)
		weighed =
			weighed__of((double)amount, window_totals__weight(&member->running, exits));
	key.thread = counted->labels;
	key.group = member->running.group;
	key.stack = stack ? checked__resolve(recent->code, &recent->code->stack_ids, stack,
					     MISSING_STACK)
			  : NO_STACK;
	ARRAY_PUSH(process->counts, process->count_count, process->count_capacity,
		   (struct count){ key, amount, weighed });
	slice->counts++;
	add_to_totals(process, &key, amount);
}

static void on_samples(void *context, const struct event_samples *event)
{
	struct counted key = { .type = COUNTED_SAMPLES, .kind = (uint32_t)event->place };

	if (event->place < PLACE_COUNT)
		add_count(context, key, event->thread, event->stack, event->count, NULL);
}

static void on_allocations(void *context, const struct event_allocations *event)
{
	add_count(context, (struct counted){ .type = COUNTED_ALLOCATIONS }, event->thread,
		  event->stack, event->count, NULL);
}

static void on_waits(void *context, const struct event_waits *event)
{
	struct counted key = { .type = COUNTED_WAITS, .kind = (uint32_t)event->wait };

	if (event->wait < WAIT_COUNT && event->wait != WAIT_IDLE)
		add_count(context, key, event->thread, event->stack, event->ns, NULL);
}

static void on_cpu_time(void *context, const struct event_cpu_time *event)
{
	struct recent_process *member = find_member(context, event->process);
	struct slice *slice;

	if (!member || event->ns >= MAX_CPU_NS || event->tracer_samples >= MAX_AMOUNT)
		return;
	slice = current_slice(context, member);
	slice->cpu_ns += event->ns;
	slice->tracer_samples += event->tracer_samples;
	member->process.cpu_ns += event->ns;
	member->process.tracer_samples += event->tracer_samples;
}

static void on_exits(void *context, const struct event_exits *event)
{
	struct recent *recent = context;
	struct counted key = { .type = COUNTED_EXITS,
			       .kind = EXIT_KIND_SIDE,
			       .insn = checked__name(recent->code, event->insn) };

	if (event->kind == EXIT_KIND_SIDE)
		add_count(recent, key, event->thread, event->stack, event->count, event);
}

static void on_exit_windows(void *context, const struct event_exit_windows *event)
{
	struct recent *recent = context;
	struct recent_process *member = find_member(recent, event->process);
	struct slice *slice = member ? current_slice(recent, member) : NULL;

	if (!slice)
		return;
	if (slice->has_windows) {
		ARRAY_PUSH(member->slices, member->slice_count, member->slice_capacity,
			   (struct slice){ .clock = recent->clocks });
		slice = current_slice(recent, member);
	}
	slice->has_windows = true;
	slice->windows = *event;
	window_totals__add(&member->running, event, recent->clocks * NS_PER_S);
}

/* `changed_ns` is kept as the time from which no exit has been missed. */
static void on_exit_counting(void *context, const struct event_exit_counting *event)
{
	struct recent_process *member = find_member(context, event->process);
	struct counting *counting;

	if (!member)
		return;
	counting = &member->process.counting;
	counting->changed_ns = event->missed ? recent__span(context).until_ns : event->at_ns;
	counting->now = event->counting;
	counting->ever |= event->counting;
	if (event->reason.length)
		keep(&counting->reason, event->reason);
}

static void on_event(void *context, const struct event *event)
{
	struct recent *recent = context;

	if (event->kind == EVENT_start || event->kind == EVENT_string ||
	    event->kind == EVENT_frame || event->kind == EVENT_stack)
		listener__emit(profile__listener(recent->code), event);
}

struct listener recent__listener(struct recent *recent)
{
	static const struct listener_handlers handlers = {
		.on_event = on_event,
		.on_clock = on_clock,
		.on_lost = on_lost,
		.on_process = on_process,
		.on_title = on_title,
		.on_jit = on_jit,
		.on_memory = on_memory,
		.on_process_end = on_process_end,
		.on_thread = on_thread,
		.on_samples = on_samples,
		.on_waits = on_waits,
		.on_allocations = on_allocations,
		.on_cpu_time = on_cpu_time,
		.on_exits = on_exits,
		.on_exit_windows = on_exit_windows,
		.on_exit_counting = on_exit_counting,
	};

	return (struct listener){ &handlers, recent };
}

struct recent_span recent__span(const struct recent *recent)
{
	struct recent_span span = { .clocks = recent->clocks,
				    .from_ns = recent->from_ns,
				    .until_ns = recent->ticks[recent->tick_count - 1].until_ns };

	for (size_t i = 0; i < recent->tick_count; i++)
		for (size_t what = 0; what < LOSS_COUNT; what++)
			span.lost[what] += recent->ticks[i].lost[what];
	return span;
}

struct process_list recent__processes(const struct recent *recent)
{
	struct process_list list = { xcalloc(HASH_COUNT(recent->members), sizeof(*list.items)), 0 };

	for (struct recent_process *member = recent->members; member; member = member->hh.next) {
		const struct slice *slices = member->slices;

		member->process.windows = (struct window_totals){ 0 };
		for (size_t i = 0; i < member->slice_count; i++)
			if (slices[i].has_windows)
				window_totals__add(&member->process.windows, &slices[i].windows,
						   slices[i].clock * NS_PER_S);
		list.items[list.count++] = &member->process;
	}
	return list;
}

uint64_t recent__id_of(const struct process *process)
{
	return ((const struct recent_process *)process)->id;
}
