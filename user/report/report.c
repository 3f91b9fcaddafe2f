#include <errno.h>
#include <strings.h>

#include "profile/side_exits.h"
#include "report/formats.h"

const char *const report_source_names[SOURCE_COUNT] = {
	[SOURCE_CPU] = "cpu",
	[SOURCE_WALL] = "wall",
	[SOURCE_EXITS] = "exits",
};

const char *const report_group_names[GROUP_COUNT] = {
	[GROUP_NONE] = "none",
	[GROUP_PROCESS] = "process",
	[GROUP_CONTAINER] = "container",
	[GROUP_THREAD] = "thread",
};

/* clang-format off */
const struct report_format report_formats[] = {
	{ "flamegraph", { NULL }, { ".svg" }, "an SVG with zoom and search",
	  true, flamegraph__write },
	{ "collapsed", { "folded" }, { ".collapsed", ".folded" }, "a line for each stack",
	  true, collapsed__write },
	{ "summary", { NULL }, { ".txt" }, "processes, top methods and top exit sites",
	  false, summary__write },
	{ "exits", { NULL }, { ".exits" }, "where and how often code leaves the JIT",
	  false, exits__write },
	{ "stats", { NULL }, { ".yml", ".yaml" }, "the JIT's counters, as YAML",
	  false, stats__write },
	{ "compiles", { NULL }, { ".compiles" }, "what the JIT compiled, by method and in time order",
	  false, compiles__write },
	{ "json", { NULL }, { ".json" }, "time, counters and exit sites of each process",
	  false, json_report__write },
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

const struct report_format *report_format__by_path(const char *path)
{
	const char *extension = strrchr(path, '.');

	for (size_t i = 0; extension && i < report_format_count; i++)
		if (is_among(extension, report_formats[i].extensions))
			return &report_formats[i];
	return NULL;
}

static bool has_wall(const struct profile *profile)
{
	return profile->wall && profile->rate_hz;
}

static int check_source(const struct profile *profile, enum report_source source,
			struct error *error)
{
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);
	struct exit_count exits = side_exits__count(profile, &all);

	if (source == SOURCE_WALL && !has_wall(profile)) {
		error__set(error, -ENODATA, "the recording has no wall-clock time");
		error__cure(error, "Record with --wall, or use --source cpu.");
		return -ENODATA;
	}
	if (source == SOURCE_EXITS && !exits.counted) {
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
	int result = format->draws_stacks ? check_source(profile, options->source, error) : 0;

	if (result < 0)
		return result;
	if (settled.source == SOURCE_DEFAULT)
		settled.source = has_wall(profile) ? SOURCE_WALL : SOURCE_CPU;
	format->write(profile, &settled, out);
	return 0;
}
