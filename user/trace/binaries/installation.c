/*
 * A binary is held open for the processes that may yet start. That keeps the
 * disk space of a deleted one, and each deploy may bring another.
 */
#include <sys/stat.h>

#include "host/file_system.h"
#include "trace/session.h"
#include "util/clock.h"
#include "util/log.h"

#define IDLE_NS (600 * NS_PER_S)
/* For one that has been deleted, and when there is no room for another. */
#define SHORT_IDLE_NS (2 * NS_PER_S)

/* A probe belongs to an offset in an inode: in a file that is rewritten it would be misplaced. */
static void disarm_if_changed(struct tracer *tracer, struct known_binary *binary)
{
	if (!binary->installed || binary->refused || binary->modified ||
	    !known_binary__has_changed(binary))
		return;
	discovery__withdraw(tracer, binary);
	binary->modified = true;
	snprintf(binary->no_exits_reason, sizeof(binary->no_exits_reason),
		 "its binary was modified in place");
	for (struct process *process = tracer->processes; process; process = process->hh.next) {
		if (process->binary != binary)
			continue;
		exit_probes__stop(tracer, process);
		if (!process->event || process->ended)
			continue;
		invalidation_probes__describe(tracer, process);
		compile_probes__describe(tracer, process);
	}
}

static bool is_idle(const struct tracer *tracer, const struct known_binary *binary, uint64_t now)
{
	struct stat status;

	if (binary->used_ns + SHORT_IDLE_NS > now)
		return false;
	if (binary->used_ns + IDLE_NS <= now || !catalog__room(tracer->catalog))
		return true;
	/* One that is in use, and refused or outside the target, must not cause a scan each time.
	 */
	return !binary->was_not_idle && file_system__status(binary->fd, &status) == 0 &&
	       !status.st_nlink;
}

static void note_use(struct tracer *tracer, uint64_t now)
{
	for (struct process *process = tracer->processes; process; process = process->hh.next)
		process->binary->used_ns = now;
}

static void release_idle(struct tracer *tracer)
{
	uint64_t now = clock__now();
	bool seemed_idle[MAX_BINARIES] = { 0 }, any = false;
	struct known_binary *binary;

	note_use(tracer, now);
	for (size_t i = 0; (binary = catalog__at(tracer->catalog, i)); i++)
		any |= seemed_idle[binary->id] = is_idle(tracer, binary, now);
	if (!any)
		return;
	/* This finds the processes that have one and are not traced. */
	discovery__scan(tracer);
	for (size_t i = MAX_BINARIES; i-- > 0;) {
		binary = catalog__at(tracer->catalog, i);
		if (!binary || !seemed_idle[binary->id])
			continue;
		binary->was_not_idle = binary->used_ns >= now;
		if (binary->was_not_idle)
			continue;
		log__debug("letting go of %s", binary->path);
		discovery__withdraw(tracer, binary);
		if (binary->ruby)
			operands__uninstall(tracer->programs.maps.instructions, binary);
		catalog__remove(tracer->catalog, i);
		/* A process that has just mapped it was left to the kernel side. */
		tracer->must_scan = true;
	}
}

void binary_care__update(struct tracer *tracer)
{
	struct known_binary *binary;

	for (size_t i = 0; (binary = catalog__at(tracer->catalog, i)); i++)
		disarm_if_changed(tracer, binary);
	/* What those two keep refers to binaries. */
	if (!tracer->finishing && !tracer->options.diagnose && !tracer->options.compiles)
		release_idle(tracer);
}
