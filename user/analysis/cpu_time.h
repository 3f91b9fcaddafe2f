/* The CPU time of processes: by the kernel's account where a recording has it, else by samples. */
#pragma once

#include "profile/model.h"

struct cpu_time {
	double seconds; /* without what rbloupe's probes cost them; negative if it is not known */
	uint64_t estimating_samples; /* those that a part of `seconds` rests on */
	bool is_accounted;	     /* all of it, by the kernel */
};

struct cpu_time cpu_time__of(const struct profile *profile, const struct process_list *processes);

/* Why process->cpu_ns is not the kernel's account of what the profile shows of it, or NULL. */
const char *cpu_time__why_unaccounted(const struct profile *profile, const struct process *process);

/* A sentence on what the probes cost them, if that is notable; else NULL. The caller frees it. */
char *cpu_time__probes_note(const struct profile *profile, const struct process_list *all);
