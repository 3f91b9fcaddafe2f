#include "trace/features/moments/request.h"

#include <stdlib.h>
#include <sys/param.h>

static uint64_t length_of(const struct followed_step *step)
{
	return step->until_ns - step->from_ns;
}

static void halve(struct followed_request *request)
{
	struct followed_step *steps = request->steps;

	request->step_count /= 2;
	for (size_t i = 0; steps && i < request->step_count; i++) {
		struct followed_step one = steps[2 * i], other = steps[2 * i + 1];

		steps[i] = (struct followed_step){ length_of(&one) < length_of(&other) ? other.key
										       : one.key,
						   one.from_ns, other.until_ns };
	}
}

void followed_request__add(struct followed_request *request, const struct moment_record *moment,
			   uint64_t period_ns)
{
	bool is_wait = moment->key.kind == COUNT_WAIT_NS;
	uint64_t reach_ns = is_wait ? 0 : period_ns * moment->weight / 2;
	struct followed_step step = { moment->key, moment->from_ns - reach_ns,
				      moment->until_ns + reach_ns };
	struct followed_step *last =
		request->step_count ? &request->steps[request->step_count - 1] : NULL;

	if (is_wait && moment->weight && moment->call_site &&
	    request->walked_count < MAX_WALKED_CALLS)
		ARRAY_PUSH(request->walked, request->walked_count, request->walked_capacity,
			   ((struct walked_call){ moment->key, moment->call_site }));
	request->last.wall_ns = MAX(request->last.wall_ns, moment->until_ns);
	if (last && last->until_ns > step.from_ns) {
		if (last->key.kind == COUNT_WAIT_NS)
			step.from_ns = last->until_ns;
		else
			step.from_ns = last->until_ns =
				MAX(is_wait ? step.from_ns : (step.from_ns + last->until_ns) / 2,
				    last->from_ns);
	}
	if (step.until_ns <= step.from_ns)
		return;
	if (last && step.from_ns - last->until_ns <= reach_ns &&
	    last->key.stack == step.key.stack && last->key.kind == step.key.kind &&
	    last->key.detail == step.key.detail) {
		last->until_ns = step.until_ns;
		return;
	}
	if (request->step_count == MAX_REQUEST_STEPS)
		halve(request);
	ARRAY_PUSH(request->steps, request->step_count, request->step_capacity, step);
}

void followed_request__add_calls(struct followed_request *request, struct site_calls counted)
{
	number_map__set(&request->calls, counted.site,
			number_map__get(&request->calls, counted.site) + counted.calls);
}

void followed_request__free(struct followed_request *request)
{
	free(request->steps);
	free(request->walked);
	number_map__free(&request->calls);
	*request = (struct followed_request){ 0 };
}
