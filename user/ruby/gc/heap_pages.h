/* The pages of a running VM's heap, and the objects in them. Ruby 3.3 and later. */
#pragma once

#include "ruby/gc/gc_stats.h"

#define HEAP_PAGE_BYTES (64 << 10)

struct heap_pages {
	uint64_t *items; /* the address of each struct heap_page */
	size_t count;
};

/* False if the list cannot be read. The caller frees `items`. */
bool heap_pages__list(struct heap_pages *pages, const struct gc_stats *stats,
		      const struct memory *memory, uint64_t bias);

struct heap_object {
	uint64_t address, flags, class;
	uint32_t slot_bytes;
	bool is_old; /* only a major GC can free it */
};

/*
 * Visits a page's objects, but for those that the GC has found dead and not yet swept. False if it
 * is no longer a page.
 */
bool heap_pages__visit(const struct memory *memory, uint64_t page,
		       void (*visit)(const struct heap_object *object, void *context),
		       void *context);
