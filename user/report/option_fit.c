#include "report/option_fit.h"

#include <errno.h>
#include <string.h>

#define BIT_OF(value) (1U << (value))
#define ALL (~0U)

#define FOR_SOURCES "--format summary, flamegraph and html show any source."
#define FOR_GROUPS "--format flamegraph takes any group, and summary and exits any but thread."

/* Sets of an option's values. One that is in neither is refused. */
struct values {
	unsigned int honoured, idle;
	const char *cure;
};

/* A format with no row honours every value of both. */
static const struct limited_format {
	const char *name;
	struct values sources, groups;
} limited_formats[] = {
	{ "html", { ALL, 0, NULL }, { 0, ALL, "The page's menus pick a process or a container." } },
	{ "summary", { ALL, 0, NULL }, { ~BIT_OF(LABEL_THREAD), 0, FOR_GROUPS } },
	{ "exits",
	  { BIT_OF(MEASURE_SIDE_EXITS), BIT_OF(MEASURE_CPU), FOR_SOURCES },
	  { ~BIT_OF(LABEL_THREAD), ALL, "A JIT belongs to a process, so each has one report." } },
	{ "stats",
	  { 0, BIT_OF(MEASURE_CPU), FOR_SOURCES },
	  { BIT_OF(LABEL_PROCESS), BIT_OF(LABEL_NONE), FOR_GROUPS } },
	{ "compiles",
	  { 0, BIT_OF(MEASURE_CPU), FOR_SOURCES },
	  { BIT_OF(LABEL_PROCESS), BIT_OF(LABEL_NONE), FOR_GROUPS } },
	{ "json",
	  { BIT_OF(MEASURE_CPU), ALL,
	    "It has each process's waiting time and exits, but its shares are of CPU samples." },
	  { BIT_OF(LABEL_PROCESS), ~BIT_OF(LABEL_THREAD),
	    "It lists each process, with its container and host." } },
};

static const struct limited_format *limits_of(const struct report_format *format)
{
	for (size_t i = 0; i < ARRAY_SIZE(limited_formats); i++)
		if (strcmp(format->name, limited_formats[i].name) == 0)
			return &limited_formats[i];
	return NULL;
}

static enum option_fit judge(const char *format, const struct values *values, const char *option,
			     unsigned int value, const char *name, struct error *error)
{
	bool is_idle = values->idle & BIT_OF(value);

	if (!name || (values->honoured & BIT_OF(value)))
		return OPTION_FITS;
	error__set(error, -EINVAL, "%s %s %s the %s format", option, name,
		   is_idle ? "changes nothing in" : "cannot go with", format);
	error__cure(error, "%s", values->cure);
	return is_idle ? OPTION_IS_IDLE : OPTION_IS_REFUSED;
}

enum option_fit option_fit__source(const struct report_format *format, enum measure_id source,
				   struct error *error)
{
	const struct limited_format *limits = limits_of(format);

	return limits ? judge(format->name, &limits->sources, "--source", source,
			      report_source_names[source], error)
		      : OPTION_FITS;
}

enum option_fit option_fit__group(const struct report_format *format, enum label_id group,
				  struct error *error)
{
	const struct limited_format *limits = limits_of(format);

	return limits ? judge(format->name, &limits->groups, "--group-by", group,
			      report_group_names[group], error)
		      : OPTION_FITS;
}
