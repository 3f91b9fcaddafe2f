/* rbloupe replay: recordings through the listeners of a live run. */
#include <errno.h>

#include "cli/command.h"
#include "cmd/replay_failures.h"
#include "event/recording/list.h"
#include "profile/canonical.h"
#include "profile/loader.h"
#include "profile/model.h"
#include "recompile/recompiler.h"
#include "report/text/details.h"
#include "util/log.h"
#include "util/text.h"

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
	error__cure(error, "Without --strict, placeholders stand in for what is missing.");
	return -EBADMSG;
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
		error__cure(error, "`record` stores the result as it ends. Without --compare, "
				   "replay uses what there is.");
		return -ENODATA;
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

static enum replay_outcome judge(const struct replay_settings *settings, struct replay *replay)
{
	struct error error = { 0 };

	if ((settings->strict && check_strictly(replay, &error)) ||
	    (settings->compare && compare(replay, &error)) ||
	    ((settings->strict || settings->compare) &&
	     replay_failures__check(&replay->reproductions, replay->path, &error))) {
		log__error(&error);
		print_line(replay, "failed");
		return OUTCOME_FAILED;
	}
	if (!replay->comparison.differences &&
	    !(settings->compare && replay_failures__differ(&replay->reproductions))) {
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
	replay_failures__write(&replay.reproductions, stdout);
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
	if (settings->again.emit && !settings->again.recompile &&
	    (settings->compare || settings->strict))
		return error__set(error, ERROR_USAGE,
				  "with --emit, --compare and --strict need --recompile");
	status = recompiler__prepare(&recompiler, error);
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

#define FLAG(flag, field, text)                                        \
	{                                                              \
		.name = (flag), .help = (text), .parse = option__flag, \
		.offset = offsetof(struct replay_settings, field)      \
	}

static const struct option_spec options[] = {
	FLAG("compare", compare,
	     "Check the result against the stored one, show the first difference and exit with 3"),
	FLAG("strict", strict, "Fail if an event refers to something that the recording lacks"),
	FLAG("verbose", verbose, "Print the recorded options, kernel, Rubies, notices and errors"),
	{ 0 },
};

static const struct option_group replay_group = { "Options", options };

static const struct group_use groups[] = {
	{ &replay_group, 0 },
	{ &recompile_group, offsetof(struct replay_settings, again) },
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
	.takes_command = true,
	.settings_size = sizeof(struct replay_settings),
	.run = run_replay,
};
