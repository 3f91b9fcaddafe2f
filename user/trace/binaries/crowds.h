/*
 * To put a probe in or take it out, the kernel visits every process that maps the binary, and no
 * process on the host can fork meanwhile. So the budgeted probes give way as a binary gains
 * processes.
 */
#pragma once

#include "trace/binaries/catalog.h"
#include "trace/feature.h"

/* As one of its processes is added, and as one ends. */
void crowds__add(const struct trace *trace, struct known_binary *binary);
void crowds__remove(struct known_binary *binary);
/* At each drain: counts the processes that are no targets, where probes have been slow. */
void crowds__update(const struct trace *trace);
