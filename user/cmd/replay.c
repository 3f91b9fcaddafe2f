/* rbloupe replay: recordings through the listeners of a live run. */
#include <errno.h>

#include "cli/command.h"
#include "diagnose/reproductions.h"
#include "event/recording/list.h"
#include "profile/canonical.h"
#include "profile/loader.h"
#include "profile/model.h"
#include "recompile/recompiler.h"
#include "report/sections/failures.h"
#include "report/text/details.h"
#include "util/log.h"
#include "util/text.h"

#define MAX_ITERATIONS 10000

struct replay_settings {
	bool compare, strict, verbose;
	struct recompile_options again;
};

enum replay_outcome {
	OUTCOME_GOOD,
	OUTCOME_DIFFERENT,
	OUTCOME_FAILED,
	OUTCOME_COUNT,
};

/* One recording, and what came of it. */
struct replay {
	const char *path;
	struct profile *profile;
	struct recording_status status;
	struct listeners listeners; /* beside the profile's */
	struct canonical stored, replayed;
	struct canonical_comparison comparison;
	struct reproductions reproductions;
	struct cases cases;
};

static void cleanup_replay(struct replay *replay)
{
	profile__free(replay->profile);
	reproductions__free(&replay->reproductions);
	cases__free(&replay->cases);
	canonical__free(&replay->stored);
	canonical__free(&replay->replayed);
}

static enum replay_outcome fail(const char *path, const struct error *error)
{
	log__error(error);
	text__line(stdout, "%s: failed", path);
	return OUTCOME_FAILED;
}

static void print_line(const struct replay *replay, const char *verdict)
{
	const struct profile *profile = replay->profile;

	text__line(stdout, "%s: %s (%s, %s, %s, %s%s%s)", replay->path, verdict,
		   words__seconds(profile->duration_ns).text,
		   words__count(profile->process_count - 1, "process", "processes").text,
		   words__count(profile->totals[COUNTED_SAMPLES], "sample", "samples").text,
		   words__count(replay->status.events, "event", "events").text,
		   profile__is_complete(profile) ? "" : "; incomplete",
		   profile->error ? "; ended by an error" : "");
}

static int check_strictly(const struct replay *replay, struct error *error)
{
	uint64_t count = replay->profile->inconsistencies;

	if (!count)
		return 0;
	error__set(error, -EBADMSG, "%s: %s missing or impossible", replay->path,
		   words__count(count, "id or value is", "ids or values are").text);
	return error__cure(error, "Without --strict, placeholders stand in for what is missing.");
}

/* Succeeds with a match or a difference. Only a whole recording can match. */
static int compare(struct replay *replay, struct error *error)
{
	const struct canonical_comparison *comparison = &replay->comparison;
	bool whole = recording_status__is_complete(&replay->status);
	const char *obstacle = NULL;

	if (replay->stored.cost > MAX_RESULT_COST)
		return error__set(error, -EFBIG,
				  "cannot compare %s: its stored result is too large",
				  replay->path);
	replay->replayed = canonical__of(replay->profile);
	replay->comparison = canonical__compare(&replay->stored, &replay->replayed);
	if (!replay->stored.count)
		obstacle = whole ? "it has no stored result"
				 : "it is incomplete, and has no stored result";
	else if (!comparison->compared)
		obstacle = "this rbloupe knows no section of its stored result";
	/* After a cut, it may be the stored result that lacks lines. */
	else if (!whole && !(comparison->differences && replay->status.damage.count))
		obstacle = "it is incomplete";
	if (obstacle) {
		error__set(error, -ENODATA, "cannot compare %s: %s", replay->path, obstacle);
		return error__cure(error,
				   "`record` stores the result as it ends. Without --compare, "
				   "replay uses what there is.");
	}
	if (comparison->skipped)
		log__warning("%s: did not compare %s of its result that this rbloupe does not know",
			     replay->path,
			     words__count(comparison->skipped, "section", "sections").text);
	return 0;
}

static void print_side(const char *side, const char *key, const char *value)
{
	if (value)
		text__field(stdout, side, "%s: %s", key, value);
	else
		text__field(stdout, side, "no such line");
}

static void print_difference(const struct canonical_comparison *comparison)
{
	text__line(stdout, "  %s; the first is in the section \"%s\"",
		   words__count(comparison->differences, "line differs", "lines differ").text,
		   comparison->section);
	print_side("recorded", comparison->key, comparison->recorded);
	print_side("replayed", comparison->key, comparison->replayed);
	if (comparison->same_amount)
		puts("  The sums agree, but not their parts, such as callers, lines or threads.");
}

static size_t count_of(const struct reproductions *reproductions, enum reproduction_verdict verdict)
{
	size_t count = 0;

	for (size_t i = 0; i < reproductions->count; i++)
		count += reproductions->items[i].verdict == verdict;
	return count;
}

static int check_reproductions(const struct reproductions *reproductions, const char *path,
			       struct error *error)
{
	uint64_t count = count_of(reproductions, REPRODUCTION_IMPOSSIBLE) + reproductions->skipped;

	if (!count)
		return 0;
	return error__set(error, -EBADMSG, "%s: %s cannot be run again", path,
			  words__count(count, "kept failure", "kept failures").text);
}

static void write_reproduction(const struct reproduction *reproduction, FILE *out)
{
	static const char *const verdicts[] = {
		[REPRODUCTION_SAME] = "reaches the same error",
		[REPRODUCTION_DIFFERENT] = "has another result",
		[REPRODUCTION_IMPOSSIBLE] = "cannot be run again",
	};

	text__line(out, "  %s of %s %s", failure_report__kind(reproduction->kind),
		   reproduction->binary, verdicts[reproduction->verdict]);
	text__line(out, "    recorded: %s", reproduction->recorded.what);
	if (reproduction->verdict != REPRODUCTION_SAME)
		text__line(out, "    %s %s",
			   reproduction->verdict == REPRODUCTION_DIFFERENT ? "replayed:"
									   : "because: ",
			   reproduction->outcome.what);
}

static void write_reproductions(const struct reproductions *reproductions, FILE *out)
{
	for (size_t i = 0; i < reproductions->count; i++)
		write_reproduction(&reproductions->items[i], out);
	if (reproductions->skipped)
		text__line(out, "  %s past what a recording can have, and not run",
			   words__count(reproductions->skipped, "failure is", "failures are").text);
}

static enum replay_outcome judge(const struct replay_settings *settings, struct replay *replay)
{
	struct error error = { 0 };

	if ((settings->strict && check_strictly(replay, &error)) ||
	    (settings->compare && compare(replay, &error)) ||
	    ((settings->strict || settings->compare) &&
	     check_reproductions(&replay->reproductions, replay->path, &error))) {
		log__error(&error);
		print_line(replay, "failed");
		return OUTCOME_FAILED;
	}
	if (!replay->comparison.differences &&
	    !(settings->compare && count_of(&replay->reproductions, REPRODUCTION_DIFFERENT))) {
		print_line(replay, settings->compare ? "matches" : "replayed");
		return OUTCOME_GOOD;
	}
	print_line(replay, "differs");
	if (replay->comparison.differences)
		print_difference(&replay->comparison);
	return OUTCOME_DIFFERENT;
}

/* What is compared is then what the JIT makes, and not the stored result. */
static enum replay_outcome recompile(const struct replay_settings *settings,
				     struct recompiler *recompiler, struct replay *replay)
{
	size_t counts[VERDICT_COUNT] = { 0 };
	struct error error = { 0 };
	bool differs;

	if ((settings->strict && check_strictly(replay, &error)) ||
	    recompiler__run(recompiler, replay->path, replay->profile, &replay->cases, counts,
			    &error))
		return fail(replay->path, &error);
	if (!settings->again.recompile)
		return OUTCOME_GOOD;
	differs = settings->compare && (counts[VERDICT_DIFFERS] || counts[VERDICT_UNREPLAYABLE]);
	text__line(stdout, "%s: %s (methods: %s, %s, %s not replayed)", replay->path,
		   differs	       ? "differs"
		   : settings->compare ? "matches"
				       : "recompiled",
		   words__count(counts[VERDICT_MATCHES], "matches", "match").text,
		   words__count(counts[VERDICT_DIFFERS], "differs", "differ").text,
		   words__number(counts[VERDICT_UNREPLAYABLE]).text);
	return differs ? OUTCOME_DIFFERENT : OUTCOME_GOOD;
}

static enum replay_outcome replay_one(const struct replay_settings *settings,
				      struct recompiler *recompiler,
				      const struct listed_recording *item)
{
	__cleanup(cleanup_replay) struct replay replay = { .path = item->path,
							   .profile = profile__new() };
	bool uses_cases = settings->again.recompile || settings->again.emit;
	struct error error = { 0 };
	enum replay_outcome outcome;

	if (uses_cases)
		listeners__add(&replay.listeners, cases__listener(&replay.cases));
	if (settings->compare)
		listeners__add(&replay.listeners, canonical__listener(&replay.stored));
	listeners__add(&replay.listeners, reproductions__listener(&replay.reproductions));
	if (item->problem) {
		error__set(&error, -ENOENT, "%s", item->problem);
		return fail(item->path, &error);
	}
	if (profile_loader__load_with(item->path, replay.profile, &replay.listeners, &replay.status,
				      &error))
		return fail(item->path, &error);
	if (settings->again.recompile)
		return recompile(settings, recompiler, &replay);
	if (uses_cases && recompile(settings, recompiler, &replay) == OUTCOME_FAILED)
		return OUTCOME_FAILED;
	outcome = judge(settings, &replay);
	write_reproductions(&replay.reproductions, stdout);
	if (settings->verbose)
		details__write(replay.profile, stdout);
	return outcome;
}

static void print_total(const struct replay_settings *settings, size_t total,
			const size_t counts[OUTCOME_COUNT])
{
	printf("%s: ", words__count(total, "recording", "recordings").text);
	if (settings->compare)
		printf("%zu matched, %zu differed", counts[OUTCOME_GOOD],
		       counts[OUTCOME_DIFFERENT]);
	else
		printf("%zu replayed", counts[OUTCOME_GOOD]);
	printf(", %zu failed\n", counts[OUTCOME_FAILED]);
}

/* An option that is given without the one that it needs. */
static const char *lone_option(const struct recompile_options *given,
			       const struct arguments *arguments)
{
	if (given->methods && !given->recompile && !given->emit)
		return "--methods needs --recompile or --emit";
	if (!given->recompile && (given->rubies.count || given->benchmark || given->limit_ns ||
				  given->results_file || given->event_names))
		return "--ruby, --benchmark, --event-names, --results-file and --time-limit need "
		       "--recompile";
	if (arguments__gave(arguments, &given->iterations) && !given->benchmark)
		return "--iterations needs --benchmark";
	return given->event_names && !given->results_file
		       ? "--event-names needs --results-file FILE"
		       : NULL;
}

static int check_options(const struct replay_settings *settings, const struct arguments *arguments,
			 struct recompiler *recompiler, struct error *error)
{
	const struct recompile_options *given = &settings->again;
	const char *lone = lone_option(given, arguments);

	if (given->emit && !given->recompile && (settings->compare || settings->strict))
		return error__set(error, ERROR_USAGE,
				  "with --emit, --compare and --strict need --recompile");
	if (lone)
		return error__set(error, ERROR_USAGE, "%s", lone);
	if (given->methods && method_filter__parse(&recompiler->filter, given->methods, error))
		return option__blame("methods", error);
	if (given->event_names &&
	    perf_event_list__parse(&recompiler->events, given->event_names, error))
		return option__blame("event-names", error);
	return 0;
}

static int run_replay(void *context, const struct arguments *arguments, struct error *error)
{
	__cleanup(recording_list__free) struct recording_list list = { 0 };
	const struct replay_settings *settings = context;
	bool has_ruby_options = settings->again.recompile;
	__cleanup(recompiler__free) struct recompiler recompiler = {
		.given = &settings->again,
		.is_strict = settings->strict,
		.rerun = { .ruby_options = has_ruby_options ? arguments->command : NULL,
			   .dumps = settings->verbose },
	};
	size_t counts[OUTCOME_COUNT] = { 0 };
	int status;

	for (size_t i = 0; i < arguments->operand_count; i++)
		recording_list__add(&list, arguments->operands[i]);
	for (char **word = arguments->command; !has_ruby_options && word && *word; word++)
		recording_list__add(&list, *word);
	if (!list.count)
		return error__set(error, ERROR_USAGE,
				  "replay needs a recording, or a folder of them");
	status = check_options(settings, arguments, &recompiler, error)
			 ?: recompiler__prepare(&recompiler, error);
	if (status)
		return status;
	for (size_t i = 0; i < list.count; i++) {
		counts[replay_one(settings, &recompiler, &list.items[i])]++;
		/* In one log, each warning stays beside its recording. */
		fflush(stdout);
	}
	print_total(settings, list.count, counts);
	status = recompiler__finish(&recompiler, error);
	if (status)
		return status;
	if (counts[OUTCOME_FAILED])
		return STATUS_FAILED;
	return counts[OUTCOME_DIFFERENT] ? STATUS_DIFFERENT : STATUS_DONE;
}

static int parse_ruby(const struct option_spec *option, const char *text, void *field,
		      struct error *error)
{
	struct ruby_names *names = field;

	if (names->count == MAX_RUBIES)
		return error__set(error, ERROR_USAGE, "it can be given at most twice");
	return option__text(option, text, &names->items[names->count++], error);
}

#define AT(field) offsetof(struct replay_settings, field)

static const struct option_spec options[] = {
	FLAG("compare", AT(compare),
	     "Check the result against the stored one, show the first difference and exit with 3"),
	FLAG("strict", AT(strict), "Fail if an event refers to something that the recording lacks"),
	FLAG("verbose", AT(verbose),
	     "Print the recorded options, kernel, Rubies, notices and errors"),
	{ 0 },
};

static const struct option_spec recompile_options[] = {
	FLAG("recompile", AT(again.recompile),
	     "Have a local Ruby's JIT repeat the compilations of `record --for-replay`"),
	OPTION("ruby", "PATH", parse_ruby, AT(again.rubies),
	       "The Ruby to use (default: ruby). Give two to compare them",
	       .repetition = REPETITION_ADDS),
	OPTION("methods", "FILTER", option__text, AT(again.methods),
	       "Only these methods, as in --compiles", .repetition = REPETITION_REFUSED),
	OPTION("emit", "DIR", option__text, AT(again.emit),
	       "Write each method's case as a Ruby script"),
	FLAG("benchmark", AT(again.benchmark), "Repeat the compilations, and time them"),
	OPTION("iterations", "N", option__integer, AT(again.iterations),
	       "How often to repeat them (default 5)", .minimum = 1, .maximum = MAX_ITERATIONS),
	OPTION("event-names", "LIST", option__text, AT(again.event_names),
	       "Perf events to count in each compilation", .repetition = REPETITION_REFUSED),
	OPTION("results-file", "FILE", option__text, AT(again.results_file),
	       "Write each compilation's time, size and events as JSON"),
	OPTION("time-limit", "DURATION", option__duration, AT(again.limit_ns),
	       "Stop a Ruby after this long (default: 20 s, and more for much work)"),
	{ 0 },
};

static const struct group_use groups[] = {
	OWN_GROUP("Options", options),
	OWN_GROUP("Compiling again", recompile_options),
	{ 0 },
};

static const struct example examples[] = {
	{ "rbloupe replay --verbose web.rbl", "How it was recorded, and what went wrong." },
	{ "rbloupe replay --compare --strict cases/",
	  "Whether every recording in a folder still gives the result that it gave live." },
	{ "rbloupe replay --recompile --compare cart.rbl -- --yjit-max-versions=1",
	  "Whether the JIT of the local Ruby makes the recorded code, with this option." },
	{ 0 },
};

const struct command replay_command = {
	.name = "replay",
	.summary = "Run recordings through rbloupe again, and check them",
	.usage = "PATH... [OPTIONS] [-- RUBY_OPTION...]",
	.description =
		"Feeds each recording to the code that a live run feeds, and prints a line for "
		"it. A folder stands for the .rbl and .jsonl files below it, and - for stdin. It "
		"needs no privileges, no BPF and no Ruby, and goes on after a bad file.\n"
		"With --recompile it has the JIT of a local Ruby, in a sandbox, repeat the "
		"compilations that `record --for-replay` kept. --compare, --strict and --verbose "
		"are then about those.",
	.groups = groups,
	.examples = examples,
	.max_operands = SIZE_MAX,
	.start = COMMAND_AFTER_DASHES,
	.settings_size = sizeof(struct replay_settings),
	.defaults = &(struct replay_settings){ .again.iterations = 5 },
	.run = run_replay,
};
