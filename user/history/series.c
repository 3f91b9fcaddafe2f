#include "history/series.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "history/metrics.h"
#include "util/text.h"

#define MAX_DEPTH 16
#define MAX_WHOLE_DIGITS 19
#define MERGE_KEY "<<"
/* Aliases share what they name, but writing them out would not. */
#define MAX_ALIASED_NODES 1000000
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct series_reader {
	yaml_parser_t parser;
	yaml_event_t event;
	const char *path;
	struct error *error;
	json_t *anchors; /* by name: the value, and its number of nodes */
	size_t nodes, aliased_nodes;
	size_t content_end; /* of the last thing that was not layout */
};

__printf(3, 4) static int refuse(struct series_reader *reader, size_t line, const char *format, ...)
{
	char cause[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	error__set(reader->error, -EINVAL, "%s:%zu: %s", reader->path, line, cause);
	return error__cure(reader->error, "Mend that line. The file has been left as it is.");
}

static size_t line_of(const struct series_reader *reader)
{
	return reader->event.start_mark.line + 1;
}

static int next(struct series_reader *reader)
{
	const yaml_parser_t *parser = &reader->parser;
	const yaml_event_t *event = &reader->event;

	yaml_event_delete(&reader->event);
	if (!yaml_parser_parse(&reader->parser, &reader->event)) {
		/* A bracket or quote that is not closed shows only later. */
		bool is_unclosed = parser->context && (strstr(parser->context, "flow") ||
						       strstr(parser->context, "quoted") ||
						       strstr(parser->context, "simple key"));

		return refuse(reader,
			      (is_unclosed ? parser->context_mark : parser->problem_mark).line + 1,
			      "%s%s%s", parser->problem ?: "it is not YAML",
			      parser->context ? " " : "", parser->context ?: "");
	}
	/* Ruby writes nil as nothing, which lies just after its colon. */
	if (event->end_mark.index > event->start_mark.index || event->type == YAML_SCALAR_EVENT)
		reader->content_end = event->end_mark.index;
	return 0;
}

static const char *text_of(const struct series_reader *reader)
{
	return (const char *)reader->event.data.scalar.value;
}

/* Digits may be grouped by underscores, as in Ruby. */
static json_t *number_of(const char *text)
{
	char digits[64], *end;
	size_t length = 0;
	double real;

	if (strlen(text) >= sizeof(digits) || text[strspn(text, "0123456789_+-.eE")])
		return NULL;
	for (; *text; text++)
		if (*text != '_')
			digits[length++] = *text;
	digits[length] = '\0';
	if (length && length < MAX_WHOLE_DIGITS && !strpbrk(digits, ".eE")) {
		long long whole = strtoll(digits, &end, 10);

		return *end ? NULL : json_integer(whole);
	}
	real = strtod(digits, &end);
	return length && !*end && isfinite(real) ? json_real(real) : NULL;
}

static const char *const unknown_words[] = { "n/a", "nil", "nan", ".nan", "-", NULL };
/* As Ruby reads them. */
static const char *const true_words[] = { "true", "yes", "on", NULL };
static const char *const false_words[] = { "false", "no", "off", NULL };

/* As a number, a commit such as 0012345 or 123e456, or a long id, would lose digits. */
static bool is_like_an_id(const char *text)
{
	return !strchr(text, '.') && ((text[0] == '0' && text[1]) || strpbrk(text, "eE") ||
				      strlen(text) >= MAX_WHOLE_DIGITS);
}

static json_t *scalar_of(const struct series_reader *reader, enum metric_type type)
{
	const char *text = text_of(reader);
	bool is_plain = reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
	json_t *number =
		type == METRIC_NUMBER || (is_plain && type != METRIC_TEXT && !is_like_an_id(text))
			? number_of(text)
			: NULL;

	if (number)
		return number;
	if (!is_plain && type != METRIC_NUMBER)
		return json_string_nocheck(text);
	if (!*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0 ||
	    (type == METRIC_NUMBER && text__is_among_in_any_case(text, unknown_words)))
		return json_null();
	if (text__is_among_in_any_case(text, true_words) ||
	    text__is_among_in_any_case(text, false_words))
		return json_boolean(text__is_among_in_any_case(text, true_words));
	return json_string_nocheck(text);
}

static int read_value(struct series_reader *reader, int depth, enum metric_type type,
		      json_t **value);

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DEPTH */
static int read_members(struct series_reader *reader, int depth, json_t *container)
{
	int status;

	while ((status = next(reader)) == 0 && reader->event.type != YAML_MAPPING_END_EVENT &&
	       reader->event.type != YAML_SEQUENCE_END_EVENT) {
		__cleanup(cleanup_free) char *key = NULL;
		enum metric_type type = METRIC_OTHER;
		json_auto_t *member = NULL;
		size_t line = line_of(reader);

		if (json_is_object(container)) {
			if (reader->event.type != YAML_SCALAR_EVENT)
				return refuse(reader, line, "a key must be a word");
			/* Ruby writes a Symbol with a colon before it. */
			key = xstrdup(text_of(reader) + (text_of(reader)[0] == ':'));
			type = depth == 0 ? metrics__type_of(key) : METRIC_OTHER;
			if (json_object_get(container, key))
				return refuse(reader, line, "%.60s is there twice", key);
			status = next(reader);
		}
		status = status ?: read_value(reader, depth + 1, type, &member);
		if (status)
			return status;
		if (type == METRIC_NUMBER && !json_is_number(member) && !json_is_null(member))
			return refuse(reader, line, "%s is not a number such as 1234.5, or null",
				      key);
		if (key)
			json_object_set_nocheck(container, key, member);
		else
			json_array_append(container, member);
	}
	return status;
}

static int read_alias(struct series_reader *reader, json_t **value)
{
	const json_t *anchor =
		json_object_get(reader->anchors, (const char *)reader->event.data.alias.anchor);
	size_t nodes = json_integer_value(json_array_get(anchor, 1));

	if (!anchor)
		return refuse(reader, line_of(reader), "nothing before this alias has its name");
	reader->nodes += nodes;
	reader->aliased_nodes += nodes;
	if (reader->aliased_nodes > MAX_ALIASED_NODES)
		return refuse(reader, line_of(reader), "aliases stand for over %d values",
			      MAX_ALIASED_NODES);
	*value = json_incref(json_array_get(anchor, 0));
	return 0;
}

/* `<<: *usual` stands for those of its keys that are not given. */
static void merge(json_t *container)
{
	json_t *merged = json_object_get(container, MERGE_KEY);

	if (json_is_object(merged) && json_object_update_missing(container, merged) == 0)
		json_object_del(container, MERGE_KEY);
}

/* Starts at the value's first event, and ends at its last. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DEPTH */
static int read_value(struct series_reader *reader, int depth, enum metric_type type,
		      json_t **value)
{
	/* Every kind of node has its anchor first. */
	const char *name = (const char *)reader->event.data.scalar.anchor;
	__cleanup(cleanup_free) char *anchor = name ? xstrdup(name) : NULL;
	size_t before = reader->nodes++;
	int status = 0;

	if (reader->event.type == YAML_ALIAS_EVENT)
		return read_alias(reader, value);
	if (depth > MAX_DEPTH)
		return refuse(reader, line_of(reader), "values are nested over %d deep", MAX_DEPTH);
	if (reader->event.type == YAML_SCALAR_EVENT) {
		*value = scalar_of(reader, type);
	} else {
		*value = reader->event.type == YAML_MAPPING_START_EVENT ? json_object()
									: json_array();
		status = read_members(reader, depth, *value);
		merge(*value);
	}
	if (anchor)
		json_object_set_new(
			reader->anchors, anchor,
			json_pack("[OI]", *value, (json_int_t)(reader->nodes - before)));
	return status;
}

static int read_entry(struct series_reader *reader, struct series *series)
{
	struct series_entry entry = { .line = line_of(reader),
				      .start = reader->event.start_mark.index };
	const char *key = reader->event.type == YAML_SCALAR_EVENT ? text_of(reader) : "";
	int status;

	entry.date = history_date__parse(key);
	series->indent = reader->event.start_mark.column;
	/* A word is somebody's own key. With a digit, it is a date that went wrong. */
	if (isalpha((unsigned char)key[0]) && !strpbrk(key, "0123456789")) {
		json_auto_t *ignored = NULL;

		return next(reader) ?: read_value(reader, 1, METRIC_OTHER, &ignored);
	}
	if (!entry.date)
		return refuse(reader, entry.line,
			      "\"%.40s\" is not a date such as 20261225 or 2026-12-25", key);
	status = next(reader) ?: read_value(reader, 0, METRIC_OTHER, &entry.metrics);
	entry.end = reader->content_end;
	ARRAY_PUSH(series->entries, series->count, series->capacity, entry);
	if (status == 0 && !json_is_object(entry.metrics))
		return refuse(
			reader, entry.line,
			"a date must be followed by metrics, as in {\"ratio_in_yjit\": 99.5}");
	return status;
}

static int read_document(struct series_reader *reader, struct series *series)
{
	const yaml_event_t *event = &reader->event;
	int status = next(reader);

	status = status ?: next(reader);
	if (status || event->type == YAML_STREAM_END_EVENT)
		return status;
	status = next(reader);
	if (status == 0 && event->type == YAML_MAPPING_START_EVENT) {
		series->is_flow = event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
		series->inside = event->end_mark.index;
		while (status == 0 && (status = next(reader)) == 0 &&
		       event->type != YAML_MAPPING_END_EVENT)
			status = read_entry(reader, series);
	} else if (status == 0 && (event->type != YAML_SCALAR_EVENT || *text_of(reader))) {
		return refuse(reader, line_of(reader),
			      "each line must start with a date and a colon and space");
	}
	status = status ?: next(reader);
	status = status ?: next(reader);
	if (status == 0 && event->type != YAML_STREAM_END_EVENT)
		return refuse(reader, line_of(reader), "a second YAML document starts here");
	return status;
}

/* The line of the byte at `end`. */
static size_t line_at(const char *text, const char *end)
{
	size_t line = 1;

	while (text < end)
		line += *text++ == '\n';
	return line;
}

static int refuse_character(struct series_reader *reader, const char *text, const char *at,
			    int code)
{
	return refuse(reader, line_at(text, at), "YAML does not allow the character U+%04X", code);
}

/* libyaml's decoder, which it exports but does not declare. It fills parser->buffer with UTF-8. */
int yaml_parser_update_buffer(yaml_parser_t *parser, size_t length);

/* Keeps the file as UTF-8, whatever libyaml finds it to be: PowerShell writes UTF-16. */
static int decode(struct series_reader *reader, struct buffer *text, const char *bytes,
		  size_t length)
{
	__cleanup(yaml_parser_delete) yaml_parser_t decoder;
	int is_text = true;

	yaml_parser_initialize(&decoder);
	yaml_parser_set_input_string(&decoder, (const unsigned char *)bytes, length);
	while (is_text && !decoder.eof) {
		decoder.buffer.pointer = decoder.buffer.last;
		decoder.unread = 0;
		is_text = yaml_parser_update_buffer(&decoder, 1);
		buffer__append(text, decoder.buffer.pointer,
			       decoder.buffer.last - decoder.buffer.pointer);
	}
	/* It ends the text with a NUL. */
	buffer__truncate(text, strlen(buffer__string(text)));
	if (is_text)
		return 0;
	return strstr(decoder.problem, "control characters")
		       ? refuse_character(reader, text->bytes, text->bytes + text->length,
					  decoder.problem_value)
		       : refuse(reader, line_at(text->bytes, text->bytes + text->length),
				"this is not UTF-8; save the file as UTF-8");
}

/* libyaml lets these through, and would take the first for a line break. */
static int check_characters(struct series_reader *reader, const char *text)
{
	const char *next_line = strstr(text, "\xc2\x85"), *mark = strstr(text, BYTE_ORDER_MARK);

	if (next_line)
		return refuse_character(reader, text, next_line, 0x85);
	return mark ? refuse_character(reader, text, mark, 0xfeff) : 0;
}

static int by_date(const void *a, const void *b)
{
	const struct series_entry *one = a, *other = b;

	return COMPARE(one->date, other->date) ?: COMPARE(one->line, other->line);
}

static int sort_entries(struct series_reader *reader, struct series *series)
{
	const struct series_entry *entries = series->entries;

	SORT(series->entries, series->count, by_date);
	for (size_t i = 1; i < series->count; i++)
		if (entries[i].date == entries[i - 1].date)
			return refuse(reader, entries[i].line, "%u is on line %zu too",
				      entries[i].date, entries[i - 1].line);
	return 0;
}

int series__parse(struct series *series, const char *bytes, size_t length, const char *path,
		  struct error *error)
{
	struct series_reader reader = { .path = path, .error = error };
	int status;

	if (length > MAX_SERIES_BYTES)
		return error__set(error, -EFBIG, "%s is larger than %d MiB", path,
				  MAX_SERIES_BYTES >> 20);
	status = decode(&reader, &series->text, bytes, length);
	if (status)
		return status;
	series->has_mark = length >= 3 && memcmp(bytes, BYTE_ORDER_MARK, 3) == 0;
	reader.anchors = json_object();
	yaml_parser_initialize(&reader.parser);
	yaml_parser_set_encoding(&reader.parser, YAML_UTF8_ENCODING);
	yaml_parser_set_input_string(&reader.parser,
				     (const unsigned char *)buffer__string(&series->text),
				     series->text.length);
	status = check_characters(&reader, buffer__string(&series->text)) ?: read_document(&reader, series) ?: sort_entries(&reader, series);
	yaml_event_delete(&reader.event);
	yaml_parser_delete(&reader.parser);
	json_decref(reader.anchors);
	return status;
}

void series__free(struct series *series)
{
	for (size_t i = 0; i < series->count; i++)
		json_decref(series->entries[i].metrics);
	free(series->entries);
	buffer__free(&series->text);
	*series = (struct series){ 0 };
}
