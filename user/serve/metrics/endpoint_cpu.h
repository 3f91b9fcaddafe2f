/* Shares out one process's CPU time among its endpoints, as its samples fell. */
#pragma once

#include "profile/model.h"
#include "profile/tally.h"
#include "serve/metrics/registry.h"

/* A zeroed struct has nothing to share out. */
struct endpoint_cpu {
	struct tally
		samples;  /* since the last CPU time. Key: an endpoint's name, and 1 in the GC */
	double waiting_s; /* CPU time that no sample has come with yet */
};

/* Where a process's figures go. */
struct endpoint_sink {
	struct registry *registry;
	struct series_group *group;
	const struct profile *profile;
	const struct process *process;
	uint64_t now_ns;
};

/* The series of an endpoint, by its name in the profile. They hold until the next call. */
struct endpoint_series *endpoint_sink__series(const struct endpoint_sink *sink, uint64_t name);

void endpoint_cpu__add_samples(struct endpoint_cpu *cpu, uint32_t name, enum place place,
			       uint64_t count);
/* Time without a sample, as most seconds of a quiet process are, waits for the next samples. */
void endpoint_cpu__add_time(struct endpoint_cpu *cpu, const struct endpoint_sink *sink,
			    double seconds);
/* For a process that has ended: the time that still waits is of no known endpoint. */
void endpoint_cpu__finish(struct endpoint_cpu *cpu, const struct endpoint_sink *sink);
/* Forgets the samples, whose names are those of one part, and keeps the time that waits. */
void endpoint_cpu__drop_samples(struct endpoint_cpu *cpu);
