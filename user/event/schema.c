#include "event/schema.h"

/* What each type in the table stands for: how it is stored, its role, and whether it defines. */
#define TYPE_uint FIELD_uint, ROLE_PLAIN, false
#define TYPE_sint FIELD_sint, ROLE_PLAIN, false
#define TYPE_flag FIELD_flag, ROLE_PLAIN, false
#define TYPE_text FIELD_text, ROLE_PLAIN, false
#define TYPE_time FIELD_uint, ROLE_TIME, false
#define TYPE_id(kind) FIELD_uint, ROLE_##kind, true
#define TYPE_ref(kind) FIELD_uint, ROLE_##kind, false

/* A field's macro is not told its event, so each list is built where `this_event` names that. */
#define AS_FIELD_SCHEMA(type, name) \
	{ #name, TYPE_##type, offsetof(struct event, start) + offsetof(this_event, name) },
#define AS_SCHEMA_FUNCTION(name, number)                                                   \
	static const struct event_schema *schema_of_##name(void)                           \
	{                                                                                  \
		typedef struct event_##name this_event;                                    \
		static const struct field_schema fields[] = { EVENT_FIELDS_##name(         \
			AS_FIELD_SCHEMA){ 0 } };                                           \
		static const struct event_schema schema = { #name, EVENT_##name, fields }; \
		return &schema;                                                            \
	}
#define AS_SCHEMA_CASE(name, number) \
	case (number):               \
		return schema_of_##name();
#define AS_NUMBER(name, number) (number),

EVENTS(AS_SCHEMA_FUNCTION)

const struct event_schema *event_schema__by_number(uint64_t number)
{
	switch (number) {
		EVENTS(AS_SCHEMA_CASE)
	default:
		return NULL;
	}
}

const struct event_schema *event_schema__at(size_t index)
{
	static const uint64_t numbers[] = { EVENTS(AS_NUMBER) };

	return index < ARRAY_SIZE(numbers) ? event_schema__by_number(numbers[index]) : NULL;
}

const struct event_schema *event_schema__by_name(struct text name)
{
	while (name.length && name.bytes[name.length - 1] == ' ')
		name.length--;
	while (name.length && name.bytes[0] == ' ')
		name = (struct text){ name.bytes + 1, name.length - 1 };
	for (size_t i = 0; event_schema__at(i); i++) {
		const char *known = event_schema__at(i)->name;

		if (strlen(known) == name.length &&
		    strncasecmp(known, name.bytes, name.length) == 0)
			return event_schema__at(i);
	}
	return NULL;
}
