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

int option__limits(const struct option_spec *option, const char *text, void *field,
		   struct error *error)
{
	__cleanup(cleanup_free) char *name = xstrndup(text, strcspn(text, "="));
	const char *equals = strchr(text, '=');
	int index = 0;

	(void)option;
	if (option__choice(&(struct option_spec){ .choice_at = name_at }, name, &index, error))
		return ERROR_USAGE;
	if (!equals)
		return error__set(error, ERROR_USAGE, "%s needs a value, as in %s=1000", name,
				  name);
	return option__size(&limits[index], equals + 1, (char *)field + limits[index].offset,
			    error);
}
