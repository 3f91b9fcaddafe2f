/* The table in include/events.h as data, for the codecs and for code that rewrites events. */
#pragma once

#include "event/event.h"

enum field_type {
	FIELD_uint,
	FIELD_sint,
	FIELD_flag,
	FIELD_text,
};

enum field_role {
	/* An id, of this kind. */
	ROLE_STRING,
	ROLE_FRAME,
	ROLE_STACK,
	ROLE_PROCESS,
	ROLE_THREAD,
	ROLE_LISTING,
	ROLE_COMPILE,
	ID_ROLE_COUNT,
	ROLE_TIME = ID_ROLE_COUNT,
	ROLE_PLAIN,
};

struct field_schema {
	const char *name; /* NULL after an event's last field */
	enum field_type type;
	enum field_role role;
	bool defines;  /* it is the id that its event defines */
	size_t offset; /* in struct event */
};

struct event_schema {
	const char *name;
	enum event_kind kind;
	const struct field_schema *fields;
};

/* Each returns NULL if there is no such event. */
const struct event_schema *event_schema__at(size_t index);
const struct event_schema *event_schema__by_number(uint64_t number);
/* As people type it: in either case, and with spaces around it. */
const struct event_schema *event_schema__by_name(struct text name);

/* An lvalue for a field of an event: EVENT_FIELD(event_uint, event, field). */
#define EVENT_FIELD(type, event, field) (*(type *)((char *)(event) + (field)->offset))
