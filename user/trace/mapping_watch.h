/*
 * Tells of each file that any process maps as code, as it happens. This is how a Ruby whose binary
 * has not been seen before is found, whether it is executed, linked or loaded with dlopen.
 */
#pragma once

#include "host/proc.h"
#include "util/error.h"

struct mapping_watch;

/* Unless it is `prompt`, it becomes readable only when a buffer is half full. */
int mapping_watch__open(struct mapping_watch **opened, bool prompt, struct error *error);
void mapping_watch__close(struct mapping_watch *watch);

/* Readable when there is something to take. */
int mapping_watch__fd(const struct mapping_watch *watch);

/* Visits the mappings made since the last call. Returns false if some were lost. */
bool mapping_watch__take(struct mapping_watch *watch,
			 void (*visit)(pid_t pid, const struct mapping *mapping, void *context),
			 void *context);
