#include "trace/features/compiles/compiles.h"

#include <bpf/bpf.h>
#include <sched.h>
#include <stdlib.h>

#include "rbloupe.skel.h"

void compile_programs__configure(struct rbloupe_bpf *skeleton,
				 const struct programs_options *options)
{
	struct bpf_map *maps[] = {
		skeleton->maps.compilations,	   skeleton->maps.compile_watches,
		skeleton->maps.instruction_shapes, skeleton->maps.failing_stubs,
		skeleton->maps.futile_stubs,	   skeleton->maps.invalidation_kinds
	};
	size_t events = options->perf_events ? options->perf_events->count : 0;

	for (size_t i = 0; i < ARRAY_SIZE(maps) && !options->compiles; i++)
		bpf_map__set_max_entries(maps[i], 1);
	if (events)
		bpf_map__set_max_entries(skeleton->maps.perf_events,
					 libbpf_num_possible_cpus() * MAX_PERF_EVENTS);
	if (options->for_replay)
		bpf_map__set_max_entries(skeleton->maps.step_readers,
					 skeleton->rodata->settings.walk_slots);
	skeleton->rodata->settings.for_replay = options->for_replay;
	skeleton->rodata->settings.perf_events = events;
	bpf_program__set_autoload(skeleton->progs.on_compile, options->compiles);
	bpf_program__set_autoload(skeleton->progs.on_compiler_switch, events);
}

static int open_events(struct programs *programs, const struct perf_event_list *list, int cpu)
{
	int map = bpf_map__fd(programs->skeleton->maps.perf_events);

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

int compile_programs__start(struct programs *programs, const struct programs_options *options,
			    struct error *error)
{
	struct rbloupe_bpf *skeleton = programs->skeleton;
	int status;

	programs->maps.compilations = bpf_map__fd(skeleton->maps.compilations);
	programs->maps.compile_watches = bpf_map__fd(skeleton->maps.compile_watches);
	programs->maps.instruction_shapes = bpf_map__fd(skeleton->maps.instruction_shapes);
	programs->maps.futile_stubs = bpf_map__fd(skeleton->maps.futile_stubs);
	programs->maps.replay_layouts = bpf_map__fd(skeleton->maps.replay_layouts);
	if (!skeleton->rodata->settings.perf_events)
		return 0;
	if (perf_event_list__check(options->perf_events, sched_getcpu(), error))
		return -ENOTSUP;
	status = 0;
	for (int cpu = 0; cpu < libbpf_num_possible_cpus() && status == 0; cpu++)
		status = open_events(programs, options->perf_events, cpu);
	if (status == 0) {
		skeleton->links.on_compiler_switch =
			bpf_program__attach(skeleton->progs.on_compiler_switch);
		status = skeleton->links.on_compiler_switch ? 0 : -errno;
	}
	return status ? error__system(error, status, "cannot start the events of --event-names")
		      : 0;
}
