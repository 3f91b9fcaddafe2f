#include "event/recording/merge/ids.h"

#include <sys/param.h>

#include "event/binary_codec.h"
#include "event/recording/merge/plan.h"

/* `id` is the event's own field. */
static uint32_t intern(struct merge_ids *ids, enum field_role role, struct event *event,
		       event_uint *id)
{
	*id = 0;
	buffer__truncate(&ids->scratch, 0);
	binary_event__encode(event, &ids->scratch);
	*id = interner__add(&ids->contents[role], ids->scratch.bytes, ids->scratch.length) + 1;
	if (*id > ids->last[role]) {
		ids->last[role]++;
		listeners__emit(ids->out, event);
	}
	return (uint32_t)*id;
}

static uint32_t missing_frame(struct merge_ids *ids)
{
	struct event *label = EVENT(string, .bytes = text__of("missing from the recording"));
	struct event *frame = EVENT(frame, .kind = FRAME_UNKNOWN);

	frame->frame.label = intern(ids, ROLE_STRING, label, &label->string.id);
	return intern(ids, ROLE_FRAME, frame, &frame->frame.id);
}

static uint32_t missing_stack(struct merge_ids *ids)
{
	struct event *stack = EVENT(stack, .frame = missing_frame(ids));

	return intern(ids, ROLE_STACK, stack, &stack->stack.id);
}

/* False if the event makes no sense without what is missing. */
static bool resolve(struct merge_ids *ids, struct merge_numbering *numbering, enum field_role role,
		    event_uint *id)
{
	if (!*id)
		return true;
	*id = number_map__get(&numbering->ids[role], *id);
	if (*id)
		return true;
	numbering->faults++;
	if (role == ROLE_FRAME)
		*id = missing_frame(ids);
	else if (role == ROLE_STACK)
		*id = missing_stack(ids);
	return *id || role == ROLE_STRING || role == ROLE_LISTING;
}

static bool define(struct merge_ids *ids, struct merge_numbering *numbering,
		   const struct field_schema *field, struct event *event)
{
	struct number_map *map = &numbering->ids[field->role];
	event_uint *id = &EVENT_FIELD(event_uint, event, field), own = *id;
	uint32_t known = number_map__get(map, own);

	if (!own || (known && field->role != ROLE_LISTING)) {
		numbering->faults++;
		return false;
	}
	if (field->role == ROLE_PROCESS)
		return true;
	if (field->role != ROLE_LISTING && field->role != ROLE_COMPILE) {
		number_map__set(map, own, intern(ids, field->role, event, id));
		return false;
	}
	*id = known ?: ++ids->last[field->role];
	number_map__set(map, own, (uint32_t)*id);
	return true;
}

bool merge_ids__rewrite(struct merge_ids *ids, struct merge_numbering *numbering,
			struct event *event)
{
	const struct event_schema *schema = event_schema__by_number(event->kind);
	const struct field_schema *defined = NULL;

	for (const struct field_schema *field = schema->fields; field->name; field++) {
		event_uint *value = &EVENT_FIELD(event_uint, event, field);

		if (field->defines)
			defined = field;
		else if (field->role == ROLE_TIME)
			*value = MIN(*value, MERGE_LAST_NS) + numbering->offset_ns;
		else if (field->role != ROLE_PLAIN && !resolve(ids, numbering, field->role, value))
			return false;
	}
	return !defined || define(ids, numbering, defined, event);
}

void merge_ids__free(struct merge_ids *ids)
{
	for (size_t i = 0; i < ID_ROLE_COUNT; i++)
		interner__free(&ids->contents[i]);
	buffer__free(&ids->scratch);
}

void merge_numbering__free(struct merge_numbering *numbering)
{
	for (size_t i = 0; i < ID_ROLE_COUNT; i++)
		number_map__free(&numbering->ids[i]);
	*numbering = (struct merge_numbering){ 0 };
}
