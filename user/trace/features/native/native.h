/*
 * Names the addresses that --native puts on stacks. They arrive up to a second late, so each
 * process's files are opened as it maps them, and their symbols are read when first needed.
 */
#pragma once

#include "trace/processes/process.h"

struct native;

struct native *native__new(void);
void native__free(struct native *native);

/* These three do nothing if `native` is NULL. `parent` may be NULL. */
void native__add_process(struct native *native, struct process *process,
			 const struct process *parent);
/* When it runs code that it has not run before. */
void native__read_mappings(struct native *native, const struct process *process);
void native__remove_process(struct native *native, const struct process *process);

/* A native_namer, whose context is the struct native. */
struct native_frame native__name(uint32_t process, uint64_t address, void *context);
