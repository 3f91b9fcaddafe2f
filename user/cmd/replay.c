/* rbloupe replay: recordings through the listeners of a live run. */
#include "cmd/command.h"
#include "cmd/input.h"
#include "event/recording_list.h"
#include "profile/model.h"
#include "report/details.h"
#include "report/text.h"
#include "util/log.h"

struct replay_settings {
	bool verbose;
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
};

static void cleanup_replay(struct replay *replay)
{
	profile__free(replay->profile);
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

static enum outcome replay_one(const struct replay_settings *settings,
			       const struct listed_recording *item)
{
	__cleanup(cleanup_replay) struct replay replay = { .path = item->path,
							   .profile = profile__new() };
	struct error error = { 0 };

	if (item->problem) {
		error__set(&error, -1, "%s", item->problem);
		return fail(item->path, &error);
	}
	if (input__load_with(item->path, replay.profile, &replay.listeners, &replay.status, &error))
		return fail(item->path, &error);
	print_line(&replay, "replayed");
	if (settings->verbose)
		details__write(replay.profile, stdout);
	return OUTCOME_GOOD;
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
	printf("%s: %zu replayed, %zu failed\n",
	       words__count(list.count, "recording", "recordings").text, counts[OUTCOME_GOOD],
	       counts[OUTCOME_FAILED]);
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
