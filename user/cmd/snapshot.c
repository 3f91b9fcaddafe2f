/* rbloupe snapshot: every thread's stack now. */
#include "report/snapshot.h"

#include <stdlib.h>

#include "cmd/command.h"
#include "cmd/target_options.h"
#include "trace/announcer.h"
#include "trace/thread_survey.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/output_file.h"

struct snapshot_settings {
	struct target_options target;
	bool json;
};

struct taking {
	struct announcer announcer;
	struct snapshot snapshot;
};

static enum thread_state state_of(const struct thread_sighting *sighting)
{
	if (sighting->running)
		return THREAD_RUNNING;
	if (sighting->task.state == 'T' || sighting->task.state == 't')
		return THREAD_STOPPED;
	return sighting->wait == WAIT_GVL ? THREAD_WAITING_FOR_GVL : THREAD_BLOCKED;
}

static void take_thread(struct taking *taking, struct thread_survey *survey,
			const struct vm_thread *thread)
{
	struct snapshot *snapshot = &taking->snapshot;
	struct thread_sighting sighting;
	struct snapshot_thread taken;

	if (!thread_survey__look(survey, thread, &sighting))
		return;
	thread_survey__confirm_leaf(survey, thread, &sighting);
	taken = (struct snapshot_thread){
		.thread = announcer__thread(&taking->announcer, survey->process, survey->process,
					    sighting.id),
		.stack = dictionary__use_stack(survey->dictionary,
					       walker__send_stack(survey->walker)),
		.state = state_of(&sighting),
		.partial = sighting.motion.partial,
	};
	ARRAY_PUSH(snapshot->threads, snapshot->thread_count, snapshot->thread_capacity, taken);
}

/* Returns why threads may be missing, or NULL. */
static const char *take_threads(struct taking *taking, struct process *process)
{
	__cleanup(thread_survey__close) struct thread_survey survey = { 0 };

	if (!process->binary->verified)
		return "its VM is starting or ending";
	if (process->binary->caveat[0])
		log__warning("pid %d: %s", process->pid, process->binary->caveat);
	/* Each process has its own seed, so that none can aim at another's names. */
	thread_survey__open(&survey, process, taking->announcer.dictionary, clock__now());
	for (size_t i = 0; i < survey.threads.count; i++)
		take_thread(taking, &survey, &survey.threads.items[i]);
	return survey.threads.complete ? NULL : "its list of threads could not be read to the end";
}

static void take_process(struct process *process, void *context)
{
	struct taking *taking = context;
	struct snapshot *snapshot = &taking->snapshot;
	struct snapshot_process taken = { .first_thread = snapshot->thread_count };

	announcer__update(&taking->announcer, process);
	taken.process = process->event;
	taken.missing = take_threads(taking, process);
	taken.thread_count = snapshot->thread_count - taken.first_thread;
	ARRAY_PUSH(snapshot->processes, snapshot->process_count, snapshot->process_capacity, taken);
}

static int write_snapshot(const struct profile *profile, const struct snapshot *snapshot, bool json,
			  struct error *error)
{
	struct output_file *file;
	int status = output_file__open(&file, "-", 0, error);

	if (status)
		return status;
	(json ? report__write_snapshot_json : report__write_snapshot)(profile, snapshot,
								      output_file__stream(file));
	return output_file__commit(file, error);
}

static int run_snapshot(void *context, const struct arguments *arguments, struct error *error)
{
	__cleanup(cleanup_profile) struct profile *profile = profile__new();
	__cleanup(cleanup_target) struct target *target = NULL;
	const struct snapshot_settings *settings = context;
	struct listeners listeners = { 0 };
	struct taking taking = { .announcer.listeners = &listeners };
	int status = target_options__open(&settings->target, 0, &target, error);
	struct census census;

	(void)arguments;
	if (status)
		return status;
	listeners__add(&listeners, profile__listener(profile));
	taking.announcer.dictionary = dictionary__new(&listeners, NULL, NULL);
	census = census__take(target, take_process, &taking);
	dictionary__free(taking.announcer.dictionary);
	status = target_options__judge(target, &census, error)
			 ?: write_snapshot(profile, &taking.snapshot, settings->json, error);
	free(taking.snapshot.processes);
	free(taking.snapshot.threads);
	return status;
}

static const struct option_spec options[] = {
	{
		.name = "json",
		.help = "Print a JSON array of processes, each with its threads",
		.parse = option__flag,
		.offset = offsetof(struct snapshot_settings, json),
	},
	{ 0 },
};

static const struct option_group output_options = { "Output", options };

static const struct group_use groups[] = {
	{ &target_group, offsetof(struct snapshot_settings, target) },
	{ &output_options, 0 },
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
