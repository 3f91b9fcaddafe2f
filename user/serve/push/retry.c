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

static bool is_recent(uint64_t at_ns, uint64_t now_ns)
{
	return at_ns && now_ns - at_ns < SELECTIVE_NS;
}

enum retry_step retry__after(struct retry *retry, const struct http_answer *answer, uint64_t now_ns)
{
	if (is_retried(retry, answer)) {
		back_off(retry, answer, now_ns);
		retry->refusals += is_refusal(answer);
		if (retry->refusals < (is_refusal(answer) && is_recent(retry->selective_ns, now_ns)
					       ? 1
					       : MAX_REFUSALS))
			return RETRY_AGAIN;
		retry->refusals = 0;
		retry->next_ns = 0;
		retry->refused_ns = now_ns;
		return RETRY_NEVER;
	}
	if (answer->status / 100 == 2 && is_recent(retry->refused_ns, now_ns))
		retry->selective_ns = now_ns;
	retry->failures = retry->refusals = 0;
	retry->next_ns = 0;
	if (answer->status == 413)
		return RETRY_SMALLER;
	/* A web page is what a wrong URL gives. */
	return answer->status / 100 == 2 && !answer->is_page ? RETRY_DONE : RETRY_NEVER;
}
