#include "host/scheduling.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "util/common.h"

#define PROMPT_NICE (-15)
#define PROMPT_SLICE_NS NS_PER_MS

void scheduling__ask_to_run_promptly(void)
{
	/* struct sched_attr. From Linux 6.12, a short slice lets a task preempt when it wakes. */
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t slice_ns, deadline_ns, period_ns;
	} attributes = { .size = sizeof(attributes),
			 .nice = PROMPT_NICE,
			 .slice_ns = PROMPT_SLICE_NS };

	syscall(SYS_sched_setattr, 0, &attributes, 0);
}
