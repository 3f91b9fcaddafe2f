#include "trace/kernel/sample_clocks.h"

#include <bpf/libbpf.h>
#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/random.h>

#include "host/perf.h"
#include "util/clock.h"

#define TIMERS 2
/*
 * How long a draw holds, on average and at least. One that happens to keep step with a program can
 * put all of a timer's samples in one place for that long.
 */
#define SAMPLES_PER_DRAW 20.0
#define LEAST_DRAW_S 0.33

struct cpu_timers {
	int events[TIMERS]; /* -1 while the CPU is offline */
	uint64_t ran_ns;    /* the first one's count at the last draw */
};

struct sample_clocks {
	int program;
	unsigned int rate_hz;
	unsigned short random[3];
	uint64_t periods_ns[TIMERS];
	uint64_t due_ns;
	int cpu_count;
	struct cpu_timers cpus[];
};

/* A new period drops what had passed of the old one: half a sample for each timer, on average. */
static void draw(struct sample_clocks *clocks)
{
	double mean_s = fmax(LEAST_DRAW_S, SAMPLES_PER_DRAW / clocks->rate_hz);
	double rate = clocks->rate_hz + TIMERS * 0.5 / mean_s;
	double part = 0.25 + erand48(clocks->random) / 2;

	clocks->periods_ns[0] = (uint64_t)(NS_PER_S / (rate * part));
	clocks->periods_ns[1] = (uint64_t)(NS_PER_S / (rate * (1 - part)));
	clocks->due_ns =
		clock__now() + (uint64_t)(NS_PER_S * mean_s * (0.5 + erand48(clocks->random)));
}

static void close_timers(struct cpu_timers *timers)
{
	for (int i = 0; i < TIMERS; i++)
		cleanup_fd(&timers->events[i]);
	*timers = (struct cpu_timers){ .events = { -1, -1 } };
}

static int open_timers(struct sample_clocks *clocks, int cpu)
{
	struct cpu_timers *timers = &clocks->cpus[cpu];
	int status = 0;

	for (int i = 0; i < TIMERS && status == 0; i++) {
		struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
						      .config = PERF_COUNT_SW_CPU_CLOCK,
						      .sample_period = clocks->periods_ns[i],
						      .exclude_idle = true };

		timers->events[i] = perf__open(&attributes, -1, cpu);
		if (timers->events[i] < 0)
			status = timers->events[i];
		else if (ioctl(timers->events[i], PERF_EVENT_IOC_SET_BPF, clocks->program))
			status = -errno;
	}
	if (status)
		close_timers(timers);
	return status == -ENODEV ? 0 : status;
}

int sample_clocks__start(struct sample_clocks **started, int program, unsigned int rate_hz)
{
	int cpus = libbpf_num_possible_cpus(), status = 0;
	struct sample_clocks *clocks = xcalloc(1, sizeof(*clocks) + cpus * sizeof(*clocks->cpus));

	clocks->program = program;
	clocks->rate_hz = rate_hz;
	if (getrandom(clocks->random, sizeof(clocks->random), GRND_INSECURE) < 0)
		status = -errno;
	draw(clocks);
	for (; clocks->cpu_count < cpus && status == 0; clocks->cpu_count++) {
		clocks->cpus[clocks->cpu_count] = (struct cpu_timers){ .events = { -1, -1 } };
		status = open_timers(clocks, clocks->cpu_count);
	}
	if (status)
		sample_clocks__stop(clocks);
	*started = status ? NULL : clocks;
	return status;
}

void sample_clocks__stop(struct sample_clocks *clocks)
{
	for (int cpu = 0; clocks && cpu < clocks->cpu_count; cpu++)
		close_timers(&clocks->cpus[cpu]);
	free(clocks);
}

uint64_t sample_clocks__due_ns(const struct sample_clocks *clocks)
{
	return clocks->due_ns;
}

/* An event stops for good when its CPU goes offline. */
static bool have_run(struct cpu_timers *timers)
{
	uint64_t before = timers->ran_ns;

	return timers->events[0] >= 0 &&
	       read(timers->events[0], &timers->ran_ns, sizeof(timers->ran_ns)) > 0 &&
	       timers->ran_ns != before;
}

void sample_clocks__update(struct sample_clocks *clocks)
{
	if (clock__now() < clocks->due_ns)
		return;
	draw(clocks);
	for (int cpu = 0; cpu < clocks->cpu_count; cpu++) {
		struct cpu_timers *timers = &clocks->cpus[cpu];

		if (!have_run(timers)) {
			close_timers(timers);
			open_timers(clocks, cpu);
			continue;
		}
		for (int i = 0; i < TIMERS; i++)
			ioctl(timers->events[i], PERF_EVENT_IOC_PERIOD, &clocks->periods_ns[i]);
	}
}
