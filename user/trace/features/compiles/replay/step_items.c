#include "trace/features/compiles/replay/step_items.h"

#include "trace/features/compiles/replay/bytecode.h"
#include "trace/features/compiles/replay/steps.h"
#include "trace/features/compiles/replay/values.h"
#include "util/log.h"

#define MAX_PANTRY_BYTES (256ULL << 20)

/* Takes the definitions and the codes out of a step's items. */
static void sort_out(struct replay_log *log, struct step_items *items)
{
	size_t kept = 0;

	for (size_t i = 0; i < items->count; i++)
		if (items->at[i].tag == ITEM_CLASS || items->at[i].tag == ITEM_SHAPE)
			values__define(log, &items->at[i]);
		else
			items->at[kept++] = items->at[i];
	items->count = kept;
	kept = 0;
	for (size_t i = 0; i < items->count;)
		if (items->at[i].tag == ITEM_CODE)
			i += bytecode__take(log, &items->at[i], items->count - i);
		else
			items->at[kept++] = items->at[i++];
	items->count = kept;
}

static void end_step(struct replay_log *log)
{
	struct step_items ended = log->items;

	sort_out(log, &ended);
	if (ended.at[0].step.kind == STEP_COMPILE) {
		log->items = log->pending;
		log->pending = ended;
	} else {
		steps__add(log, &ended);
	}
	log->items.count = 0;
}

static bool has_room(struct replay_store *all)
{
	if (!all->is_full && all->ingredients.bytes > MAX_PANTRY_BYTES) {
		all->is_full = true;
		log__warning("--for-replay has kept %llu MiB, and keeps no later compilation",
			     MAX_PANTRY_BYTES >> 20);
	}
	return !all->is_full;
}

/* What follows a lost record has no ITEM_STEP before it, and is dropped. */
void step_items__take(struct replay_log *log, const struct replay_record *record)
{
	for (size_t i = 0; log && i < record->count && i < ITEMS_PER_RECORD; i++) {
		const struct replay_item *item = &record->items[i];
		bool is_result = item->tag == ITEM_WRITTEN ||
				 (item->tag == ITEM_MACHINE_CODE && item->use != USE_STUB);
		struct step_items *items = is_result ? &log->pending : &log->items;

		if (item->tag == ITEM_STEP)
			items->count = 0;
		if ((item->tag != ITEM_STEP && !items->count) || items->count == MAX_STEP_ITEMS ||
		    !has_room(log->all))
			continue;
		ARRAY_PUSH(items->at, items->count, items->capacity, *item);
		if (item->tag == ITEM_END)
			end_step(log);
	}
}
