#include "event/json_codec.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "event/schema.h"

/* Beyond this, tools that hold numbers as doubles round them, so they are written as strings. */
#define MAX_SAFE_INTEGER ((1LL << 53) - 1)

#define KIND_KEY "event"
#define VERSION_KEY "format_version"
#define HEX_KEY "hex"

static json_t *text_to_json(struct text text)
{
	json_t *string = json_stringn(text.length ? text.bytes : "", text.length);
	__cleanup(buffer__free) struct buffer hex = { 0 };

	if (string)
		return string;
	for (size_t i = 0; i < text.length; i++)
		buffer__printf(&hex, "%02x", (unsigned char)text.bytes[i]);
	return json_pack("{ss}", HEX_KEY, buffer__string(&hex));
}

static json_t *field_to_json(const struct event *event, const struct field_schema *field)
{
	uint64_t natural;
	int64_t integer;

	switch (field->type) {
	case FIELD_uint:
		natural = EVENT_FIELD(const event_uint, event, field);
		return natural > MAX_SAFE_INTEGER ? json_sprintf("%" PRIu64, natural)
						  : json_integer((json_int_t)natural);
	case FIELD_sint:
		integer = EVENT_FIELD(const event_sint, event, field);
		return integer > MAX_SAFE_INTEGER || integer < -MAX_SAFE_INTEGER
			       ? json_sprintf("%" PRId64, integer)
			       : json_integer(integer);
	case FIELD_flag:
		return json_boolean(EVENT_FIELD(const event_flag, event, field));
	case FIELD_text:
		break;
	}
	return text_to_json(EVENT_FIELD(const event_text, event, field));
}

static int append_dump(const char *bytes, size_t length, void *out)
{
	buffer__append(out, bytes, length);
	return 0;
}

void json_event__encode(const struct event *event, struct buffer *out)
{
	const struct event_schema *schema = event_schema__by_number(event->kind);
	json_auto_t *object = json_pack("{ss}", KIND_KEY, schema->name);

	if (event->kind == EVENT_start)
		json_object_set_new(object, VERSION_KEY, json_integer(RECORDING_FORMAT_VERSION));
	for (const struct field_schema *field = schema->fields; field->name; field++)
		json_object_set_new(object, field->name, field_to_json(event, field));
	/* ASCII only, so that a name cannot act on the terminal that shows the file. */
	json_dump_callback(object, append_dump, out, JSON_COMPACT | JSON_ENSURE_ASCII);
	buffer__add(out, "\n");
}

static struct text string_of(const json_t *value)
{
	return (struct text){ json_string_value(value), json_string_length(value) };
}

/* Reads a whole number, in any of its spellings, as a sign and a magnitude. */
static bool read_whole(const json_t *value, bool *negative, uint64_t *magnitude)
{
	struct text digits = string_of(value);
	double real = json_real_value(value);
	char *end;

	if (json_is_integer(value)) {
		*negative = json_integer_value(value) < 0;
		*magnitude = (uint64_t)json_integer_value(value) * (*negative ? UINT64_MAX : 1);
		return true;
	}
	if (json_is_real(value) && fabs(real) <= MAX_SAFE_INTEGER && real == floor(real)) {
		*negative = real < 0;
		*magnitude = (uint64_t)fabs(real);
		return true;
	}
	if (!digits.bytes)
		return false;
	*negative = digits.bytes[0] == '-';
	errno = 0;
	*magnitude = strtoull(digits.bytes + *negative, &end, 10);
	return isdigit((unsigned char)digits.bytes[*negative]) && !errno &&
	       end == digits.bytes + digits.length;
}

static bool read_uint(const json_t *value, uint64_t *natural)
{
	bool negative;

	return read_whole(value, &negative, natural) && !negative;
}

static bool read_sint(const json_t *value, int64_t *integer)
{
	uint64_t magnitude;
	bool negative;

	if (!read_whole(value, &negative, &magnitude) || magnitude > (uint64_t)INT64_MAX + negative)
		return false;
	*integer = (int64_t)(negative ? -magnitude : magnitude);
	return true;
}

static bool read_hex(struct text hex, struct buffer *storage)
{
	if (!hex.bytes || hex.length % 2 ||
	    strspn(hex.bytes, "0123456789abcdefABCDEF") != hex.length)
		return false;
	for (size_t i = 0; i < hex.length; i += 2) {
		char pair[] = { hex.bytes[i], hex.bytes[i + 1], '\0' };
		uint8_t byte = (uint8_t)strtoul(pair, NULL, 16);

		buffer__append(storage, &byte, 1);
	}
	return true;
}

/* Sets only the length: `storage` may move until the event's last text is in it. */
static bool read_text(const json_t *value, struct text *text, struct buffer *storage)
{
	size_t before = storage->length;

	if (json_is_string(value))
		buffer__append(storage, json_string_value(value), json_string_length(value));
	else if (!read_hex(string_of(json_object_get(value, HEX_KEY)), storage))
		return false;
	text->length = storage->length - before;
	return true;
}

static void point_texts(struct event *event, const struct field_schema *fields, const char *bytes)
{
	for (const struct field_schema *field = fields; field->name; field++) {
		if (field->type != FIELD_text)
			continue;
		EVENT_FIELD(event_text, event, field).bytes = bytes;
		bytes += EVENT_FIELD(event_text, event, field).length;
	}
}

static bool read_field(const json_t *value, struct event *event, const struct field_schema *field,
		       struct buffer *storage)
{
	switch (field->type) {
	case FIELD_uint:
		return read_uint(value, &EVENT_FIELD(event_uint, event, field));
	case FIELD_sint:
		return read_sint(value, &EVENT_FIELD(event_sint, event, field));
	case FIELD_flag:
		EVENT_FIELD(event_flag, event, field) = json_is_true(value);
		return json_is_boolean(value);
	case FIELD_text:
		break;
	}
	return read_text(value, &EVENT_FIELD(event_text, event, field), storage);
}

/* Removes the keys that it reads from `object`. */
static int take_fields(json_t *object, const struct event_schema *schema, struct event *event,
		       struct buffer *storage, struct error *error)
{
	static const char *const expected[] = {
		[FIELD_uint] = "a whole number from 0 to 18446744073709551615",
		[FIELD_sint] = "a whole number that fits 64 bits",
		[FIELD_flag] = "true or false",
		[FIELD_text] = "a string, or {\"" HEX_KEY "\": \"pairs of hex digits\"}",
	};

	memset(event, 0, sizeof(*event));
	event->kind = schema->kind;
	buffer__truncate(storage, 0);
	for (const struct field_schema *field = schema->fields; field->name; field++) {
		const json_t *value = json_object_get(object, field->name);

		if (value && !json_is_null(value) && !read_field(value, event, field, storage))
			return error__set(error, -EBADMSG, "\"%s\" of %s must be %s", field->name,
					  schema->name, expected[field->type]);
		json_object_del(object, field->name);
	}
	point_texts(event, schema->fields, buffer__string(storage));
	if (binary_event__size(event) > MAX_EVENT_SIZE)
		return error__set(error, -EFBIG, "the event is larger than %zu KiB",
				  MAX_EVENT_SIZE / 1024);
	return 0;
}

static int take_version(json_t *object, struct error *error)
{
	const json_t *value = json_object_get(object, VERSION_KEY);
	uint64_t version = RECORDING_FORMAT_VERSION;

	if (value && !read_uint(value, &version))
		return error__set(error, -EBADMSG, "\"" VERSION_KEY "\" must be a whole number");
	json_object_del(object, VERSION_KEY);
	return recording_version__check(version, error);
}

static enum decoded explain_syntax(struct text line, const json_error_t *syntax,
				   struct error *error)
{
	enum json_error_code code = json_error_code(syntax);
	/* A cut inside a word, an escape or a character is reported as a bad one. */
	bool at_end = (size_t)syntax->position + sizeof(uint32_t) > line.length &&
		      line.bytes[line.length - 1] != '}' &&
		      code != json_error_end_of_input_expected;

	error__set(error, -EBADMSG, "invalid JSON at column %d: %s", syntax->column, syntax->text);
	if (code == json_error_numeric_overflow)
		error__cure(error, "Put a number this large in quotes.");
	else if (code == json_error_invalid_utf8)
		error__cure(error, "Save the file as UTF-8.");
	return code == json_error_premature_end_of_input || at_end ? DECODED_CUT : DECODED_INVALID;
}

enum decoded json_event__decode(struct text line, struct event *event, struct buffer *storage,
				struct error *error)
{
	json_error_t syntax;
	json_auto_t *object = json_loadb(line.bytes, line.length,
					 JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &syntax);
	struct text kind = string_of(json_object_get(object, KIND_KEY));
	const struct event_schema *schema = kind.bytes ? event_schema__by_name(kind) : NULL;

	if (!object)
		return line.length ? explain_syntax(line, &syntax, error) : DECODED_CUT;
	if (!kind.bytes) {
		error__set(error, -EBADMSG,
			   "this is not an event: it has no \"" KIND_KEY "\" name");
		return DECODED_INVALID;
	}
	if (take_version(object, error))
		return DECODED_INVALID;
	if (!schema) {
		error__set(error, -ENOTSUP, "\"%s\"", kind.bytes);
		return DECODED_UNKNOWN_KIND;
	}
	json_object_del(object, KIND_KEY);
	if (take_fields(object, schema, event, storage, error))
		return DECODED_INVALID;
	if (json_object_size(object) == 0)
		return DECODED_EVENT;
	error__set(error, -ENOTSUP, "\"%s\"", json_object_iter_key(json_object_iter(object)));
	return DECODED_EXTRA_FIELDS;
}
