/* Follows each thread from one request or job to the next, and keeps the slow ones whole. */
#include <sys/param.h>

#include "host/proc.h"
#include "trace/counts.h"
#include "trace/features/moments/request.h"
#include "util/clock.h"

#define MAX_ENDED (1 << 16) /* between two drains */
/* After so long without a moment, a request's thread is looked for. */
#define QUIET_NS (10 * NS_PER_S)

struct thread_request {
	uint32_t tid, process;
	struct followed_request request;
	UT_hash_handle hh;
};

struct requests {
	const struct trace *trace;
	struct thread_request *threads;
	struct followed_request *ended;
	size_t ended_count, ended_capacity;
};

static void *open_requests(const struct trace *trace)
{
	return trace->options.slow_ns ? COPY_OF((struct requests){ .trace = trace }) : NULL;
}

/* One without a moment has no name. */
static void end_request(struct requests *requests, struct followed_request *request)
{
	if (request->step_count && requests->ended_count < MAX_ENDED) {
		ARRAY_PUSH(requests->ended, requests->ended_count, requests->ended_capacity,
			   *request);
		*request = (struct followed_request){ 0 };
	} else {
		counts__lose(requests->trace->counts, LOSS_MOMENTS, request->step_count);
		followed_request__free(request);
	}
}

static void forget_thread(struct requests *requests, struct thread_request *thread)
{
	HASH_DEL(requests->threads, thread);
	end_request(requests, &thread->request);
	free(thread);
}

static struct thread_request *find_thread(const struct requests *requests, uint32_t tid)
{
	struct thread_request *thread;

	HASH_FIND(hh, requests->threads, &tid, sizeof(tid), thread);
	return thread;
}

static struct followed_request *request_of(struct requests *requests, uint32_t process,
					   uint32_t tid)
{
	struct thread_request *thread = find_thread(requests, tid);

	if (!thread) {
		thread = COPY_OF((struct thread_request){ .tid = tid });
		HASH_ADD(hh, requests->threads, tid, sizeof(thread->tid), thread);
	}
	if (thread->process != process)
		end_request(requests, &thread->request);
	thread->process = process;
	return &thread->request;
}

static void take_boundary(struct requests *requests, const struct boundary_record *boundary)
{
	struct followed_request *request = request_of(requests, boundary->process, boundary->tid);

	if (request->identity == boundary->ended && boundary->before.wall_ns) {
		request->last.wall_ns = MAX(request->last.wall_ns, boundary->before.wall_ns);
		request->last.cpu_ns = boundary->before.cpu_ns;
		request->after = boundary->after;
		request->is_counted = boundary->is_counted && request->before.wall_ns;
	}
	end_request(requests, request);
	*request = (struct followed_request){ boundary->begun, boundary->before,
					      .first = boundary->after,
					      .last.wall_ns = boundary->after.wall_ns };
}

/* A boundary may have been lost, or the request may have begun before the recording. */
static void take_moment(struct requests *requests, const struct moment_record *moment)
{
	struct followed_request *request;

	if (!moment->request)
		return;
	request = request_of(requests, moment->process, moment->tid);
	if (moment->until_ns < request->first.wall_ns)
		return;
	if (request->identity != moment->request) {
		end_request(requests, request);
		*request = (struct followed_request){ moment->request,
						      .first.wall_ns = moment->from_ns };
	}
	followed_request__add(request, moment, NS_PER_S / requests->trace->options.rate_hz);
}

static void take_record(void *state, struct ruby_process *process, const void *record, size_t size)
{
	uint32_t type = ((const struct signal_record *)record)->type;
	const struct calls_record *calls = record;

	(void)process, (void)size;
	if (type == RECORD_BOUNDARY)
		take_boundary(state, record);
	else if (type == RECORD_MOMENT)
		take_moment(state, record);
	else if (type == RECORD_CALLS)
		followed_request__add_calls(request_of(state, calls->process, calls->tid),
					    calls->counted);
}

/* Its thread under the most telling endpoint that any of its moments has, or 0. */
static uint32_t name_request(const struct trace *trace, const struct followed_request *request)
{
	enum endpoint_rank rank = RANK_NONE;
	uint32_t thread = 0;

	for (size_t i = 0; i < request->step_count && rank < RANK_ACTION; i++) {
		struct named_count named;

		if (!counts__name(trace->counts, &request->steps[i].key, &named) ||
		    !named.endpoint || named.endpoint->rank <= rank)
			continue;
		rank = named.endpoint->rank;
		thread = named.thread;
	}
	return thread;
}

static void emit_steps(const struct trace *trace, const struct followed_request *request,
		       uint32_t thread)
{
	for (const struct followed_step *step = request->steps;
	     step < request->steps + request->step_count; step++) {
		uint64_t from_ns = MAX(step->from_ns, request->first.wall_ns);
		uint64_t until_ns = MIN(step->until_ns, request->last.wall_ns);
		struct named_count named;

		if (from_ns < until_ns && counts__name(trace->counts, &step->key, &named))
			listeners__emit(trace->listeners,
					EVENT(request_step, .thread = thread, .stack = named.stack,
					      .offset_ns = from_ns - request->first.wall_ns,
					      .ns = until_ns - from_ns,
					      .is_wait = step->key.kind == COUNT_WAIT_NS,
					      .state = named.detail % (1 << PLACE_BITS)));
	}
}

static void emit_calls(const struct trace *trace, const struct followed_request *request)
{
	for (const struct walked_call *call = request->walked;
	     call < request->walked + request->walked_count; call++) {
		struct named_count named;

		if (counts__name(trace->counts, &call->key, &named))
			listeners__emit(
				trace->listeners,
				EVENT(calls, .thread = named.thread, .stack = named.stack,
				      .site = call->site,
				      .count = number_map__get(&request->calls, call->site) ?: 1));
	}
}

static void emit_request(const struct trace *trace, const struct followed_request *request)
{
	const struct thread_time *first = &request->first, *last = &request->last;
	uint64_t ns = last->wall_ns - first->wall_ns;
	uint32_t thread = name_request(trace, request);

	if (!thread)
		return;
	listeners__emit(trace->listeners,
			EVENT(request, .thread = thread, .ns = ns,
			      .until_ns = announcer__elapsed(trace->announcer, last->wall_ns),
			      .cpu_ns = first->cpu_ns && last->cpu_ns > first->cpu_ns
						? last->cpu_ns - first->cpu_ns
						: 0,
			      .has_start = request->before.wall_ns,
			      .before_ns = request->before.wall_ns
						   ? first->wall_ns - request->before.wall_ns
						   : 0,
			      .has_end = request->after.wall_ns,
			      .after_ns = request->after.wall_ns > last->wall_ns
						  ? request->after.wall_ns - last->wall_ns
						  : 0,
			      .is_slow = ns >= trace->options.slow_ns));
	if (ns >= trace->options.slow_ns)
		emit_steps(trace, request, thread);
	if (request->is_counted)
		emit_calls(trace, request);
}

static bool is_over(const struct trace *trace, const struct thread_request *thread, uint64_t now)
{
	const struct ruby_process *process = process_table__find(trace->processes, thread->process);

	if (trace->finishing || !process || process->ended)
		return true;
	return now > thread->request.last.wall_ns + QUIET_NS &&
	       (!thread->request.identity || !proc__state((pid_t)thread->tid));
}

static void after_counts(void *state)
{
	struct requests *requests = state;
	const struct trace *trace = requests->trace;
	struct thread_request *thread, *next;
	uint64_t now = clock__now();

	HASH_ITER(hh, requests->threads, thread, next)
		if (is_over(trace, thread, now))
			forget_thread(requests, thread);
	for (size_t i = 0; i < requests->ended_count; i++) {
		if (trace->started)
			emit_request(trace, &requests->ended[i]);
		followed_request__free(&requests->ended[i]);
	}
	requests->ended_count = 0;
}

static void keep_names(const struct trace *trace, const struct followed_request *request)
{
	for (size_t i = 0; i < request->step_count; i++)
		counts__keep_names(trace->counts, &request->steps[i].key);
	for (size_t i = 0; i < request->walked_count; i++)
		counts__keep_names(trace->counts, &request->walked[i].key);
}

/* A request may outlast the part of a run that it began in. */
static void drained(void *state)
{
	const struct requests *requests = state;

	if (!requests->trace->options.part_ns)
		return;
	for (const struct thread_request *each = requests->threads; each; each = each->hh.next)
		keep_names(requests->trace, &each->request);
}

static void close_requests(void *state)
{
	struct requests *requests = state;

	while (requests->threads)
		forget_thread(requests, requests->threads);
	for (size_t i = 0; i < requests->ended_count; i++)
		followed_request__free(&requests->ended[i]);
	free(requests->ended);
}

const struct feature requests_feature = {
	.open = open_requests,
	.close = close_requests,
	.record = take_record,
	.after_counts = after_counts,
	.drained = drained,
};
