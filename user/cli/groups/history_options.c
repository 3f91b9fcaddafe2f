#include "cli/groups/history_options.h"

#include <stdlib.h>
#include <string.h>

#include "history/revisions.h"
#include "history/store.h"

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

/* Either stats flag turns its JIT on, and Ruby refuses to run both, so this picks one. */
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
	return target->dir ? history_target__check_store(target, error) : 0;
}

#define AT(field) offsetof(struct history_options, field)

static const struct option_spec options[] = {
	OPTION("history", "DIR", option__text, AT(target.dir),
	       "Also add the JIT's stats to the history in this folder"),
	OPTION("name", "NAME", option__history_name, AT(target.name), "What to add them under"),
	OPTION("date", "DATE", option__date, AT(target.date),
	       "The day to add them under (default today, in UTC)"),
	OPTION("revision", "TEXT", option__revision, AT(target.revision),
	       "A commit or release, which keeps this entry apart from others of its day"),
	FLAG("allow-failure", AT(target.allows_failure),
	     "Add them even if the command's exit status is not 0"),
	FLAG("full-stats", AT(full_stats),
	     "Run the command with --yjit-stats, for ratio_in_yjit; it needs Ruby 3.3"),
	{ 0 },
};

const struct option_group history_group = { "History", options };
