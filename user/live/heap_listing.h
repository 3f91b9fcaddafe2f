/* What `heap` prints. */
#pragma once

#include "live/heap_watch.h"

struct heap_listing {
	struct listed_heap {
		uint64_t process; /* its id in the profile's events */
		struct heap_classes classes;
	} * items;
	size_t count, capacity;
};

/* For `struct inspection`, with a listing as its context. */
void heap_listing__write(const struct profile *profile, bool json, FILE *out, void *context);
void heap_listing__free(struct heap_listing *listing);
/* The same with a heap_watch as its context, and that one's profile. */
void heap_listing__write_watch(const struct profile *profile, bool json, FILE *out, void *context);
