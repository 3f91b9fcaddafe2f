#include "serve/push/pusher.h"

#include <pthread.h>
#include <stdlib.h>

#include "event/binary_codec.h"
#include "serve/metrics/registry.h"
#include "serve/push/sender.h"
#include "util/clock.h"
#include "util/log.h"

#define AS_OUTCOME_KEY(id, key) key,

struct outlet {
	const char *name;
	struct push_queue *queue;
	struct sender *sender;
	pthread_t thread;
};

struct pusher {
	struct outlet outlets[PROTOCOL_COUNT];
	size_t count;
	struct buffer events; /* of the part that has not ended */
	uint64_t samples;
};

static void *run_sender(void *sender)
{
	sender__run(sender);
	return NULL;
}

int pusher__start(struct pusher **started, const struct push_plan *plan, struct error *error)
{
	struct pusher *pusher = *started = xcalloc(1, sizeof(*pusher));

	for (enum protocol_id id = 0; id < PROTOCOL_COUNT; id++) {
		struct sender_options options = { protocols[id], &plan->receivers[id],
						  &plan->labels, plan->most_series, NULL };
		struct outlet *outlet = &pusher->outlets[pusher->count];

		if (!options.receiver->url)
			continue;
		outlet->name = options.protocol->name;
		outlet->queue = options.queue = push_queue__new(plan->queue_bytes);
		if (sender__new(&outlet->sender, &options, error))
			return error->code;
		pusher->count++;
	}
	for (struct outlet *outlet = pusher->outlets; outlet < pusher->outlets + pusher->count;
	     outlet++) {
		int failure = pthread_create(&outlet->thread, NULL, run_sender, outlet->sender);

		if (failure)
			return error__system(error, -failure, "cannot start a thread to push");
		pthread_setname_np(outlet->thread, "rbloupe-push");
	}
	return 0;
}

static void end_part(struct pusher *pusher)
{
	for (size_t i = 0; pusher->events.length && i < pusher->count; i++) {
		struct queued_part part = { .samples = pusher->samples, .queued_ns = clock__now() };

		buffer__append(&part.events, pusher->events.bytes, pusher->events.length);
		push_queue__add(pusher->outlets[i].queue, part);
	}
	buffer__free(&pusher->events);
	pusher->samples = 0;
}

/* A part that was cut short has no end, and goes when the next one starts. */
static void on_event(void *context, const struct event *event)
{
	struct pusher *pusher = context;

	if (event->kind == EVENT_start)
		end_part(pusher);
	else if (!pusher->events.length || event->kind == EVENT_upkeep)
		return;
	binary_event__encode(event, &pusher->events);
	if (event->kind == EVENT_samples)
		pusher->samples += event->samples.count;
	if (event->kind == EVENT_end)
		end_part(pusher);
}

struct listener pusher__listener(struct pusher *pusher)
{
	static const struct listener_handlers handlers = { .on_event = on_event };

	return (struct listener){ &handlers, pusher };
}

static void set(struct series_group *group, enum metric metric, const char *label, uint64_t value)
{
	*series_group__value(group, metric, label) = (double)value;
}

void pusher__write_metrics(const struct pusher *pusher, struct buffer *out)
{
	static const char *const outcomes[] = { PUSH_OUTCOMES(AS_OUTCOME_KEY) };
	static const char *const classes[STATUS_CLASSES] = { "none", NULL,  "2xx",
							     "3xx",  "4xx", "5xx" };
	__cleanup(registry__free) struct registry registry = { 0 };

	for (size_t i = 0; i < pusher->count; i++) {
		struct series_group *group =
			registry__add(&registry, "to", pusher->outlets[i].name);
		struct push_totals totals = push_queue__totals(pusher->outlets[i].queue);

		for (size_t j = 0; j < PUSH_OUTCOME_COUNT; j++) {
			set(group, METRIC_PUSH_SAMPLES, outcomes[j], totals.samples[j]);
			set(group, METRIC_PUSH_BATCHES, outcomes[j], totals.batches[j]);
		}
		for (size_t j = 0; j < STATUS_CLASSES; j++)
			if (classes[j])
				set(group, METRIC_PUSH_REQUESTS, classes[j], totals.requests[j]);
		set(group, METRIC_PUSH_BYTES, NULL, totals.sent_bytes);
		set(group, METRIC_PUSH_WAITING, NULL, totals.queued_samples + pusher->samples);
		set(group, METRIC_PUSH_QUEUE, NULL, totals.queued_bytes);
	}
	registry__write(&registry, false, out);
}

static void finish(struct outlet *outlet, uint64_t until_ns)
{
	struct timespec until = { (time_t)(until_ns / NS_PER_S), (long)(until_ns % NS_PER_S) };
	bool has_ended = pthread_clockjoin_np(outlet->thread, NULL, CLOCK_MONOTONIC, &until) == 0;
	struct push_totals totals = push_queue__totals(outlet->queue);
	uint64_t all = totals.queued_samples;

	for (size_t i = 0; i < PUSH_OUTCOME_COUNT; i++)
		all += totals.samples[i];
	if (all > totals.samples[PUSH_DELIVERED])
		log__warning("--%s: %s of %s were not delivered", outlet->name,
			     words__number(all - totals.samples[PUSH_DELIVERED]).text,
			     words__count(all, "sample", "samples").text);
	if (!has_ended)
		return;
	sender__free(outlet->sender);
	push_queue__free(outlet->queue);
}

void pusher__finish(struct pusher *pusher, uint64_t grace_ns)
{
	uint64_t until_ns = clock__now() + grace_ns;

	end_part(pusher);
	for (size_t i = 0; i < pusher->count; i++)
		push_queue__close(pusher->outlets[i].queue, until_ns);
	for (size_t i = 0; i < pusher->count; i++)
		finish(&pusher->outlets[i], until_ns);
	free(pusher);
}
