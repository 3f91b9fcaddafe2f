#include "profile/intake/moments.h"

#include <stdlib.h>

#include "profile/intake/checked.h"
#include "profile/intake/counts.h"

/* No honest time comes near this, and it keeps the sums of a request's in range. */
#define MAX_NS (1ULL << 52)
#define MAX_STEPS 2048

/* As for counts, a wait of a kind from a later release is still a wait. */
static bool resolve(struct profile *profile, struct moment *moment, uint64_t thread, uint64_t stack,
		    uint64_t state)
{
	moment->thread = checked__resolve(profile, &profile->thread_ids, thread, UNKNOWN_THREAD);
	moment->stack = checked__resolve(profile, &profile->stack_ids, stack, MISSING_STACK);
	moment->state = moment->is_wait && state >= WAIT_COUNT ? WAIT_BLOCKED : (uint8_t)state;
	return checked__holds(profile,
			      (moment->is_wait || state < PLACE_COUNT) && moment->ns < MAX_NS);
}

void moments__on_moment(void *context, const struct event_moment *event)
{
	struct moment moment = { event->at_ns, event->wait_ns, .is_wait = event->wait_ns };
	struct profile *profile = context;
	struct moments *all = &profile->timeline.moments;
	struct process *process;

	if (!resolve(profile, &moment, event->thread, event->stack, event->state))
		return;
	counts__add_moment(profile, event, moment.state);
	process = profile__process_of(profile, moment.thread);
	process->walked_waits += moment.is_wait && moment.state != WAIT_IDLE;
	process->thins_waits |= event->waits > 1;
	if (profile->timeline.keeps_moments)
		ARRAY_PUSH(all->items, all->count, all->capacity, moment);
}

/* A free place, or that of the quickest if this one is slower; else NULL. */
static struct seen_request *make_room(struct request_store *store, uint64_t ns)
{
	struct seen_request *quickest = store->slowest;

	if (store->slowest_count < MAX_SLOW_REQUESTS)
		return &store->slowest[store->slowest_count++];
	for (size_t i = 1; i < MAX_SLOW_REQUESTS; i++)
		if (store->slowest[i].event.ns < quickest->event.ns)
			quickest = &store->slowest[i];
	if (quickest->event.ns >= ns)
		return NULL;
	free(quickest->steps.items);
	return quickest;
}

void moments__on_request(void *context, const struct event_request *event)
{
	struct profile *profile = context;
	struct request_store *store = &profile->requests;
	struct seen_request request = { checked__resolve(profile, &profile->thread_ids,
							 event->thread, UNKNOWN_THREAD),
					.event = *event };

	store->open = NULL;
	if (!checked__holds(profile, (event->ns | event->before_ns | event->after_ns |
				      event->cpu_ns) < MAX_NS))
		return;
	profile__process_of(profile, request.thread)->requests++;
	if (profile->timeline.keeps_moments)
		ARRAY_PUSH(store->all, store->count, store->capacity, request);
	if (!event->is_slow || event->ns < profile->slow_ns)
		return;
	profile__process_of(profile, request.thread)->slow_requests++;
	store->open = make_room(store, event->ns);
	if (store->open)
		*store->open = request;
}

void moments__on_step(void *context, const struct event_request_step *event)
{
	struct moment step = { event->offset_ns, event->ns, .is_wait = event->is_wait };
	struct profile *profile = context;
	struct seen_request *request = profile->requests.open;
	struct moments *steps = request ? &request->steps : NULL;
	uint64_t reached_ns;

	if (!resolve(profile, &step, event->thread, event->stack, event->state) || !steps)
		return;
	reached_ns = steps->count ? steps->items[steps->count - 1].at_ns +
					    steps->items[steps->count - 1].ns
				  : 0;
	if (checked__holds(profile, steps->count < MAX_STEPS && step.at_ns >= reached_ns &&
					    step.at_ns < request->event.ns &&
					    step.ns <= request->event.ns - step.at_ns))
		ARRAY_PUSH(steps->items, steps->count, steps->capacity, step);
}

void moments__free(struct profile *profile)
{
	for (size_t i = 0; i < profile->requests.slowest_count; i++)
		free(profile->requests.slowest[i].steps.items);
	free(profile->requests.all);
	free(profile->timeline.moments.items);
}
