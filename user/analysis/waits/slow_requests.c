#include "analysis/waits/slow_requests.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/app/endpoints.h"
#include "profile/names.h"

/* With its ends less certain than both of these, a duration is only a lower bound. */
#define MOST_DOUBT_NS (100 * NS_PER_MS)
#define MOST_DOUBT_SHARE 0.1

const char *moment__state(const struct moment *moment)
{
	if (moment->is_wait)
		return wait_names[moment->state];
	return moment->state == PLACE_GC ? "GC" : "running";
}

static struct figure duration_of(const struct event_request *event)
{
	double sure_s = (double)event->ns / NS_PER_S;
	double doubt_s = (double)(event->before_ns + event->after_ns) / NS_PER_S;

	if (!event->has_start || !event->has_end ||
	    doubt_s > fmax((double)MOST_DOUBT_NS / NS_PER_S, MOST_DOUBT_SHARE * sure_s))
		return figure__at_least(figure__exact(sure_s), "its start or its end was not seen");
	return (struct figure){ FIGURE_ESTIMATE,      true,
				sure_s + doubt_s / 2, sure_s,
				sure_s + doubt_s,     .interval = { sure_s, sure_s + doubt_s } };
}

static void find_top(struct slow_request *request, const struct origins *origins)
{
	const struct moments *steps = &request->seen->steps;
	__cleanup(tally__free) struct tally lines = { 0 }, states = { 0 };

	for (size_t i = 0; i < steps->count; i++)
		TALLY_ADD(&lines, steps->items[i].ns,
			  origins__own_frame(origins, steps->items[i].stack));
	tally__rank(&lines);
	if (!lines.count)
		return;
	request->frame = (uint32_t)lines.rows[0].key[0];
	for (const struct moment *step = steps->items; step < steps->items + steps->count; step++)
		if (origins__own_frame(origins, step->stack) == request->frame)
			TALLY_ADD(&states, step->ns, step->is_wait,
				  step->is_wait || step->state == PLACE_GC ? step->state
									   : PLACE_JIT);
	tally__rank(&states);
	request->state = moment__state(&(struct moment){ .is_wait = states.rows[0].key[0],
							 .state = (uint8_t)states.rows[0].key[1] });
}

static int slowest_first(const void *left, const void *right)
{
	const struct slow_request *a = left, *b = right;

	return COMPARE(b->duration.value, a->duration.value) ?: COMPARE(a->start_s, b->start_s) ?: COMPARE(a->seen->thread, b->seen->thread);
}

static struct slow_request judge(const struct seen_request *seen, const struct origins *origins)
{
	const struct event_request *event = &seen->event;
	struct slow_request request = {
		seen, ((double)event->until_ns - (double)event->ns) / NS_PER_S, duration_of(event),
		event->cpu_ns ? (double)event->cpu_ns / NS_PER_S : -1, .frame = MISSING_FRAME
	};

	find_top(&request, origins);
	return request;
}

static bool is_in_focus(const struct profile *profile, const struct moments *steps)
{
	bool is_inside = !profile->view.focus;

	for (size_t i = 0; i < steps->count; i++)
		is_inside |= profile->stacks[steps->items[i].stack].is_in_focus;
	return is_inside;
}

/* As under Falcon. A fiber that a followed request resumes is part of that one. */
static bool has_requests_in_fibers(const struct profile *profile, const struct process *process)
{
	for (size_t i = 0; !process->requests && i < process->count_count; i++) {
		const struct thread *thread = &profile->threads[process->counts[i].key.thread];

		if (thread->fiber && thread->endpoint != NO_NAME)
			return true;
	}
	return false;
}

struct slow_requests slow_requests__of(const struct profile *profile, const struct origins *origins,
				       const struct process_list *processes)
{
	const struct request_store *store = &profile->requests;
	struct slow_requests requests = { .items = xcalloc(store->slowest_count,
							   sizeof(*requests.items)) };
	bool has_endpoints = !processes->count, has_followed = false, has_fibers = false;

	FOR_EACH_PROCESS(process, processes) {
		has_endpoints |= process->has_endpoints;
		has_followed |= process->requests > 0;
		has_fibers |= has_requests_in_fibers(profile, process);
		requests.left_out += process->slow_requests;
		for (size_t i = 0; process->slow_requests && i < store->slowest_count; i++) {
			const struct seen_request *seen = &store->slowest[i];

			if (profile__process_of(profile, seen->thread) != process)
				continue;
			requests.left_out--;
			if (is_in_focus(profile, &seen->steps))
				requests.items[requests.count++] = judge(seen, origins);
		}
	}
	SORT(requests.items, requests.count, slowest_first);
	if (!requests.count && !profile->slow_ns)
		requests.reason = "an older release recorded it";
	else if (!requests.count && !has_endpoints)
		requests.reason = endpoints__why_too_new(processes) ?: "its Ruby is older than 3.3";
	else if (has_fibers && !has_followed)
		requests.reason = "its requests run in fibers, which are not followed";
	else if (has_fibers)
		requests.caveat = "Those that run in fibers are not followed, and are missing.";
	else if (!profile->wall)
		requests.caveat = "Only time on a CPU was seen, so one that mostly waited may be "
				  "missing. `--wall` would show the rest.";
	return requests;
}

void slow_requests__free(struct slow_requests *requests)
{
	free(requests->items);
}
