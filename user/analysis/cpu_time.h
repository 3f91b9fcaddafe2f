/* The CPU time of processes: by the kernel's account where a recording has it, else by samples. */
#pragma once

#include "profile/model.h"

struct cpu_time {
	double seconds; /* without what rbloupe's probes cost them; negative if it is not known */
	/* The samples that `seconds` rests on. The kernel's account of the rest has no such noise.
	 */
	uint64_t estimating_samples;
	bool is_accounted; /* all of it, by the kernel */
};

struct cpu_time cpu_time__of(const struct profile *profile, const struct process_list *processes);

/* Why process->cpu_ns is not the kernel's account of what the profile shows of it, or NULL. */
const char *cpu_time__why_unaccounted(const struct profile *profile, const struct process *process);
