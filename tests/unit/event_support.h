/* For tests of recordings: seeded random events, and reading bytes back as a list of events. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "event/binary_codec.h"
#include "event/json_codec.h"
#include "event/recording/reader.h"
#include "event/schema.h"

#define TEXT(literal) ((struct text){ (literal), sizeof(literal) - 1 })
#define assert_contains(text, part)                                      \
	do {                                                             \
		if (!strstr((text), (part)))                             \
			fail_msg("\"%s\" lacks \"%s\"", (text), (part)); \
	} while (0)

/* Small numbers, large ones, and those next to each power of two. */
static inline uint64_t random_number(unsigned short seed[3])
{
	uint64_t bits = (uint64_t)jrand48(seed) << 32 ^ (uint32_t)jrand48(seed);
	long shift = nrand48(seed) % 64;

	return bits & 1 ? bits >> shift : ((1ULL << shift) - (bits >> 1 & 1)) * (bits & 4 ? 1 : -1);
}

static inline struct text random_text(unsigned short seed[3])
{
	static const char pool[] =
		"Cart#total \"q\" \\ \n\r\0\x1b[2J<b>é日本😀\xff\xc0\x80\xed\xa0\x80 z";
	size_t start = (size_t)nrand48(seed) % sizeof(pool);

	return (struct text){ pool + start, (size_t)nrand48(seed) % (sizeof(pool) - start) };
}

static inline struct event random_event(const struct event_schema *schema, unsigned short seed[3])
{
	struct event event = { .kind = schema->kind };

	for (const struct field_schema *field = schema->fields; field->name; field++) {
		if (field->type == FIELD_text)
			EVENT_FIELD(event_text, &event, field) = random_text(seed);
		else if (field->type == FIELD_flag)
			EVENT_FIELD(event_flag, &event, field) = nrand48(seed) & 1;
		else
			EVENT_FIELD(event_uint, &event, field) = random_number(seed);
	}
	return event;
}

struct read_back {
	int result;
	struct error error;
	struct recording_status status;
	struct buffer events; /* as JSON Lines */
};

static inline void collect_event(void *events, const struct event *event)
{
	json_event__encode(event, events);
}

/* Replaces what `back`, which starts zeroed, held. The caller frees its events. */
static inline void read_back(struct read_back *back, const char *bytes, size_t length)
{
	static const struct listener_handlers handlers = { .on_event = collect_event };
	__cleanup(cleanup_file) FILE *stream = fmemopen((void *)bytes, length, "r");
	struct listeners listeners = { 0 };

	buffer__truncate(&back->events, 0);
	listeners__add(&listeners, (struct listener){ &handlers, &back->events });
	back->result =
		recording__read_stream(stream, "it", &listeners, &back->status, &back->error);
}
