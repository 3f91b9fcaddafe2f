#include "profile/intake/failures.h"

#include "profile/intake/checked.h"

#define MAX_FAILURES 1000
#define MAX_SIGNAL 64
#define MAX_LEFT_OUT (1ULL << 53)

void profile_failures__on_crash(void *context, const struct event_crash *event)
{
	struct profile *profile = context;
	struct process *process = checked__process(profile, event->process);

	if (!process || !checked__holds(profile, event->signal && event->signal <= MAX_SIGNAL))
		return;
	process->crash = (struct crash){
		.signal = (int)event->signal,
		.at_ns = event->at_ns,
		.compiler = event->compiler <= COMPILER_INSIDE ? event->compiler : COMPILER_UNKNOWN,
	};
	if (event->thread)
		process->crash.thread = checked__resolve(profile, &profile->thread_ids,
							 event->thread, UNKNOWN_THREAD);
	if (event->stack)
		process->crash.stack =
			checked__resolve(profile, &profile->stack_ids, event->stack, MISSING_STACK);
}

static void leave_out(struct profile *profile, uint64_t count)
{
	if (checked__holds(profile, count <= MAX_LEFT_OUT - profile->failures_left_out))
		profile->failures_left_out += count;
}

void profile_failures__on_failure(void *context, const struct event_failure *event)
{
	struct profile *profile = context;
	struct failure failure;

	if (profile->failure_count == MAX_FAILURES || event->kind >= FAILURE_KIND_COUNT) {
		leave_out(profile, 1);
		return;
	}
	failure = (struct failure){
		.kind = event->kind,
		.error = checked__keep_text(profile, event->error),
		.binary = checked__keep_text(profile, event->binary),
		.pid = event->pid,
		.stack = event->stack ? checked__resolve(profile, &profile->stack_ids, event->stack,
							 MISSING_STACK)
				      : ROOT_STACK,
	};
	ARRAY_PUSH(profile->failures, profile->failure_count, profile->failure_capacity, failure);
}

void profile_failures__on_left_out(void *context, const struct event_failures_left_out *event)
{
	leave_out(context, event->count);
}
