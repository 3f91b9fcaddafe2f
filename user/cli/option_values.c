#include "cli/option_values.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"
#include "util/suggest.h"
#include "util/text.h"

#define MAX_DURATION_DAYS 3650

int option__flag(const struct option_spec *option, const char *text, void *field,
		 struct error *error)
{
	*(bool *)field = true;
	return option__ignored(option, text, field, error);
}

int option__ignored(const struct option_spec *option, const char *text, void *field,
		    struct error *error)
{
	(void)option, (void)text, (void)field, (void)error;
	return 0;
}

int option__text(const struct option_spec *option, const char *text, void *field,
		 struct error *error)
{
	if (!*text)
		return error__set(error, ERROR_USAGE, "%s is empty", option->value);
	*(const char **)field = text;
	return 0;
}

int option__integer(const struct option_spec *option, const char *text, void *field,
		    struct error *error)
{
	long long value;
	char *end;

	errno = 0;
	value = strtoll(text, &end, 10);
	if (errno || end == text || *end || value < option->minimum || value > option->maximum)
		return error__set(error, ERROR_USAGE,
				  "\"%s\" is not a whole number from %" PRId64 " to %" PRId64, text,
				  option->minimum, option->maximum);
	*(int64_t *)field = value;
	return 0;
}

int option__integers(const struct option_spec *option, const char *text, void *field,
		     struct error *error)
{
	struct integer_list *list = field;
	int64_t value = 0;

	if (list->count == ARRAY_SIZE(list->items))
		return error__set(error, ERROR_USAGE, "more than %zu values", list->count);
	if (option__integer(option, text, &value, error))
		return ERROR_USAGE;
	list->items[list->count++] = (int)value;
	return 0;
}

/* Reads plain decimals only, where strtod() alone takes "nan" and "0x1". Returns the rest. */
static const char *read_decimal(const char *text, double *value)
{
	char *end;

	*value = strtod(text, &end);
	return end > text && end == text + strspn(text, DIGITS ".") ? end : NULL;
}

int option__duration(const struct option_spec *option, const char *text, void *field,
		     struct error *error)
{
	static const struct {
		const char *suffix;
		double ns;
	} units[] = { { "", 1e9 }, { "ms", 1e6 }, { "s", 1e9 }, { "m", 60e9 }, { "h", 3600e9 } };
	double value;
	const char *suffix = read_decimal(text, &value);

	(void)option;
	for (size_t i = 0; suffix && i < ARRAY_SIZE(units); i++) {
		double ns = round(value * units[i].ns);

		if (strcmp(suffix, units[i].suffix) != 0)
			continue;
		if (ns < 1 || ns > MAX_DURATION_DAYS * 86400e9)
			return error__set(error, ERROR_USAGE,
					  "\"%s\" must be more than 0 and at most %d days", text,
					  MAX_DURATION_DAYS);
		*(uint64_t *)field = (uint64_t)ns;
		return 0;
	}
	error__set(error, ERROR_USAGE, "\"%s\" is not a duration", text);
	return error__cure(error, "Write it as 30, 30s, 0.5s, 500ms, 5m or 1h.");
}

int option__size(const struct option_spec *option, const char *text, void *field,
		 struct error *error)
{
	static const char units[] = "KMGT";
	double value;
	const char *suffix = read_decimal(text, &value);
	const char *unit =
		suffix && *suffix ? strchr(units, toupper((unsigned char)*suffix)) : NULL;

	if (unit) {
		value = ldexp(value, 10 * (int)(unit - units + 1));
		suffix += 1 + (strcasecmp(suffix + 1, "iB") == 0);
	}
	if (!suffix || (*suffix && strcasecmp(suffix, "B") != 0) ||
	    (!unit && value != floor(value))) {
		error__set(error, ERROR_USAGE, "\"%s\" is not a size", text);
		return error__cure(error, "Write it as 5000, 64K, 200M or 1.5G.");
	}
	if (value < (double)option->minimum || value > (double)option->maximum)
		return error__set(error, ERROR_USAGE, "\"%s\" is not from %" PRId64 " to %" PRId64,
				  text, option->minimum, option->maximum);
	*(uint64_t *)field = (uint64_t)value;
	return 0;
}

int option__percent(const struct option_spec *option, const char *text, void *field,
		    struct error *error)
{
	double value;
	const char *suffix = read_decimal(text, &value);

	(void)option;
	if (!suffix || (*suffix && strcmp(suffix, "%") != 0) || value > 100)
		return error__set(error, ERROR_USAGE, "\"%s\" is not a percentage from 0 to 100",
				  text);
	*(double *)field = value;
	return 0;
}

const char *option__choice_at(const struct option_spec *option, size_t index)
{
	if (option->choice_at)
		return option->choice_at(index);
	return option->choices ? option->choices[index] : NULL;
}

char *option__list_choices(const struct option_spec *option)
{
	struct buffer list = { 0 };

	for (size_t i = 0; option__choice_at(option, i); i++)
		buffer__printf(&list, "%s%s", i ? ", " : "", option__choice_at(option, i));
	return buffer__take(&list);
}

int option__choice(const struct option_spec *option, const char *text, void *field,
		   struct error *error)
{
	__cleanup(cleanup_free) char *word = xstrdup(text);
	__cleanup(cleanup_free) char *list = option__list_choices(option);
	struct suggestion suggestion = { .typed = word };

	for (char *mark = strchr(word, '_'); mark; mark = strchr(mark, '_'))
		*mark = '-';
	for (size_t i = 0; option__choice_at(option, i); i++) {
		if (strcmp(option__choice_at(option, i), word) == 0) {
			*(int *)field = (int)i;
			return 0;
		}
		suggestion__offer(&suggestion, option__choice_at(option, i));
	}
	error__set(error, ERROR_USAGE, "\"%s\" is not one of %s", text, list);
	if (suggestion.nearest)
		error__cure(error, "Did you mean %s?", suggestion.nearest);
	return ERROR_USAGE;
}
