#include "cli/groups/output.h"

#include <float.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/files/output_file.h"
#include "util/log.h"

#define MAX_FLAME_WIDTH 100

static int parse_format(const struct option_spec *option, const char *text, void *field,
			struct error *error)
{
	const struct report_format **format = field;
	int index;

	*format = report_format__by_name(text);
	if (*format)
		return 0;
	if (option__choice(option, text, &index, error))
		return ERROR_USAGE;
	*format = &report_formats[index];
	return 0;
}

/* For an enum whose first value is the default, which has no name. */
static int parse_after_default(const struct option_spec *option, const char *text, void *field,
			       struct error *error)
{
	int result = option__choice(option, text, field, error);

	if (result == 0)
		++*(int *)field;
	return result;
}

static int parse_width(const struct option_spec *option, const char *text, void *field,
		       struct error *error)
{
	double *width = field;
	char *end;

	(void)option;
	*width = strtod(text, &end);
	if (end == text || *end || !(*width >= 0 && *width <= MAX_FLAME_WIDTH))
		return error__set(error, ERROR_USAGE, "\"%s\" is not a number from 0 to %d", text,
				  MAX_FLAME_WIDTH);
	/* To the report, 0 asks for the default; here it asks for every frame. */
	if (*width == 0)
		*width = DBL_MIN;
	return 0;
}

#define AT(field) offsetof(struct output, field)

static const struct option_spec options[] = {
	OPTION("format", "FORMAT", parse_format, AT(format),
	       "What to write; by default, what the extension of the output file says",
	       .letter = 'f', .choice_at = report_format__name_at),
	OPTION("output", "FILE", option__text, AT(path), "Where to write it; - is stdout",
	       .letter = 'o', .aliases = WORDS("file")),
	OPTION("source", "SOURCE", parse_after_default, AT(options.source),
	       "What to count; for stacks the default is wall if it was recorded, else "
	       "cpu",
	       .choice_at = measure__name_at),
	OPTION("group-by", "GROUP", parse_after_default, AT(options.group_by),
	       "The root frame to add to each stack (default: the process, if there are "
	       "several), or what to give a summary or exit report each",
	       .choice_at = label__name_at),
	OPTION("flame-min-width", "PERCENT", parse_width, AT(options.flame_min_width),
	       "Leave narrower frames out of a flamegraph"),
	{ 0 },
};

#define FORMAT_OPTION (&options[0])

const struct option_group output_group = { "Output", options };

static const struct option_spec json_options[] = { FLAG("json", 0, "Print a JSON array"), { 0 } };

const struct option_group json_array_group = { "Output", json_options };

int output__set_format(struct output *output, const char *name, struct error *error)
{
	if (parse_format(FORMAT_OPTION, name, &output->format, error))
		return option__blame("format", error);
	return 0;
}

const struct report_format *output__format_of_stdout(void)
{
	__cleanup(cleanup_free) char *path = output_file__path_of_stdout();

	return path ? report_format__by_path(path) : NULL;
}

static int resolve_format(struct output *output, struct error *error)
{
	__cleanup(cleanup_free) char *formats = NULL;

	if (!output->format)
		output->format =
			output_file__is_stdout(output->path)
				? output__format_of_stdout() ?: report_format__by_name("summary")
				: report_format__by_path(output->path);
	if (output->format)
		return 0;
	formats = option__list_choices(FORMAT_OPTION);
	error__set(error, ERROR_USAGE, "cannot tell the format from the name %s", output->path);
	return error__cure(error, "Add --format with one of %s.", formats);
}

int output__resolve(struct output *output, const char *recording, struct error *error)
{
	if (!output->path)
		output->path = "-";
	if (output_file__is_same(output->path, recording)) {
		error__set(error, ERROR_USAGE, "%s is the recording itself", output->path);
		return error__cure(error, "Give the report another name.");
	}
	if (resolve_format(output, error))
		return ERROR_USAGE;
	if (output->format->is_binary && output_file__is_terminal(output->path)) {
		error__set(error, ERROR_USAGE,
			   "the %s format is binary, and would garble the terminal",
			   output->format->name);
		return error__cure(error, "Write it to a file, as with -o profile%s, or to a pipe.",
				   output->format->extensions[0]);
	}
	return output_file__check(output->path, error);
}

int output__check_options(const struct output *output, struct error *error)
{
	const struct report_format *format = output->format;

	if (report_format__check_options(format, &output->options, true, error))
		return ERROR_USAGE;
	if (output->options.flame_min_width > 0 && format != report_format__by_name("flamegraph"))
		log__warning("--flame-min-width changes nothing in the %s format. It is for "
			     "--format flamegraph.",
			     format->name);
	return 0;
}

int output__write(const struct output *output, const struct profile *profile, struct error *error)
{
	struct output_file *file;
	int result = output_file__open(&file, output->path, 0, error);

	if (result)
		return result;
	result = report__write(profile, output->format, &output->options, output_file__stream(file),
			       error);
	if (result == 0)
		return output_file__commit(file, error);
	output_file__discard(file);
	return result;
}
