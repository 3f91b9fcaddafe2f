/* Clocks in nanoseconds. CLOCK_MONOTONIC is the one that BPF programs read. */
#pragma once

#include <time.h>

#include "util/common.h"

static inline uint64_t clock__read(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline uint64_t clock__now(void)
{
	return clock__read(CLOCK_MONOTONIC);
}

/* The CPU time that a process has used, or 0 if it is gone. */
static inline uint64_t clock__cpu_of(pid_t pid)
{
	/* MAKE_PROCESS_CPUCLOCK. clock_getcpuclockid would add a system call, to check the pid. */
	return clock__read((clockid_t)(~(unsigned int)pid << 3 | 2));
}

static inline uint64_t clock__earlier(uint64_t one, uint64_t other)
{
	return one < other ? one : other;
}
