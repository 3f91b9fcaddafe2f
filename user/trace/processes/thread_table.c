#include "trace/processes/thread_table.h"

#include <stdlib.h>

static void append(struct thread_table *table, const struct thread_record *record)
{
	ARRAY_PUSH(table->items, table->count, table->capacity,
		   (struct known_thread){ .record = *record, .sent_again = true });
	number_map__set(&table->item_of_id, record->id, table->count);
}

bool thread_table__add(struct thread_table *table, const struct thread_record *record,
		       uint64_t most)
{
	uint32_t number = number_map__get(&table->item_of_id, record->id);

	if (number) {
		table->items[number - 1].sent_again = true;
		return true;
	}
	if (table->count >= most) {
		table->has_dropped = table->others.sent_again = true;
		return false;
	}
	append(table, record);
	return true;
}

struct known_thread *thread_table__find(struct thread_table *table, uint64_t id)
{
	uint32_t number = number_map__get(&table->item_of_id, id);

	if (number)
		return &table->items[number - 1];
	return id && table->has_dropped ? &table->others : NULL;
}

void thread_table__begin_renewal(struct thread_table *table)
{
	table->others.sent_again = false;
	for (size_t i = 0; i < table->count; i++)
		table->items[i].sent_again = false;
}

void thread_table__renew(struct thread_table *table)
{
	struct thread_table kept = { .has_dropped = table->others.sent_again };

	for (size_t i = 0; i < table->count; i++)
		if (table->items[i].sent_again)
			append(&kept, &table->items[i].record);
	thread_table__free(table);
	*table = kept;
}

void thread_table__free(struct thread_table *table)
{
	free(table->items);
	number_map__free(&table->item_of_id);
	number_map__free(&table->event_in_endpoint);
}
