#include "live/heap_watch.h"

#include <stdlib.h>
#include <unistd.h>

#include "live/progress.h"
#include "live/terminal.h"
#include "trace/processes/process_scan.h"
#include "util/clock.h"

#define RATE_HZ 19   /* the samples only pay for the probe */
#define BUDGET 0.009 /* of the probe, and so without those and the readings */
/* At least. Those after major GCs may come twice as often. */
#define READINGS 10
/* They begin closer together, in case the watch is cut short. */
#define FIRST_INTERVAL_NS (3 * NS_PER_S)
#define REST_PER_READING 3
#define RETRY_AFTER_US 50000

struct watching {
	struct heap_watch *watch;
	struct target *target;
	struct catalog *catalog; /* of the scans, so that each binary is analysed once */
	struct live_view progress;
	uint64_t longest_interval_ns, interval_ns, next_ns, rested_ns;
	bool reads_all;
	size_t seen, countable; /* of the processes, in the last scan */
};

static void show_progress(double part, void *process)
{
	if (process && progress__can_show())
		fprintf(stderr, ERASE_LINE "Reading pid %d: %.0f%%",
			((struct ruby_process *)process)->pid, 100 * part);
}

struct heap_classes heap_watch__read(struct ruby_process *process, bool is_quiet)
{
	struct heap_classes classes = { .reason = "its VM is starting or ending" };
	struct live_vm vm = process__own_vm(process);

	if (process->binary->verified)
		classes = heap_classes__count(
			&vm, process->binary->ruby->gc_stats,
			(struct heap_progress){ show_progress, is_quiet ? NULL : process });
	if (!is_quiet && progress__can_show())
		fputs(ERASE_LINE, stderr);
	return classes;
}

static struct heap_history *find_history(const struct heap_watch *watch, pid_t pid)
{
	for (size_t i = 0; i < watch->count; i++)
		if (watch->heaps[i].pid == pid)
			return &watch->heaps[i].history;
	return NULL;
}

const struct heap_history *heap_watch__history(const struct heap_watch *watch, pid_t pid)
{
	static const struct heap_history none;

	return find_history(watch, pid) ?: &none;
}

const struct process *heap_watch__process(const struct heap_watch *watch, pid_t pid)
{
	for (size_t i = watch->profile->process_count; i-- > 0;)
		if (watch->profile->processes[i].pid == (uint64_t)pid)
			return &watch->profile->processes[i];
	return NULL;
}

/* Whether the trace has seen one end since the last reading, and that was not a moment ago. */
static bool has_had_major_gc(const struct watching *watching, const struct process *process)
{
	const struct memory_readings *memory = process && !process->ended ? process->memory : NULL;
	const struct heap_history *history;
	const struct heap_reading *last;

	if (!memory || memory->last.is_marking)
		return false;
	history = heap_watch__history(watching->watch, (pid_t)process->pid);
	if (!history->count)
		return false;
	last = &history->readings[history->count - 1];
	return memory->last.major_gc_count > last->classes.major_gc_count &&
	       clock__now() >= last->at_ns + watching->interval_ns / 2;
}

/* A reading that meets a major GC is of no use, and one of those is soon over. */
static struct heap_classes read_between_major_gcs(struct ruby_process *process)
{
	struct heap_classes classes = heap_watch__read(process, true);

	if (!classes.met_major_gc)
		return classes;
	heap_classes__free(&classes);
	usleep(RETRY_AFTER_US);
	return heap_watch__read(process, true);
}

static void read_if_due(struct ruby_process *process, void *context)
{
	struct watching *watching = context;
	struct heap_watch *watch = watching->watch;

	watching->seen++;
	watching->countable += !heap_classes__why_unsupported(&process->binary->ruby->vm,
							      process->binary->ruby->gc_stats);
	if (!watching->reads_all &&
	    !has_had_major_gc(watching, heap_watch__process(watch, process->pid)))
		return;
	if (!find_history(watch, process->pid))
		ARRAY_PUSH(watch->heaps, watch->count, watch->capacity,
			   (struct watched_heap){ .pid = process->pid });
	heap_history__add(find_history(watch, process->pid),
			  (struct heap_reading){ read_between_major_gcs(process), clock__now() });
}

static void read_heaps(struct watching *watching, bool reads_all)
{
	uint64_t started_ns = clock__now();

	watching->reads_all = reads_all;
	watching->seen = watching->countable = 0;
	process_scan__run(watching->target, watching->catalog,
			  &(struct scan_visitor){ read_if_due, NULL, watching });
	watching->rested_ns = clock__now() + REST_PER_READING * (clock__now() - started_ns);
	if (!reads_all)
		return;
	watching->interval_ns =
		clock__earlier(watching->longest_interval_ns,
			       FIRST_INTERVAL_NS + watching->watch->profile->duration_ns / 4);
	watching->next_ns = started_ns + watching->interval_ns;
}

static bool update(void *context)
{
	struct watching *watching = context;
	const struct profile *profile = watching->watch->profile;
	bool is_due = clock__now() >= watching->next_ns;

	for (size_t i = 0; i < profile->process_count; i++)
		is_due |= has_had_major_gc(watching, &profile->processes[i]);
	if (is_due && clock__now() >= watching->rested_ns)
		read_heaps(watching, clock__now() >= watching->next_ns);
	if (watching->seen && !watching->countable)
		return false;
	return !watching->progress.update || watching->progress.update(watching->progress.context);
}

static void hide(void *context)
{
	const struct live_view *progress = &((struct watching *)context)->progress;

	if (progress->hide)
		progress->hide(progress->context);
}

int heap_watch__run(struct heap_watch *watch, const struct target_request *target,
		    uint64_t duration_ns, struct error *error)
{
	struct progress progress = { watch->profile = profile__new(), .limit_ns = duration_ns };
	struct watching watching = { watch, NULL, catalog__new(MAX_BINARIES - 1, NULL, NULL),
				     progress__view(&progress),
				     .longest_interval_ns = duration_ns / READINGS };
	struct live_run run = { *target,
				{ .rate_hz = RATE_HZ,
				  .exits = EXITS_OFF,
				  .budget = BUDGET,
				  .allocations = true,
				  .rare_classes = true,
				  .limits = DEFAULT_LIMITS,
				  .limit_ns = duration_ns },
				.view = { update, hide, .context = &watching } };
	int status;

	listeners__add(&run.listeners, profile__listener(watch->profile));
	status = live_run__open(&run, error);
	watching.target = run.target;
	status = status ?: live_run__trace(&run, error) ?: live_run__check_found(&run, error);
	if (status == 0)
		read_heaps(&watching, true);
	live_run__close(&run);
	catalog__free(watching.catalog);
	watch->origins = origins__new(watch->profile);
	return status;
}

void heap_watch__free(struct heap_watch *watch)
{
	for (size_t i = 0; i < watch->count; i++)
		heap_history__free(&watch->heaps[i].history);
	free(watch->heaps);
	cleanup_origins(&watch->origins);
	cleanup_profile(&watch->profile);
}
