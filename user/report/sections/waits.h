/* Waits by kind and by line, and who held the GVL. */
#pragma once

#include <jansson.h>

#include "analysis/origins.h"

/* Without waits, it says what the kernel's accounts show of them, if anything. */
void waits__write(const struct profile *profile, const struct origins *origins,
		  const struct process_list *processes, FILE *out);

/* Sets `waits`. */
void waits__put_kinds(json_t *object, const struct profile *profile, const uint64_t *by_kind);
/* Sets that, `gvl_holders` and `cpu_limit`. */
void waits__put_process(json_t *object, const struct profile *profile,
			const struct origins *origins, const struct process *process);
/* Sets `wait_lines`. */
void waits__put_lines(json_t *object, const struct profile *profile, const struct origins *origins,
		      const struct process_list *processes);
