/*
 * Makes a binary known to the kernel side, which from then on enters its processes with no help.
 * Withdraws it again when it is refused, modified or no longer used.
 */
#pragma once

#include "trace/binaries/catalog.h"
#include "trace/feature.h"

/* Also places its lasting probes. */
void installation__add(const struct trace *trace, struct known_binary *binary);
/* Adds the Rubies that the command will probably run, before it does. */
void installation__add_command(const struct trace *trace);
/* Gives the kernel side a binary's layout and addresses, as they are now. */
void installation__publish(const struct trace *trace, const struct known_binary *binary);

/* Takes its probes out, and has the kernel side enter no more of its processes. */
void installation__withdraw(const struct trace *trace, struct known_binary *binary);
void installation__withdraw_modified(const struct trace *trace);

/*
 * A binary is held open for the processes that may yet start. That keeps the disk space of a
 * deleted one, and each deploy may bring another. The first marks those that seem idle, and returns
 * whether there are any. The second removes the ones that a scan has not met since.
 */
bool installation__mark_idle(const struct trace *trace, uint64_t now);
void installation__remove_idle(const struct trace *trace, uint64_t marked_ns);
