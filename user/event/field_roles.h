/* Which fields of each event are ids, and which are times, for code that rewrites events. */
#pragma once

#include "event/schema.h"

enum field_role {
	/* An id, in one of the numberings. */
	ROLE_STRING,
	ROLE_FRAME,
	ROLE_STACK,
	ROLE_PROCESS,
	ROLE_THREAD,
	ROLE_LISTING,
	ROLE_COMPILE,
	ID_ROLE_COUNT,
	ROLE_TIME = ID_ROLE_COUNT, /* since the recording's start */
	ROLE_PLAIN,
	ROLE_UNKNOWN, /* the table in field_roles.c lacks it */
};

struct role_field {
	size_t offset; /* for EVENT_FIELD */
	enum field_role role;
	bool defines; /* it is the id that its event defines */
};

/* One kind's ids and times. */
struct role_fields {
	struct role_field *items;
	size_t count, capacity;
};

/* It compares names: for more than a few events, use struct field_roles. */
enum field_role field_role__of(const struct event_schema *event, const struct field_schema *field);

struct field_roles;

struct field_roles *field_roles__new(void);
const struct role_fields *field_roles__of(const struct field_roles *roles, enum event_kind kind);
void field_roles__free(struct field_roles *roles);
