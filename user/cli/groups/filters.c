#include "cli/groups/filters.h"

#include <errno.h>
#include <inttypes.h>

#include "event/recording/player.h"
#include "host/containers/container.h"
#include "profile/loader.h"
#include "profile/selection.h"
#include "util/buffer.h"
#include "util/glob.h"
#include "util/interner.h"

#define MAX_PID (1 << 22)
#define MAX_LISTED 8
#define MAX_NAME_COLUMNS 40

/* The filters at work, and the first few of each thing that the recording has. */
struct picker {
	const struct filters *filters;
	struct interner hosts, pids, containers, threads;
	bool met_pids[ARRAY_SIZE(((struct integer_list *)0)->items)];
	bool met_host, met_container;
	struct buffer own_host; /* the recording's */
};

static void picker__free(struct picker *picker)
{
	buffer__free(&picker->own_host);
	interner__free(&picker->hosts);
	interner__free(&picker->pids);
	interner__free(&picker->containers);
	interner__free(&picker->threads);
}

static void remember(struct interner *names, struct text name)
{
	if (name.length && names->count <= MAX_LISTED)
		interner__add(names, name.bytes,
			      name.length < MAX_NAME_COLUMNS ? name.length : MAX_NAME_COLUMNS);
}

static void note_host(void *context, const struct event_start *start)
{
	struct picker *picker = context;

	if (!picker->own_host.length)
		buffer__append(&picker->own_host, start->host.bytes, start->host.length);
}

static bool picks_host(struct picker *picker, struct text host)
{
	if (!host.length)
		host = (struct text){ picker->own_host.bytes, picker->own_host.length };
	remember(&picker->hosts, host);
	return !picker->filters->host || merge_inputs__is_host(picker->filters->host, host);
}

static bool picks_process(const struct event_process *process, void *context)
{
	struct picker *picker = context;
	const struct filters *filters = picker->filters;
	bool has_pid = !filters->pids.count, in_container;
	struct container container = { 0 };
	char pid[24];

	if (!picks_host(picker, process->host))
		return false;
	picker->met_host = true;
	TEXT_COPY(container.id, process->container_id);
	TEXT_COPY(container.name, process->container_name);
	TEXT_COPY(container.pod, process->pod);
	snprintf(pid, sizeof(pid), "%" PRIu64, process->pid);
	remember(&picker->pids, text__of(pid));
	remember(&picker->containers,
		 process->container_name.length ? process->container_name : process->container_id);
	for (size_t i = 0; i < filters->pids.count; i++)
		if ((uint64_t)filters->pids.items[i] == process->pid)
			has_pid = picker->met_pids[i] = true;
	in_container = !filters->container || container__matches(&container, filters->container);
	picker->met_container |= in_container;
	return has_pid && in_container;
}

static bool picks_thread(const struct event_thread *thread, void *context)
{
	__cleanup(cleanup_free) char *name =
		xstrndup(thread->name.bytes ?: "", thread->name.length);
	__cleanup(cleanup_free) char *tid = xasprintf("%" PRIu64, thread->tid);
	struct picker *picker = context;
	const char *wanted = picker->filters->thread;

	remember(&picker->threads, text__of(name[0] ? name : tid));
	return glob__matches(wanted, name) || strcmp(wanted, tid) == 0;
}

static int refuse(struct error *error, const char *noun, const char *name,
		  const struct interner *known)
{
	__cleanup(buffer__free) struct buffer list = { 0 };

	for (uint32_t i = 0; i < known->count; i++)
		buffer__printf(&list, "%s%s", i ? ", " : "",
			       i < MAX_LISTED ? interner__at(known, i) : "...");
	error__set(error, -ENOENT, "the recording has no %s %s", noun, name);
	error__cure(error, "It has: %s.", known->count ? list.bytes : "none");
	return -ENOENT;
}

static int check_picked(struct picker *picker, struct selection_survey survey, struct error *error)
{
	const struct filters *filters = picker->filters;

	/* A recording without a process still has its host. */
	if (filters->host && !picker->met_host &&
	    (picker->hosts.count || !picks_host(picker, text__of(""))))
		return refuse(error, "host", filters->host, &picker->hosts);
	for (size_t i = 0; i < filters->pids.count; i++) {
		__cleanup(cleanup_free) char *pid = xasprintf("%d", filters->pids.items[i]);

		if (!picker->met_pids[i])
			return refuse(error, "pid", pid, &picker->pids);
	}
	if (filters->container && !picker->met_container)
		return refuse(error, "container", filters->container, &picker->containers);
	if (filters->container && !survey.processes)
		return error__set(error, -ENOENT, "none of those pids is in container %s",
				  filters->container);
	if (filters->thread && !survey.threads)
		return refuse(error, "thread", filters->thread, &picker->threads);
	if ((filters->from_ns || filters->to_ns) && survey.from_ns == survey.to_ns) {
		error__set(error, -ERANGE, "the recording has nothing in that range of time");
		error__cure(error, "It is %.1f s long, and counts by the second.",
			    (double)survey.duration_ns / NS_PER_S);
		return -ERANGE;
	}
	return 0;
}

static void add_words(struct buffer *words, const struct filters *filters)
{
	if (filters->host)
		buffer__printf(words, ", host %s", filters->host);
	for (size_t i = 0; i < filters->pids.count; i++)
		buffer__printf(words, ", pid %d", filters->pids.items[i]);
	if (filters->container)
		buffer__printf(words, ", container %s", filters->container);
	if (filters->thread)
		buffer__printf(words, ", thread %s", filters->thread);
	if (filters->from_ns)
		buffer__printf(words, ", from %g s", (double)filters->from_ns / NS_PER_S);
	if (filters->to_ns)
		buffer__printf(words, ", to %g s", (double)filters->to_ns / NS_PER_S);
}

static void cleanup_selection(struct selection **selection)
{
	selection__free(*selection);
}

static int play_picked(const struct filters *filters, const char *words, struct player *player,
		       struct profile *profile, struct error *error)
{
	static const struct listener_handlers handlers = { .on_start = note_host };
	__cleanup(picker__free) struct picker picker = { .filters = filters };
	__cleanup(cleanup_selection) struct selection *selection = selection__new(
		&(struct selection_rules){ .picks_process = picks_process,
					   .picks_thread = filters->thread ? picks_thread : NULL,
					   .context = &picker,
					   .from_ns = filters->from_ns,
					   .to_ns = filters->to_ns,
					   .no_lines = filters->no_lines,
					   .words = words });
	struct listeners first = { 0 }, second = { 0 };

	listeners__add(&first, (struct listener){ &handlers, &picker });
	listeners__add(&first, selection__surveyor(selection));
	listeners__add(&second, selection__filter(selection, profile__listener(profile)));
	return player__play(player, &first, error)
		       ?: check_picked(&picker, selection__survey(selection), error)
		       ?: player__play(player, &second, error);
}

int filters__load(const struct filters *filters, const struct recording_list *list,
		  struct profile *profile, struct error *error)
{
	__cleanup(player__free) struct player player = { 0 };
	__cleanup(buffer__free) struct buffer words = { 0 };
	bool picks_all;
	int result;

	add_words(&words, filters);
	picks_all = !words.length && !filters->no_lines;
	if (picks_all && list->count == 1)
		return profile_loader__load(list->items[0].path, profile, NULL, error);
	if (filters->to_ns && filters->from_ns >= filters->to_ns)
		return error__set(error, ERROR_USAGE, "--from must be before --to");
	result = player__open(&player, list, filters->host, error);
	if (result)
		return result;
	result = picks_all ? player__play(&player, ONLY(profile__listener(profile)), error)
			   : play_picked(filters, words.length ? words.bytes + strlen(", ") : NULL,
					 &player, profile, error);
	if (result == 0 && player.stream)
		profile_loader__finish(player.path, profile, &player.status);
	else if (result == 0)
		profile_loader__warn_of_faults(profile, "the merge");
	return result;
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
