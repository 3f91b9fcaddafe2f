#include <errno.h>
#include <strings.h>

#include "analysis/exits/side_exits.h"
#include "report/formats.h"
#include "report/html/html.h"

const char *const report_source_names[MEASURE_COUNT] = {
	[MEASURE_CPU] = "cpu",
	[MEASURE_WALL] = "wall",
	[MEASURE_SIDE_EXITS] = "exits",
};

const char *const report_group_names[LABEL_COUNT] = {
	[LABEL_NONE] = "none",	   [LABEL_PROCESS] = "process", [LABEL_CONTAINER] = "container",
	[LABEL_THREAD] = "thread", [LABEL_HOST] = "host",
};

/* clang-format off */
const struct report_format report_formats[] = {
	{ "html", { NULL }, { ".html", ".htm" }, "one page with everything, for a browser",
	  true, .write = html__write },
	{ "flamegraph", { NULL }, { ".svg" }, "an SVG with zoom and search",
	  true, .write = flamegraph__write },
	{ "collapsed", { "folded" }, { ".collapsed", ".folded", ".collapsed.txt" },
	  "a line for each stack", true, .write = collapsed__write },
	{ "speedscope", { NULL }, { ".speedscope.json", ".speedscope" }, "stacks for speedscope",
	  true, .write = speedscope__write },
	{ "pprof", { NULL }, { ".pb.gz", ".pprof", ".pprof.gz" }, "labelled stacks for pprof",
	  true, .write = pprof__write, .is_binary = true },
	{ "callgrind", { NULL }, { ".callgrind", ".callgrind.txt" }, "a call graph for KCachegrind",
	  true, .write = callgrind__write, .prefix = "callgrind.out" },
	{ "summary", { NULL }, { ".txt" }, "processes, top methods and top exit sites",
	  false, .write = summary__write },
	{ "summary-by-line", { "summary_by_line" },
	  { ".summary-by-line.txt", ".summary_by_line.txt" }, "the count of every line",
	  true, .write = summary_by_line__write },
	{ "exits", { NULL }, { ".exits" }, "where and how often code leaves the JIT",
	  false, .write = exits__write },
	{ "stats", { NULL }, { ".yml", ".yaml" }, "the JIT's counters, as YAML",
	  false, .write = stats__write },
	{ "compiles", { NULL }, { ".compiles" }, "what the JIT compiled, by method and in time order",
	  false, .write = compiles__write },
	{ "json", { NULL }, { ".json" }, "time, counters and exit sites of each process",
	  false, .write = json_report__write },
};
/* clang-format on */

const size_t report_format_count = ARRAY_SIZE(report_formats);

static bool is_among(const char *word, const char *const *words)
{
	for (; *words; words++)
		if (strcasecmp(word, *words) == 0)
			return true;
	return false;
}

const struct report_format *report_format__by_name(const char *name)
{
	for (size_t i = 0; i < report_format_count; i++)
		if (strcasecmp(name, report_formats[i].name) == 0 ||
		    is_among(name, report_formats[i].aliases))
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

static bool has_wall(const struct profile *profile)
{
	return profile->wall && profile->rate_hz;
}

static int check_source(const struct profile *profile, enum measure_id source, struct error *error)
{
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);
	struct exit_count exits = side_exits__count(profile, &all);

	if (source == MEASURE_WALL && !has_wall(profile)) {
		error__set(error, -ENODATA, "the recording has no wall-clock time");
		error__cure(error, "Record with --wall, or use --source cpu.");
		return -ENODATA;
	}
	if (source == MEASURE_SIDE_EXITS && !exits.counted) {
		error__set(error, -ENODATA, "the recording has no side exits: %s", exits.reason);
		error__cure(error, "Record a Ruby that has its JIT on, without --exits off, or use "
				   "--source cpu.");
		return -ENODATA;
	}
	return 0;
}

int report__write(const struct profile *profile, const struct report_format *format,
		  const struct report_options *options, FILE *out, struct error *error)
{
	struct report_options settled = *options;
	/* By default the summary has both CPU time and waits. */
	bool is_summary = format->write == summary__write;
	int result = format->draws_stacks || is_summary
			     ? check_source(profile, options->source, error)
			     : 0;

	if (result < 0)
		return result;
	if (settled.source == MEASURE_DEFAULT && !is_summary)
		settled.source = has_wall(profile) ? MEASURE_WALL : MEASURE_CPU;
	format->write(profile, &settled, out);
	return 0;
}
