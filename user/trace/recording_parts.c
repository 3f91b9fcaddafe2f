#include "trace/recording_parts.h"

#include <malloc.h>
#include <math.h>
#include <sys/random.h>
#include <sys/utsname.h>

#include "trace/feature_table.h"
#include "trace/kernel/lasting_probes.h"
#include "trace/kernel/own_cost.h"
#include "trace/limit_watch.h"
#include "trace/names/operands.h"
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

void recording_parts__emit_start(struct recording_parts *parts)
{
	const struct tracer_options *options = &parts->trace->options;
	uint64_t age_ns = clock__now() - announcer__start_ns(parts->trace->announcer);
	struct utsname system = { 0 };
	struct event event;

	if (options->part_ns && !parts->run)
		parts->run = new_run_id();
	uname(&system);
	event = *EVENT(start, .unix_ns = clock__read(CLOCK_REALTIME) - age_ns,
		       .rate_hz = options->rate_hz, .version = text__of(RBLOUPE_VERSION),
		       .host = text__of(options->host ?: system.nodename),
		       .kernel = text__of(system.release), .target = text__of(options->target),
		       .budget_ppm = llround(options->budget * 1e6), .limit_ns = options->limit_ns,
		       .subprocesses = options->subprocesses, .keep_root = options->keep_root,
		       .no_titles = options->no_titles, .run = parts->run,
		       .part = options->part_ns ? ++parts->number : 0);
	feature_table__describe_options(&event.start, options);
	listeners__emit(parts->trace->listeners, &event);
}

static struct event_end cost_of_part(const struct recording_parts *parts)
{
	struct event_end cost = own_cost__total(parts->trace->programs);

	cost.user_cpu_ns -= parts->spent.user_cpu_ns;
	cost.trap_ns -= parts->spent.trap_ns;
	cost.bpf_cpu_ns -= parts->spent.bpf_cpu_ns;
	return cost;
}

void recording_parts__emit_end(const struct recording_parts *parts)
{
	listeners__emit(parts->trace->listeners,
			&(struct event){ .kind = EVENT_end, .end = cost_of_part(parts) });
}

bool recording_parts__prepare(struct recording_parts *parts, uint64_t now)
{
	const struct trace *trace = parts->trace;
	uint64_t age_ns = announcer__elapsed(trace->announcer, now);

	if (parts->renewing)
		return true;
	if (!trace->options.part_ns || age_ns + DRAIN_INTERVAL_NS * 3 / 2 < trace->options.part_ns)
		return false;
	parts->renewing = true;
	dictionary__begin_renewal(trace->dictionary);
	operands__begin_renewal(trace->operands);
	FOR_EACH_TRACED(process, trace)
		thread_table__begin_renewal(&process->threads);
	__atomic_add_fetch(&trace->shared->era, ERA_STEP, __ATOMIC_SEQ_CST);
	return false;
}

static void forget(const struct trace *trace)
{
	dictionary__renew(trace->dictionary);
	operands__renew(trace->operands);
	FOR_EACH_TRACED(process, trace) {
		thread_table__renew(&process->threads);
		announcer__carry_over(process);
		lasting_probes__carry_over(trace->lasting, process);
		CALL_FEATURES(trace, part_ended, process);
	}
	malloc_trim(0);
}

/* What is still true of a binary belongs in every part, though it is printed once. */
static void repeat_notices(const struct trace *trace)
{
	const struct known_binary *binary;

	for (size_t i = 0; (binary = catalog__at(trace->catalog, i)); i++) {
		const char *notice = binary->refusal_notice ?: binary->caveat;

		if (notice[0])
			listeners__emit(trace->listeners,
					EVENT(notice, .message = text__of(notice)));
	}
}

static void begin_next(struct recording_parts *parts, uint64_t now)
{
	const struct trace *trace = parts->trace;

	parts->renewing = false;
	forget(trace);
	announcer__start(trace->announcer, now);
	recording_parts__emit_start(parts);
	FOR_EACH_TRACED(process, trace) {
		uint64_t activity = process->activity;

		if (!process->carried)
			continue;
		process_table__announce(trace->processes, process);
		CALL_FEATURES(trace, part_begun, process);
		process->activity = activity;
	}
	repeat_notices(trace);
	limit_watch__begin_part(trace->limit_watch);
}

void recording_parts__conclude(struct recording_parts *parts, uint64_t now, bool ends)
{
	const struct trace *trace = parts->trace;
	struct event_end cost;

	if (!trace->options.part_ns)
		return;
	cost = cost_of_part(parts);
	listeners__emit(trace->listeners,
			EVENT(cost, .user_cpu_ns = cost.user_cpu_ns, .bpf_cpu_ns = cost.bpf_cpu_ns,
			      .rss_bytes = trace->limit_watch->rss_bytes, .trap_ns = cost.trap_ns,
			      .has_traps = cost.has_traps));
	if (!ends)
		return;
	listeners__emit(trace->listeners, &(struct event){ .kind = EVENT_end, .end = cost });
	parts->spent.user_cpu_ns += cost.user_cpu_ns;
	parts->spent.trap_ns += cost.trap_ns;
	parts->spent.bpf_cpu_ns += cost.bpf_cpu_ns;
	begin_next(parts, now);
}
