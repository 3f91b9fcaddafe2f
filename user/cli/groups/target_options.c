#include "cli/groups/target_options.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "trace/processes/process_scan.h"
#include "util/log.h"

static const struct option_spec options[] = {
	{
		.name = "pid",
		.letter = 'p',
		.value = "PID",
		.help = "This process and its descendants; may be repeated",
		.parse = option__integers,
		.offset = offsetof(struct target_options, pids),
		.is_list = true,
		.repetition = REPETITION_ADDS,
		.minimum = 1,
		.maximum = INT_MAX,
	},
	{
		.name = "container",
		.value = "ID-OR-NAME",
		.help = "The Rubies in this container or pod",
		.parse = option__text,
		.offset = offsetof(struct target_options, container),
		.repetition = REPETITION_REFUSED,
	},
	{
		.name = "cgroup",
		.value = "PATH",
		.help = "The Rubies in this cgroup and below it",
		.parse = option__text,
		.offset = offsetof(struct target_options, cgroup),
		.repetition = REPETITION_REFUSED,
	},
	{ 0 },
};

const struct option_group target_group = { "Target (without one, every Ruby on the host)",
					   options };

int target_options__check(const struct target_options *given, bool has_command, struct error *error)
{
	if ((given->pids.count > 0) + !!given->container + !!given->cgroup + has_command > 1)
		return error__set(
			error, ERROR_USAGE,
			"give one kind of target: --pid, --container, --cgroup or a command");
	return 0;
}

int target_options__open(const struct target_options *given, pid_t child, struct target **target,
			 struct error *error)
{
	pid_t pids[ARRAY_SIZE(given->pids.items)] = { child };
	struct target_request request = { pids, child ? 1 : given->pids.count, given->container,
					  given->cgroup };

	for (size_t i = 0; i < given->pids.count; i++)
		pids[i] = (pid_t)given->pids.items[i];
	return target_options__check(given, child, error) ?: target__open(target, &request, error);
}

void cleanup_target(struct target **target)
{
	target__free(*target);
}

int target_options__judge(const struct target *target, const struct census *census,
			  struct error *error)
{
	if (!census->found && target__is_family(target)) {
		if (census->refused) {
			*error = census->refusal;
			return -ENOTSUP;
		}
		if (census->unreadable) {
			error__set(error, -EACCES, "not allowed to read %s",
				   target__describe(target));
			error__cure(error, "Run it with sudo.");
			return -EACCES;
		}
		error__set(error, -ESRCH, "%s is not a Ruby process, and has none below it",
			   target__describe(target));
		error__cure(error, "`rbloupe ps` lists the Ruby processes.");
		return -ESRCH;
	}
	if (census->refused)
		log__warning("%s%s. %s", census->refusal.what,
			     census->refused > 1 ? ", and likewise others" : "",
			     census->refusal.cure);
	if (census->unreadable && geteuid() != 0)
		log__warning("%zu processes could not be read. Run it with sudo to see every Ruby.",
			     census->unreadable);
	return 0;
}
