#include "serve/push/sender.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "event/binary_codec.h"
#include "profile/profile.h"
#include "serve/push/retry.h"
#include "util/clock.h"
#include "util/log.h"

/* Before compression. Pyroscope's defaults allow 16,000 samples a profile, and bursts of 2 MB. */
#define MAX_BATCH_ROWS 16000
#define MAX_BATCH_BYTES (1 << 20)
/* Below this, halving a request that was too large would only make a storm of requests. */
#define MIN_SPLIT_BYTES (32 << 10)
#define MAX_MESSAGE_BYTES 300
#define WARNING_PAUSE_NS (600 * NS_PER_S)
#define MAX_STATUS 600

struct sender {
	struct sender_options options;
	struct http_client *client;
	struct series_limit series;
	struct retry retry;
	uint64_t warned_ns[MAX_STATUS]; /* by status */
	bool has_warned, had_last_try;
};

/* A part on its way. */
struct delivery {
	struct push_part part;
	struct row_range rest;
	uint64_t samples; /* that are not settled */
	uint64_t expiry_ns;
	size_t most_bytes, most_rows;
	unsigned int batches;
};

int sender__new(struct sender **sender, const struct sender_options *options, struct error *error)
{
	*sender = COPY_OF((struct sender){ .options = *options,
					   .series.most = options->most_series,
					   .retry = { .statuses = options->protocol->retried,
						      .seed = clock__read(CLOCK_REALTIME) } });
	return http_client__new(&(*sender)->client, options->receiver, options->protocol->headers,
				error);
}

void sender__free(struct sender *sender)
{
	http_client__free(sender->client);
	series_limit__free(&sender->series);
	free(sender);
}

static struct remark remark_in(const struct sender *sender, const struct http_answer *answer)
{
	const struct protocol *protocol = sender->options.protocol;
	bool is_success = answer->status / 100 == 2;

	if (answer->is_protobuf && protocol->read_answer)
		return protocol->read_answer(is_success, &answer->body);
	if (answer->is_page)
		return (struct remark){ .message = xstrdup("a web page") };
	return (struct remark){ .message = is_success ? NULL
						      : xstrndup(buffer__string(&answer->body),
								 MAX_MESSAGE_BYTES) };
}

/* Each kind of failure is said once in a while. The metrics count them all. */
static void warn(struct sender *sender, int status, const char *message)
{
	const struct receiver *receiver = sender->options.receiver;
	uint64_t *warned_ns = &sender->warned_ns[status < MAX_STATUS ? status : 0];
	__cleanup(cleanup_free) char *said = xstrndup(message, strcspn(message, "\r\n"));

	if (*warned_ns && clock__now() - *warned_ns < WARNING_PAUSE_NS)
		return;
	*warned_ns = clock__now();
	sender->has_warned = true;
	log__warning("--%s: %s %s%s%.*s", sender->options.protocol->name, receiver->place,
		     status ? words__format("answered %d", status).text : "gave no answer",
		     said[0] ? ": " : "", MAX_MESSAGE_BYTES,
		     status && headers__are_quoted_in(&receiver->headers, said)
			     ? "(withheld, since it may quote the credentials)"
			     : said);
}

/* Sends the body once. `outcome` is what counts if it is not sent again. */
static enum retry_step post(struct sender *sender, const struct buffer *body,
			    enum push_outcome *outcome)
{
	struct http_answer answer = http_client__post(sender->client, body);
	enum retry_step step = retry__after(&sender->retry, &answer, clock__now());
	struct remark remark = remark_in(sender, &answer);

	push_queue__count_request(sender->options.queue, answer.status, body->length);
	if (step != RETRY_DONE || remark.rejects_some || (remark.message && remark.message[0])) {
		warn(sender, answer.status, remark.message ?: "");
	} else if (sender->has_warned) {
		log__info("--%s: %s takes profiles again", sender->options.protocol->name,
			  sender->options.receiver->place);
		sender->has_warned = false;
	}
	*outcome = step == RETRY_SMALLER ? PUSH_TOO_LARGE
		   : step != RETRY_DONE	 ? PUSH_REFUSED
		   : remark.rejects_some ? PUSH_PARTLY_REFUSED
					 : PUSH_DELIVERED;
	free(remark.message);
	buffer__free(&answer.body);
	return step;
}

/* When rbloupe is stopping, it cuts one long backoff short, but no wait that was asked for. */
static bool await_turn(struct sender *sender)
{
	if (push_queue__wait(sender->options.queue, sender->retry.next_ns) ||
	    clock__now() >= sender->retry.next_ns)
		return true;
	if (sender->retry.was_told || sender->had_last_try)
		return false;
	sender->had_last_try = true;
	return true;
}

/* Takes as many of the remaining rows as fit, and returns their size before compression. */
static size_t encode_next(const struct sender *sender, struct delivery *delivery,
			  struct push_batch *batch, struct buffer *body)
{
	const struct protocol *protocol = sender->options.protocol;
	struct row_range rest = delivery->rest;

	*batch = (struct push_batch){ &delivery->part, rest,
				      delivery->part.unix_ns + delivery->batches * NS_PER_MS,
				      sender->options.receiver->is_gzipped };
	if (protocol->takes_one_profile)
		rest.to = push_part__end_of_profile(&delivery->part, rest);
	for (;;) {
		size_t rows = MIN(rest.to - rest.from, delivery->most_rows), size;

		batch->rows.to = rest.from + rows;
		size = protocol->encode(batch, body);
		if (size <= delivery->most_bytes || rows == 1)
			return size;
		delivery->most_rows = rows / 2;
		buffer__free(body);
	}
}

static void settle(const struct sender *sender, struct delivery *delivery,
		   enum push_outcome outcome, size_t end)
{
	uint64_t samples = push_part__cpu_samples(&delivery->part,
						  (struct row_range){ delivery->rest.from, end });

	samples = MIN(samples, delivery->samples);
	push_queue__settle(sender->options.queue, outcome, samples);
	delivery->samples -= samples;
	delivery->rest.from = end;
	delivery->batches++;
}

/* The kind and the labels of its first profile. */
static uint32_t subject_of(const struct push_batch *batch)
{
	const uint64_t *key = batch->part->rows.rows[batch->rows.from].key;
	const struct resource *resource = &batch->part->resources[key[ROW_RESOURCE]];
	uLong hash = key[ROW_TYPE];

	for (size_t i = 0; i < resource->count; i++)
		hash = crc32_z(hash, (const Bytef *)resource->labels[i].value,
			       strlen(resource->labels[i].value));
	return (uint32_t)hash ?: 1;
}

/* False if rbloupe is stopping, and the receiver is not worth another try. */
static bool send_next(struct sender *sender, struct delivery *delivery)
{
	__cleanup(buffer__free) struct buffer body = { 0 };
	enum retry_step step = RETRY_AGAIN;
	enum push_outcome outcome;
	struct push_batch batch;
	size_t size = encode_next(sender, delivery, &batch, &body);

	sender->retry.subject = subject_of(&batch);
	while (step == RETRY_AGAIN) {
		if (!await_turn(sender))
			return false;
		if (clock__now() > delivery->expiry_ns) {
			settle(sender, delivery, PUSH_EXPIRED, delivery->rest.to);
			return true;
		}
		step = post(sender, &body, &outcome);
	}
	if (step == RETRY_SMALLER && size > MIN_SPLIT_BYTES && batch.rows.to - batch.rows.from > 1)
		delivery->most_bytes = size / 2;
	else
		settle(sender, delivery, outcome, batch.rows.to);
	return true;
}

/* Frees the events. */
static struct push_part part_of(struct sender *sender, struct buffer *events)
{
	__cleanup(cleanup_profile) struct profile *profile = profile__new();

	event_buffer__play((struct text){ events->bytes, events->length },
			   ONLY(profile__listener(profile)));
	buffer__free(events);
	series_limit__advance(&sender->series, clock__now());
	return push_part__of(profile, sender->options.labels, sender->options.protocol->is_otlp,
			     &sender->series);
}

static bool deliver(struct sender *sender, struct queued_part *queued)
{
	struct delivery delivery = { .part = part_of(sender, &queued->events),
				     .samples = queued->samples,
				     .expiry_ns = queued->queued_ns + MAX_QUEUED_NS,
				     .most_bytes = MAX_BATCH_BYTES,
				     .most_rows = MAX_BATCH_ROWS };
	bool goes_on = true;

	delivery.rest.to = delivery.part.rows.count;
	while (goes_on && delivery.rest.from < delivery.rest.to)
		goes_on = send_next(sender, &delivery);
	/* Samples whose events could not be true are in no row. */
	if (goes_on && delivery.samples)
		push_queue__settle(sender->options.queue, PUSH_REFUSED, delivery.samples);
	push_part__free(&delivery.part);
	return goes_on;
}

void sender__run(struct sender *sender)
{
	struct queued_part queued;

	while (push_queue__take(sender->options.queue, &queued) && deliver(sender, &queued))
		;
}
