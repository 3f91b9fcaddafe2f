/* rbloupe replay: recordings through the listeners of a live run. */
#include <errno.h>

#include "cmd/command.h"
#include "cmd/input.h"
#include "cmd/replay_failures.h"
#include "event/recording_list.h"
#include "profile/canonical.h"
#include "profile/model.h"
#include "report/details.h"
#include "report/text.h"
#include "util/log.h"

struct replay_settings {
	bool compare, strict, verbose;
};

enum outcome {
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
	struct retrials retrials;
};

static void cleanup_replay(struct replay *replay)
{
	profile__free(replay->profile);
	retrials__free(&replay->retrials);
	canonical__free(&replay->stored);
	canonical__free(&replay->replayed);
}

static enum outcome fail(const char *path, const struct error *error)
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
		   words__count(profile->totals[MEASURE_SAMPLES], "sample", "samples").text,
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
		details__line(stdout, side, "%s: %s", key, value);
	else
		details__line(stdout, side, "no such line");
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

static enum outcome judge(const struct replay_settings *settings, struct replay *replay)
{
	struct error error = { 0 };

	if ((settings->strict && check_strictly(replay, &error)) ||
	    (settings->compare && compare(replay, &error)) ||
	    ((settings->strict || settings->compare) &&
	     replay_failures__check(&replay->retrials, replay->path, &error))) {
		log__error(&error);
		print_line(replay, "failed");
		return OUTCOME_FAILED;
	}
	if (!replay->comparison.differences &&
	    !(settings->compare && replay_failures__differ(&replay->retrials))) {
		print_line(replay, settings->compare ? "matches" : "replayed");
		return OUTCOME_GOOD;
	}
	print_line(replay, "differs");
	if (replay->comparison.differences)
		print_difference(&replay->comparison);
	return OUTCOME_DIFFERENT;
}

static enum outcome replay_one(const struct replay_settings *settings,
			       const struct listed_recording *item)
{
	__cleanup(cleanup_replay) struct replay replay = { .path = item->path,
							   .profile = profile__new() };
	struct error error = { 0 };
	enum outcome outcome;

	if (settings->compare)
		listeners__add(&replay.listeners, canonical__listener(&replay.stored));
	listeners__add(&replay.listeners, retrials__listener(&replay.retrials));
	if (item->problem) {
		error__set(&error, -ENOENT, "%s", item->problem);
		return fail(item->path, &error);
	}
	if (input__load_with(item->path, replay.profile, &replay.listeners, &replay.status, &error))
		return fail(item->path, &error);
	outcome = judge(settings, &replay);
	replay_failures__write(&replay.retrials, stdout);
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
	size_t counts[OUTCOME_COUNT] = { 0 };

	if (!arguments->operand_count)
		return error__set(error, ERROR_USAGE,
				  "replay needs a recording, or a folder of them");
	for (size_t i = 0; i < arguments->operand_count; i++)
		recording_list__add(&list, arguments->operands[i]);
	for (size_t i = 0; i < list.count; i++) {
		counts[replay_one(settings, &list.items[i])]++;
		/* In one log, each warning stays beside its recording. */
		fflush(stdout);
	}
	print_total(settings, list.count, counts);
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
	{ 0 },
};

static const struct example examples[] = {
	{ "rbloupe replay --verbose web.rbl", "How it was recorded, and what went wrong." },
	{ "rbloupe replay --compare --strict cases/",
	  "Whether every recording in a folder still gives the result that it gave live." },
	{ 0 },
};

const struct command replay_command = {
	.name = "replay",
	.summary = "Run recordings through rbloupe again, and check them",
	.usage = "PATH... [OPTIONS]",
	.description =
		"Feeds each recording to the code that a live run feeds, and prints a line for "
		"it. A folder stands for the .rbl and .jsonl files below it, and - for stdin. It "
		"needs no privileges, no BPF and no Ruby, and goes on after a bad file.",
	.groups = groups,
	.examples = examples,
	.max_operands = SIZE_MAX,
	.settings_size = sizeof(struct replay_settings),
	.run = run_replay,
};
