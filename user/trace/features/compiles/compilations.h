/* Puts the kernel side's records of each compilation together, and emits those that are wanted. */
#pragma once

#include "ruby/jit/compile_sites.h"
#include "trace/feature.h"

struct compilations;

/* `sites` is the caller's table of them, by a binary's id. */
struct compilations *compilations__new(const struct trace *trace,
				       struct compile_sites *const *sites);
void compilations__free(struct compilations *all);

/* Keeps a record of a compilation, a patch or a new process for the next drain. Ignores others. */
void compilations__take(struct compilations *all, const void *record, size_t size);
void compilations__drain(struct compilations *all);
