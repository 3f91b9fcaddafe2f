/*
 * The CPU time that no timer can sample. The kernel charges a thread from the moment at which it is
 * woken, before it runs, and for setting the timer of its next sleep, which is left out whenever
 * the sampler's timer is due sooner. In a VM these can take longer than the thread's own work.
 *
 * So where samples fall short of the kernel's account by more than chance, and the process switches
 * often enough to explain that, the rest is counted under a frame of its own.
 */
#pragma once

#include "trace/feature.h"

/* A zeroed struct has seen nothing. */
struct unsampled_time {
	double expected, counted; /* samples, since the comparison last began */
	uint64_t lost, next_lost; /* samples, of any process, as of the last two spans */
	bool is_explained;
	uint64_t switches, cpu_ns; /* the process's, when they were last read */
	uint32_t tid;		   /* of the thread with the most switches */
};

/* After the samples of a span, in which the process's CPU clock grew by `used_ns` to `cpu_ns`. */
void unsampled_time__make_up(struct unsampled_time *state, const struct trace *trace,
			     struct ruby_process *process, uint64_t cpu_ns, uint64_t used_ns);
