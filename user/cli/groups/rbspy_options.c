#include "cli/groups/rbspy_options.h"

#include <string.h>

#include "cli/groups/output.h"
#include "util/log.h"

static int parse_version(const struct option_spec *option, const char *text, void *field,
			 struct error *error)
{
	(void)text, (void)field, (void)error;
	log__warning("--%s is not needed: rbloupe reads each Ruby's layout from its binary",
		     option->name);
	return 0;
}

static const struct option_spec options[] = {
	{
		.name = "on-cpu",
		.letter = 'c',
		.parse = option__flag,
		.offset = offsetof(struct rbspy_options, on_cpu),
	},
	{ .name = "nonblocking", .parse = option__ignored },
	{ .name = "force-version", .value = "VERSION", .parse = parse_version },
	{ 0 },
};

const struct option_group rbspy_group = { NULL, options };

static bool is_rbspy_format(const char *word)
{
	const struct report_format *format = report_format__by_name(word);

	return format && text__is_among(format->name,
					WORDS("flamegraph", "collapsed", "callgrind", "speedscope",
					      "pprof", "summary", "summary-by-line"));
}

static const struct option_spec letter_options[] = {
	{
		.name = "output",
		.letter = 'o',
		.only_letter = true,
		.value = "FILE",
		.parse = option__text,
		.offset = offsetof(struct output_letters, o),
	},
	{
		.name = "format",
		.letter = 'f',
		.only_letter = true,
		.value = "FORMAT",
		.parse = option__text,
		.offset = offsetof(struct output_letters, f),
	},
	{ 0 },
};

const struct option_group output_letters_group = { NULL, letter_options };

static bool looks_like_file(const char *word)
{
	return strpbrk(word, "./") || strcmp(word, "-") == 0;
}

/* Swaps only on a clear sign of rbspy's order, or a mistyped format would become a file's name. */
static bool are_swapped(const struct output_letters *letters, const struct output *output)
{
	if (letters->f && report_format__by_name(letters->f))
		return false;
	if (letters->o)
		return is_rbspy_format(letters->o) && !output->format;
	return letters->f && (looks_like_file(letters->f) || output->format);
}

static int refuse_two(const char *noun, const char *one, const char *other, struct error *error)
{
	error__set(error, ERROR_USAGE, "%s and %s are two %s for one report", one, other, noun);
	return error__cure(error, "Give one of each: --format FORMAT --output FILE.");
}

int output_letters__apply(const struct output_letters *letters, struct output *output,
			  struct error *error)
{
	bool swapped = are_swapped(letters, output);
	const char *path = swapped ? letters->f : letters->o;
	const char *format = swapped ? letters->o : letters->f;
	const struct report_format *before = output->format;

	if (path && format && looks_like_file(format))
		return refuse_two("files", path, format, error);
	if (format && output__set_format(output, format, error))
		return ERROR_USAGE;
	if (before && before != output->format)
		return refuse_two("formats", before->name, format, error);
	if (path && output->path && strcmp(path, output->path) != 0)
		return refuse_two("files", output->path, path, error);
	if (path && format && !swapped && is_rbspy_format(path) &&
	    report_format__by_name(path) != output->format) {
		error__set(error, ERROR_USAGE, "cannot tell which of -o %s and -f %s is the file",
			   path, format);
		return error__cure(error,
				   "Type --format %s --output %s, or --format %s --output %s.",
				   format, path, path, format);
	}
	output->path = path ?: output->path;
	return 0;
}
