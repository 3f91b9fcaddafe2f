/* Finds the bystanders of a binary: the processes that map it and are no targets. */
#pragma once

#include "trace/binaries/catalog.h"
#include "trace/feature.h"

/* False for a process outside the target's family. */
bool bystanders__may_be_target(const struct trace *trace, pid_t pid);

#define EVERY_PROCESS (-1)

/* Counts up to `enough`, in one process or in all. It analyses nothing else that they map. */
size_t bystanders__count(const struct trace *trace, const struct known_binary *binary, pid_t pid,
			 size_t enough);
