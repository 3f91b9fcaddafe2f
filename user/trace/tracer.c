#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "host/scheduling.h"
#include "trace/kernel/kernel_error.h"
#include "trace/kernel/probes.h"
#include "trace/session.h"
#include "util/clock.h"
#include "util/files/descriptors.h"
#include "util/log.h"

#define LATE_DRAIN_NS (2 * NS_PER_S)
#define BOOT_POLL_NS (2 * NS_PER_MS)

void tracer__notice(struct tracer *tracer, const char *format, ...)
{
	char text[sizeof(struct error) + 64];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	ARRAY_PUSH(tracer->notices, tracer->notice_count, tracer->notice_capacity, xstrdup(text));
}

static void emit_notices(struct tracer *tracer)
{
	bool are_warnings = tracer->seen || tracer->options.part_ns;

	/* That is not known until a Ruby is traced, or the run ends. */
	if (!are_warnings && !tracer->finishing)
		return;
	for (size_t i = 0; i < tracer->notice_count; i++) {
		/* With no Ruby at all, the same words become the error that ends the run. */
		if (are_warnings)
			log__warning("%s", tracer->notices[i]);
		listeners__emit(tracer->listeners,
				EVENT(notice, .message = text__of(tracer->notices[i])));
		free(tracer->notices[i]);
	}
	tracer->notice_count = 0;
}

/* An epoll set sleeps through records that were sent without a wake-up, which poll would not. */
static int listen_to_kernel(struct tracer *tracer, struct error *error)
{
	struct epoll_event readable = { .events = EPOLLIN | EPOLLET };

	tracer->records =
		ring_buffer__new(tracer->programs.maps.records, intake__record, tracer, NULL);
	tracer->events = epoll_create1(EPOLL_CLOEXEC);
	if (!tracer->records || tracer->events < 0 ||
	    epoll_ctl(tracer->events, EPOLL_CTL_ADD, tracer->programs.maps.records, &readable))
		return kernel_error__explain(
			&(struct failed_step){ .status = -errno, .action = "read the ring buffer" },
			error);
	return 0;
}

static uint64_t income_of_sample(const struct tracer_options *options, double part)
{
	return (uint64_t)(options->budget * part * NS_PER_S / options->rate_hz) + 1;
}

int tracer__open(struct tracer **opened, const struct tracer_options *options,
		 struct target *target, const struct listeners *listeners, struct error *error)
{
	struct programs_options loading = { .limits = &options->limits,
					    .rate_hz = options->rate_hz,
					    .family_only = target__is_family(target),
					    .windows = options->exits == EXITS_AUTO,
					    .has_wide_probes = !target__is_whole_host(target) &&
							       (options->exits == EXITS_EXACT ||
								options->compiles),
					    .diagnose = options->diagnose,
					    .compiles = options->compiles,
					    .for_replay = options->for_replay,
					    .perf_events = &options->perf_events,
					    .native = options->native,
					    .wall = options->wall };
	struct tracer *tracer = xcalloc(1, sizeof(*tracer));
	int status;

	loading.sample_incomes_ns[DEBT_WAITS] = income_of_sample(options, WAITS_PART);
	if (options->exits == EXITS_AUTO)
		loading.sample_incomes_ns[DEBT_INVALIDATIONS] =
			income_of_sample(options, INVALIDATIONS_PART);
	tracer->options = *options;
	tracer->target = target;
	tracer->listeners = listeners;
	tracer->events = -1;
	tracer->catalog =
		catalog__new(options->limits.binaries, programs__identify_inode, &tracer->programs);
	tracer->native = options->native ? native__new() : NULL;
	tracer->dictionary =
		dictionary__new(listeners, tracer->native ? native__name : NULL, tracer->native);
	tracer->announcer = (struct announcer){ .listeners = listeners,
						.dictionary = tracer->dictionary,
						.no_titles = options->no_titles,
						.in_parts = options->part_ns };
	tracer->compiles = compiles__new(tracer);
	descriptors__raise_limit();
	status = programs__load(&tracer->programs, &loading, error)
			 ?: listen_to_kernel(tracer, error);
	*opened = status ? NULL : tracer;
	if (status) {
		tracer__close(tracer);
		return status;
	}
	scheduling__ask_to_run_promptly();
	windows__prepare(tracer);
	pressure__update(tracer);
	discovery__prepare_command(tracer);
	discovery__scan(tracer);
	ring_buffer__consume(tracer->records);
	return 0;
}

static void detach_probes(struct tracer *tracer)
{
	struct known_binary *binary;

	for (struct process *process = tracer->processes; process; process = process->hh.next)
		windows__disarm(tracer, process, "the recording ended");
	for (size_t i = 0; (binary = catalog__at(tracer->catalog, i)); i++)
		standing__remove_binary(tracer, binary);
}

void tracer__close(struct tracer *tracer)
{
	struct process *process, *next;

	if (!tracer)
		return;
	detach_probes(tracer);
	process = tracer->processes;
	HASH_CLEAR(hh, tracer->processes);
	for (; process; process = next) {
		next = process->hh.next;
		process__free(process);
	}
	while (tracer->notice_count)
		free(tracer->notices[--tracer->notice_count]);
	free(tracer->notices);
	free(tracer->held);
	failures__free(&tracer->failures);
	cleanup_fd(&tracer->events);
	ring_buffer__free(tracer->records);
	programs__close(&tracer->programs);
	native__free(tracer->native);
	compiles__free(tracer->compiles);
	operands__free(&tracer->operands);
	operands__free(&tracer->parts.operands);
	pressure__free(&tracer->pressure);
	dictionary__free(tracer->dictionary);
	catalog__free(tracer->catalog);
	free(tracer);
}

int tracer__start(struct tracer *tracer, struct error *error)
{
	int status;

	/* Exits have been counted since their probes went in, which was before the recording. */
	drain__switch(tracer);
	drain__counts(tracer);
	roster__read_again(tracer);
	standing__start(tracer);
	windows__start(tracer);
	cpu_times__start(tracer);
	tracer->announcer.start_ns = clock__now();
	status = programs__start_sampling(&tracer->programs, tracer->options.rate_hz, error);
	if (status)
		return status;
	tracer->started = true;
	windows__share_budget(tracer);
	trust__update(tracer);
	waits__enter_earlier(tracer);
	tracer->next_drain_ns = tracer->announcer.start_ns + DRAIN_INTERVAL_NS;
	parts__emit_start(tracer);
	emit_notices(tracer);
	return 0;
}

static void drain(struct tracer *tracer, uint64_t now, bool last)
{
	bool ends_part = !last && parts__prepare(tracer, now);

	/* A listener may block on a disk, and what is counted meanwhile is not of this span. */
	drain__switch(tracer);
	cpu_times__read(tracer);
	if (now > tracer->next_drain_ns + LATE_DRAIN_NS)
		tracer__notice(
			tracer,
			"rbloupe was stopped or held up for at least %llu s, so that time is one "
			"span of the timeline, and Rubies that lived only in it may be missing",
			(now - tracer->next_drain_ns) / NS_PER_S);
	listeners__emit(tracer->listeners,
			EVENT(clock, .elapsed_ns = announcer__elapsed(&tracer->announcer, now)));
	drain__counts(tracer);
	/* A process that ended after the maps were switched may have counts in the other one. */
	if (last) {
		drain__switch(tracer);
		drain__counts(tracer);
	}
	if (!last) {
		crowds__update(tracer);
		standing__review(tracer);
	}
	roster__refresh(tracer, last ? UINT64_MAX : now, last);
	windows__share_budget(tracer);
	binary_care__update(tracer);
	pressure__update(tracer);
	failures__emit(tracer);
	emit_notices(tracer);
	parts__conclude(tracer, now, ends_part);
	tracer->drains++;
	tracer->next_drain_ns = now + DRAIN_INTERVAL_NS;
}

/* Returns whether `other` is readable. */
static bool sleep_until(struct tracer *tracer, int other, uint64_t until_ns)
{
	struct pollfd sources[] = { { .fd = other, .events = POLLIN },
				    { .fd = tracer->events, .events = POLLIN },
				    { .fd = probes__fd(tracer->programs.probes) } };
	uint64_t now = clock__now(), left = until_ns > now ? until_ns - now : 0;
	struct timespec timeout = { (time_t)(left / NS_PER_S), (long)(left % NS_PER_S) };
	struct epoll_event ignored;

	ppoll(sources, ARRAY_SIZE(sources), &timeout, NULL);
	if (sources[1].revents)
		epoll_wait(tracer->events, &ignored, 1, 0);
	if (sources[2].revents) {
		probes__lose_keeper(tracer->programs.probes);
		tracer__notice(tracer, "the process that held the probes was killed, so exits and "
				       "invalidations are no longer counted");
	}
	return sources[0].revents;
}

bool tracer__work(struct tracer *tracer, int other, uint64_t deadline_ns)
{
	bool readable = false;

	for (bool done = false; !done;) {
		uint64_t until = clock__earlier(deadline_ns, tracer->next_drain_ns);
		size_t ended = tracer->seen - tracer->alive;

		until = clock__earlier(until, sample_clocks__due_ns(tracer->programs.clocks));
		until = clock__earlier(until, tracer->windows.next_ns);
		until = clock__earlier(until, tracer->arrivals.next_ns);
		until = clock__earlier(until, tracer->standings.next_ns);
		until = clock__earlier(until, tracer->long_waits.next_ns ?: UINT64_MAX);
		if (tracer->options.wall)
			until = clock__earlier(until, tracer->next_look_ns);
		if (tracer->awaits_boot)
			until = clock__earlier(until, clock__now() + BOOT_POLL_NS);
		done = readable = sleep_until(tracer, other, until);
		ring_buffer__consume(tracer->records);
		windows__update(tracer);
		sample_clocks__update(tracer->programs.clocks);
		standing__update(tracer);
		trust__update(tracer);
		discovery__update(tracer);
		waits__enter_earlier(tracer);
		long_waits__find(tracer);
		shared_threads__count(tracer);
		done |= tracer->seen - tracer->alive != ended || clock__now() >= deadline_ns;
		if (clock__now() >= tracer->next_drain_ns) {
			drain(tracer, clock__now(), false);
			done = true;
		}
	}
	return readable;
}

void tracer__suspend(struct tracer *tracer)
{
	probes__drop_all(tracer->programs.probes);
}

void tracer__stop(struct tracer *tracer)
{
	if (tracer->finishing)
		return;
	ring_buffer__consume(tracer->records);
	tracer->finishing = true;
	standing__update(tracer);
	detach_probes(tracer);
	long_waits__find(tracer);
	shared_threads__count(tracer);
	drain(tracer, programs__stop_sampling(&tracer->programs), true);
}

void tracer__finish(struct tracer *tracer)
{
	tracer__stop(tracer);
	parts__emit_end(tracer);
}

bool tracer__has_family(const struct tracer *tracer)
{
	return programs__has_family(&tracer->programs);
}

struct tracer_status tracer__status(const struct tracer *tracer)
{
	return (struct tracer_status){ tracer->alive, tracer->seen,
				       tracer->refusal.what[0] ? &tracer->refusal : NULL,
				       tracer->failures.count };
}
