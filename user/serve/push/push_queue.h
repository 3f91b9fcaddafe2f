/*
 * The parts that wait for one receiver, and the account of what became of each sample. The server's
 * thread adds and reads, the sender's takes and settles, and neither waits for the other's work.
 */
#pragma once

#include "util/buffer.h"

/* clang-format off */
#define PUSH_OUTCOMES(X)									\
	X(DELIVERED, "delivered")								\
	X(QUEUE_FULL, "queue_full")								\
	X(EXPIRED, "expired")									\
	X(REFUSED, "refused")									\
	X(PARTLY_REFUSED, "partly_refused")	/* the answer does not say which part */	\
	X(TOO_LARGE, "too_large")

#define AS_PUSH_OUTCOME(id, key) PUSH_##id,

enum push_outcome {
	PUSH_OUTCOMES(AS_PUSH_OUTCOME)
	PUSH_OUTCOME_COUNT
};
/* clang-format on */

#define STATUS_CLASSES 6

struct push_totals {
	uint64_t samples[PUSH_OUTCOME_COUNT], batches[PUSH_OUTCOME_COUNT];
	uint64_t requests[STATUS_CLASSES]; /* by the first digit of the status; 0 for no answer */
	uint64_t sent_bytes;
	uint64_t queued_samples; /* also those that are being sent */
	size_t queued_bytes;
};

struct queued_part {
	struct buffer events;
	uint64_t samples;
	uint64_t queued_ns;
};

struct push_queue;

struct push_queue *push_queue__new(size_t most_bytes);
void push_queue__free(struct push_queue *queue);

/* Takes over the events. The oldest parts give way, but never this one. */
void push_queue__add(struct push_queue *queue, struct queued_part part);
/* Says that no more will come, and that nobody will wait for the rest beyond that time. */
void push_queue__close(struct push_queue *queue, uint64_t end_ns);
struct push_totals push_queue__totals(struct push_queue *queue);

/* Waits for the oldest part, whose events the caller frees. False once it is closed and empty. */
bool push_queue__take(struct push_queue *queue, struct queued_part *part);
/* Waits until that time on the monotonic clock. False, and at once, if that is after its end. */
bool push_queue__wait(struct push_queue *queue, uint64_t until_ns);
/* Counts a request, or the rest of a part, that was taken and is now done with. */
void push_queue__settle(struct push_queue *queue, enum push_outcome outcome, uint64_t samples);
void push_queue__count_request(struct push_queue *queue, int status, size_t bytes);
