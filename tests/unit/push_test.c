/* The parts of pushing that need no receiver: lists, credentials, retries, the queue and series. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "serve/push/push_plan.h"
#include "serve/push/push_queue.h"
#include "serve/push/retry.h"
#include "serve/push/settings/pair_list.h"

static struct error error;

static int write_pair(void *out, const char *key, const char *value, struct error *failure)
{
	(void)failure;
	buffer__printf(out, "<%s><%s>", key, value);
	return 0;
}

/* Adds some bytes to `plain`, and to `list` as a person or a library would write them there. */
static void add_word(struct buffer *plain, struct buffer *list, unsigned short seed[3])
{
	buffer__add(plain, "<");
	buffer__add(list, nrand48(seed) % 2 ? " " : "");
	for (long left = 1 + nrand48(seed) % 6; left; left--) {
		char byte = (char)(1 + nrand48(seed) % 255);

		buffer__append(plain, &byte, 1);
		if (strchr(",=% \t\r\n", byte) || nrand48(seed) % 4 == 0)
			buffer__printf(list, "%%%02X", (unsigned char)byte);
		else
			buffer__append(list, &byte, 1);
	}
	buffer__add(list, nrand48(seed) % 2 ? "\r\n" : "");
	buffer__add(plain, ">");
}

static void any_list_of_pairs_reads_back(void **state)
{
	unsigned short seed[3] = { 2, 3, 5 };

	(void)state;
	for (int turn = 0; turn < 5000; turn++) {
		__cleanup(buffer__free) struct buffer plain = { 0 }, list = { 0 };
		__cleanup(buffer__free) struct buffer read = { 0 };

		for (long left = 1 + nrand48(seed) % 4; left; left--) {
			add_word(&plain, &list, seed);
			buffer__add(&list, "=");
			add_word(&plain, &list, seed);
			buffer__add(&list, left > 1 || nrand48(seed) % 2 ? "," : "");
		}
		assert_int_equal(pair_list__parse(list.bytes, write_pair, &read, &error), 0);
		assert_string_equal(read.bytes, plain.bytes);
	}
}

static void credentials_become_the_header_that_they_stand_for(void **state)
{
	static const char *const cases[][2] = {
		{ "t0ken", "Bearer t0ken" },
		{ "Bearer  t0ken", "Bearer t0ken" },
		{ "authorization: Bearer t0ken", "Bearer t0ken" },
		{ "Basic YTpi", "Basic YTpi" },
		{ "a:b", "Basic YTpi" },
		{ "a:bc", "Basic YTpiYw==" },
		{ "a:b c", "Basic YTpiIGM=" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		__cleanup(headers__free) struct headers headers = { 0 };

		assert_int_equal(
			headers__authorize(&headers, cases[i][0], strlen(cases[i][0]), &error), 0);
		assert_string_equal(text__after(headers.lines.lines[0], "Authorization: "),
				    cases[i][1]);
	}
}

static void a_backoff_doubles_up_to_its_limit_and_ends_with_a_success(void **state)
{
	struct retry retry = { .statuses = protocols[PROTOCOL_OTLP]->retried, .seed = 1 };
	uint64_t most_ns = NS_PER_S;

	(void)state;
	for (int i = 0; i < 100; i++) {
		struct http_answer answer = { .status = i % 2 ? 503 : 0 };

		assert_int_equal(retry__after(&retry, &answer, 0), RETRY_AGAIN);
		assert_in_range(retry.next_ns, most_ns / 2, most_ns);
		most_ns = 2 * most_ns < MAX_BACKOFF_NS ? 2 * most_ns : MAX_BACKOFF_NS;
	}
	assert_int_equal(retry__after(&retry, &(struct http_answer){ .status = 200 }, 0),
			 RETRY_DONE);
	assert_int_equal(retry.next_ns, 0);
}

static void a_request_that_is_always_refused_makes_way_unless_a_time_is_given(void **state)
{
	struct retry retry = { .statuses = protocols[PROTOCOL_PYROSCOPE]->retried };
	struct http_answer answer = { .status = 429, .retry_after_s = 120 };

	(void)state;
	for (int i = 0; i < 2 * MAX_REFUSALS; i++) {
		assert_int_equal(retry__after(&retry, &answer, 0), RETRY_AGAIN);
		assert_true(retry.next_ns >= 120 * NS_PER_S);
	}
	answer.retry_after_s = 0;
	for (int i = 1; i <= MAX_REFUSALS; i++)
		assert_int_equal(retry__after(&retry, &answer, 0),
				 i < MAX_REFUSALS ? RETRY_AGAIN : RETRY_NEVER);
}

static enum retry_step answer_to(struct retry *retry, uint32_t subject, int status, uint64_t second)
{
	retry->subject = subject;
	return retry__after(retry, &(struct http_answer){ .status = status }, second * NS_PER_S);
}

static void only_a_profile_that_was_given_up_gets_one_try_while_others_are_taken(void **state)
{
	struct retry retry = { .statuses = protocols[PROTOCOL_PYROSCOPE]->retried };

	(void)state;
	while (answer_to(&retry, 7, 429, 1) == RETRY_AGAIN)
		;
	for (uint64_t second = 60; second <= 600; second += 60) {
		assert_int_equal(answer_to(&retry, 8, 429, second), RETRY_AGAIN);
		assert_int_equal(answer_to(&retry, 8, 200, second), RETRY_DONE);
		assert_int_equal(answer_to(&retry, 7, 429, second), RETRY_NEVER);
		assert_int_equal(retry.next_ns, 0);
	}
	assert_int_equal(answer_to(&retry, 7, 429, 900), RETRY_AGAIN);
	assert_int_equal(answer_to(&retry, 7, 200, 900), RETRY_DONE);
	assert_int_equal(answer_to(&retry, 7, 429, 900), RETRY_AGAIN);
}

static void the_queue_keeps_its_limit_and_accounts_for_each_sample(void **state)
{
	static const char bytes[1000];
	struct push_queue *queue = push_queue__new(3 * sizeof(bytes));
	unsigned short seed[3] = { 7, 7, 7 };
	struct push_totals totals;
	uint64_t added = 0;

	(void)state;
	for (int turn = 0; turn < 2000; turn++) {
		struct queued_part part = { .samples = nrand48(seed) % 50 };

		buffer__append(&part.events, bytes, 1 + nrand48(seed) % sizeof(bytes));
		added += part.samples;
		push_queue__add(queue, part);
		if (nrand48(seed) % 2 && push_queue__take(queue, &part)) {
			push_queue__settle(queue, PUSH_DELIVERED, part.samples);
			buffer__free(&part.events);
		}
		totals = push_queue__totals(queue);
		assert_in_range(totals.queued_bytes, 0, 3 * sizeof(bytes));
		assert_int_equal(totals.queued_samples + totals.samples[PUSH_DELIVERED] +
					 totals.samples[PUSH_QUEUE_FULL],
				 added);
	}
	assert_true(totals.samples[PUSH_QUEUE_FULL] > 0);
	push_queue__free(queue);
}

static void a_series_frees_its_place_once_a_receiver_has_forgotten_it(void **state)
{
	__cleanup(series_limit__free) struct series_limit limit = { .most = 2 };

	(void)state;
	assert_true(series_limit__admit(&limit, "old", 0));
	assert_true(series_limit__admit(&limit, "kept", 0));
	series_limit__advance(&limit, SERIES_ACTIVE_NS);
	assert_false(series_limit__admit(&limit, "new", 0));
	assert_true(series_limit__admit(&limit, "kept", 0));
	series_limit__advance(&limit, SERIES_ACTIVE_NS + 1);
	assert_true(series_limit__admit(&limit, "new", 0));
	assert_false(series_limit__admit(&limit, "old", 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_list_of_pairs_reads_back),
		cmocka_unit_test(credentials_become_the_header_that_they_stand_for),
		cmocka_unit_test(a_backoff_doubles_up_to_its_limit_and_ends_with_a_success),
		cmocka_unit_test(a_request_that_is_always_refused_makes_way_unless_a_time_is_given),
		cmocka_unit_test(
			only_a_profile_that_was_given_up_gets_one_try_while_others_are_taken),
		cmocka_unit_test(the_queue_keeps_its_limit_and_accounts_for_each_sample),
		cmocka_unit_test(a_series_frees_its_place_once_a_receiver_has_forgotten_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
