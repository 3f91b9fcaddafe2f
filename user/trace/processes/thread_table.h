/* The threads of one process, by the ids that the kernel side gives them. */
#pragma once

#include "records.h"
#include "util/number_map.h"

struct known_thread {
	struct thread_record record;
	uint32_t event; /* its id in the recording, or 0 */
	bool sent_again;
};

/* A zeroed struct is empty. */
struct thread_table {
	struct known_thread *items;
	size_t count, capacity;
	struct number_map item_of_id;
	struct number_map event_in_endpoint; /* by a hash of the two ids */
	bool has_dropped;
	struct known_thread others; /* stands for those that were dropped; its record is zeroed */
};

/* False if it is new and the table has `most` already. */
bool thread_table__add(struct thread_table *table, const struct thread_record *record,
		       uint64_t most);
/* NULL if it is unknown and none was dropped. */
struct known_thread *thread_table__find(struct thread_table *table, uint64_t id);

/* The second forgets the events, and the threads that have not been added since the first. */
void thread_table__begin_renewal(struct thread_table *table);
void thread_table__renew(struct thread_table *table);

void thread_table__free(struct thread_table *table);
