#include "trace/binaries/crowds.h"

#include "trace/binaries/bystanders.h"
#include "trace/kernel/lasting_probes.h"
#include "util/clock.h"

#define FEW 32
/* Bystanders are slow to count, so that waits until placing one probe has taken this long. */
#define SLOW_SITE_NS (300 * NS_PER_US)
#define RECOUNT_NS (60 * NS_PER_S)

/* Takes out a binary's budgeted probes. They come back as far as their new cost allows. */
static void shed(const struct trace *trace, struct known_binary *binary)
{
	FOR_EACH_TRACED(process, trace) {
		if (process->binary != binary || process->ended)
			continue;
		CALL_FEATURES(trace, disarm, process, "its binary gained many processes");
		lasting_probes__give_way(trace->lasting, process);
	}
	binary->processes_at_shed = binary->processes;
	if (!known_binary__is_crowded(binary) || binary->said_crowded ||
	    trace->options.exits != EXITS_AUTO || !binary->ruby->has_jit)
		return;
	binary->said_crowded = true;
	sentences__add(trace->notices,
		       "while more than %d processes run %s, their exits and invalidations are not "
		       "counted: placing a probe would hold up every fork on the host",
		       CROWD, binary->path);
}

void crowds__add(const struct trace *trace, struct known_binary *binary)
{
	size_t base = binary->processes_at_shed > FEW ? binary->processes_at_shed : FEW;

	if (++binary->processes > 2 * base || binary->processes + binary->bystanders == CROWD + 1)
		shed(trace, binary);
}

void crowds__update(const struct trace *trace)
{
	struct known_binary *binary;

	for (size_t i = 0; (binary = catalog__at(trace->catalog, i)); i++) {
		if (clock__now() < binary->recount_ns ||
		    probes__site_ns(trace->probes, binary) < SLOW_SITE_NS)
			continue;
		binary->recount_ns = clock__now() + RECOUNT_NS;
		binary->bystanders = bystanders__count(trace, binary, EVERY_PROCESS, CROWD);
		if (known_binary__is_crowded(binary))
			shed(trace, binary);
	}
}

void crowds__remove(struct known_binary *binary)
{
	if (--binary->processes < binary->processes_at_shed)
		binary->processes_at_shed = binary->processes;
}
