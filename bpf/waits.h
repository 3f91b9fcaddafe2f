/* What the samples do for the counting of waits. */
#pragma once

#include "core/maps.h"

/* Marks the blocked threads that have been put in the queue for the GVL. */
int notice_queued_sleepers(struct walk *walk);
