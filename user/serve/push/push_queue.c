#include "serve/push/push_queue.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "util/clock.h"

/* Holds the queue's lock until the end of the block. */
#define LOCK(queue) __cleanup(unlock) __attribute__((unused)) struct push_queue *held_ = lock(queue)

struct push_queue {
	pthread_mutex_t mutex;
	pthread_cond_t changed;
	size_t most_bytes;
	struct queued_part *parts; /* oldest first */
	size_t count, capacity;
	struct push_totals totals;
	uint64_t end_ns; /* UINT64_MAX until it is closed */
};

static struct push_queue *lock(struct push_queue *queue)
{
	pthread_mutex_lock(&queue->mutex);
	return queue;
}

static void unlock(struct push_queue **queue)
{
	pthread_mutex_unlock(&(*queue)->mutex);
}

struct push_queue *push_queue__new(size_t most_bytes)
{
	struct push_queue *queue =
		COPY_OF((struct push_queue){ .most_bytes = most_bytes, .end_ns = UINT64_MAX });

	pthread_mutex_init(&queue->mutex, NULL);
	pthread_cond_init(&queue->changed, NULL);
	return queue;
}

void push_queue__free(struct push_queue *queue)
{
	for (size_t i = 0; i < queue->count; i++)
		buffer__free(&queue->parts[i].events);
	free(queue->parts);
	free(queue);
}

static struct queued_part remove_oldest(struct push_queue *queue)
{
	struct queued_part oldest = queue->parts[0];

	memmove(queue->parts, queue->parts + 1, --queue->count * sizeof(*queue->parts));
	queue->totals.queued_bytes -= oldest.events.length;
	return oldest;
}

static void settle(struct push_totals *totals, enum push_outcome outcome, uint64_t samples)
{
	totals->batches[outcome]++;
	totals->samples[outcome] += samples;
	totals->queued_samples -= samples;
}

void push_queue__add(struct push_queue *queue, struct queued_part part)
{
	LOCK(queue);

	part.events.capacity = part.events.length + 1;
	part.events.bytes = xreallocarray(part.events.bytes, part.events.capacity, 1);
	queue->totals.queued_bytes += part.events.length;
	queue->totals.queued_samples += part.samples;
	while (queue->count && queue->totals.queued_bytes > queue->most_bytes) {
		struct queued_part oldest = remove_oldest(queue);

		settle(&queue->totals, PUSH_QUEUE_FULL, oldest.samples);
		buffer__free(&oldest.events);
	}
	ARRAY_PUSH(queue->parts, queue->count, queue->capacity, part);
	pthread_cond_signal(&queue->changed);
}

void push_queue__close(struct push_queue *queue, uint64_t end_ns)
{
	LOCK(queue);

	queue->end_ns = end_ns;
	pthread_cond_signal(&queue->changed);
}

struct push_totals push_queue__totals(struct push_queue *queue)
{
	LOCK(queue);

	return queue->totals;
}

bool push_queue__take(struct push_queue *queue, struct queued_part *part)
{
	LOCK(queue);

	while (!queue->count && queue->end_ns == UINT64_MAX)
		pthread_cond_wait(&queue->changed, &queue->mutex);
	if (!queue->count)
		return false;
	*part = remove_oldest(queue);
	return true;
}

bool push_queue__wait(struct push_queue *queue, uint64_t until_ns)
{
	struct timespec until = { (time_t)(until_ns / NS_PER_S), (long)(until_ns % NS_PER_S) };
	LOCK(queue);

	while (until_ns < queue->end_ns && clock__now() < until_ns)
		pthread_cond_clockwait(&queue->changed, &queue->mutex, CLOCK_MONOTONIC, &until);
	return until_ns < queue->end_ns;
}

void push_queue__settle(struct push_queue *queue, enum push_outcome outcome, uint64_t samples)
{
	LOCK(queue);

	settle(&queue->totals, outcome, samples);
}

void push_queue__count_request(struct push_queue *queue, int status, size_t bytes)
{
	LOCK(queue);

	queue->totals.requests[status / 100 < STATUS_CLASSES ? status / 100 : 0]++;
	queue->totals.sent_bytes += status ? bytes : 0;
}
