/* What the samples do for the counting of waits. */
#pragma once

#include "core/maps.h"

/*
 * Sets walk->gvl_waiters, and marks the blocked threads that have been put in the queue for the
 * GVL. It also ends the running thread's own wait, should the kernel have skipped the tracepoint.
 */
int sample_waits(struct walk *walk);
/*
 * After a sample is counted. A thread is preempted where it runs, so its stack stands for those
 * preemptions that are timed and still wait for a walk, which may never come.
 */
int count_preemptions(struct walk *walk);
