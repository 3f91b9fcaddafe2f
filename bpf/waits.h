/* What the samples do for the counting of waits. */
#pragma once

#include "core/maps.h"

/* Marks the blocked threads that have been put in the queue for the GVL. */
int notice_queued_sleepers(struct walk *walk);
/*
 * Ends the running thread's wait, if it still has one, as of when it got the CPU. A kernel can skip
 * the tracepoint for some switches.
 */
int end_missed_wait(void);
