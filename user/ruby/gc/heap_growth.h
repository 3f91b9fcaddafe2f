/*
 * Which classes grow over several readings of one heap. Only old objects count, since the young
 * come and go. The first reading after a major GC has the least garbage among those, so such
 * readings are used where there are enough.
 *
 * Elsewhere a leak must be told from garbage, since a request that outlasts a few GCs leaves all
 * that it held among the old. If such requests are rare, that comes in bursts. If they are common,
 * dozens of classes rise together, each by a small part of its objects.
 */
#pragma once

#include "ruby/gc/heap_classes.h"

/* A zeroed struct has none. */
struct heap_history {
	struct heap_reading {
		struct heap_classes classes;
		uint64_t at_ns;
	} * readings;
	size_t count, capacity;
	const char *reason; /* why the last reading failed, or NULL */
};

/* It takes the reading's classes, and drops those that cannot be compared. */
void heap_history__add(struct heap_history *history, struct heap_reading reading);
void heap_history__free(struct heap_history *history);

struct class_growth {
	const char *name; /* the history's */
	int64_t change;
	bool is_steady;	     /* and more than a cache's last entries or garbage would be */
	bool may_be_garbage; /* it would be steady, but that cannot be told */
};

struct heap_growth {
	const char *reason; /* why it is not known, or NULL */
	bool is_between_major_gcs;
	uint64_t span_ns;
	struct class_growth *items; /* the steady ones first, and then by change */
	size_t count, capacity;
};

/* The caller frees the items. */
struct heap_growth heap_growth__of(const struct heap_history *history);
