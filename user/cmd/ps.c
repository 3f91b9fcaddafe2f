/* rbloupe ps: the Ruby processes that are running now. */
#include "report/text/ps.h"
#include "cli/command.h"
#include "cli/groups/output.h"
#include "cli/groups/target_options.h"
#include "live/inspection.h"

struct ps_settings {
	struct target_options target;
	bool json;
};

static void write_list(const struct profile *profile, bool json, FILE *out, void *context)
{
	(void)context;
	(json ? ps__write_json : ps__write)(profile, out);
}

static int run_ps(void *context, const struct arguments *arguments, struct error *error)
{
	const struct ps_settings *settings = context;
	struct inspection inspection = { .json = settings->json, .write = write_list };

	(void)arguments;
	return target_options__request(&settings->target, false, &inspection.target, error)
		       ?: inspection__run(&inspection, error);
}

#define AT(field) offsetof(struct ps_settings, field)

static const struct group_use groups[] = {
	{ &target_group, AT(target) },
	{ &json_array_group, AT(json) },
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
