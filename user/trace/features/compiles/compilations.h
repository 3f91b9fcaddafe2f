/* --compiles: puts the kernel side's records of each compilation together, and emits those wanted.
 */
#pragma once

#include "util/common.h"

struct compiles;
struct tracer;

/* NULL without --compiles. The other functions then do nothing. */
struct compiles *compiles__new(struct tracer *tracer);
void compiles__free(struct compiles *compiles);

/* Keeps a record of a compilation, a patch or a new process for the next drain. */
void compiles__take(struct compiles *compiles, const void *record, size_t size);
void compiles__drain(struct compiles *compiles);
