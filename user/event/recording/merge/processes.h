/* The processes of one chain of parts: each is one process, however many parts define it. */
#pragma once

#include "event/recording/merge/ids.h"
#include "event/recording/merge/plan.h"

/* Zeroed but for the first three. */
struct merge_processes {
	const struct merge_plan *plan;
	const struct merge_chain *chain;
	struct merge_ids *ids;
	struct merged_process *items;
	size_t count, capacity;
	struct number_map by_id, by_key; /* an index plus one */
	uint32_t *present;		 /* the indexes of those that may not have ended */
	size_t present_count, present_capacity;
	struct event_stat *stats; /* the last value of each counter */
	size_t stat_count, stat_capacity;
	struct number_map by_counter;
};

/*
 * Takes a rewritten event of `part`, and returns whether it is to be emitted. `opening` holds until
 * that part's time starts to run: until then it repeats what the part before had said.
 */
bool merge_processes__take(struct merge_processes *processes, const struct merge_part *part,
			   struct merge_numbering *numbering, bool opening, struct event *event);

/* Ends the processes that the next part does not continue. */
void merge_processes__end_part(struct merge_processes *processes, const struct merge_part *part);

void merge_processes__free(struct merge_processes *processes);
