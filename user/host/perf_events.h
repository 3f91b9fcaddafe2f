/* Perf events by the names that perf and PAPI give them. */
#pragma once

#include "bounds.h"
#include "host/perf.h"
#include "util/error.h"

struct perf_event_list {
	struct named_event {
		char name[32]; /* as it was given */
		uint32_t type;
		uint64_t config;
	} events[MAX_PERF_EVENTS];
	size_t count;
};

/* Takes names with commas between them. It does not ask the machine. */
int perf_event_list__parse(struct perf_event_list *list, const char *names, struct error *error);

/* Fails, listing those that it has, if this machine cannot count one on that CPU. */
int perf_event_list__check(const struct perf_event_list *list, int cpu, struct error *error);

/* For every task on a CPU. Returns as perf__open does. */
int named_event__open(const struct named_event *event, int cpu);
