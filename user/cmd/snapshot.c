/* rbloupe snapshot: every thread's stack now. */
#include "report/text/snapshot.h"
#include "cli/groups/output.h"

#include <stdlib.h>

#include "cli/command.h"
#include "cli/groups/rbspy_options.h"
#include "cli/groups/target_options.h"
#include "live/inspection.h"
#include "trace/processes/thread_survey.h"
#include "util/clock.h"
#include "util/log.h"

struct snapshot_settings {
	struct target_options target;
	struct rbspy_options rbspy;
	bool json;
};

static enum thread_state state_of(const struct thread_observation *seen)
{
	if (seen->running)
		return THREAD_RUNNING;
	if (seen->task.state == 'T' || seen->task.state == 't')
		return THREAD_STOPPED;
	return seen->wait == WAIT_GVL ? THREAD_WAITING_FOR_GVL : THREAD_BLOCKED;
}

/* Returns whether it is in the snapshot. */
static bool take_thread(struct snapshot *snapshot, struct announcer *announcer,
			struct thread_survey *survey, const struct vm_thread *thread)
{
	struct thread_observation seen;
	struct snapshot_thread taken;

	if (!thread_survey__look(survey, thread, &seen) ||
	    (snapshot->only_running && !seen.running))
		return false;
	thread_survey__confirm_leaf(survey, thread, &seen);
	taken = (struct snapshot_thread){
		.thread = announcer__thread(announcer, survey->process, survey->process, seen.id,
					    NULL),
		.stack = dictionary__use_stack(survey->dictionary,
					       walker__send_stack(survey->walker)),
		.state = state_of(&seen),
		.partial = seen.motion.partial,
	};
	ARRAY_PUSH(snapshot->threads, snapshot->thread_count, snapshot->thread_capacity, taken);
	return true;
}

/* `places` has each thread's index in the snapshot, plus one. Returns whether those are all. */
static bool take_fibers(struct snapshot *snapshot, struct thread_survey *survey,
			const struct number_map *places)
{
	__cleanup(vm_fibers__free) struct vm_fibers fibers = thread_survey__fibers(survey);
	struct thread_observation seen;

	for (size_t i = 0; i < fibers.count; i++) {
		const struct vm_thread *thread =
			thread_survey__look_at_fiber(survey, fibers.items[i], &seen);
		uint32_t place = thread ? number_map__get(places, thread->address) : 0;
		struct snapshot_thread *taken;

		if (!place)
			continue;
		taken = &snapshot->threads[place - 1];
		ARRAY_PUSH(taken->fibers, taken->fiber_count, taken->fiber_capacity,
			   dictionary__use_stack(survey->dictionary,
						 walker__send_stack(survey->walker)));
	}
	return !fibers.incomplete;
}

static void take_threads(struct snapshot *snapshot, struct announcer *announcer,
			 struct ruby_process *process, struct snapshot_process *taken)
{
	__cleanup(thread_survey__close) struct thread_survey survey = { 0 };
	__cleanup(number_map__free) struct number_map places = { 0 };

	if (process->binary->caveat[0])
		log__warning("pid %d: %s", process->pid, process->binary->caveat);
	/* Each process has its own seed, so that none can aim at another's names. */
	thread_survey__open(&survey, process, announcer__dictionary(announcer), clock__now());
	for (size_t i = 0; i < survey.threads.count; i++)
		if (take_thread(snapshot, announcer, &survey, &survey.threads.items[i]))
			number_map__set(&places, survey.threads.items[i].address,
					snapshot->thread_count);
	if (!survey.threads.complete)
		taken->missing = "its list of threads could not be read to the end";
	if (!snapshot->only_running)
		taken->lacks_fibers =
			!take_fibers(snapshot, &survey, &places) || !survey.threads.complete;
}

static void take_process(struct announcer *announcer, struct ruby_process *process, void *context)
{
	struct snapshot *snapshot = context;
	struct snapshot_process taken = { process->event, .first_thread = snapshot->thread_count };

	if (process->binary->verified)
		take_threads(snapshot, announcer, process, &taken);
	else
		taken.missing = "its VM is starting or ending";
	taken.thread_count = snapshot->thread_count - taken.first_thread;
	ARRAY_PUSH(snapshot->processes, snapshot->process_count, snapshot->process_capacity, taken);
}

static void write_snapshot(const struct profile *profile, bool json, FILE *out, void *snapshot)
{
	(json ? report__write_snapshot_json : report__write_snapshot)(profile, snapshot, out);
}

static int run_snapshot(void *context, const struct arguments *arguments, struct error *error)
{
	const struct snapshot_settings *settings = context;
	struct snapshot snapshot = { .only_running = settings->rbspy.on_cpu };
	struct inspection inspection = { .json = settings->json,
					 .visit = take_process,
					 .write = write_snapshot,
					 .context = &snapshot };
	int status = target_options__request(&settings->target, false, &inspection.target, error)
			     ?: inspection__run(&inspection, error);

	(void)arguments;
	for (size_t i = 0; i < snapshot.thread_count; i++)
		free(snapshot.threads[i].fibers);
	free(snapshot.processes);
	free(snapshot.threads);
	return status;
}

#define AT(field) offsetof(struct snapshot_settings, field)

static const struct group_use groups[] = {
	{ &target_group, AT(target) },
	{ &json_array_group, AT(json) },
	{ &rbspy_group, AT(rbspy) },
	{ 0 },
};

static const struct example examples[] = {
	{ "sudo rbloupe snapshot -p 4021", "What a stuck server and its workers are doing." },
	{ "sudo rbloupe snapshot --container web --json", "One container's stacks, for a script." },
	{ 0 },
};

const struct command snapshot_command = {
	.name = "snapshot",
	.summary = "Print every thread's stack now",
	.usage = "[TARGET] [--json]",
	.description = "Prints the stack and state of every Ruby thread, blocked ones too, and the "
		       "stacks of their parked fibers. It does "
		       "not pause the process, and loads no BPF program.",
	.groups = groups,
	.examples = examples,
	.settings_size = sizeof(struct snapshot_settings),
	.run = run_snapshot,
};
