#include "cli/groups/filters.h"

#include <errno.h>

#include "event/recording/merge/merge.h"
#include "event/recording/reader.h"
#include "profile/loader.h"
#include "profile/selection.h"

#define MAX_PID (1 << 22)

static int check_picked(const struct filters *filters, struct label_filter *filter,
			struct selection_survey survey, struct error *error)
{
	if (label_filter__check(filter, EVENT_process, error))
		return -ENOENT;
	if (filters->container && !survey.processes)
		return error__set(error, -ENOENT, "none of those pids is in container %s",
				  filters->container);
	if (label_filter__check(filter, EVENT_thread, error))
		return -ENOENT;
	if ((filters->from_ns || filters->to_ns) && survey.from_ns == survey.to_ns) {
		error__set(error, -ERANGE, "the recording has nothing in that range of time");
		return error__cure(error, "It is %.1f s long, and counts by the second.",
				   (double)survey.duration_ns / NS_PER_S);
	}
	return 0;
}

static void add_patterns(struct label_filter *filter, const struct filters *filters)
{
	struct buffer *words = &filter->words;

	if (filters->host)
		label_filter__add(filter, LABEL_HOST, "%s", filters->host);
	for (size_t i = 0; i < filters->pids.count; i++)
		label_filter__add(filter, LABEL_PROCESS, "%d", filters->pids.items[i]);
	if (filters->container)
		label_filter__add(filter, LABEL_CONTAINER, "%s", filters->container);
	if (filters->thread)
		label_filter__add(filter, LABEL_THREAD, "%s", filters->thread);
	if (filters->endpoint)
		label_filter__add(filter, LABEL_ENDPOINT, "%s", filters->endpoint);
	if (filters->view.focus)
		buffer__printf(words, "%sstacks with %s", words->length ? ", " : "",
			       filters->view.focus);
	if (filters->from_ns)
		buffer__printf(words, "%sfrom %g s", words->length ? ", " : "",
			       (double)filters->from_ns / NS_PER_S);
	if (filters->to_ns)
		buffer__printf(words, "%sto %g s", words->length ? ", " : "",
			       (double)filters->to_ns / NS_PER_S);
}

/* One recording, or the merge of several, which can be played more than once. */
struct player {
	const char *path;
	FILE *stream;			/* NULL for a merge */
	struct recording_status status; /* of that stream, once it has been played */
	struct merge_inputs merged;
};

static void close_player(struct player *player)
{
	cleanup_file(&player->stream);
	merge_inputs__free(&player->merged);
}

static int play(struct player *player, struct listener listener, struct error *error)
{
	if (!player->stream)
		return merge__play(player->merged.items, player->merged.count, ONLY(listener),
				   error);
	rewind(player->stream);
	return recording__read_stream(player->stream, recording__name(player->path), ONLY(listener),
				      &player->status, error);
}

static int play_picked(const struct filters *filters, struct label_filter *filter,
		       struct player *player, struct profile *profile, struct error *error)
{
	__cleanup(selection__free) struct selection selection = {
		.rules = { filter, filters->from_ns, filters->to_ns, filters->no_lines }
	};
	struct listener picked = selection__filter(&selection, profile__listener(profile));
	int result = play(player, selection__surveyor(&selection), error);

	result = result ?: check_picked(filters, filter, selection.survey, error);
	return result ?: play(player, picked, error);
}

static int load(const struct filters *filters, const struct recording_list *list,
		struct profile *profile, struct error *error)
{
	__cleanup(close_player) struct player player = { .path = list->items[0].path };
	__cleanup(label_filter__free) struct label_filter filter = { .separator = ", " };
	bool picks_all;
	int result;

	add_patterns(&filter, filters);
	picks_all = !filter.words.length && !filters->no_lines;
	if (picks_all && list->count == 1)
		return profile_loader__load(player.path, profile, error);
	if (filters->to_ns && filters->from_ns >= filters->to_ns)
		return error__set(error, ERROR_USAGE, "--from must be before --to");
	result = list->count > 1 ? merge_inputs__read(&player.merged, list, filters->host, error)
				 : recording__open_seekable(player.path, &player.stream, error);
	if (result)
		return result;
	result = picks_all ? play(&player, profile__listener(profile), error)
			   : play_picked(filters, &filter, &player, profile, error);
	if (result == 0 && player.stream)
		profile_loader__finish(player.path, profile, &player.status);
	else if (result == 0)
		profile_loader__warn_of_faults(profile, "the merge");
	return result;
}

int filters__load(const struct filters *filters, const struct recording_list *list,
		  struct profile *profile, struct error *error)
{
	__cleanup(view__free) struct view view = { 0 };
	int result = view__begin(&view, &filters->view, profile, error) ? ERROR_USAGE : 0;

	result = result ?: load(filters, list, profile, error);
	return result ?: view__finish(&view, profile, error);
}

/* As a duration, but it may be zero. */
static int parse_start(const struct option_spec *option, const char *text, void *field,
		       struct error *error)
{
	const char *unit = text + strspn(text, "0.");

	if (unit == text || text[0] != '0' || strspn(unit, "msh") != strlen(unit))
		return option__duration(option, text, field, error);
	*(uint64_t *)field = 0;
	return 0;
}

#define AT(field) offsetof(struct filters, field)

static const struct option_spec options[] = {
	OPTION("host", "NAME", option__text, AT(host),
	       "Only these hosts; * and ? may stand for parts of a name",
	       .repetition = REPETITION_REFUSED),
	OPTION("pid", "PID", option__integers, AT(pids),
	       "Only this process; repeat it, or use commas, for more", .letter = 'p',
	       .is_list = true, .repetition = REPETITION_ADDS, .minimum = 1, .maximum = MAX_PID),
	OPTION("container", "ID-OR-NAME", option__text, AT(container),
	       "Only the processes of this container or pod", .repetition = REPETITION_REFUSED),
	OPTION("thread", "NAME-OR-TID", option__text, AT(thread),
	       "Only these threads; * and ? may stand for parts of a name",
	       .repetition = REPETITION_REFUSED),
	OPTION("from", "DURATION", parse_start, AT(from_ns),
	       "Only from this long after the start: 30, 30s, 5m"),
	OPTION("to", "DURATION", option__duration, AT(to_ns),
	       "Only up to this long after the start"),
	FLAG("no-lines", AT(no_lines), "Merge the lines of each method"),
	{ 0 },
};

const struct option_group filter_group = { "Filters", options };

static const struct option_spec code_options[] = {
	OPTION("endpoint", "GLOB", option__text, AT(endpoint),
	       "Only these requests or jobs, as in 'OrdersController#*'",
	       .repetition = REPETITION_REFUSED),
	OPTION("focus", "GLOB", option__text, AT(view.focus),
	       "Only stacks with this method, file or gem; use commas for more",
	       .repetition = REPETITION_REFUSED),
	OPTION("hide", "GLOB", option__text, AT(view.hide),
	       "Charge these methods, files or gems to their callers; use commas for more",
	       .repetition = REPETITION_REFUSED),
	FLAG("app-only", AT(view.app_only),
	     "Charge the time in gems to the line of your code that called them"),
	{ 0 },
};

const struct option_group code_filter_group = { "Your code", code_options };
