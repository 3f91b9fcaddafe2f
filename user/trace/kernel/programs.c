#include "trace/kernel/programs.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rbloupe.skel.h"
#include "trace/kernel/kernel_error.h"
#include "trace/kernel/kernel_features.h"
#include "trace/kernel/load_log.h"

#define LOCK_TRIES 100
#define LOCK_PAUSE_US 500
#define INITIAL_PID_NAMESPACE 0xeffffffcU /* PROC_PID_INIT_INO */
#define ASK_DOCTOR "`rbloupe doctor` lists what is missing."
#define SPARE_WALK_SLOTS 8
#define COUNTS_PER_FIRST 16 /* of all counts, one in so many fits in the first map */
#define RING_BYTES_PER_CPU (1 << 20)
#define MAX_RING_BYTES (16 << 20)
#define MAX_PREALLOCATED_BYTES (16 << 20)
#define MAX_AFFORDABLE_FRAMES 512
/* Walking them takes a few percent of a CPU. With more, the samples would show their own cost. */
#define FRAMES_PER_SECOND 160000

/* The kernel takes only a power of two. */
static uint32_t ring_bytes(uint64_t limit, bool is_large, uint32_t cpus)
{
	uint32_t ring = is_large ? MAX_RING_BYTES : 4 * RING_BYTES_PER_CPU;

	if (limit)
		return 1U << (63 - __builtin_clzll(limit));
	while (ring < cpus * RING_BYTES_PER_CPU && ring < MAX_RING_BYTES)
		ring *= 2;
	return ring;
}

static uint32_t affordable_frames(unsigned int rate_hz)
{
	if (rate_hz <= FRAMES_PER_SECOND / MAX_AFFORDABLE_FRAMES)
		return MAX_AFFORDABLE_FRAMES;
	return FRAMES_PER_SECOND / rate_hz;
}

static void size_maps(const struct program_setup *setup, const struct limits *limits)
{
	uint32_t ring =
		ring_bytes(limits->ring, setup->needs_large_ring, libbpf_num_possible_cpus());
	uint32_t first_counts = limits->counts / COUNTS_PER_FIRST ?: 1;
	uint32_t more_counts = limits->counts - first_counts ?: 1;
	struct rbloupe_bpf *skeleton = setup->bpf;

	setup->settings->wake_bytes = ring / 4;
	bpf_map__set_max_entries(skeleton->maps.records, ring);
	bpf_map__set_max_entries(skeleton->maps.processes, limits->processes);
	bpf_map__set_max_entries(skeleton->maps.counts_even, first_counts);
	bpf_map__set_max_entries(skeleton->maps.counts_odd, first_counts);
	bpf_map__set_max_entries(skeleton->maps.more_counts_even, more_counts);
	bpf_map__set_max_entries(skeleton->maps.more_counts_odd, more_counts);
	bpf_map__set_max_entries(skeleton->maps.walks, setup->settings->walk_slots);
	if (!setup->settings->family_only)
		bpf_map__set_max_entries(skeleton->maps.family, 1);
}

static void configure(struct programs *programs, const struct programs_options *options,
		      uint64_t seed)
{
	struct rbloupe_bpf *skeleton = programs->skeleton;
	struct settings *settings = &skeleton->rodata->settings;
	uint32_t slots = 2 * libbpf_num_possible_cpus() + SPARE_WALK_SLOTS;
	struct bpf_program *program;
	struct stat namespace;

	*settings =
		(struct settings){ .seed = seed,
				   .tracer = getpid(),
				   .walk_slots = slots < MAX_WALK_SLOTS ? slots : MAX_WALK_SLOTS,
				   .affordable_frames =
					   affordable_frames(options->tracing->rate_hz),
				   .family_only = options->family_only,
				   .by_trace_events = programs->by_trace_events };
	if (stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != INITIAL_PID_NAMESPACE)
		settings->pid_namespace = namespace.st_ino;
	programs->setup = (struct program_setup){ .bpf = skeleton, .settings = settings };
	options->configure(&programs->setup, options->tracing);
	/* When every Ruby is a target, no process needs sparing from those. */
	settings->has_wide_probes &= !options->whole_host;
	size_maps(&programs->setup, &options->tracing->limits);
	bpf_object__for_each_program(program, skeleton->obj)
		if (strcmp(bpf_program__section_name(program), "uprobe") == 0 &&
		    !programs->by_trace_events)
			bpf_program__set_expected_attach_type(program, MULTI_UPROBE_TYPE);
}

/* Those that would grow are sized for the worst case, which is too much to take at once. */
static void preallocate_maps(struct bpf_object *object)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		uint32_t flags = bpf_map__map_flags(map), most;

		if (!(flags & BPF_F_NO_PREALLOC))
			continue;
		bpf_map__set_map_flags(map, flags & ~BPF_F_NO_PREALLOC);
		most = MAX_PREALLOCATED_BYTES / bpf_map__value_size(map);
		if (bpf_map__max_entries(map) > most)
			bpf_map__set_max_entries(map, most);
	}
}

static int load(struct programs *programs, const struct programs_options *options, uint64_t seed,
		struct kernel_features has)
{
	int status;

	load_log__start();
	rbloupe_bpf__destroy(programs->skeleton);
	programs->skeleton = rbloupe_bpf__open();
	if (!programs->skeleton)
		return -errno;
	configure(programs, options, seed);
	if (!has.growing_maps)
		preallocate_maps(programs->skeleton->obj);
	if (!has.loop_helper)
		bpf_map__set_max_entries(programs->skeleton->maps.loop_turns, MAX_LOOP_TURNS);
	bpf_program__set_autoload(programs->skeleton->progs.on_do_exit,
				  has.fentry && !has.exit_tracepoint);
	bpf_program__set_autoload(programs->skeleton->progs.on_begin_new_exec,
				  has.fentry && !has.exec_tracepoint);
	bpf_program__set_autoload(programs->skeleton->progs.on_do_exit_by_trap,
				  !has.exit_tracepoint);
	bpf_program__set_autoload(programs->skeleton->progs.on_begin_new_exec_by_trap,
				  !has.exec_tracepoint);
	bpf_program__set_autoload(programs->skeleton->progs.on_prepare_exec, has.exec_tracepoint);
	/* Every kernel with that helper has sound callbacks. */
	status = has.loop_helper ? 0 : kernel_features__try_callbacks();
	return status ?: rbloupe_bpf__load(programs->skeleton);
}

static int explain_load(const struct programs *programs, int status, struct error *error)
{
	struct failed_step step = { .status = status,
				    .action = "load BPF programs",
				    .object = programs->skeleton ? programs->skeleton->obj : NULL,
				    .compiler = BPF_COMPILER };

	return kernel_error__explain(&step, error);
}

static int attach(struct bpf_program *program, struct bpf_link **link)
{
	*link = bpf_program__attach(program);
	return *link ? 0 : -errno;
}

/* The first of two that is loaded and that the kernel takes, or NULL. */
static struct bpf_link *attach_either(struct bpf_program *first, struct bpf_program *second)
{
	struct bpf_link *link = bpf_program__autoload(first) ? bpf_program__attach(first) : NULL;

	return link || !bpf_program__autoload(second) ? link : bpf_program__attach(second);
}

static int attach_lifecycle(struct rbloupe_bpf *skeleton)
{
	/* Without these, a process keeps the counters of the last periodic reading. */
	skeleton->links.on_do_exit =
		attach_either(skeleton->progs.on_do_exit, skeleton->progs.on_do_exit_by_trap);
	skeleton->links.on_begin_new_exec = attach_either(
		skeleton->progs.on_begin_new_exec, skeleton->progs.on_begin_new_exec_by_trap);
	if (bpf_program__autoload(skeleton->progs.on_prepare_exec))
		attach(skeleton->progs.on_prepare_exec, &skeleton->links.on_prepare_exec);
	/* The ways out come first, so that no process enters a map that it cannot leave. */
	if (attach(skeleton->progs.on_task_exit, &skeleton->links.on_task_exit) ||
	    attach(skeleton->progs.on_signal, &skeleton->links.on_signal) ||
	    attach(skeleton->progs.on_exec, &skeleton->links.on_exec) ||
	    attach(skeleton->progs.on_fork, &skeleton->links.on_fork))
		return -errno;
	return 0;
}

static bool uprobes_are_safe(const struct rbloupe_bpf *skeleton)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, skeleton->obj)
		if (bpf_program__type(program) == BPF_PROG_TYPE_KPROBE && !links__is_safe(program))
			return false;
	return true;
}

static int start_keeper(struct programs *programs, struct error *error)
{
	const struct rbloupe_bpf *skeleton = programs->skeleton;
	struct keeper_options options = { .shared = programs->shared,
					  .alarms = bpf_map__fd(skeleton->maps.alarms),
					  .by_trace_events = programs->by_trace_events };
	int status;

	for (size_t i = 0; i < PROBE_PROGRAMS; i++)
		options.programs[i] = bpf_program__fd(programs->setup.uprobes[i]);
	status = probes__open(&programs->probes, options);
	return status ? error__system(error, status,
				      "cannot start the process that holds the probes")
		      : 0;
}

static int set_up(struct programs *programs, const struct programs_options *options,
		  struct error *error)
{
	struct kernel_features has;
	int status = kernel_error__foresee(error);
	uint64_t seed;

	if (status)
		return status;
	if (access(KERNEL_BTF, R_OK) != 0) {
		error__set(error, -ENOTSUP, "this kernel has no BTF: " KERNEL_BTF " is missing");
		return error__cure(
			error, "Use a kernel built with CONFIG_DEBUG_INFO_BTF=y, as those of the "
			       "distributions are. In a container, mount /sys. " ASK_DOCTOR);
	}
	if (getrandom(&seed, sizeof(seed), GRND_INSECURE) < 0)
		return error__system(error, -errno, "cannot get a random number");
	programs->by_trace_events = !links__kernel_has_multi();
	has = kernel_features__find();
	status = load(programs, options, seed, has);
	/* A kernel without function tracing cannot load those programs. */
	if (status && has.fentry) {
		has.fentry = false;
		status = load(programs, options, seed, has);
	}
	if (status)
		return explain_load(programs, status, error);
	if (!uprobes_are_safe(programs->skeleton))
		return error__set(error, -EINVAL,
				  "this build's uprobe programs could use the per-CPU stack");
	status = attach_lifecycle(programs->skeleton);
	if (status)
		return kernel_error__explain(
			&(struct failed_step){ .status = status,
					       .action = "attach to tracepoints" },
			error);
	programs->copies_at_exit = has.exit_tracepoint || programs->skeleton->links.on_do_exit;
	programs->copies_at_exec = programs->skeleton->links.on_prepare_exec ||
				   programs->skeleton->links.on_begin_new_exec;
	programs->shared = &programs->skeleton->bss->shared;
	/* Loading takes megabytes for a moment, which the keeper would inherit. */
	malloc_trim(0);
	return start_keeper(programs, error);
}

int programs__load(struct programs **loaded, const struct programs_options *options,
		   struct error *error)
{
	struct programs *programs = xcalloc(1, sizeof(*programs));
	int status = set_up(programs, options, error);

	if (status)
		programs__close(programs);
	*loaded = status ? NULL : programs;
	return status;
}

void programs__close(struct programs *programs)
{
	if (!programs)
		return;
	programs__stop_sampling(programs);
	probes__close(programs->probes);
	rbloupe_bpf__destroy(programs->skeleton);
	free(programs);
}

const struct settings *programs__settings(const struct programs *programs)
{
	return &programs->skeleton->rodata->settings;
}

int programs__start_sampling(struct programs *programs, unsigned int rate_hz, struct error *error)
{
	int status = sample_clocks__start(
		&programs->clocks, bpf_program__fd(programs->skeleton->progs.on_sample), rate_hz);

	for (size_t i = 0; i < programs->setup.while_sampling_count && status == 0; i++)
		status = programs__resume(programs, programs->setup.while_sampling[i]);
	if (status == 0)
		return 0;
	return kernel_error__explain(&(struct failed_step){ .status = status,
							    .action = "start sampling",
							    .opens_perf_events = true },
				     error);
}

void programs__stop_clocks(struct programs *programs)
{
	sample_clocks__stop(programs->clocks);
	programs->clocks = NULL;
}

static struct bpf_link **link_of(struct programs *programs, const struct bpf_program *program)
{
	size_t i = 0;

	while (programs->setup.while_sampling[i] != program)
		i++;
	return &programs->sampling_links[i];
}

void programs__pause(struct programs *programs, const struct bpf_program *program)
{
	bpf_link__destroy(*link_of(programs, program));
	*link_of(programs, program) = NULL;
}

int programs__resume(struct programs *programs, struct bpf_program *program)
{
	return attach(program, link_of(programs, program));
}

void programs__stop_sampling(struct programs *programs)
{
	programs__stop_clocks(programs);
	for (size_t i = 0; i < programs->setup.while_sampling_count; i++)
		programs__pause(programs, programs->setup.while_sampling[i]);
}

static bool run(const struct bpf_program *program, uint64_t argument, uint32_t flags, int cpu)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = &argument,
		    .ctx_size_in = sizeof(argument), .flags = flags, .cpu = cpu);

	return bpf_prog_test_run_opts(bpf_program__fd(program), &options) == 0 && !options.retval;
}

bool programs__run(const struct bpf_program *program, uint64_t argument)
{
	return run(program, argument, 0, 0);
}

bool programs__run_on(const struct bpf_program *program, uint64_t argument, int cpu)
{
	return run(program, argument, BPF_F_TEST_RUN_ON_CPU, cpu);
}

uint64_t programs__identify_inode(int fd, void *context)
{
	const struct programs *programs = context;
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	bool found = false;

	if (page == MAP_FAILED)
		return 0;
	/* The kernel only tries the lock on the mappings, and a file must not seem to be two. */
	for (int i = 0; i < LOCK_TRIES && !found; i++) {
		if (i)
			usleep(LOCK_PAUSE_US);
		found = programs__run(programs->skeleton->progs.identify_mapping, (uintptr_t)page);
	}
	munmap(page, 1);
	return found ? programs->shared->inode : 0;
}
