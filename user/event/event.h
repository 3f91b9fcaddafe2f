/* Events as C structs, generated from the table in include/events.h. */
#pragma once

#include <string.h>

#include "events.h"
#include "util/common.h"

/* Bytes that the event's sender owns: a listener copies what it keeps. Not NUL-terminated. */
struct text {
	const char *bytes;
	size_t length;
};

static inline struct text text__of(const char *string)
{
	return (struct text){ string, string ? strlen(string) : 0 };
}

/* With a NUL. The caller frees it. */
static inline char *text__copy(struct text text)
{
	return xstrndup(text.bytes ?: "", text.length);
}

typedef uint64_t event_uint;
typedef int64_t event_sint;
typedef bool event_flag;
typedef struct text event_text;
typedef event_uint event_time;
#define event_id(kind) event_uint
#define event_ref(kind) event_uint

#define AS_EVENT_KIND(name, number) EVENT_##name = (number),
#define AS_EVENT_FIELD(type, name) event_##type name;
#define AS_EVENT_STRUCT(name, number)               \
	struct event_##name {                       \
		EVENT_FIELDS_##name(AS_EVENT_FIELD) \
	};
#define AS_EVENT_MEMBER(name, number) struct event_##name name;

enum event_kind {
	EVENTS(AS_EVENT_KIND)
};

EVENTS(AS_EVENT_STRUCT)

struct event {
	enum event_kind kind;
	union {
		EVENTS(AS_EVENT_MEMBER)
	};
};

/* A pointer to an event that lives until the end of the block: EVENT(clock, .elapsed_ns = 1). */
#define EVENT(name, ...) (&(struct event){ .kind = EVENT_##name, .name = { __VA_ARGS__ } })
