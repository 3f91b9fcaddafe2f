/*
 * Finds the place that an allocation passes when its pool of the heap needs another page, and what
 * the registers and the stack hold there. It runs the binary's own allocator in the emulator, with
 * and without a free slot, so it needs only an exported symbol. Ruby 3.3 and later.
 */
#pragma once

#include "records/allocation.h"
#include "ruby/code/probe_sites.h"
#include "ruby/elf/image.h"

/* Returns NULL, or why there is no such place. */
const char *allocator__find(struct allocator *allocator, struct probe_site *site,
			    const struct image *image);
