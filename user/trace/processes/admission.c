/* No count of a binary is emitted until its layout has been verified on one of its processes. */
#include "trace/binaries/verification.h"
#include "trace/session.h"
#include "util/clock.h"

/* A VM boots in milliseconds. One that takes longer than this is looked at once a drain. */
#define BOOT_NS (2 * NS_PER_S)

enum layout_verdict trust__decide(struct tracer *tracer, struct process *process)
{
	struct known_binary *binary = process->binary;
	enum layout_verdict verdict;

	if (binary->verified)
		return LAYOUT_RIGHT;
	verdict = verification__run(process);
	if (verdict == LAYOUT_WRONG) {
		failures__add_layout(tracer, process);
		discovery__refuse(tracer, binary, process->pid);
	}
	if (verdict == LAYOUT_RIGHT)
		discovery__publish(tracer, binary);
	if (binary->caveat[0])
		tracer__notice(tracer, "%s", binary->caveat);
	return verdict;
}

static bool has_unverified_binary(const struct tracer *tracer)
{
	const struct known_binary *binary;

	for (size_t i = 0; (binary = catalog__at(tracer->catalog, i)); i++)
		if (binary->installed && !binary->verified && !binary->refused)
			return true;
	return false;
}

void trust__update(struct tracer *tracer)
{
	tracer->awaits_boot = false;
	if (!has_unverified_binary(tracer))
		return;
	for (struct process *process = tracer->processes; process; process = process->hh.next)
		if (!process->ended && trust__decide(tracer, process) == LAYOUT_UNDECIDED)
			tracer->awaits_boot |= clock__now() - process->since_ns < BOOT_NS;
}

bool trust__can_wait(struct tracer *tracer, struct process *process)
{
	struct known_binary *binary = process->binary;

	if (!process->ended && !tracer->finishing && tracer->held_count < MAX_COUNTS)
		return true;
	if (!binary->said_unverified)
		tracer__notice(
			tracer,
			"the layout of %s could not be checked while pid %d ran, so what was "
			"counted in it is lost",
			binary->path, process->pid);
	binary->said_unverified = true;
	return false;
}
