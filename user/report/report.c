#include "report/report.h"

#include <errno.h>
#include <strings.h>

#include "report/export/callgrind.h"
#include "report/export/collapsed.h"
#include "report/export/json_report.h"
#include "report/export/pprof.h"
#include "report/export/speedscope.h"
#include "report/export/stats.h"
#include "report/flamegraph/flamegraph.h"
#include "report/html/html.h"
#include "report/sections/compiles.h"
#include "report/text/exits.h"
#include "report/text/summary.h"
#include "report/text/summary_by_line.h"
#include "util/text.h"

#define BIT_OF(value) (1U << (value))
#define ALL (~0U)
#define OF_PROCESSES \
	(BIT_OF(LABEL_NONE) | BIT_OF(LABEL_PROCESS) | BIT_OF(LABEL_CONTAINER) | BIT_OF(LABEL_HOST))

#define FOR_SOURCES "--format summary, flamegraph and html show any source."
#define FOR_GROUPS "--format flamegraph takes any group, and summary and exits any but thread."

/* clang-format off */
const struct report_format report_formats[] = {
	{ "html", { NULL }, { ".html", ".htm" }, "one page with everything, for a browser",
	  DRAWS_MEASURE, .write = html__write,
	  .groups = { 0, ALL, "The page's menus pick a process or a container." } },
	{ "flamegraph", { NULL }, { ".svg" }, "an SVG with zoom and search",
	  DRAWS_MEASURE, .write = flamegraph__write },
	{ "collapsed", { "folded" }, { ".collapsed", ".folded", ".collapsed.txt" },
	  "a line for each stack", DRAWS_MEASURE, .write = collapsed__write },
	{ "speedscope", { NULL }, { ".speedscope.json", ".speedscope" }, "stacks for speedscope",
	  DRAWS_MEASURE, .write = speedscope__write },
	{ "pprof", { NULL }, { ".pb.gz", ".pprof", ".pprof.gz" }, "labelled stacks for pprof",
	  DRAWS_MEASURE, .write = pprof__write, .is_binary = true },
	{ "callgrind", { NULL }, { ".callgrind", ".callgrind.txt" }, "a call graph for KCachegrind",
	  DRAWS_MEASURE, .write = callgrind__write, .prefix = "callgrind.out" },
	{ "summary", { NULL }, { ".txt" }, "processes, top methods and top exit sites",
	  RANKS_BY_MEASURE, .write = summary__write, .groups = { OF_PROCESSES, 0, FOR_GROUPS } },
	{ "summary-by-line", { "summary_by_line" },
	  { ".summary-by-line.txt", ".summary_by_line.txt" }, "the count of every line",
	  DRAWS_MEASURE, .write = summary_by_line__write },
	{ "exits", { NULL }, { ".exits" }, "where and how often code leaves the JIT",
	  .write = exits__write,
	  .sources = { BIT_OF(MEASURE_SIDE_EXITS), BIT_OF(MEASURE_CPU), FOR_SOURCES },
	  .groups = { OF_PROCESSES, ALL, "A JIT belongs to a process, so each has one report." } },
	{ "stats", { NULL }, { ".yml", ".yaml" }, "the JIT's counters, as YAML",
	  .write = stats__write, .sources = { 0, BIT_OF(MEASURE_CPU), FOR_SOURCES },
	  .groups = { BIT_OF(LABEL_PROCESS), BIT_OF(LABEL_NONE), FOR_GROUPS } },
	{ "compiles", { NULL }, { ".compiles" }, "what the JIT compiled, by method and in time order",
	  .write = compiles__write, .sources = { 0, BIT_OF(MEASURE_CPU), FOR_SOURCES },
	  .groups = { BIT_OF(LABEL_PROCESS), BIT_OF(LABEL_NONE), FOR_GROUPS } },
	{ "json", { NULL }, { ".json" }, "time, counters and exit sites of each process",
	  .write = json_report__write,
	  .sources = { BIT_OF(MEASURE_CPU), ALL,
	    "It has each process's waiting time and exits, but its shares are of CPU samples." },
	  .groups = { BIT_OF(LABEL_PROCESS), OF_PROCESSES,
	    "It lists each process, with its container and host." } },
};
/* clang-format on */

const size_t report_format_count = ARRAY_SIZE(report_formats);

const struct report_format *report_format__by_name(const char *name)
{
	for (size_t i = 0; i < report_format_count; i++)
		if (strcasecmp(name, report_formats[i].name) == 0 ||
		    text__is_among_in_any_case(name, report_formats[i].aliases))
			return &report_formats[i];
	return NULL;
}

/* An extension of two parts may also be the whole name, as in "speedscope.json". */
static bool has_extension(const char *name, const char *extension)
{
	size_t length = strlen(name), wanted = strlen(extension);

	if (length >= wanted)
		return strcasecmp(name + length - wanted, extension) == 0;
	return strchr(name, '.') && strcasecmp(name, extension + 1) == 0;
}

static bool has_prefix(const char *name, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncasecmp(name, prefix, length) == 0 && (!name[length] || name[length] == '.');
}

const struct report_format *report_format__by_path(const char *path)
{
	const struct report_format *found = NULL;
	const char *name = basename(path);
	size_t longest = 0;

	for (size_t i = 0; i < report_format_count; i++) {
		const struct report_format *format = &report_formats[i];

		if (format->prefix && has_prefix(name, format->prefix))
			return format;
		for (const char *const *extension = format->extensions; *extension; extension++) {
			if (strlen(*extension) > longest && has_extension(name, *extension)) {
				longest = strlen(*extension);
				found = format;
			}
		}
	}
	return found;
}

int report__write(const struct profile *profile, const struct report_format *format,
		  const struct report_options *options, FILE *out, struct error *error)
{
	const struct measure *measure = &measures[options->source];
	struct report_options settled = *options;

	if (format->use != IGNORES_MEASURE && measure->check && measure->check(profile, error))
		return -ENODATA;
	if (format->use == DRAWS_MEASURE && settled.source == MEASURE_DEFAULT)
		settled.source = measure__default(profile);
	format->write(profile, &settled, out);
	return 0;
}

static enum option_fit judge(const char *format, const struct option_limits *limits,
			     const char *option, unsigned int value, const char *name,
			     struct error *error)
{
	bool is_idle = limits->idle & BIT_OF(value);

	if (!name || !limits->cure || (limits->honoured & BIT_OF(value)))
		return OPTION_FITS;
	error__set(error, -EINVAL, "%s %s %s the %s format", option, name,
		   is_idle ? "changes nothing in" : "cannot go with", format);
	error__cure(error, "%s", limits->cure);
	return is_idle ? OPTION_IS_IDLE : OPTION_IS_REFUSED;
}

enum option_fit option_fit__source(const struct report_format *format, enum measure_id source,
				   struct error *error)
{
	return judge(format->name, &format->sources, "--source", source, measures[source].name,
		     error);
}

enum option_fit option_fit__group(const struct report_format *format, enum label_id group,
				  struct error *error)
{
	return judge(format->name, &format->groups, "--group-by", group, labels[group].name, error);
}
