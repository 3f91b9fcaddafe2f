#include "serve/push/retry.h"

#include <stdlib.h>
#include <sys/param.h>

#define FIRST_BACKOFF_NS NS_PER_S
#define MAX_DOUBLINGS 8

static bool is_retried(const struct retry *retry, const struct http_answer *answer)
{
	const int *status = retry->statuses;

	while (*status && *status != answer->status)
		status++;
	return *status == answer->status && !answer->is_too_long;
}

/*
 * Such an answer may be about this one request, as when Pyroscope has no room for its series. To
 * try for ever would then keep all the others waiting.
 */
static bool is_refusal(const struct http_answer *answer)
{
	return answer->status && answer->status <= 500 && !answer->retry_after_s;
}

/* From half of the backoff to all of it, so that hosts that failed together come back apart. */
static void back_off(struct retry *retry, const struct http_answer *answer, uint64_t now_ns)
{
	uint64_t most_ns =
		MIN(FIRST_BACKOFF_NS << MIN(retry->failures, MAX_DOUBLINGS), MAX_BACKOFF_NS);
	uint64_t least_ns = MIN(answer->retry_after_s, MAX_QUEUED_NS / NS_PER_S) * NS_PER_S;
	double chance = (double)rand_r(&retry->seed) / RAND_MAX;

	retry->failures++;
	retry->was_told = least_ns;
	retry->next_ns = now_ns + (least_ns ?: most_ns / 2) +
			 (uint64_t)(chance * (double)MIN(most_ns, least_ns ?: most_ns) / 2);
}

/* A profile that a working receiver refuses again and again must not hold up the others. */
static enum retry_step after_failure(struct retry *retry, const struct http_answer *answer,
				     uint64_t now_ns)
{
	uint32_t *refused = &retry->refused[retry->subject % REFUSED_SLOTS];
	bool takes_others = retry->taken_ns && now_ns - retry->taken_ns < SELECTIVE_NS;

	back_off(retry, answer, now_ns);
	if (!is_refusal(answer) ||
	    (++retry->refusals < MAX_REFUSALS && !(takes_others && *refused == retry->subject)))
		return RETRY_AGAIN;
	*refused = retry->subject;
	retry->refusals = 0;
	if (takes_others)
		retry->failures = retry->next_ns = 0;
	return RETRY_NEVER;
}

enum retry_step retry__after(struct retry *retry, const struct http_answer *answer, uint64_t now_ns)
{
	if (is_retried(retry, answer))
		return after_failure(retry, answer, now_ns);
	if (answer->status / 100 == 2) {
		retry->taken_ns = now_ns;
		retry->refused[retry->subject % REFUSED_SLOTS] = 0;
	}
	retry->failures = retry->refusals = 0;
	retry->next_ns = 0;
	if (answer->status == 413)
		return RETRY_SMALLER;
	/* A web page is what a wrong URL gives. */
	return answer->status / 100 == 2 && !answer->is_page ? RETRY_DONE : RETRY_NEVER;
}
