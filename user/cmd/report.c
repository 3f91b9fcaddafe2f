/* rbloupe report: a recording in one of the output formats. */
#include "cli/command.h"
#include "cli/groups/filters.h"
#include "cli/groups/output.h"
#include "util/files/output_file.h"
#include "util/log.h"

struct report_settings {
	const char *input;
	struct filters filters;
	struct output output;
};

/*
 * --input is rbspy's option, and rbspy writes a flamegraph by default. Its users may expect one
 * when they pipe the report, where no file name says which format is wanted.
 */
static bool may_expect_flamegraph(const struct report_settings *settings)
{
	const struct output *output = &settings->output;

	return settings->input && !output->format &&
	       (!output->path || output_file__is_stdout(output->path)) &&
	       !output__format_of_stdout() && !output_file__is_terminal("-");
}

static int check_options(const struct report_settings *settings, struct error *error)
{
	const struct view_options *view = &settings->filters.view;
	const struct report_format *format = settings->output.format;

	if ((view->hide || view->app_only) &&
	    text__is_among(format->name, WORDS("exits", "stats", "compiles")))
		log__warning("--hide and --app-only change nothing in the %s format.",
			     format->name);
	if (format == report_format__by_name("stats")) {
		if (settings->filters.endpoint || view->focus)
			log__warning(
				"--endpoint and --focus change no counter in the stats format.");
		if (settings->filters.thread)
			log__warning("--thread changes no counter in the stats format. A JIT "
				     "belongs to a process.");
		if (settings->filters.no_lines)
			log__warning("--no-lines changes nothing in the stats format.");
	}
	return output__check_options(&settings->output, error);
}

static int run_report(void *context, const struct arguments *arguments, struct error *error)
{
	__cleanup(cleanup_profile) struct profile *profile = profile__new();
	__cleanup(recording_list__free) struct recording_list list = { 0 };
	struct report_settings *settings = context;
	bool in_doubt = may_expect_flamegraph(settings);
	int result = 0;

	if (!arguments->operand_count && !settings->input)
		return error__set(error, ERROR_USAGE, "report needs a recording to read");
	if (settings->input)
		result = recording_list__add_or_fail(&list, settings->input, error);
	for (size_t i = 0; result == 0 && i < arguments->operand_count; i++)
		result = recording_list__add_or_fail(&list, arguments->operands[i], error);
	for (size_t i = 0; result == 0 && i < list.count; i++)
		result = output__resolve(&settings->output, list.items[i].path, error);
	if (result == 0)
		result = check_options(settings, error);
	if (result)
		return result;
	report_format__prepare(settings->output.format, profile);
	result = filters__load(&settings->filters, &list, profile, error);
	if (result == 0)
		result = output__write(&settings->output, profile, error);
	if (result == 0 && in_doubt)
		log__info("Wrote the summary. For a flamegraph, add --format flamegraph.");
	return result;
}

#define AT(field) offsetof(struct report_settings, field)

static const struct option_spec input_options[] = {
	OPTION("input", "FILE", option__text, AT(input),
	       "Another way to name the recording; - is stdin", .letter = 'i',
	       .repetition = REPETITION_REFUSED),
	{ 0 },
};

static const struct group_use groups[] = {
	OWN_GROUP("Input", input_options),
	{ &filter_group, AT(filters) },
	{ &code_filter_group, AT(filters) },
	{ &output_group, AT(output) },
	{ 0 },
};

static const struct example examples[] = {
	{ "rbloupe report web.rbl", "The top methods and the top side exits." },
	{ "rbloupe report web.rbl -o web.html", "Everything, as one page for a browser." },
	{ "rbloupe report web.rbl -o web.svg", "A flamegraph." },
	{ "rbloupe report web.rbl --container web --from 30 --to 1m",
	  "One container, for half a minute." },
	{ "rbloupe report web.rbl --endpoint 'OrdersController#*' --app-only -o orders.svg",
	  "Your own code in one controller's requests." },
	{ "rbloupe report web.rbl jobs.rbl --group-by host -o all.svg",
	  "One flamegraph of two hosts." },
	{ "rbloupe report web.rbl --source exits -o exits.svg",
	  "A flamegraph of the stacks that leave the JIT." },
	{ "rbloupe report web.rbl --format json | jq '.processes[].stats'",
	  "Each process's JIT counters." },
	{ 0 },
};

const struct command report_command = {
	.name = "report",
	.summary = "Turn a recording into a summary, an HTML page or another format",
	.usage = "FILE... [OPTIONS]",
	.description =
		"Reads a recording, binary or JSON Lines, and prints its summary or writes "
		"another format. It needs no privileges and no Ruby. From a recording that is "
		"cut short or damaged it uses what can be read, and warns. Several recordings, of "
		"one host or of many, are merged; a folder stands for those in it.",
	.groups = groups,
	.examples = examples,
	.max_operands = SIZE_MAX,
	.settings_size = sizeof(struct report_settings),
	.run = run_report,
};
