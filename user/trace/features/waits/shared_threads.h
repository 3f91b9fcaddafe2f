/*
 * An M:N thread that waits has no native thread, so the scheduler's tracepoint never sees it. Its
 * time is estimated by looking: the whole time since the last look goes to where it is now.
 */
#pragma once

#include "trace/feature.h"

struct shared_threads;

/* Free it with free(). */
struct shared_threads *shared_threads__new(const struct trace *trace);

/* For a process that has been seen to have such a thread. */
void shared_threads__follow(struct shared_threads *looks, struct ruby_process *process);
/* The second looks if that is due, or if the recording is ending. */
uint64_t shared_threads__next_ns(const struct shared_threads *looks);
void shared_threads__count(struct shared_threads *looks);
