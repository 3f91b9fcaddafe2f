#include "history/date.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "util/text.h"

history_date history_date__of(int64_t unix_s)
{
	struct tm day = { 0 };

	gmtime_r(&(time_t){ unix_s }, &day);
	return (day.tm_year + 1900) * 10000 + (day.tm_mon + 1) * 100 + day.tm_mday;
}

/* One or two digits after the separator. */
static long part(const char **text, char separator)
{
	size_t length = **text == separator ? strspn(*text + 1, DIGITS) : 0;
	long value = length == 1 || length == 2 ? strtol(*text + 1, NULL, 10) : 0;

	*text += length ? length + 1 : 0;
	return value;
}

history_date history_date__parse(const char *text)
{
	size_t length = strspn(text, DIGITS);
	long date = length == 4 || length == 8 ? strtol(text, NULL, 10) : 0;
	char separator = text[length];
	struct tm day;

	text += length;
	if (length == 4 && separator && strchr("-/.", separator)) {
		date = date * 100 + part(&text, separator);
		date = date * 100 + part(&text, separator);
	}
	day = (struct tm){ .tm_year = (int)(date / 10000 - 1900),
			   .tm_mon = (int)(date / 100 % 100 - 1),
			   .tm_mday = (int)(date % 100) };
	return !*text && date >= 19700101 && history_date__of(timegm(&day)) == date ? date : 0;
}
