/*
 * To put a probe in or take it out, the kernel visits every process that maps the binary, and no
 * process on the host can fork meanwhile. So the budgeted probes give way as a binary gains
 * processes.
 */
#include "trace/kernel/probes.h"
#include "trace/session.h"
#include "util/clock.h"

#define CROWD 512
#define FEW 32
/* A crowd takes longer than this over one probe. Counting is too slow to do without cause. */
#define SLOW_SITE_NS (300 * NS_PER_US)
#define RECOUNT_NS (60 * NS_PER_S)

bool crowds__leave_no_room(const struct known_binary *binary)
{
	return binary->processes + binary->bystanders > CROWD;
}

/* Those that come back are given room by what they cost now. */
static void shed(struct tracer *tracer, struct known_binary *binary)
{
	for (struct process *process = tracer->processes; process; process = process->hh.next) {
		if (process->binary != binary || process->ended)
			continue;
		windows__disarm(tracer, process, "its binary gained many processes");
		standing__give_way(tracer, process);
	}
	binary->processes_at_shed = binary->processes;
	if (!crowds__leave_no_room(binary) || binary->said_crowded ||
	    tracer->options.exits != EXITS_AUTO || !binary->ruby->has_jit)
		return;
	binary->said_crowded = true;
	tracer__notice(tracer,
		       "while more than %d processes run %s, their exits and invalidations are not "
		       "counted: placing a probe would hold up every fork on the host",
		       CROWD, binary->path);
}

void crowds__add(struct tracer *tracer, struct known_binary *binary)
{
	size_t base = binary->processes_at_shed > FEW ? binary->processes_at_shed : FEW;

	if (++binary->processes > 2 * base || binary->processes + binary->bystanders == CROWD + 1)
		shed(tracer, binary);
}

void crowds__update(struct tracer *tracer)
{
	struct known_binary *binary;

	for (size_t i = 0; (binary = catalog__at(tracer->catalog, i)); i++) {
		if (clock__now() < binary->recount_ns ||
		    probes__site_ns(tracer->programs.probes, binary) < SLOW_SITE_NS)
			continue;
		binary->recount_ns = clock__now() + RECOUNT_NS;
		binary->bystanders = bystanders__count(tracer, binary, CROWD);
		if (crowds__leave_no_room(binary))
			shed(tracer, binary);
	}
}

void crowds__remove(struct known_binary *binary)
{
	if (--binary->processes < binary->processes_at_shed)
		binary->processes_at_shed = binary->processes;
}
