/*
 * Finds the long ones among the waits that bpf/waits.bpf.c has not walked, and enters them. A look
 * finds a wait with a chance that grows with its length. So it is also given the time since the
 * look before, less what it has lasted: on average, that is just what the looks have not found.
 */
#pragma once

#include "trace/feature.h"

struct long_waits;

/* Free it with free(). */
struct long_waits *long_waits__new(const struct trace *trace);

/* For a process that has begun to leave waits unwalked. */
void long_waits__follow(struct long_waits *finder, struct ruby_process *process);
/* The second looks if that is due, or if the recording is ending. */
uint64_t long_waits__next_ns(const struct long_waits *finder);
void long_waits__find(struct long_waits *finder);
