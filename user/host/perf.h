/* The one perf system call. */
#pragma once

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OWN_THREAD (-1) /* in place of a CPU: the calling thread, wherever it runs */

/* A `task` or `cpu` of -1 is any. Returns a negative errno: -ENODEV if the CPU is offline. */
static inline int perf__open(struct perf_event_attr *attributes, pid_t task, int cpu)
{
	long fd;

	attributes->size = sizeof(*attributes);
	fd = syscall(SYS_perf_event_open, attributes, task, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : (int)fd;
}
