/* rbloupe record: trace, write the recording, and report on it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/groups/history_options.h"
#include "cli/groups/output.h"
#include "cli/groups/rbspy_options.h"
#include "cli/groups/sampling_options.h"
#include "cli/groups/target_options.h"
#include "live/live_run.h"
#include "live/progress.h"
#include "profile/canonical.h"
#include "util/files/destination.h"
#include "util/files/output_file.h"
#include "util/log.h"
#include "util/out_of_memory.h"

#define DEFAULT_FORMAT "html"

#define KEPT_FOR_REPLAY                                                                        \
	"--for-replay keeps the bytecode of the matching methods and of those that their JIT " \
	"code depends on, with the numbers and symbols in it; the names of classes, instance " \
	"variables and methods; and the small numbers and booleans that steered the JIT. It "  \
	"keeps no contents of strings or collections."

struct record_settings {
	struct target_options target;
	struct output output;
	struct output_letters letters;
	struct rbspy_options rbspy;
	struct history_options history;
	const char *raw_file;
	const char *compiles, *event_names;
	uint64_t duration_ns, slow_ns;
	struct sampling_options sampling;
	bool native, diagnose, for_replay, no_titles, keep_root, subprocesses, silent, verbose;
};

struct paths {
	char *recording;
	char *report; /* when the user named none */
};

static void cleanup_paths(struct paths *paths)
{
	free(paths->recording);
	free(paths->report);
}

/* rbloupe-20261225-093000.rbl in the current folder, with a number if that is taken. */
static char *new_recording_path(void)
{
	time_t now = time(NULL);
	char stamp[32], *path;
	struct tm local;

	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
	path = xasprintf("rbloupe-%s.rbl", stamp);
	for (int number = 2; access(path, F_OK) == 0; number++) {
		free(path);
		path = xasprintf("rbloupe-%s-%d.rbl", stamp, number);
	}
	return path;
}

static char *path_beside(const char *recording, const struct report_format *format)
{
	const char *name = basename(recording);
	const char *dot = strrchr(name, '.');
	size_t length = dot && dot > name ? (size_t)(dot - recording) : strlen(recording);

	return xasprintf("%.*s%s", (int)length, recording, format->extensions[0] ?: ".txt");
}

/* The report goes beside the recording, unless that is /dev/null or /dev/stdout. */
static char *default_report_path(const char *recording, const struct report_format *format)
{
	__cleanup(destination__release) struct destination at = { .folder = -1 };
	__cleanup(cleanup_free) char *stand_in = NULL;

	if (destination__resolve(&at, recording) == 0 && at.exists &&
	    (at.by_kernel || S_ISCHR(at.status.st_mode)))
		stand_in = new_recording_path();
	return path_beside(stand_in ?: recording, format);
}

static int check_stdout(const struct record_settings *settings, struct error *error)
{
	const char *report = settings->output.path;

	if (!settings->raw_file || !output_file__is_stdout(settings->raw_file) ||
	    (report && !output_file__is_stdout(report)))
		return 0;
	error__set(error, ERROR_USAGE, "--raw-file - takes stdout, so the report needs a file");
	return error__cure(error, "Add -o FILE.");
}

static int check_source(const struct record_settings *settings,
			const struct tracer_options *tracing, struct error *error)
{
	enum measure_id source = settings->output.options.source;

	if (settings->output.format == report_format__by_name("compiles") && !settings->compiles)
		return error__set(error, ERROR_USAGE, "--format compiles needs --compiles FILTER");
	if (settings->rbspy.on_cpu && settings->sampling.wall)
		return error__set(error, ERROR_USAGE, "--on-cpu cannot go with --wall");
#define CHECK_OPTION(flag)                                                          \
	if (!tracing->flag && strcmp(measures[source].option ?: "", #flag) == 0)    \
		return error__set(error, ERROR_USAGE, "--source %s needs --" #flag, \
				  measures[source].name);
	COUNTING_OPTIONS(CHECK_OPTION)
	if (source == MEASURE_SIDE_EXITS && settings->sampling.exits == EXITS_OFF)
		return error__set(error, ERROR_USAGE, "--source exits cannot go with --exits off");
	return 0;
}

static int check_history_name(const struct record_settings *settings, const char *recording,
			      struct error *error)
{
	const char *folder = settings->history.target.dir;

	if (folder && (output_file__is_same(recording, folder) ||
		       output_file__is_same(settings->output.path, folder)))
		return error__set(error, ERROR_USAGE, "%s cannot be both a file and the history",
				  folder);
	return 0;
}

static int resolve(struct record_settings *settings, const struct tracer_options *tracing,
		   struct paths *paths, struct error *error)
{
	struct output *output = &settings->output;
	int status;

	if (check_stdout(settings, error))
		return ERROR_USAGE;
	paths->recording = settings->raw_file ? xstrdup(settings->raw_file) : new_recording_path();
	if (!output->path) {
		output->format = output->format ?: report_format__by_name(DEFAULT_FORMAT);
		paths->report = default_report_path(paths->recording, output->format);
		output->path = paths->report;
	}
	if (check_source(settings, tracing, error) ||
	    check_history_name(settings, paths->recording, error))
		return ERROR_USAGE;
	/* The recording comes first, since the default report's name follows from it. */
	status = output_file__check(paths->recording, error)
			 ?: output__resolve(output, paths->recording, error);
	return status ?: output__check_options(output, error);
}

static int resolve_compiles(const struct record_settings *settings, struct method_filter *filter,
			    struct tracer_options *options, struct error *error)
{
	if (settings->event_names && !settings->compiles)
		return error__set(error, ERROR_USAGE, "--event-names needs --compiles FILTER");
	if (settings->for_replay && !settings->compiles)
		return error__set(error, ERROR_USAGE, "--for-replay needs --compiles FILTER");
	if (settings->compiles && method_filter__parse(filter, settings->compiles, error))
		return option__blame("compiles", error);
	if (settings->event_names &&
	    perf_event_list__parse(&options->perf_events, settings->event_names, error))
		return option__blame("event-names", error);
	options->compiles = settings->compiles ? filter : NULL;
	options->compiles_text = settings->compiles;
	options->event_names = settings->event_names;
	options->for_replay = settings->for_replay;
	if (settings->for_replay)
		log__warning("%s", KEPT_FOR_REPLAY);
	return 0;
}

/* The summary is for a person, so it stays out of the way of a report that was asked for. */
static int write_reports(const struct record_settings *settings, const struct paths *paths,
			 const struct profile *profile, bool summarise, struct error *error)
{
	struct output summary = { .format = report_format__by_name("summary"),
				  .path = "-",
				  .options.source = settings->output.options.source };
	int status = output__write(&settings->output, profile, error);

	if (status == 0 && summarise)
		status = output__write(&summary, profile, error);
	if (summarise)
		log__info("%s", "");
	log__info("Wrote the recording to %s", paths->recording);
	if (status == 0 && !output_file__is_stdout(settings->output.path))
		log__info("Wrote the %s report to %s", settings->output.format->name,
			  settings->output.path);
	return status;
}

/* Listens after the profile and before the writer, so that the result precedes the end event. */
struct result_keeper {
	const struct profile *profile;
	struct recording_writer *writer;
};

static void store_result(void *context, const struct event_end *event)
{
	const struct result_keeper *keeper = context;
	__cleanup(canonical__free) struct canonical result = canonical__of(keeper->profile);

	(void)event;
	canonical__emit(&result, ONLY(recording_writer__listener(keeper->writer)));
}

static int trace(struct live_run *run, const struct record_settings *settings,
		 const struct profile *profile, const char *recording, struct error *error)
{
	static const struct listener_handlers keeping = { .on_end = store_result };
	struct result_keeper keeper = { .profile = profile };
	struct progress progress = { .profile = profile, .limit_ns = settings->duration_ns };
	struct error later;
	int status, closed;

	run->replaces_file = access(recording, F_OK) == 0;
	/* Signals are not caught yet, so Ctrl-C can still end the wait for a FIFO's reader. */
	status = recording_writer__open(&run->writer, recording, recording_encoding__of(recording),
					RECORDING_LIVE, error);
	if (status)
		return status;
	status = live_run__open(run, error);
	if (status) {
		recording_writer__discard(run->writer);
		return status;
	}
	keeper.writer = run->writer;
	listeners__add(&run->listeners, (struct listener){ &keeping, &keeper });
	listeners__add(&run->listeners, recording_writer__listener(run->writer));
	/* There is no telling when a command writes to the same terminal. */
	if (!settings->silent && !run->options.command && !output_file__is_stdout(recording))
		run->view = progress__view(&progress);
	status = live_run__trace(run, error);
	run->view = (struct live_view){ 0 };
	closed = recording_writer__close(run->writer, status ? &later : error);
	return status ?: closed;
}

static void name_recording(void *path)
{
	if (!output_file__is_stdout(path))
		out_of_memory__name_recording(path);
}

static int conclude(const struct record_settings *settings, const struct paths *paths,
		    const struct profile *profile, bool summarise, struct error *error)
{
	__cleanup(rescue__remove) struct rescue rescue = { .save = name_recording,
							   .context = paths->recording };
	struct error refusal;
	int status;

	rescue__add(&rescue);
	status = write_reports(settings, paths, profile, summarise, error);
	if (status || !settings->history.target.dir)
		return status;
	if (history_target__check_command(&settings->history.target, profile, &refusal) == 0)
		return history_target__add(&settings->history.target, profile, error);
	/* The exit status stays the command's. */
	log__error(&refusal);
	return 0;
}

static int run_record(void *context, const struct arguments *arguments, struct error *error)
{
	__cleanup(cleanup_profile) struct profile *profile = profile__new();
	__cleanup(method_filter__free) struct method_filter filter = { 0 };
	__cleanup(cleanup_paths) struct paths paths = { 0 };
	struct record_settings *settings = context;
	struct live_run run = { .options = { .slow_ns = settings->slow_ns,
					     .native = settings->native,
					     .no_titles = settings->no_titles,
					     .diagnose = settings->diagnose,
					     .command = arguments->command,
					     .limit_ns = settings->duration_ns,
					     .keep_root = settings->keep_root,
					     .subprocesses = settings->subprocesses },
				.signals = -1,
				.wakers = -1 };
	int status, command_status;
	bool summarise;

	if (output_letters__apply(&settings->letters, &settings->output, error))
		return ERROR_USAGE;
	summarise = !settings->output.path && !settings->output.format && !settings->silent;
	log__set_level(settings->verbose ? LOG_DEBUG : settings->silent ? LOG_QUIET : LOG_NORMAL);
	status = target_options__request(&settings->target, arguments->command, &run.request, error)
			 ?: sampling_options__apply(&settings->sampling, arguments, &run.options,
						    error);
	status = status ?: resolve_compiles(settings, &filter, &run.options, error);
	status = status ?: resolve(settings, &run.options, &paths, error);
	status = status ?: summarise ? output_file__check("-", error) : 0;
	status = status ?: history_options__prepare(&settings->history, arguments->command, error);
	if (status)
		return status;
	report_format__prepare(settings->output.format, profile);
	listeners__add(&run.listeners, profile__listener(profile));
	status = trace(&run, settings, profile, paths.recording, error)
			 ?: live_run__check_found(&run, error);
	if (status == 0)
		status = conclude(settings, &paths, profile, summarise, error);
	else if (status == -ESRCH && run.tracer && tracer__status(run.tracer).failures)
		log__info("Wrote the recording to %s", paths.recording);
	command_status = live_run__close(&run);
	return status ?: command_status;
}

#define AT(field) offsetof(struct record_settings, field)

static const struct option_spec tracing_options[] = {
	OPTION("duration", "DURATION", option__duration, AT(duration_ns),
	       "Stop after this long: 30, 30s, 5m", .letter = 'd'),
	OPTION("compiles", "FILTER", option__text, AT(compiles),
	       "Record each JIT compilation of these methods: globs on Class#method or a "
	       "path, with commas between them; ~ excludes, and * is all",
	       .repetition = REPETITION_REFUSED),
	FLAG("for-replay", AT(for_replay),
	     "Also keep what the JIT read for those compilations, for `replay --recompile`"),
	OPTION("event-names", "LIST", option__text, AT(event_names),
	       "Perf events to count in each compilation: instructions,PAPI_TOT_CYC",
	       .repetition = REPETITION_REFUSED),
	SLOW_OPTION(AT(slow_ns)),
	FLAG("native", AT(native), "Add C frames and the kernel's frames to each sample"),
	FLAG("subprocesses", AT(subprocesses),
	     "Wait for a Ruby to start below a --pid that has none", .letter = 's'),
	FLAG("no-drop-root", AT(keep_root), "Under sudo, run the command as root", .letter = 'n'),
	{ 0 },
};

static const struct option_spec recording_options[] = {
	OPTION("raw-file", "FILE", option__text, AT(raw_file),
	       "Where the recording goes (default rbloupe-DATE-TIME.rbl)"),
	FLAG("diagnose", AT(diagnose),
	     "Keep what a failed stack walk or analysis read, for `replay`"),
	FLAG("no-titles", AT(no_titles), "Leave out process titles and the names of threads"),
	FLAG("silent", AT(silent),
	     "Print only the line that says that tracing is live, and warnings"),
	FLAG("verbose", AT(verbose), "Also print what rbloupe finds, and the kernel's complaints"),
	{ 0 },
};

static const struct group_use groups[] = {
	{ &target_group, AT(target) },
	{ &sampling_group, AT(sampling) },
	OWN_GROUP("Tracing", tracing_options),
	OWN_GROUP("Recording", recording_options),
	{ &history_group, AT(history) },
	{ &rbspy_group, AT(rbspy) },
	{ &output_letters_group, AT(letters) },
	{ &output_group, AT(output) },
	{ 0 },
};

static const struct example examples[] = {
	{ "sudo rbloupe record -d 30", "Every Ruby on the host, for 30 seconds." },
	{ "sudo rbloupe record --container web -o web.svg", "One container, until Ctrl-C." },
	{ "sudo rbloupe record --exits exact --format exits -o - -- ruby --yjit app.rb",
	  "Where a script leaves the JIT." },
	{ "sudo rbloupe record --pid 4021 --compiles 'Cart#*' --format compiles",
	  "Each compilation of one class's methods." },
	{ 0 },
};

const struct command record_command = {
	.name = "record",
	.summary = "Trace Ruby processes into a recording and a report",
	.usage = "[TARGET] [OPTIONS] [[--] COMMAND...]",
	.description = "Samples until the duration ends, the target exits or Ctrl-C. It always "
		       "writes the recording. Without --output the report goes beside it, and "
		       "without --format too it is an HTML page, and the summary is printed.",
	.groups = groups,
	.examples = examples,
	.start = COMMAND_AT_OPERAND,
	.settings_size = sizeof(struct record_settings),
	.defaults = &(struct record_settings){ .sampling = SAMPLING_DEFAULTS,
					       .slow_ns = DEFAULT_SLOW_NS },
	.run = run_record,
};
