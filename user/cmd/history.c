/* rbloupe history: JIT stats over time. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli/command.h"
#include "cli/groups/history_options.h"
#include "history/check.h"
#include "history/dashboard.h"
#include "history/prune.h"
#include "history/sync.h"
#include "profile/loader.h"
#include "util/log.h"
#include "util/suggest.h"

#define DEFAULT_KEEP_DAYS 14
#define MAX_DAYS 10000
#define SECONDS_PER_DAY 86400

struct history_settings {
	struct history_target target;
	struct check_options check;
	struct {
		const char *message;
		bool push;
	} sync;
	struct {
		int64_t keep_days;
		bool drop;
	} prune;
};

static const struct history_settings defaults = { .target.dir = ".",
						  .check = DEFAULT_CHECK_OPTIONS,
						  .prune.keep_days = DEFAULT_KEEP_DAYS };

static int run_add(const struct history_settings *settings, const char *file, struct error *error)
{
	__cleanup(cleanup_profile) struct profile *profile = profile__new();

	if (!file || !settings->target.name)
		return error__set(error, ERROR_USAGE,
				  "history add needs a recording and --name NAME");
	return profile_loader__load(file, profile, error)
		       ?: history_target__add(&settings->target, profile, error);
}

/* A broken file does not keep the others from being checked. */
static int run_check(const struct history_settings *settings, const struct store *store,
		     struct error *error)
{
	__cleanup(series_ids__free) struct series_ids ids = { 0 };
	int status = store__list(store, settings->target.name, &ids, error), failure = status;
	bool is_worse = false;

	for (size_t i = 0; i < ids.count && status == 0; i++) {
		__cleanup(series__free) struct series series = { 0 };
		struct error cause;
		int result = store__load(store, &ids.items[i], &series, &cause);

		if (result == 0) {
			is_worse |= check__series(&ids.items[i], &series, &settings->check, stdout);
			continue;
		}
		if (failure)
			log__error(error);
		failure = result;
		*error = cause;
	}
	return failure ?: is_worse ? STATUS_DIFFERENT : STATUS_DONE;
}

static int run_dashboard(const struct history_settings *settings, const struct store *store,
			 struct error *error)
{
	int status = history__write_dashboard(store, error);

	if (status == 0)
		log__info("Wrote %s/" DASHBOARD_FILE, settings->target.dir);
	return status;
}

static int run_sync(const struct history_settings *settings, const struct store *store,
		    struct error *error)
{
	return history__sync(store, settings->sync.message, settings->sync.push, error);
}

static int run_prune(const struct history_settings *settings, const struct store *store,
		     struct error *error)
{
	history_date before =
		history_date__of(time(NULL) - settings->prune.keep_days * SECONDS_PER_DAY);

	return history__prune(store, before, settings->prune.drop, error);
}

static const struct action {
	const char *name;
	int (*run)(const struct history_settings *settings, const struct store *store,
		   struct error *error);
} actions[] = { { "add", NULL },
		{ "check", run_check },
		{ "dashboard", run_dashboard },
		{ "sync", run_sync },
		{ "prune", run_prune } };

/* An option that would be ignored, as --name would be by `prune --drop`, could lose something. */
static int check_options_fit(const struct history_settings *settings,
			     const struct arguments *arguments, const char *action,
			     struct error *error)
{
#define GAVE(field) arguments__gave(arguments, &settings->field)
	const struct {
		bool given;
		const char *options, *actions;
	} uses[] = {
		{ GAVE(target.name), "--name is", "add and check" },
		{ GAVE(target.date), "--date is", "add" },
		{ GAVE(target.revision), "--revision is", "add" },
		{ GAVE(target.allows_failure), "--allow-failure is", "add" },
		{ GAVE(check.thresholds) || GAVE(check.spreads) || GAVE(check.window),
		  "--threshold, --spreads and --window are", "check" },
		{ GAVE(sync.message) || GAVE(sync.push), "--message and --push are", "sync" },
		{ GAVE(prune.keep_days) || GAVE(prune.drop), "--keep and --drop are", "prune" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(uses); i++)
		if (uses[i].given && !strstr(uses[i].actions, action))
			return error__set(error, ERROR_USAGE, "%s for history %s, not %s",
					  uses[i].options, uses[i].actions, action);
	return 0;
}

static int run_history(void *context, const struct arguments *arguments, struct error *error)
{
	__cleanup(store__close) struct store store = { .folder = -1 };
	const char *name = arguments->operand_count ? arguments->operands[0] : "";
	const char *file = arguments->operand_count > 1 ? arguments->operands[1] : NULL;
	const struct history_settings *settings = context;
	struct suggestion suggestion = { .typed = name };

	for (const struct action *action = actions; action < actions + ARRAY_SIZE(actions);
	     action++) {
		suggestion__offer(&suggestion, action->name);
		if (strcmp(name, action->name) != 0)
			continue;
		if (check_options_fit(settings, arguments, name, error))
			return ERROR_USAGE;
		if (!action->run)
			return run_add(settings, file, error);
		if (file)
			return error__set(error, ERROR_USAGE,
					  "unexpected argument \"%s\"; a folder goes after --dir",
					  file);
		return store__open(&store, settings->target.dir, false, error)
			       ?: action->run(settings, &store, error);
	}
	error__set(error, ERROR_USAGE,
		   "history needs one of add, check, dashboard, sync and prune");
	if (name[0] && suggestion.nearest)
		error__cure(error, "Did you mean `rbloupe history %s`?", suggestion.nearest);
	return ERROR_USAGE;
}

static int parse_number(const struct option_spec *option, const char *text, void *field,
			struct error *error)
{
	double *number = field;
	char *end;

	(void)option;
	*number = strtod(text, &end);
	if (end == text || end[*end == '%'] || !(*number >= 0))
		return error__set(error, ERROR_USAGE, "\"%s\" is not a number of 0 or more", text);
	return 0;
}

/* "exits=50" or "compile-time=off" */
static int parse_threshold(const struct option_spec *option, const char *text, void *field,
			   struct error *error)
{
	__cleanup(cleanup_free) char *name = xstrndup(text, strcspn(text, "="));
	const char *equals = strchr(text, '=');
	double *thresholds = field;
	int metric;

	if (option__choice(&(struct option_spec){ .choice_at = checked_metric__name },
			   name + strspn(name, " "), &metric, error))
		return ERROR_USAGE;
	if (!equals)
		return error__set(error, ERROR_USAGE, "write it as %s=10, or %s=off", name, name);
	thresholds[metric] = INFINITY;
	return strcmp(equals, "=off") == 0
		       ? 0
		       : parse_number(option, equals + 1, &thresholds[metric], error);
}

#define AT(field) offsetof(struct history_settings, field)

static const struct option_spec store_options[] = {
	OPTION("dir", "DIR", option__text, AT(target.dir),
	       "The history's folder (default the current one)"),
	OPTION("name", "NAME", option__history_name, AT(target.name),
	       "What to add under, or the only name to check"),
	OPTION("date", "DATE", option__date, AT(target.date),
	       "The day to add under (default the recording's, in UTC)"),
	OPTION("revision", "TEXT", option__revision, AT(target.revision),
	       "A commit or release, which keeps this entry apart from others of its day"),
	FLAG("allow-failure", AT(target.allows_failure),
	     "Add a command's recording even if its exit status was not 0"),
	{ 0 },
};

static const struct option_spec check_options[] = {
	OPTION("threshold", "METRIC=N", parse_threshold, AT(check.thresholds),
	       "How much worse is a regression, or off. In points: ratio=1, time-in-jit=5. In "
	       "percent: cpu=40, exits=25, "
	       "invalidations=20, compile-time=50, code-size=5, endpoints=25",
	       .is_list = true, .repetition = REPETITION_ADDS),
	OPTION("spreads", "N", parse_number, AT(check.spreads),
	       "It must also be this many spreads worse (default 4)"),
	OPTION("window", "N", option__integer, AT(check.window),
	       "How many earlier entries to use (default 10)", .minimum = 3, .maximum = MAX_DAYS),
	{ 0 },
};

static const struct option_spec upkeep_options[] = {
	OPTION("message", "TEXT", option__text, AT(sync.message), "The commit's message",
	       .letter = 'm'),
	FLAG("push", AT(sync.push), "Push after committing"),
	OPTION("keep", "DAYS", option__integer, AT(prune.keep_days),
	       "Leave the reports of this many days as they are (default 14)", .maximum = MAX_DAYS),
	FLAG("drop", AT(prune.drop), "Delete older reports, packed ones too"),
	{ 0 },
};

static const struct group_use groups[] = { OWN_GROUP("Store", store_options),
					   OWN_GROUP("For check", check_options),
					   OWN_GROUP("For sync and prune", upkeep_options),
					   { 0 } };

static const struct example examples[] = {
	{ "rbloupe history add web.rbl --name web --dir stats",
	  "Store one recording's JIT stats." },
	{ "rbloupe history check --dir stats --threshold exits=50",
	  "Fail a build on a regression." },
	{ "rbloupe history dashboard --dir stats", "Write stats/" DASHBOARD_FILE "." },
	{ 0 },
};

const struct command history_command = {
	.name = "history",
	.summary = "Keep JIT stats over time, chart them, and catch regressions",
	.usage = "add FILE | check | dashboard | sync | prune [OPTIONS]",
	.description = "add stores a recording's essential metrics and its exit report under a "
		       "name and a date.\n"
		       "check compares each name's newest entry with its recent ones, and exits "
		       "with 3 on a regression.\n"
		       "dashboard writes a page of tables and charts, and the same data as JSON.\n"
		       "sync commits the folder to its git repository.\n"
		       "prune packs old exit reports by month.",
	.groups = groups,
	.examples = examples,
	.max_operands = 2,
	.actions = WORDS("add", "check", "dashboard", "sync", "prune"),
	.settings_size = sizeof(struct history_settings),
	.defaults = &defaults,
	.run = run_history,
};
