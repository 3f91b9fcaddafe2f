/* rbloupe diff: what changed between two recordings. */

#include <errno.h>
#include <strings.h>

#include "cli/command.h"
#include "cli/groups/filters.h"
#include "report/export/diff_json.h"
#include "report/flamegraph/diff_flamegraph.h"
#include "report/text/diff_text.h"
#include "util/files/output_file.h"

#define NOT_GIVEN (-1)

static const struct diff_format {
	const char *name, *extension;
	void (*write)(const struct comparison *comparison, FILE *out);
} formats[] = {
	{ "text", ".txt", diff_text__write },
	{ "json", ".json", diff_json__write },
	{ "flamegraph", ".svg", diff_flamegraph__write },
};

enum fail_on {
	FAIL_ON_CHANGE,
	FAIL_ON_WORSE,
};

struct diff_settings {
	int format;
	enum fail_on fail_on;
	const char *path;
	struct filters filters;
};

static const char *format_at(size_t index)
{
	return index < ARRAY_SIZE(formats) ? formats[index].name : NULL;
}

static int resolve(struct diff_settings *settings, char *const *inputs, struct error *error)
{
	bool is_stdout = output_file__is_stdout(settings->path);
	__cleanup(cleanup_free) char *redirected = is_stdout ? output_file__path_of_stdout() : NULL;
	const char *extension = strrchr(redirected ?: settings->path, '.') ?: "";

	if (strcmp(inputs[OLD], "-") == 0 && strcmp(inputs[NEW], "-") == 0)
		return error__set(error, ERROR_USAGE, "only one recording can come from stdin");
	FOR_EACH_SIDE(side)
		if (output_file__is_same(settings->path, inputs[side])) {
			error__set(error, ERROR_USAGE, "%s is one of the recordings",
				   settings->path);
			return error__cure(error, "Give the comparison another name.");
		}
	for (size_t i = 0; settings->format == NOT_GIVEN && i < ARRAY_SIZE(formats); i++)
		if (strcasecmp(extension, formats[i].extension) == 0)
			settings->format = (int)i;
	if (settings->format == NOT_GIVEN && is_stdout)
		settings->format = 0;
	if (settings->format != NOT_GIVEN)
		return output_file__check(settings->path, error);
	error__set(error, ERROR_USAGE, "cannot tell the format from the name %s", settings->path);
	return error__cure(error, "End it in .txt, .json or .svg, or add --format.");
}

static int load(const char *path, struct profile *profile, const struct diff_settings *settings,
		struct error *error)
{
	struct listed_recording one = { .path = (char *)path };
	int status = filters__load(&settings->filters, &(struct recording_list){ &one, 1, 1 },
				   profile, error);

	if (status == -ENOENT && !strstr(error->what, path)) {
		struct error cause = *error;

		error__set(error, status, "%s: %s", path, cause.what);
		return error__cure(error, "%s", cause.cure);
	}
	if (status || formats[settings->format].write != diff_flamegraph__write ||
	    profile->totals[COUNTED_SAMPLES])
		return status;
	error__set(error, -ENODATA, "%s has no samples to draw", path);
	return error__cure(error, "--format text compares the rest.");
}

static int write_comparison(const struct profile *before, const struct profile *after,
			    const struct diff_settings *settings, struct error *error)
{
	__cleanup(comparison__free) struct comparison comparison = comparison__of(before, after);
	size_t failures = settings->fail_on == FAIL_ON_WORSE ? comparison__regressions(&comparison)
							     : comparison__changes(&comparison);
	struct output_file *file;
	int status = output_file__open(&file, settings->path, 0, error);

	if (status)
		return status;
	formats[settings->format].write(&comparison, output_file__stream(file));
	status = output_file__commit(file, error);
	return status ?: failures ? STATUS_DIFFERENT : STATUS_DONE;
}

static int run_diff(void *context, const struct arguments *arguments, struct error *error)
{
	__cleanup(cleanup_profile) struct profile *before = profile__new();
	__cleanup(cleanup_profile) struct profile *after = profile__new();
	struct diff_settings *settings = context;
	char *const *inputs = arguments->operands;
	int status;

	if (arguments->operand_count < SIDE_COUNT)
		return error__set(error, ERROR_USAGE, "diff needs two recordings: OLD and NEW");
	status = resolve(settings, inputs, error);
	status = status ?: load(inputs[OLD], before, settings, error);
	status = status ?: load(inputs[NEW], after, settings, error);
	return status ?: write_comparison(before, after, settings, error);
}

#define AT(field) offsetof(struct diff_settings, field)

static const struct option_spec options[] = {
	OPTION("format", "FORMAT", option__choice, AT(format),
	       "What to write; by default, what the extension of the output file says",
	       .letter = 'f', .choice_at = format_at),
	OPTION("output", "FILE", option__text, AT(path), "Where to write it; - is stdout",
	       .letter = 'o'),
	OPTION("fail-on", "WHAT", option__choice, AT(fail_on),
	       "Exit with 3 on any change (the default), or only if CPU time, waiting or "
	       "side exits got worse",
	       .choices = WORDS("change", "worse")),
	{ 0 },
};

static const struct group_use groups[] = { { &code_filter_group, AT(filters) },
					   OWN_GROUP("Output", options),
					   { 0 } };

static const struct example examples[] = {
	{ "rbloupe diff before.rbl after.rbl",
	  "The methods, exit sites and counters that changed." },
	{ "rbloupe diff before.rbl after.rbl --fail-on worse",
	  "Fail a build only on a regression." },
	{ "rbloupe diff before.rbl after.rbl -o change.svg",
	  "A flamegraph that is red where time grew, and blue where it shrank." },
	{ "rbloupe diff before.rbl after.rbl -f json | jq '.exit_sites[0]'",
	  "The exit site that changed most." },
	{ 0 },
};

const struct command diff_command = {
	.name = "diff",
	.summary = "Show what changed between two recordings",
	.usage = "OLD NEW [OPTIONS]",
	.description =
		"Compares endpoints, CPU time, waits, hot methods, exit sites, JIT counters and "
		"compilations. "
		"It allows for "
		"the recordings' lengths and rates, matches code across moved lines, release "
		"folders and versions of gems, and leaves out what sampling noise could explain. "
		"The exit status is 3 if anything changed. It needs no privileges and no Ruby.",
	.groups = groups,
	.examples = examples,
	.max_operands = SIDE_COUNT,
	.settings_size = sizeof(struct diff_settings),
	.defaults = &(struct diff_settings){ .format = NOT_GIVEN, .path = "-" },
	.run = run_diff,
};
