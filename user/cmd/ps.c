/* rbloupe ps: the Ruby processes that are running now. */
#include "cmd/command.h"
#include "cmd/target_options.h"
#include "report/report.h"
#include "trace/announcer.h"
#include "util/output_file.h"

struct ps_settings {
	struct target_options target;
	bool json;
};

static void announce(struct process *process, void *announcer)
{
	announcer__update(announcer, process);
}

static int write_list(const struct profile *profile, bool json, struct error *error)
{
	struct output_file *file;
	int status = output_file__open(&file, "-", 0, error);

	if (status)
		return status;
	if (json)
		report__write_ps_json(profile, output_file__stream(file));
	else
		report__write_ps(profile, output_file__stream(file));
	return output_file__commit(file, error);
}

static int run_ps(void *context, const struct arguments *arguments, struct error *error)
{
	__cleanup(cleanup_profile) struct profile *profile = profile__new();
	__cleanup(cleanup_target) struct target *target = NULL;
	const struct ps_settings *settings = context;
	struct listeners listeners = { 0 };
	struct announcer announcer = { .listeners = &listeners };
	int status = target_options__open(&settings->target, 0, &target, error);
	struct census census;

	(void)arguments;
	if (status)
		return status;
	listeners__add(&listeners, profile__listener(profile));
	announcer.dictionary = dictionary__new(&listeners, NULL, NULL);
	census = census__take(target, announce, &announcer);
	dictionary__free(announcer.dictionary);
	return target_options__judge(target, &census, error)
		       ?: write_list(profile, settings->json, error);
}

static const struct option_spec options[] = {
	{
		.name = "json",
		.help = "Print a JSON array",
		.parse = option__flag,
		.offset = offsetof(struct ps_settings, json),
	},
	{ 0 },
};

static const struct option_group output_options = { "Output", options };

static const struct group_use groups[] = {
	{ &target_group, offsetof(struct ps_settings, target) },
	{ &output_options, 0 },
	{ 0 },
};

static const struct example examples[] = {
	{ "sudo rbloupe ps", "Every Ruby on the host, with its version, JIT and container." },
	{ "sudo rbloupe ps --container web --json", "Those of one container, for a script." },
	{ 0 },
};

const struct command ps_command = {
	.name = "ps",
	.summary = "List the Ruby processes",
	.usage = "[TARGET] [--json]",
	.description =
		"Lists the processes that have a Ruby VM, whatever they are called. It loads "
		"no BPF program. Without root it sees only your own processes.",
	.groups = groups,
	.examples = examples,
	.settings_size = sizeof(struct ps_settings),
	.run = run_ps,
};
