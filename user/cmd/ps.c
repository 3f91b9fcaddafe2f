/* rbloupe ps: the Ruby processes that are running now. */
#include "live/inspection.h"
#include "report/report.h"

static void write_list(const struct profile *profile, bool json, FILE *out, void *context)
{
	(void)context;
	(json ? report__write_ps_json : report__write_ps)(profile, out);
}

static int run_ps(void *settings, const struct arguments *arguments, struct error *error)
{
	(void)arguments;
	return listing__run(&(struct listing){ .write = write_list }, settings, error);
}

static const struct group_use groups[] = {
	{ &target_group, offsetof(struct listing_settings, target) },
	{ &listing_output_group, 0 },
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
	.settings_size = sizeof(struct listing_settings),
	.run = run_ps,
};
