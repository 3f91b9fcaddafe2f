/*
 * Finds the Rubies that the kernel side cannot enter by itself. It scans /proc, and follows up on
 * arrivals: the processes that bpf/core/arrivals.bpf.c reports as perhaps becoming Rubies.
 */
#pragma once

#include "trace/processes/admission.h"

struct discovery;

/* Free it with free(). */
struct discovery *discovery__new(const struct trace *trace, struct admission *admission);

void discovery__scan(struct discovery *discovery);
/* An arrival is looked at ever more seldom, until it is clear what it is. */
void discovery__add_arrival(struct discovery *discovery, const struct arrival_record *record);

/* The second looks at the arrivals that are due, and scans if that has been asked for. */
uint64_t discovery__next_ns(const struct discovery *discovery);
void discovery__update(struct discovery *discovery);
