/* What `heap` prints. */
#pragma once

#include "live/heap_watch.h"

struct heap_listing {
	const struct heap_watch *watch; /* that came before, or NULL */
	struct listed_heap {
		uint64_t process; /* its id in the profile's events */
		struct heap_classes classes;
	} * items;
	size_t count, capacity;
};

/* For `struct inspection`, with a listing as its context. */
void heap_listing__write(const struct profile *profile, bool json, FILE *out, void *context);
void heap_listing__free(struct heap_listing *listing);
