/* rbloupe heap: the objects in each process, by class. */
#include <unistd.h>

#include "cli/command.h"
#include "cli/groups/output.h"
#include "cli/groups/target_options.h"
#include "live/heap_listing.h"
#include "live/inspection.h"
#include "live/terminal.h"

struct heap_settings {
	struct target_options target;
	bool json;
};

static bool shows_progress(void)
{
	return isatty(STDERR_FILENO) && terminal__is_ours(STDERR_FILENO);
}

static void show_progress(double part, void *process)
{
	if (shows_progress())
		fprintf(stderr, ERASE_LINE "Reading pid %d: %.0f%%",
			((struct ruby_process *)process)->pid, 100 * part);
}

static void take_process(struct announcer *announcer, struct ruby_process *process, void *context)
{
	struct live_vm vm = { &process->binary->ruby->vm, process->bias, process__memory(process) };
	struct listed_heap taken = { process->event, { .reason = "its VM is starting or ending" } };
	struct heap_listing *listing = context;

	(void)announcer;
	if (process->binary->verified)
		taken.classes =
			heap_classes__count(&vm, process->binary->ruby->gc_stats,
					    (struct heap_progress){ show_progress, process });
	if (shows_progress())
		fputs(ERASE_LINE, stderr);
	ARRAY_PUSH(listing->items, listing->count, listing->capacity, taken);
}

static int run_heap(void *context, const struct arguments *arguments, struct error *error)
{
	const struct heap_settings *settings = context;
	__cleanup(heap_listing__free) struct heap_listing listing = { 0 };
	struct inspection inspection = { .json = settings->json,
					 .visit = take_process,
					 .write = heap_listing__write,
					 .context = &listing };

	(void)arguments;
	return target_options__request(&settings->target, false, &inspection.target, error)
		       ?: inspection__run(&inspection, error);
}

#define AT(field) offsetof(struct heap_settings, field)

static const struct group_use groups[] = {
	{ &target_group, AT(target) },
	{ &json_array_group, AT(json) },
	{ 0 },
};

static const struct example examples[] = {
	{ "sudo rbloupe heap -p 4021", "What fills a server and its workers." },
	{ 0 },
};

const struct command heap_command = {
	.name = "heap",
	.summary = "Count the objects in memory, by class",
	.usage = "[TARGET] [--json]",
	.description =
		"Counts each process's objects and the bytes of their slots, by class. It looks at "
		"no object's contents, does not pause the process, and loads no BPF program.",
	.groups = groups,
	.examples = examples,
	.settings_size = sizeof(struct heap_settings),
	.run = run_heap,
};
