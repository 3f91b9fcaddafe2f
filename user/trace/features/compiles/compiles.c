/* --compiles: records compilations, and says for each process whether it works. */
#include <bpf/bpf.h>
#include <sched.h>
#include <unistd.h>

#include "map_entries.h"
#include "rbloupe.skel.h"
#include "trace/features/compiles/compilations.h"
#include "trace/kernel/lasting_probes.h"
#include "trace/kernel/programs.h"
#include "util/log.h"

struct compile_recorder {
	const struct trace *trace;
	struct compilations *compilations;
	struct compile_sites *sites[MAX_BINARIES];
};

static void configure(struct program_setup *setup, const struct tracer_options *options)
{
	struct rbloupe_bpf *bpf = setup->bpf;
	struct bpf_map *maps[] = { bpf->maps.compilations,	 bpf->maps.compile_watches,
				   bpf->maps.instruction_shapes, bpf->maps.failing_stubs,
				   bpf->maps.futile_stubs,	 bpf->maps.invalidation_kinds };
	size_t events = options->perf_events.count;

	for (size_t i = 0; i < ARRAY_SIZE(maps) && !options->compiles; i++)
		bpf_map__set_max_entries(maps[i], 1);
	if (events)
		bpf_map__set_max_entries(bpf->maps.perf_events,
					 libbpf_num_possible_cpus() * MAX_PERF_EVENTS);
	if (options->for_replay)
		bpf_map__set_max_entries(bpf->maps.step_readers, setup->settings->walk_slots);
	/* The replay log sends a long method's bytecode all at once. */
	setup->needs_large_ring |= options->for_replay;
	setup->settings->for_replay = options->for_replay;
	setup->settings->page_kib = getpagesize() >> 10;
	setup->settings->perf_events = events;
	setup->settings->has_wide_probes |= options->compiles != NULL;
	setup->uprobes[PROGRAM_COMPILE] = bpf->progs.on_compile;
	bpf_program__set_autoload(bpf->progs.on_compile, options->compiles);
	bpf_program__set_autoload(bpf->progs.on_compiler_switch, events);
}

static void describe_options(struct event_start *start, const struct tracer_options *options)
{
	start->compiles = text__of(options->compiles_text);
	start->event_names = text__of(options->event_names);
	start->for_replay = options->for_replay;
}

static int open_events(int map, const struct perf_event_list *list, int cpu)
{
	for (size_t i = 0; i < list->count; i++) {
		/* The map keeps the event. */
		__cleanup(cleanup_fd) int fd = named_event__open(&list->events[i], cpu);

		if (fd < 0)
			return fd == -ENODEV ? 0 : fd;
		if (bpf_map_update_elem(map, &(uint32_t){ cpu * MAX_PERF_EVENTS + i }, &fd,
					BPF_ANY))
			return -errno;
	}
	return 0;
}

static int attach_perf_events(void *state, struct error *error)
{
	const struct trace *trace = ((struct compile_recorder *)state)->trace;
	const struct perf_event_list *list = &trace->options.perf_events;
	struct rbloupe_bpf *bpf = trace->bpf;
	int status = 0;

	if (!list->count)
		return 0;
	if (perf_event_list__check(list, sched_getcpu(), error))
		return -ENOTSUP;
	for (int cpu = 0; cpu < libbpf_num_possible_cpus() && status == 0; cpu++)
		status = open_events(bpf_map__fd(bpf->maps.perf_events), list, cpu);
	if (status == 0) {
		bpf->links.on_compiler_switch = bpf_program__attach(bpf->progs.on_compiler_switch);
		status = bpf->links.on_compiler_switch ? 0 : -errno;
	}
	return status ? error__system(error, status, "cannot start the events of --event-names")
		      : 0;
}

static void publish(const struct rbloupe_bpf *bpf, const struct known_binary *binary,
		    const struct compile_sites *found)
{
	const struct vm_instructions *instructions = &binary->ruby->instructions;

	for (uint32_t jit = 0; jit < WATCHED_JITS; jit++)
		bpf_map_update_elem(bpf_map__fd(bpf->maps.compile_watches),
				    &(uint32_t){ binary->id * WATCHED_JITS + jit },
				    &found->effects[jit].watch, BPF_ANY);
	bpf_map_update_elem(bpf_map__fd(bpf->maps.replay_layouts), &(uint32_t){ binary->id },
			    &found->replay, BPF_ANY);
	for (size_t i = 0; found->shapes && i < instructions->count; i++)
		bpf_map_update_elem(
			bpf_map__fd(bpf->maps.instruction_shapes),
			&(struct instruction_key){ binary->id, instructions->items[i].handler },
			&found->shapes[i], BPF_NOEXIST);
}

static void binary_added(void *state, struct known_binary *binary)
{
	struct compile_recorder *recorder = state;
	const struct trace *trace = recorder->trace;
	struct compile_sites *found = recorder->sites[binary->id];

	/* A binary that was refused and then trusted after all is added again. */
	if (!found)
		found = recorder->sites[binary->id] = compile_sites__find(
			binary->ruby, binary->contents, trace->options.for_replay);
	if (found->reason[0])
		return;
	if (found->no_replay_reason[0])
		log__warning("--for-replay keeps nothing of Ruby %s: %s", binary->ruby->version,
			     found->no_replay_reason);
	publish(trace->bpf, binary, found);
	*lasting_probes__sites(trace->lasting, binary, PROGRAM_COMPILE) = found->sites;
}

static void describe(void *state, struct ruby_process *process)
{
	const struct compile_recorder *recorder = state;
	const struct compile_sites *found = recorder->sites[process->binary->id];
	struct probe_coverage probes =
		lasting_probes__coverage(recorder->trace->lasting, process, PROGRAM_COMPILE);
	const char *reason = probes.refusal;

	if (process->binary->modified)
		reason = BINARY_MODIFIED;
	else if (found->reason[0])
		reason = found->reason;
	else if (process->lacks_first_thread && !probes.is_wide)
		reason = FIRST_THREAD_ENDED;
	listeners__emit(recorder->trace->listeners,
			EVENT(compile_recording, .process = process->event,
			      .missed = process->ran_uncounted || probes.missed,
			      .reason = text__of(reason),
			      .yjit_invalidations_reason =
				      text__of(found->invalidations_reason[WATCHED_YJIT]),
			      .zjit_invalidations_reason =
				      text__of(found->invalidations_reason[WATCHED_ZJIT])));
}

static void binary_modified(void *state, struct ruby_process *process)
{
	if (process->event && !process->ended)
		describe(state, process);
}

static void *open_compiles(const struct trace *trace)
{
	struct compile_recorder *recorder;

	if (!trace->options.compiles)
		return NULL;
	recorder = COPY_OF((struct compile_recorder){ .trace = trace });
	recorder->compilations = compilations__new(trace, recorder->sites);
	catalog__keep_all(trace->catalog);
	lasting_probes__use(trace->lasting, PROGRAM_COMPILE,
			    (struct probe_user){ recorder, .describe = describe });
	return recorder;
}

static void close_compiles(void *state)
{
	struct compile_recorder *recorder = state;

	compilations__free(recorder->compilations);
	for (size_t i = 0; i < MAX_BINARIES; i++)
		compile_sites__free(recorder->sites[i]);
}

static void take_record(void *state, struct ruby_process *process, const void *record, size_t size)
{
	(void)process;
	compilations__take(((struct compile_recorder *)state)->compilations, record, size);
}

static void after_counts(void *state)
{
	compilations__drain(((struct compile_recorder *)state)->compilations);
}

const struct feature compiles_feature = {
	.configure = configure,
	.describe_options = describe_options,
	.open = open_compiles,
	.attach = attach_perf_events,
	.close = close_compiles,
	.record = take_record,
	.after_counts = after_counts,
	.binary_added = binary_added,
	.describe = describe,
	.binary_modified = binary_modified,
};
