#include "util/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "util/escape.h"

#define FIELD_NAME_COLUMNS 10

struct words words__format(const char *format, ...)
{
	struct words words;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words.text, sizeof(words.text), format, arguments);
	va_end(arguments);
	return words;
}

struct words words__number(uint64_t number)
{
	struct words words = { 0 };
	char digits[24];
	int count = snprintf(digits, sizeof(digits), "%" PRIu64, number);
	size_t length = 0;

	for (int i = 0; i < count; i++) {
		if (i && (count - i) % 3 == 0)
			words.text[length++] = ',';
		words.text[length++] = digits[i];
	}
	return words;
}

struct words words__count(uint64_t number, const char *one, const char *many)
{
	struct words words = words__number(number);
	size_t length = strlen(words.text);

	snprintf(words.text + length, sizeof(words.text) - length, " %s", number == 1 ? one : many);
	return words;
}

struct words words__percent(double part, double whole, int decimals)
{
	double step = pow(10, -decimals), percent;
	struct words words = { "n/a" };
	const char *bound = "";

	if (whole <= 0)
		return words;
	percent = 100 * part / whole;
	if (part > 0 && percent <= step / 2) {
		bound = "<";
		percent = step;
	} else if (part < whole && percent >= 100 - step / 2) {
		bound = ">";
		percent = 100 - step;
	}
	snprintf(words.text, sizeof(words.text), "%s%.*f%%", bound, decimals, percent);
	return words;
}

struct words words__range(struct words low, struct words high)
{
	return words__format("%.28s to %.28s", low.text, high.text);
}

struct words words__seconds(uint64_t ns)
{
	return words__format("%.*f s", ns < NS_PER_S ? 3 : 1, (double)ns / NS_PER_S);
}

struct words words__bytes(double bytes)
{
	return bytes < 1 << 20 ? words__format("%.0f KiB", bytes / (1 << 10))
			       : words__format("%.1f MiB", bytes / (1 << 20));
}

struct words words__date(uint64_t unix_ns)
{
	time_t seconds = (time_t)(unix_ns / NS_PER_S);
	struct words words = { "n/a" };
	struct tm date;

	if (gmtime_r(&seconds, &date))
		strftime(words.text, sizeof(words.text), "%Y-%m-%dT%H:%M:%SZ", &date);
	return words;
}

char *text__take_printable(char *raw)
{
	char *text = escape__printable_copy(raw, strlen(raw));

	free(raw);
	return text;
}

bool text__is_among(const char *text, const char *const *words)
{
	while (*words && strcmp(text, *words) != 0)
		words++;
	return *words != NULL;
}

bool text__is_among_in_any_case(const char *text, const char *const *words)
{
	while (*words && strcasecmp(text, *words) != 0)
		words++;
	return *words;
}

const char *text__after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

void text__line(FILE *out, const char *format, ...)
{
	__cleanup(cleanup_free) char *line = NULL;
	va_list arguments;

	va_start(arguments, format);
	line = text__take_printable(xvasprintf(format, arguments));
	va_end(arguments);
	fprintf(out, "%s\n", line);
}

void text__field(FILE *out, const char *name, const char *format, ...)
{
	__cleanup(cleanup_free) char *heading = xasprintf("%s:", name), *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = xvasprintf(format, arguments);
	va_end(arguments);
	text__line(out, "  %-*s %s", FIELD_NAME_COLUMNS, heading, text);
}

void text__wrapped(FILE *out, int indent, const char *format, ...)
{
	__cleanup(cleanup_free) char *text = NULL;
	va_list arguments;
	int margin = indent;

	va_start(arguments, format);
	text = text__take_printable(xvasprintf(format, arguments));
	va_end(arguments);
	for (const char *rest = text; *rest; margin = indent + 2) {
		size_t length = text__fitting(rest, (size_t)(PAGE_COLUMNS - margin));
		const char *space = rest[length] ? memrchr(rest, ' ', length + 1) : NULL;

		if (space && space > rest)
			length = (size_t)(space - rest);
		fprintf(out, "%*s%.*s\n", margin, "", (int)length, rest);
		rest += length + strspn(rest + length, " ");
	}
}

void sentences__add(struct sentences *sentences, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	ARRAY_PUSH(sentences->lines, sentences->count, sentences->capacity,
		   xvasprintf(format, arguments));
	va_end(arguments);
}

void sentences__free(struct sentences *sentences)
{
	for (size_t i = 0; i < sentences->count; i++)
		free(sentences->lines[i]);
	free(sentences->lines);
}

/* Returns how many bytes fit in `limit` columns, and sets `limit` to the columns that they take. */
static size_t advance(const char *text, size_t *limit)
{
	size_t length = 0, columns = 0, size;
	uint32_t code;

	while ((size = utf8__decode(text + length, strnlen(text + length, 4), &code)) &&
	       columns + utf8__columns(code) <= *limit) {
		columns += utf8__columns(code);
		length += size;
	}
	*limit = columns;
	return length;
}

size_t text__columns(const char *text)
{
	size_t columns = SIZE_MAX;

	advance(text, &columns);
	return columns;
}

size_t text__fitting(const char *text, size_t columns)
{
	return advance(text, &columns);
}
