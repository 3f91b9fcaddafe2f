#include "cli/groups/target_options.h"

#include <limits.h>

#define AT(field) offsetof(struct target_options, field)

static const struct option_spec options[] = {
	OPTION("pid", "PID", option__integers, AT(pids),
	       "This process and its descendants; may be repeated", .letter = 'p', .is_list = true,
	       .repetition = REPETITION_ADDS, .minimum = 1, .maximum = INT_MAX),
	OPTION("container", "ID-OR-NAME", option__text, AT(container),
	       "The Rubies in this container or pod", .repetition = REPETITION_REFUSED),
	OPTION("cgroup", "PATH", option__text, AT(cgroup), "The Rubies in this cgroup and below it",
	       .repetition = REPETITION_REFUSED),
	{ 0 },
};

const struct option_group target_group = { "Target (without one, every Ruby on the host)",
					   options };

int target_options__request(const struct target_options *given, bool has_command,
			    struct target_request *request, struct error *error)
{
	if ((given->pids.count > 0) + !!given->container + !!given->cgroup + has_command > 1)
		return error__set(
			error, ERROR_USAGE,
			"give one kind of target: --pid, --container, --cgroup or a command");
	*request = (struct target_request){ given->pids.items, given->pids.count, given->container,
					    given->cgroup };
	return 0;
}
