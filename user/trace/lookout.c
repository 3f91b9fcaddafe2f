#include "trace/lookout.h"

#define FIRST_STEP_NS (2 * NS_PER_MS)
#define LAST_STEP_NS (200 * NS_PER_MS)
/* On a host that executes programs all the time, looks slow down to this after a burst. */
#define SUSTAINED_STEP_NS (25 * NS_PER_MS)
#define BURST_NS (100 * SUSTAINED_STEP_NS)

static void schedule(struct lookout *lookout, uint64_t step_ns, uint64_t now)
{
	if (lookout->paid_ns < now)
		lookout->paid_ns = now;
	if (lookout->paid_ns > now + BURST_NS && step_ns < SUSTAINED_STEP_NS)
		step_ns = SUSTAINED_STEP_NS;
	lookout->paid_ns += SUSTAINED_STEP_NS;
	lookout->step_ns = step_ns;
	lookout->next_ns = now + step_ns;
}

uint64_t lookout__plan(struct lookout *lookout, struct shared_state *shared, uint64_t now)
{
	bool is_close = lookout->step_ns && lookout->step_ns <= SUSTAINED_STEP_NS;
	uint64_t execs;

	if (is_close && now < lookout->next_ns)
		return lookout->next_ns;
	/* In this order, an exec is either seen here or wakes the tracer. */
	__atomic_store_n(&shared->wake_at_exec, true, __ATOMIC_SEQ_CST);
	execs = __atomic_load_n(&shared->execs, __ATOMIC_SEQ_CST);
	if (execs != lookout->execs)
		schedule(lookout, FIRST_STEP_NS, now);
	else if (lookout->step_ns >= LAST_STEP_NS / 2 && now >= lookout->next_ns)
		lookout->step_ns = 0;
	else if (lookout->step_ns && now >= lookout->next_ns)
		schedule(lookout, 2 * lookout->step_ns, now);
	lookout->execs = execs;
	if (!lookout->step_ns)
		return UINT64_MAX;
	shared->wake_at_exec = lookout->step_ns > SUSTAINED_STEP_NS;
	return lookout->next_ns;
}
