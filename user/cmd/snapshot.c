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

static void take_thread(struct snapshot *snapshot, struct announcer *announcer,
			struct thread_survey *survey, const struct vm_thread *thread)
{
	struct thread_observation seen;
	struct snapshot_thread taken;

	if (!thread_survey__look(survey, thread, &seen) ||
	    (snapshot->only_running && !seen.running))
		return;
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
}

/* Returns why threads may be missing, or NULL. */
static const char *take_threads(struct snapshot *snapshot, struct announcer *announcer,
				struct ruby_process *process)
{
	__cleanup(thread_survey__close) struct thread_survey survey = { 0 };

	if (!process->binary->verified)
		return "its VM is starting or ending";
	if (process->binary->caveat[0])
		log__warning("pid %d: %s", process->pid, process->binary->caveat);
	/* Each process has its own seed, so that none can aim at another's names. */
	thread_survey__open(&survey, process, announcer__dictionary(announcer), clock__now());
	for (size_t i = 0; i < survey.threads.count; i++)
		take_thread(snapshot, announcer, &survey, &survey.threads.items[i]);
	return survey.threads.complete ? NULL : "its list of threads could not be read to the end";
}

static void take_process(struct announcer *announcer, struct ruby_process *process, void *context)
{
	struct snapshot *snapshot = context;
	struct snapshot_process taken = { .first_thread = snapshot->thread_count };

	taken.process = process->event;
	taken.missing = take_threads(snapshot, announcer, process);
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
	.description = "Prints the stack and state of every Ruby thread, blocked ones too. It does "
		       "not pause the process, and loads no BPF program.",
	.groups = groups,
	.examples = examples,
	.settings_size = sizeof(struct snapshot_settings),
	.run = run_snapshot,
};
