#include "trace/tracer.h"

#include <bpf/libbpf.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "host/scheduling.h"
#include "trace/binaries/crowds.h"
#include "trace/binaries/installation.h"
#include "trace/counts.h"
#include "trace/feature_table.h"
#include "trace/kernel/lasting_probes.h"
#include "trace/kernel/own_cost.h"
#include "trace/kernel/process_map.h"
#include "trace/kernel/trap_cost.h"
#include "trace/limit_watch.h"
#include "trace/names/operands.h"
#include "trace/processes/lifecycle.h"
#include "trace/recording_parts.h"
#include "trace/ring.h"
#include "util/clock.h"
#include "util/files/descriptors.h"
#include "util/log.h"

#define LATE_DRAIN_NS (2 * NS_PER_S)
#define MAX_NOTICE_BYTES (sizeof(struct error) + 63)

struct tracer {
	struct trace trace;
	struct process_table processes;
	struct limit_watch limit_watch;
	struct sentences notices;
	struct admission admission;
	struct discovery discovery;
	struct ring ring;
	struct recording_parts parts;
	struct overhead overhead;
	uint64_t next_drain_ns;
};

static struct tracer *new_tracer(const struct tracer_options *options, struct target *target,
				 const struct listeners *listeners, struct programs *programs)
{
	struct tracer *tracer = xcalloc(1, sizeof(*tracer));
	struct trace *trace = &tracer->trace;

	*trace = (struct trace){ .options = *options,
				 .target = target,
				 .listeners = listeners,
				 .programs = programs,
				 .bpf = programs->skeleton,
				 .shared = programs->shared,
				 .probes = programs->probes,
				 .processes = &tracer->processes,
				 .limit_watch = &tracer->limit_watch,
				 .notices = &tracer->notices,
				 .budget_left = 1 };
	tracer->processes.trace = tracer->limit_watch.trace = trace;
	trace->catalog = catalog__new(options->limits.binaries, programs__identify_inode, programs);
	trace->lasting = lasting_probes__new(trace);
	trace->dictionary = dictionary__new(listeners);
	trace->operands = operands__new(trace->dictionary);
	trace->announcer = announcer__new(listeners, trace->dictionary, options);
	trace->counts = counts__new(trace);
	tracer->admission.trace = tracer->parts.trace = trace;
	tracer->discovery = (struct discovery){ trace, .admission = &tracer->admission };
	tracer->ring = (struct ring){ trace, &tracer->admission, &tracer->discovery, .epoll = -1 };
	return tracer;
}

int tracer__open(struct tracer **opened, const struct tracer_options *options,
		 struct target *target, const struct listeners *listeners, struct error *error)
{
	struct programs_options loading = { .tracing = options,
					    .configure = feature_table__configure,
					    .family_only = target__is_family(target),
					    .whole_host = target__is_whole_host(target) };
	struct programs *programs;
	struct tracer *tracer;
	struct trace *trace;
	int status;

	*opened = NULL;
	/* There is a descriptor for each process's memory. */
	descriptors__raise_limit();
	status = programs__load(&programs, &loading, error);
	if (status)
		return status;
	tracer = new_tracer(options, target, listeners, programs);
	trace = &tracer->trace;
	status = feature_table__open(trace, error) ?: ring__open(&tracer->ring, error);
	if (status) {
		tracer__close(tracer);
		return status;
	}
	scheduling__ask_to_run_promptly();
	trace->no_probes_reason = trap_cost__measure(programs);
	limit_watch__update(trace->limit_watch);
	installation__add_command(trace);
	discovery__scan(&tracer->discovery);
	ring_buffer__consume(tracer->ring.records);
	*opened = tracer;
	return 0;
}

static void detach_probes(const struct trace *trace)
{
	struct known_binary *binary;

	FOR_EACH_TRACED(process, trace)
		CALL_FEATURES(trace, disarm, process, "the recording ended");
	for (size_t i = 0; (binary = catalog__at(trace->catalog, i)); i++)
		lasting_probes__remove_binary(trace->lasting, binary);
}

void tracer__close(struct tracer *tracer)
{
	struct trace *trace;

	if (!tracer)
		return;
	trace = &tracer->trace;
	detach_probes(trace);
	feature_table__close(trace);
	process_table__free(trace->processes);
	ring__close(&tracer->ring);
	programs__close(trace->programs);
	limit_watch__free(trace->limit_watch);
	sentences__free(&tracer->notices);
	counts__free(trace->counts);
	operands__free(trace->operands);
	dictionary__free(trace->dictionary);
	catalog__free(trace->catalog);
	free(trace->announcer);
	free(trace->lasting);
	free(tracer);
}

/* With no Ruby at all, the notices' words become the error that ends the run, and no warnings. */
static void emit_notices(const struct trace *trace)
{
	bool are_warnings = trace->processes->seen || trace->options.part_ns;
	struct sentences *waiting = trace->notices;

	if (!are_warnings && !trace->finishing)
		return;
	for (size_t i = 0; i < waiting->count; i++) {
		waiting->lines[i][strnlen(waiting->lines[i], MAX_NOTICE_BYTES)] = '\0';
		if (are_warnings)
			log__warning("%s", waiting->lines[i]);
		listeners__emit(trace->listeners,
				EVENT(notice, .message = text__of(waiting->lines[i])));
	}
	sentences__free(waiting);
	*waiting = (struct sentences){ 0 };
}

static void share_budget(struct tracer *tracer)
{
	struct trace *trace = &tracer->trace;

	if (trace->options.budget_is_for_all)
		trace->budget_left = overhead__update(
			&tracer->overhead, own_cost__clocks(trace->programs, &trace->options),
			trace->options.budget);
}

/* Turns the span that has just been switched out into events. */
static void drain_counts(struct tracer *tracer)
{
	const struct trace *trace = &tracer->trace;

	counts__await_walks(trace->counts);
	/* Every name that these counts use has been sent by now. */
	ring_buffer__consume(tracer->ring.records);
	counts__emit_held(trace->counts);
	if (trace->started)
		process_table__announce_new(trace->processes);
	CALL_FEATURES(trace, before_counts);
	counts__emit_span(trace->counts);
	CALL_FEATURES(trace, after_counts);
	if (trace->started)
		counts__emit_losses(trace->counts);
}

int tracer__start(struct tracer *tracer, struct error *error)
{
	struct trace *trace = &tracer->trace;
	int status;

	/* This drops what probes have counted before the recording. */
	counts__switch(trace->counts);
	drain_counts(tracer);
	lifecycle__read_again(trace);
	lasting_probes__start(trace->lasting);
	CALL_FEATURES(trace, starting);
	process_table__read_clocks(trace->processes);
	announcer__start(trace->announcer, clock__now());
	status = programs__start_sampling(trace->programs, trace->options.rate_hz, error);
	if (status)
		return status;
	trace->started = true;
	share_budget(tracer);
	admission__verify_layouts(&tracer->admission);
	CALL_FEATURES(trace, started);
	tracer->next_drain_ns = announcer__start_ns(trace->announcer) + DRAIN_INTERVAL_NS;
	recording_parts__emit_start(&tracer->parts);
	emit_notices(trace);
	return 0;
}

static void tend_binaries(struct tracer *tracer)
{
	const struct trace *trace = &tracer->trace;
	uint64_t now;

	installation__withdraw_modified(trace);
	now = clock__now();
	if (trace->finishing || !installation__mark_idle(trace, now))
		return;
	/* This finds the processes that have one of those and are not traced. */
	discovery__scan(&tracer->discovery);
	installation__remove_idle(trace, now);
}

static void drain(struct tracer *tracer, uint64_t now)
{
	struct trace *trace = &tracer->trace;
	bool ends_part = !trace->finishing && recording_parts__prepare(&tracer->parts, now);

	if (!trace->finishing)
		CALL_FEATURES(trace, flush);
	/* A listener may block on a disk, and what is counted meanwhile is not of this span. */
	counts__switch(trace->counts);
	process_table__read_clocks(trace->processes);
	if (now > tracer->next_drain_ns + LATE_DRAIN_NS)
		sentences__add(
			trace->notices,
			"rbloupe was stopped or held up for at least %llu s, so that time is one "
			"span of the timeline, and Rubies that lived only in it may be missing",
			(now - tracer->next_drain_ns) / NS_PER_S);
	listeners__emit(trace->listeners,
			EVENT(clock, .elapsed_ns = announcer__elapsed(trace->announcer, now)));
	drain_counts(tracer);
	if (trace->finishing) {
		/* A process that ended after the switch may have counts in the other map. */
		counts__switch(trace->counts);
		drain_counts(tracer);
	} else {
		crowds__update(trace);
		lasting_probes__review(trace->lasting);
		CALL_FEATURES(trace, review);
	}
	lifecycle__refresh(trace, now);
	share_budget(tracer);
	tend_binaries(tracer);
	limit_watch__update(trace->limit_watch);
	CALL_FEATURES(trace, drained);
	emit_notices(trace);
	recording_parts__conclude(&tracer->parts, now, ends_part);
	trace->drains++;
	tracer->next_drain_ns = now + DRAIN_INTERVAL_NS;
}

static uint64_t next_work_ns(const struct tracer *tracer, uint64_t deadline_ns)
{
	const struct trace *trace = &tracer->trace;
	uint64_t until = clock__earlier(deadline_ns, tracer->next_drain_ns);

	until = clock__earlier(until, sample_clocks__due_ns(trace->programs->clocks));
	until = clock__earlier(until, tracer->discovery.next_ns);
	until = clock__earlier(until, lasting_probes__next_ns(trace->lasting));
	until = clock__earlier(until, admission__next_ns(&tracer->admission));
	CALL_FEATURES(trace, limit_sleep, &until);
	return until;
}

/* Returns whether `other` is readable. */
static bool sleep_until(struct tracer *tracer, int other, uint64_t until_ns)
{
	const struct trace *trace = &tracer->trace;
	struct pollfd sources[] = { { .fd = other, .events = POLLIN },
				    { .fd = tracer->ring.epoll, .events = POLLIN },
				    { .fd = probes__fd(trace->probes) } };
	uint64_t now = clock__now(), left = until_ns > now ? until_ns - now : 0;
	struct timespec timeout = { (time_t)(left / NS_PER_S), (long)(left % NS_PER_S) };

	ppoll(sources, ARRAY_SIZE(sources), &timeout, NULL);
	if (sources[1].revents)
		epoll_wait(tracer->ring.epoll, &(struct epoll_event){ 0 }, 1, 0);
	if (sources[2].revents) {
		probes__lose_keeper(trace->probes);
		sentences__add(trace->notices,
			       "the process that held the probes was killed, so exits "
			       "and invalidations are no longer counted");
	}
	return sources[0].revents;
}

static size_t count_ended(const struct trace *trace)
{
	return trace->processes->seen - trace->processes->alive;
}

bool tracer__work(struct tracer *tracer, int other, uint64_t deadline_ns)
{
	const struct trace *trace = &tracer->trace;
	bool readable = false;

	for (bool done = false; !done;) {
		size_t ended = count_ended(trace);

		done = readable = sleep_until(tracer, other, next_work_ns(tracer, deadline_ns));
		ring_buffer__consume(tracer->ring.records);
		CALL_FEATURES(trace, react);
		sample_clocks__update(trace->programs->clocks);
		lasting_probes__update(trace->lasting);
		admission__verify_layouts(&tracer->admission);
		discovery__update(&tracer->discovery);
		CALL_FEATURES(trace, update);
		done |= count_ended(trace) != ended || clock__now() >= deadline_ns;
		if (clock__now() >= tracer->next_drain_ns) {
			drain(tracer, clock__now());
			done = true;
		}
	}
	return readable;
}

void tracer__suspend(struct tracer *tracer)
{
	probes__drop_all(tracer->trace.probes);
}

void tracer__stop(struct tracer *tracer)
{
	struct trace *trace = &tracer->trace;
	uint64_t now;

	if (trace->finishing)
		return;
	ring_buffer__consume(tracer->ring.records);
	trace->finishing = true;
	lasting_probes__update(trace->lasting);
	detach_probes(trace);
	CALL_FEATURES(trace, stopping);
	programs__stop_clocks(trace->programs);
	CALL_FEATURES(trace, flush);
	/* The counts end here. Detaching may take a while. */
	now = clock__now();
	programs__stop_sampling(trace->programs);
	drain(tracer, now);
}

void tracer__finish(struct tracer *tracer)
{
	tracer__stop(tracer);
	recording_parts__emit_end(&tracer->parts);
}

bool tracer__has_family(const struct tracer *tracer)
{
	return process_map__has_any_family(tracer->trace.bpf);
}

struct tracer_status tracer__status(const struct tracer *tracer)
{
	const struct trace *trace = &tracer->trace;
	const struct error *refusal = &tracer->admission.refusal;
	struct tracer_status status = { .alive = trace->processes->alive,
					.seen = trace->processes->seen,
					.refusal = refusal->what[0] ? refusal : NULL };

	CALL_FEATURES(trace, count_failures, &status.failures);
	return status;
}
