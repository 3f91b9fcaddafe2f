/*
 * Sends what threads do in time order, and tells where each request or job begins and ends. A walk
 * finds the place on a thread's stack that shows its request. After that, two reads tell whether it
 * is still the same one, which is cheap enough for every context switch.
 */
#pragma once

#include "core/maps.h"

/* After add_endpoint. */
int follow_thread(struct walk *walk);
/* Sends a sample that has been counted under walk->key. */
int send_sample(struct walk *walk, __u32 weight);
/* Fills in its type, process and request. */
int send_moment(struct moment_record *record);

/*
 * As the current thread leaves the CPU. Without `may_read` its stack is read only if its calls are
 * being counted. Returns whether it is in a request.
 */
int watch_leaving(__u32 tid, __u64 now, __u32 may_read, __u32 is_io);
/* After that and follow_thread, which has read what it may not have. */
int watch_walked_wait(__u32 tid);
int watch_coming(__u32 tid, __u64 now);
