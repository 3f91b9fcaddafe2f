#include "analysis/app/endpoints.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/cpu_time.h"
#include "analysis/exits/exit_parts.h"
#include "analysis/place_share.h"
#include "util/number_map.h"

#define TOO_OLD "its Ruby is older than 3.3, or an older release recorded it"
#define FIRST_READ_AS_NEW "4.1"

static const char *method_name_in(const char *label)
{
	return strrchr(label, '#') ?: "";
}

/* "OrdersController#index" may inherit `index`. A job has `perform`, and a route is a block. */
static uint32_t action_in(const struct profile *profile, const struct origins *origins,
			  const struct endpoint_time *endpoint, uint32_t stack)
{
	const char *wanted = method_name_in(profile__name(profile, endpoint->name));
	uint32_t found = MISSING_FRAME;

	if (!wanted[0] && endpoint->kind == ENDPOINT_JOB)
		wanted = "#perform";
	for (stack = origins__own_stack(origins, stack); stack != ROOT_STACK;
	     stack = origins__own_stack(origins, profile->stacks[stack].caller)) {
		const struct frame *frame = profile__leaf(profile, stack);
		const char *label = profile__name(profile, frame->label);
		bool is_block = text__after(label, "block ");

		if (wanted[0] ? !is_block && strcmp(method_name_in(label), wanted) == 0 : is_block)
			found = frame->method;
	}
	return found;
}

static bool is_outermost_call(const struct profile *profile, const struct endpoint_time *endpoint)
{
	const char *name = profile__name(profile, endpoint->name), *method = strpbrk(name, "#.");

	return method && strcmp(method + 1, "call") == 0 && !strstr(name, "Controller#");
}

bool endpoint_times__is_middleware(const struct endpoint_times *times,
				   const struct profile *profile, size_t index)
{
	return times->items[index].is_beside_actions &&
	       is_outermost_call(profile, &times->items[index]);
}

const char *endpoint_times__remark(const struct endpoint_times *times,
				   const struct profile *profile, size_t index)
{
	if (times->items[index].kind == ENDPOINT_JOB)
		return "job";
	return endpoint_times__is_middleware(times, profile, index) ? "middleware, action not known"
								    : NULL;
}

char *endpoint_times__title(const struct endpoint_times *times, const struct profile *profile,
			    size_t index)
{
	const char *name = profile__name(profile, times->items[index].name);
	const char *remark = endpoint_times__remark(times, profile, index);

	return remark ? xasprintf("%s (%s)", name, remark) : xstrdup(name);
}

static void add_process(struct endpoint_times *times, struct number_map *items,
			const struct profile *profile, const struct origins *origins,
			const struct process *process)
{
	double sample_s = cpu_time__of(profile, ALONE(process)).seconds /
			  (double)process->totals[COUNTED_SAMPLES];

	for (const struct count *count = process->counts;
	     count && count < process->counts + process->count_count; count++) {
		const struct thread *thread = &profile->threads[count->key.thread];
		struct endpoint_time *endpoint;

		if (thread->endpoint == NO_NAME)
			continue;
		if (!times->count || !number_map__get(items, thread->endpoint)) {
			ARRAY_PUSH(times->items, times->count, times->capacity,
				   (struct endpoint_time){ thread->endpoint, thread->endpoint_kind,
							   .action = MISSING_FRAME });
			number_map__set(items, thread->endpoint, times->count);
		}
		endpoint = &times->items[number_map__get(items, thread->endpoint) - 1];
		if (origins && endpoint->action == MISSING_FRAME &&
		    !is_outermost_call(profile, endpoint))
			endpoint->action = action_in(profile, origins, endpoint, count->key.stack);
		allocated__add(&endpoint->allocated, count);
		endpoint->waiting_ns += count->key.type == COUNTED_WAITS ? count->amount : 0;
		if (count_type__is_wait(count->key.type))
			endpoint->waits_ns[count->key.kind] += count->amount;
		if (count->key.type != COUNTED_SAMPLES)
			continue;
		endpoint->samples += count->amount;
		endpoint->gc_samples += count->key.kind == PLACE_GC ? count->amount : 0;
		endpoint->cpu_s = sample_s < 0 || endpoint->cpu_s < 0
					  ? -1
					  : endpoint->cpu_s + (double)count->amount * sample_s;
	}
}

static void note_actions(struct endpoint_times *times, const struct number_map *items,
			 const struct profile *profile, const struct process *process)
{
	bool has_actions = false;

	FOR_EACH_COUNT(count, ALONE(process), COUNTED_SAMPLES) {
		uint32_t item =
			number_map__get(items, profile->threads[count->key.thread].endpoint);

		has_actions =
			has_actions || (item && times->items[item - 1].kind == ENDPOINT_REQUEST &&
					!is_outermost_call(profile, &times->items[item - 1]));
	}
	FOR_EACH_COUNT(count, ALONE(process), COUNTED_SAMPLES) {
		uint32_t item =
			number_map__get(items, profile->threads[count->key.thread].endpoint);

		if (item)
			times->items[item - 1].is_beside_actions |= has_actions;
	}
}

static void make_key(const struct count *count, const void *context, uint64_t *key)
{
	key[0] = ((const struct profile *)context)->threads[count->key.thread].endpoint;
}

static void add_exits(struct endpoint_times *times, const struct profile *profile,
		      const struct process_list *processes)
{
	__cleanup(exit_parts__free) struct exit_parts parts =
		exit_parts__by(profile, processes, make_key, profile);
	struct exit_count all = side_exits__count(profile, processes);

	for (size_t i = 0; i < times->count; i++) {
		uint64_t key[TALLY_KEY_PARTS] = { times->items[i].name };

		times->items[i].exits =
			side_exits__part(&all, exit_parts__at(&parts, key), MARGIN_95);
	}
}

static int most_cpu_first(const void *left, const void *right)
{
	const struct endpoint_time *a = left, *b = right;

	return COMPARE(b->samples, a->samples) ?: COMPARE(b->waiting_ns, a->waiting_ns) ?: COMPARE(a->name, b->name);
}

const char *endpoints__why_too_new(const struct process_list *processes)
{
	FOR_EACH_PROCESS(process, processes) {
		if (!process->has_endpoints && strverscmp(process->ruby, FIRST_READ_AS_NEW) >= 0)
			return "its Ruby is newer than the rbloupe that recorded it";
	}
	return NULL;
}

struct endpoint_times endpoints__times(const struct profile *profile, const struct origins *origins,
				       const struct process_list *processes)
{
	struct endpoint_times times = {
		.samples = process_list__total(processes, COUNTED_SAMPLES),
		.reason = processes->count ? endpoints__why_too_new(processes) ?: TOO_OLD : NULL,
		.gc_reason = place_share__why_unknown_in(processes, PLACE_GC)
	};
	__cleanup(number_map__free) struct number_map items = { 0 };

	FOR_EACH_PROCESS(process, processes) {
		add_process(&times, &items, profile, origins, process);
		if (times.items)
			note_actions(&times, &items, profile, process);
		if (process->has_endpoints || times.count)
			times.reason = NULL;
	}
	if (times.count)
		add_exits(&times, profile, processes);
	SORT(times.items, times.count, most_cpu_first);
	return times;
}

void endpoint_times__free(struct endpoint_times *times)
{
	free(times->items);
}

void endpoint_times__rank(struct endpoint_times *times, const struct profile *profile,
			  enum measure_id id)
{
	__cleanup(tally__free) struct tally order = { 0 };
	struct endpoint_time *ranked = xcalloc(times->count, sizeof(*ranked));
	const struct measure *measure = &measures[id];

	for (size_t i = 0; i < times->count; i++) {
		const struct endpoint_time *time = &times->items[i];
		double amount =
			measure__has_type(measure, COUNTED_SAMPLES) ? (double)time->samples : 0;

		if (measure__has_type(measure, COUNTED_WAITS))
			amount += (double)time->waiting_ns * (double)profile->rate_hz / NS_PER_S;
		if (measure__has_type(measure, COUNTED_EXITS))
			amount += fmin(time->exits.value, LARGEST_FIGURE / (double)times->count);
		if (measure__has_type(measure, COUNTED_ALLOCATIONS))
			amount += (double)time->allocated.objects;
		if (measure__has_type(measure, COUNTED_ALLOCATED_BYTES))
			amount += (double)time->allocated.bytes;
		TALLY_ADD(&order, (uint64_t)amount, i);
	}
	tally__rank(&order);
	for (size_t i = 0; i < order.count; i++)
		ranked[i] = times->items[order.rows[i].key[0]];
	free(times->items);
	times->items = ranked;
	times->capacity = times->count;
}
