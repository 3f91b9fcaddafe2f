/* The one perf system call. */
#pragma once

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OWN_THREAD (-1) /* in place of a CPU: the calling thread, wherever it runs */

static inline int perf__open(struct perf_event_attr *attributes, pid_t task, int cpu)
{
	long fd;

	attributes->size = sizeof(*attributes);
	fd = syscall(SYS_perf_event_open, attributes, task, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : (int)fd;
}

/* Opens an event for every task on a CPU. Returns a negative errno: -ENODEV if it is offline. */
static inline int perf__open_on_cpu(struct perf_event_attr *attributes, int cpu)
{
	return perf__open(attributes, cpu == OWN_THREAD ? 0 : -1, cpu);
}

/* The same for one task, wherever it runs. */
static inline int perf__open_on_task(struct perf_event_attr *attributes, pid_t task)
{
	return perf__open(attributes, task, -1);
}
