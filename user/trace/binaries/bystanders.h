/* Finds the bystanders of a binary: the processes that map it and are no targets. */
#pragma once

#include "trace/binaries/catalog.h"
#include "trace/feature.h"

/* False for a process outside the target's family. */
bool bystanders__may_be_target(const struct trace *trace, pid_t pid);

/* These analyse nothing else that a process maps. The count stops at `enough`. */
bool bystanders__is_one(const struct trace *trace, const struct known_binary *binary, pid_t pid);
size_t bystanders__count(const struct trace *trace, const struct known_binary *binary,
			 size_t enough);
