#include "report/report.h"

#include <errno.h>
#include <strings.h>

#include "report/export/callgrind.h"
#include "report/export/collapsed.h"
#include "report/export/firefox.h"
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
#include "util/log.h"

#define BIT_OF(value) (1U << (value))
#define ALL (~0U)
#define OF_PROCESSES \
	(BIT_OF(LABEL_NONE) | BIT_OF(LABEL_PROCESS) | BIT_OF(LABEL_CONTAINER) | BIT_OF(LABEL_HOST))

#define FOR_SOURCES "--format summary, flamegraph and html show any source."
#define FOR_GROUPS                                                                                 \
	"--format flamegraph takes any group, and summary and exits any but thread, endpoint and " \
	"wait."

/* clang-format off */
const struct report_format report_formats[] = {
	{ "html", NULL, { ".html", ".htm" }, DRAWS_MEASURE, .write = html__write, .picks_times = true,
	  .media_type = "text/html; charset=utf-8",
	  .groups = { 0, ALL, "The page's menus pick a process or a container." } },
	{ "flamegraph", NULL, { ".svg" }, DRAWS_MEASURE, .write = flamegraph__write,
	  .media_type = "image/svg+xml" },
	{ "collapsed", "folded", { ".collapsed", ".folded", ".collapsed.txt" },
	  DRAWS_MEASURE, .write = collapsed__write },
	{ "speedscope", NULL, { ".speedscope.json", ".speedscope" },
	  DRAWS_MEASURE, .write = speedscope__write, .media_type = "application/json" },
	{ "pprof", NULL, { ".pb.gz", ".pprof", ".pprof.gz" },
	  DRAWS_MEASURE, .write = pprof__write, .is_binary = true },
	{ "callgrind", NULL, { ".callgrind", ".callgrind.txt" },
	  DRAWS_MEASURE, .write = callgrind__write, .prefix = "callgrind.out" },
	{ "summary", NULL, { ".txt" }, RANKS_BY_MEASURE, .write = summary__write,
	  .groups = { OF_PROCESSES, 0, FOR_GROUPS } },
	{ "summary-by-line", "summary_by_line", { ".summary-by-line.txt", ".summary_by_line.txt" },
	  DRAWS_MEASURE, .write = summary_by_line__write },
	{ "exits", NULL, { ".exits" }, .write = exits__write,
	  .sources = { BIT_OF(MEASURE_SIDE_EXITS), BIT_OF(MEASURE_CPU), FOR_SOURCES },
	  .groups = { OF_PROCESSES, ALL, "A JIT belongs to a process, so each has one report." } },
	{ "stats", NULL, { ".yml", ".yaml" }, .write = stats__write,
	  .sources = { 0, BIT_OF(MEASURE_CPU), FOR_SOURCES },
	  .groups = { BIT_OF(LABEL_PROCESS), BIT_OF(LABEL_NONE), FOR_GROUPS } },
	{ "compiles", NULL, { ".compiles" }, .write = compiles__write,
	  .sources = { 0, BIT_OF(MEASURE_CPU), FOR_SOURCES },
	  .groups = { BIT_OF(LABEL_PROCESS), BIT_OF(LABEL_NONE), FOR_GROUPS } },
	{ "json", NULL, { ".json" }, .write = json_report__write, .media_type = "application/json",
	  .sources = { BIT_OF(MEASURE_CPU), ALL,
	    "It has each process's waiting time and exits, but its shares are of CPU samples." },
	  .groups = { BIT_OF(LABEL_PROCESS), OF_PROCESSES,
	    "It lists each process, with its container and host." } },
	{ "firefox", NULL, { ".firefox.json" }, DRAWS_MEASURE, .write = firefox__write,
	  .picks_times = true, .orders_samples = true, .media_type = "application/json",
	  .sources = { BIT_OF(MEASURE_CPU) | BIT_OF(MEASURE_WALL) | BIT_OF(MEASURE_WALL_AND_IDLE), 0,
	    FOR_SOURCES },
	  .groups = { BIT_OF(LABEL_THREAD), ALL, "It has a track for each thread." } },
};
/* clang-format on */

const size_t report_format_count = ARRAY_SIZE(report_formats);

const char *report_format__name_at(size_t index)
{
	return index < report_format_count ? report_formats[index].name : NULL;
}

const struct report_format *report_format__by_name(const char *name)
{
	for (size_t i = 0; i < report_format_count; i++)
		if (strcasecmp(name, report_formats[i].name) == 0 ||
		    (report_formats[i].alias && strcasecmp(name, report_formats[i].alias) == 0))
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

void report_format__prepare(const struct report_format *format, struct profile *profile)
{
	profile->timeline.splits_counts = format->picks_times;
	profile->timeline.keeps_moments = format->orders_samples;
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

static int check_option(const char *format, const struct option_limits *limits, const char *option,
			unsigned int value, const char *name, bool warns, struct error *error)
{
	if (!name || !limits->cure || (limits->honoured & BIT_OF(value)))
		return 0;
	if (!(limits->idle & BIT_OF(value))) {
		error__set(error, -EINVAL, "%s %s cannot go with the %s format", option, name,
			   format);
		return error__cure(error, "%s", limits->cure);
	}
	if (warns)
		log__warning("%s %s changes nothing in the %s format. %s", option, name, format,
			     limits->cure);
	return 0;
}

int report_format__check_options(const struct report_format *format,
				 const struct report_options *options, bool warns,
				 struct error *error)
{
	int status = check_option(format->name, &format->sources, "--source", options->source,
				  measures[options->source].name, warns, error);

	return status
		       ?: check_option(format->name, &format->groups, "--group-by",
				       options->group_by, labels[options->group_by].name, warns,
				       error);
}
