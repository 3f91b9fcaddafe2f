#include "cli/groups/limit_option.h"

#include <string.h>

#include "trace/limits.h"

#define AS_SPEC(limit, usual, least, most)          \
	{ .name = #limit,                           \
	  .offset = offsetof(struct limits, limit), \
	  .minimum = (least),                       \
	  .maximum = (most) },

static const struct option_spec limits[] = { LIMITS(AS_SPEC) };

static const char *name_at(size_t index)
{
	return index < ARRAY_SIZE(limits) ? limits[index].name : NULL;
}

static int parse_one(char *text, struct limits *values, struct error *error)
{
	char *name = strsep(&text, "=");
	int index = 0;

	if (option__choice(&(struct option_spec){ .choice_at = name_at }, name, &index, error))
		return ERROR_USAGE;
	if (!text)
		return error__set(error, ERROR_USAGE, "%s needs a value, as in %s=1000", name,
				  name);
	return option__size(&limits[index], text, (char *)values + limits[index].offset, error);
}

int option__limits(const struct option_spec *option, const char *text, void *field,
		   struct error *error)
{
	__cleanup(cleanup_free) char *copy = xstrdup(text);

	(void)option;
	for (char *rest = copy; rest;)
		if (parse_one(strsep(&rest, ","), field, error))
			return ERROR_USAGE;
	return 0;
}
