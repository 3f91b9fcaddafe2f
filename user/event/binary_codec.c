#include "event/binary_codec.h"

#include <errno.h>
#include <inttypes.h>

#include "event/schema.h"

#define MAX_VARINT 10

int recording_version__check(uint64_t version, struct error *error)
{
	if (version == 0)
		return error__set(error, -EBADMSG, "there is no format version 0");
	if (version <= RECORDING_FORMAT_VERSION)
		return 0;
	error__set(error, -ENOTSUP,
		   "format version %" PRIu64 " is newer than version %d, which this rbloupe reads",
		   version, RECORDING_FORMAT_VERSION);
	return error__cure(error, "Read it with a newer rbloupe.");
}

/* Returns its size. With `out` NULL, it only measures. */
static size_t put_varint(struct buffer *out, uint64_t value)
{
	uint8_t bytes[MAX_VARINT];
	size_t length = 0;

	for (; value >= 0x80; value >>= 7)
		bytes[length++] = (uint8_t)(value | 0x80);
	bytes[length++] = (uint8_t)value;
	if (out)
		buffer__append(out, bytes, length);
	return length;
}

static size_t put_field(struct buffer *out, const struct event *event,
			const struct field_schema *field)
{
	struct text text;
	uint64_t bits;
	size_t size;

	switch (field->type) {
	case FIELD_uint:
		return put_varint(out, EVENT_FIELD(const event_uint, event, field));
	case FIELD_sint:
		bits = (uint64_t)EVENT_FIELD(const event_sint, event, field);
		return put_varint(out, (bits << 1) ^ -(bits >> 63));
	case FIELD_flag:
		return put_varint(out, EVENT_FIELD(const event_flag, event, field));
	case FIELD_text:
		break;
	}
	text = EVENT_FIELD(const event_text, event, field);
	size = put_varint(out, text.length) + text.length;
	if (out && text.length)
		buffer__append(out, text.bytes, text.length);
	return size;
}

static size_t put_body(struct buffer *out, const struct event *event)
{
	const struct event_schema *schema = event_schema__by_number(event->kind);
	size_t size = put_varint(out, event->kind);

	for (const struct field_schema *field = schema->fields; field->name; field++)
		size += put_field(out, event, field);
	return size;
}

size_t binary_event__size(const struct event *event)
{
	return put_body(NULL, event);
}

void binary_event__encode(const struct event *event, struct buffer *out)
{
	put_varint(out, binary_event__size(event));
	put_body(out, event);
}

static bool take_bytes(struct text *input, uint64_t length, struct text *taken)
{
	if (length > input->length)
		return false;
	*taken = (struct text){ input->bytes, length };
	input->bytes += length;
	input->length -= length;
	return true;
}

static bool take_varint(struct text *input, uint64_t *value)
{
	struct text taken;

	*value = 0;
	for (size_t i = 0; i < input->length; i++) {
		uint64_t byte = (uint8_t)input->bytes[i];

		if (i == MAX_VARINT - 1 && byte > 1)
			return false;
		*value |= (byte & 0x7f) << (7 * i);
		if (byte < 0x80)
			return take_bytes(input, i + 1, &taken);
	}
	return false;
}

static bool take_field(struct text *body, struct event *event, const struct field_schema *field)
{
	uint64_t value;

	if (!take_varint(body, &value))
		return false;
	switch (field->type) {
	case FIELD_uint:
		EVENT_FIELD(event_uint, event, field) = value;
		break;
	case FIELD_sint:
		EVENT_FIELD(event_sint, event, field) = (int64_t)((value >> 1) ^ -(value & 1));
		break;
	case FIELD_flag:
		EVENT_FIELD(event_flag, event, field) = value != 0;
		break;
	case FIELD_text:
		return take_bytes(body, value, &EVENT_FIELD(event_text, event, field));
	}
	return true;
}

enum decoded binary_event__decode(struct text *input, struct event *event)
{
	const struct event_schema *schema;
	uint64_t size, kind;
	struct text body;

	if (!take_varint(input, &size) || size > MAX_EVENT_SIZE ||
	    !take_bytes(input, size, &body) || !take_varint(&body, &kind))
		return DECODED_INVALID;
	schema = event_schema__by_number(kind);
	if (!schema)
		return DECODED_UNKNOWN_KIND;
	memset(event, 0, sizeof(*event));
	event->kind = schema->kind;
	for (const struct field_schema *field = schema->fields; field->name; field++) {
		if (field->type == FIELD_text)
			EVENT_FIELD(event_text, event, field) = text__of("");
		if (body.length && !take_field(&body, event, field))
			return DECODED_INVALID;
	}
	return body.length ? DECODED_EXTRA_FIELDS : DECODED_EVENT;
}

static void on_event(void *context, const struct event *event)
{
	binary_event__encode(event, context);
}

struct listener event_buffer__recorder(struct buffer *events)
{
	static const struct listener_handlers handlers = { .on_event = on_event };

	return (struct listener){ &handlers, events };
}

bool event_buffer__next(struct text *events, struct event *event)
{
	return events->length && binary_event__decode(events, event) == DECODED_EVENT;
}

void event_buffer__play(struct text events, const struct listeners *listeners)
{
	struct event event;

	while (event_buffer__next(&events, &event))
		listeners__emit(listeners, &event);
}
