#include "util/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>

#include "util/escape.h"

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

struct words words__seconds(uint64_t ns)
{
	struct words words;

	snprintf(words.text, sizeof(words.text), "%.*f s", ns < NS_PER_S ? 3 : 1,
		 (double)ns / NS_PER_S);
	return words;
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

__printf(1, 0) static char *format_printable(const char *format, va_list arguments)
{
	__cleanup(cleanup_free) char *raw = NULL;
	int length = vasprintf(&raw, format, arguments);

	if (length < 0)
		raw = NULL;
	return escape__printable_copy(raw, raw ? (size_t)length : 0);
}

void text__line(FILE *out, const char *format, ...)
{
	__cleanup(cleanup_free) char *line = NULL;
	va_list arguments;

	va_start(arguments, format);
	line = format_printable(format, arguments);
	va_end(arguments);
	fprintf(out, "%s\n", line);
}

void text__wrapped(FILE *out, int indent, const char *format, ...)
{
	__cleanup(cleanup_free) char *text = NULL;
	va_list arguments;
	int margin = indent;

	va_start(arguments, format);
	text = format_printable(format, arguments);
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

/* Goes over the text until `limit` columns are full. Returns the bytes, and the columns in `limit`.
 */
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
