/*
 * The samples of one pool of a process's heap, and how many objects each stands for.
 *
 * Only the first object of a page is sampled, so a loop whose period goes into the pages is seen
 * at some of its steps too often, and at others never. Each sample has its object's number, which
 * shows such a period. Each step of it then gets an equal part, whether it was seen or not.
 */
#pragma once

#include "records/allocation.h"
#include "util/common.h"

/* A zeroed struct has none. */
struct pool_samples {
	struct allocation_record *items; /* the last ones, in order */
	size_t count, capacity;
	size_t fresh;		 /* how many of them have had no part yet */
	size_t last_turn;	 /* how many were fresh at the last division that had any */
	uint32_t idle_divisions; /* since then */
	double stood_for;	 /* the objects beyond their weights, since then */
	/* The next three hold until this many more have come. */
	size_t until_review;
	uint32_t period;   /* 1 for none */
	uint32_t step_gap; /* only one step in this many is ever seen */
	double doubt;	   /* how much of chance is left in a site once its step is known: 0 to 1 */
};

struct pool_part {
	const struct allocation_record *sample; /* NULL for objects that none stands for */
	double objects, variance;
	bool is_hidden; /* without a sample: they are of steps that are never seen */
};

struct pool_parts {
	struct pool_part *items;
	size_t count, capacity;
};

void pool_samples__add(struct pool_samples *samples, const struct allocation_record *sample);
/* How many objects the fresh ones stand for. */
double pool_samples__weight(const struct pool_samples *samples);
/*
 * Divides the objects of a span. Those beyond the fresh samples' weights came after the last one,
 * or while the probe was out. The caller frees the items, which last until the next call of any
 * function here.
 */
struct pool_parts pool_samples__divide(struct pool_samples *samples, double objects);
void pool_samples__free(struct pool_samples *samples);
