/* Where to probe for invalidations, so that no probe runs unless code is really invalidated. */
#pragma once

#include "ruby/code/probe_sites.h"
#include "ruby/elf/image.h"

/* A site's detail is its enum invalidation_kind. A JIT with a reason has no sites. */
struct invalidation_sites {
	struct probe_sites sites;
	char yjit_reason[256], zjit_reason[256];
};

void invalidation_sites__find(struct invalidation_sites *found, const struct image *image,
			      const struct ruby_vm *vm);
