/* Reads the CPU limit of a sampled process's cgroup, once in each span. */
#pragma once

#include "core/maps.h"

int read_cpu_limit(struct process_entry *process);
