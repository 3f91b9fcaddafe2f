/*
 * An always-on trace is a run of recordings that each stand alone, so that names, threads and
 * stacks that are no longer seen can be forgotten.
 *
 * The kernel side sends each name once in an era. A new era begins one drain before a part ends:
 * by then every count of the old one has been drained, and what has been sent since is all that the
 * next part can need.
 */
#include <malloc.h>
#include <math.h>
#include <sys/random.h>
#include <sys/utsname.h>

#include "trace/session.h"
#include "util/clock.h"

/* Above every process's id, which the key of the frame cache adds to it. */
#define ERA_STEP (1ULL << 32)

static uint64_t new_run_id(void)
{
	uint64_t id;

	if (getrandom(&id, sizeof(id), GRND_INSECURE) != sizeof(id))
		id = clock__read(CLOCK_REALTIME);
	return id | 1;
}

void parts__emit_start(struct tracer *tracer)
{
	static const char *const exits_names[] = { "auto", "exact", "off" };
	const struct tracer_options *options = &tracer->options;
	uint64_t age_ns = clock__now() - tracer->announcer.start_ns;
	struct utsname system = { 0 };

	uname(&system);
	if (options->part_ns && !tracer->parts.run)
		tracer->parts.run = new_run_id();
	listeners__emit(
		tracer->listeners,
		EVENT(start, .unix_ns = clock__read(CLOCK_REALTIME) - age_ns,
		      .rate_hz = options->rate_hz, .compiles = text__of(options->compiles_text),
		      .event_names = text__of(options->event_names),
		      .version = text__of(RBLOUPE_VERSION),
		      .host = text__of(options->host ?: system.nodename),
		      .kernel = text__of(system.release), .target = text__of(options->target),
		      .exits = text__of(exits_names[options->exits]), .wall = options->wall,
		      .native = options->native, .budget_ppm = llround(options->budget * 1e6),
		      .limit_ns = options->limit_ns, .subprocesses = options->subprocesses,
		      .keep_root = options->keep_root, .no_titles = options->no_titles,
		      .diagnose = options->diagnose, .for_replay = options->for_replay,
		      .run = tracer->parts.run,
		      .part = options->part_ns ? ++tracer->parts.number : 0));
}

static struct event_end cost_of_part(const struct tracer *tracer)
{
	struct event_end cost = own_cost__total(&tracer->programs);

	cost.user_cpu_ns -= tracer->parts.spent.user_cpu_ns;
	cost.trap_ns -= tracer->parts.spent.trap_ns;
	cost.bpf_cpu_ns -= tracer->parts.spent.bpf_cpu_ns;
	return cost;
}

void parts__emit_end(struct tracer *tracer)
{
	listeners__emit(tracer->listeners,
			&(struct event){ .kind = EVENT_end, .end = cost_of_part(tracer) });
}

bool parts__prepare(struct tracer *tracer, uint64_t now)
{
	uint64_t part_ns = tracer->options.part_ns;

	if (tracer->parts.renewing)
		return true;
	if (!part_ns || now - tracer->announcer.start_ns + DRAIN_INTERVAL_NS * 3 / 2 < part_ns)
		return false;
	tracer->parts.renewing = true;
	dictionary__begin_renewal(tracer->dictionary);
	for (struct process *process = tracer->processes; process; process = process->hh.next)
		thread_table__begin_renewal(&process->threads);
	__atomic_add_fetch(&tracer->programs.shared->era, ERA_STEP, __ATOMIC_SEQ_CST);
	return false;
}

static void forget(struct tracer *tracer)
{
	tracer->parts.renewing = false;
	dictionary__renew(tracer->dictionary);
	operands__free(&tracer->operands);
	tracer->operands = tracer->parts.operands;
	tracer->parts.operands = (struct operand_table){ 0 };
	tracer->announcer.processes = tracer->announcer.threads = 0;
	for (struct process *process = tracer->processes; process; process = process->hh.next) {
		thread_table__renew(&process->threads);
		announcer__carry_over(process);
		standing__carry_over(process);
	}
	malloc_trim(0);
}

/* What is still true of a binary belongs in every part, though it is printed once. */
static void repeat_notices(const struct tracer *tracer)
{
	const struct known_binary *binary;

	for (size_t i = 0; (binary = catalog__at(tracer->catalog, i)); i++) {
		const char *notice = binary->refusal_notice ?: binary->caveat;

		if (notice[0])
			listeners__emit(tracer->listeners,
					EVENT(notice, .message = text__of(notice)));
	}
}

static void begin_next(struct tracer *tracer, uint64_t now)
{
	forget(tracer);
	tracer->announcer.start_ns = now;
	parts__emit_start(tracer);
	for (struct process *process = tracer->processes; process; process = process->hh.next) {
		uint64_t activity = process->activity;

		if (!process->carried)
			continue;
		roster__announce(tracer, process);
		windows__carry_over(tracer, process);
		process->activity = activity;
	}
	repeat_notices(tracer);
	pressure__begin_part(tracer);
}

void parts__conclude(struct tracer *tracer, uint64_t now, bool ends)
{
	struct event_end cost;

	if (!tracer->options.part_ns)
		return;
	cost = cost_of_part(tracer);
	listeners__emit(tracer->listeners,
			EVENT(cost, .user_cpu_ns = cost.user_cpu_ns, .bpf_cpu_ns = cost.bpf_cpu_ns,
			      .rss_bytes = tracer->pressure.rss_bytes, .trap_ns = cost.trap_ns,
			      .has_traps = cost.has_traps));
	if (!ends)
		return;
	listeners__emit(tracer->listeners, &(struct event){ .kind = EVENT_end, .end = cost });
	tracer->parts.spent.user_cpu_ns += cost.user_cpu_ns;
	tracer->parts.spent.trap_ns += cost.trap_ns;
	tracer->parts.spent.bpf_cpu_ns += cost.bpf_cpu_ns;
	begin_next(tracer, now);
}
