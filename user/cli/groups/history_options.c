#include "cli/groups/history_options.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "history/history.h"
#include "history/revisions.h"
#include "profile/model.h"

int option__history_name(const struct option_spec *option, const char *text, void *field,
			 struct error *error)
{
	return store__check_name(text, error) ? ERROR_USAGE
					      : option__text(option, text, field, error);
}

int option__revision(const struct option_spec *option, const char *text, void *field,
		     struct error *error)
{
	return revision__check(text, error) ? ERROR_USAGE
					    : option__text(option, text, field, error);
}

int option__date(const struct option_spec *option, const char *text, void *field,
		 struct error *error)
{
	history_date *date = field;

	(void)option;
	*date = history_date__parse(text);
	return *date ? 0
		     : error__set(error, ERROR_USAGE,
				  "\"%s\" is not a date such as 20261225 or 2026-12-25", text);
}

/* Ruby refuses to have both JITs on, and either flag turns its own on. */
static void ask_for_stats(char *const *command)
{
	const char *given = getenv("RUBYOPT") ?: "";
	bool has_zjit = strstr(given, "--zjit") || getenv("RUBY_ZJIT_ENABLE");
	__cleanup(cleanup_free) char *options = NULL;

	for (; *command; command++)
		has_zjit |= strstr(*command, "--zjit") != NULL;
	options = xasprintf("%s%s%s", given, *given ? " " : "",
			    has_zjit ? "--zjit-stats-quiet" : "--yjit-stats=quiet");
	setenv("RUBYOPT", options, true);
}

int history_options__prepare(const struct history_options *options, char *const *command,
			     struct error *error)
{
	const struct history_target *target = &options->target;

	if (target->dir ? !target->name : target->name || target->date)
		return error__set(error, ERROR_USAGE, "--history DIR and --name NAME go together");
	if (!target->dir && (target->revision || target->allows_failure))
		return error__set(error, ERROR_USAGE,
				  "--revision and --allow-failure need --history DIR");
	if (options->full_stats && !command)
		return error__set(error, ERROR_USAGE,
				  "--full-stats is for a command that rbloupe starts, after --");
	if (options->full_stats)
		ask_for_stats(command);
	if (!target->dir)
		return 0;
	return history__check_addable(target->dir, target->name, target->date, error);
}

int history_target__check(const struct history_target *target, const struct profile *profile,
			  struct error *error)
{
	if (!target->dir || !profile->command_status || target->allows_failure)
		return 0;
	error__set(error, -ECANCELED,
		   "the command failed with status %" PRIu64 ", so it is not added to the history",
		   profile->command_status);
	error__cure(error, "If it did all of its work, add the recording with `rbloupe history add "
			   "--allow-failure`.");
	return -ECANCELED;
}

int history_target__add(const struct history_target *target, const struct profile *profile,
			struct error *error)
{
	__cleanup(store__close) struct store store = { .folder = -1 };
	int status;

	if (!target->dir)
		return 0;
	status = history_target__check(target, profile, error)
			 ?: store__open(&store, target->dir, true, error);
	return status
		       ?: history__add(&store, profile, target->name, target->date,
				       target->revision, error);
}

static const struct option_spec options[] = {
	{
		.name = "history",
		.value = "DIR",
		.help = "Also add the JIT's stats to the history in this folder",
		.parse = option__text,
		.offset = offsetof(struct history_options, target.dir),
	},
	{
		.name = "name",
		.value = "NAME",
		.help = "What to add them under",
		.parse = option__history_name,
		.offset = offsetof(struct history_options, target.name),
	},
	{
		.name = "date",
		.value = "DATE",
		.help = "The day to add them under (default today, in UTC)",
		.parse = option__date,
		.offset = offsetof(struct history_options, target.date),
	},
	{
		.name = "revision",
		.value = "TEXT",
		.help = "A commit or release, which keeps this entry apart from others of its day",
		.parse = option__revision,
		.offset = offsetof(struct history_options, target.revision),
	},
	{
		.name = "allow-failure",
		.help = "Add them even if the command's exit status is not 0",
		.parse = option__flag,
		.offset = offsetof(struct history_options, target.allows_failure),
	},
	{
		.name = "full-stats",
		.help = "Run the command with --yjit-stats, for ratio_in_yjit; it needs Ruby 3.3",
		.parse = option__flag,
		.offset = offsetof(struct history_options, full_stats),
	},
	{ 0 },
};

const struct option_group history_group = { "History", options };
