/* rbloupe heap: the objects in each process, by class. */
#include "cli/command.h"
#include "cli/groups/output.h"
#include "cli/groups/target_options.h"
#include "cli/option_values.h"
#include "live/heap_listing.h"
#include "util/files/output_file.h"

struct heap_settings {
	struct target_options target;
	bool json;
	uint64_t watch_ns;
};

static void take_process(struct announcer *announcer, struct ruby_process *process, void *context)
{
	struct heap_listing *listing = context;

	(void)announcer;
	ARRAY_PUSH(listing->items, listing->count, listing->capacity,
		   ((struct listed_heap){ process->event, heap_watch__read(process, false) }));
}

static int watch_heaps(struct inspection inspection, uint64_t duration_ns, struct error *error)
{
	__cleanup(heap_watch__free) struct heap_watch watch = { 0 };
	int status = output_file__check("-", error)
			     ?: heap_watch__run(&watch, &inspection.target, duration_ns, error);

	inspection.write = heap_listing__write_watch;
	inspection.context = &watch;
	return status ?: inspection__print(&inspection, watch.profile, error);
}

static int run_heap(void *context, const struct arguments *arguments, struct error *error)
{
	const struct heap_settings *settings = context;
	__cleanup(heap_listing__free) struct heap_listing listing = { 0 };
	struct inspection inspection = { .json = settings->json,
					 .visit = take_process,
					 .write = heap_listing__write,
					 .context = &listing };
	int status = target_options__request(&settings->target, false, &inspection.target, error);

	(void)arguments;
	if (status)
		return status;
	return settings->watch_ns ? watch_heaps(inspection, settings->watch_ns, error)
				  : inspection__run(&inspection, error);
}

#define AT(field) offsetof(struct heap_settings, field)

static const struct option_spec options[] = {
	OPTION("watch", "DURATION", option__duration, AT(watch_ns),
	       "Show which classes grow in this time, and the lines that allocate them"),
	{ 0 },
};

static const struct option_group watch_group = { "Growth", options };

static const struct group_use groups[] = {
	{ &target_group, AT(target) },
	{ &watch_group, 0 },
	{ &json_array_group, AT(json) },
	{ 0 },
};

static const struct example examples[] = {
	{ "sudo rbloupe heap -p 4021", "What fills a server and its workers." },
	{ "sudo rbloupe heap -p 4021 --watch 60", "Look for a leak, for a minute." },
	{ 0 },
};

const struct command heap_command = {
	.name = "heap",
	.summary = "Count the objects in memory, by class",
	.usage = "[TARGET] [--watch DURATION] [--json]",
	.description =
		"Counts each process's objects and the bytes of their slots, by class. It looks at "
		"no object's contents, and does not pause the process. Only --watch loads BPF "
		"programs.",
	.groups = groups,
	.examples = examples,
	.settings_size = sizeof(struct heap_settings),
	.run = run_heap,
};
