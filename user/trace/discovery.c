/*
 * Finds the Rubies that the kernel side does not know yet. Once a binary is installed, a probe on
 * its start-up enters later processes with no help from here.
 */
#include <bpf/bpf.h>
#include <errno.h>

#include "host/target_file.h"
#include "trace/command_files.h"
#include "trace/probes.h"
#include "trace/session.h"
#include "util/clock.h"
#include "util/log.h"

/* How long a process that has mapped a Ruby is watched for a VM that the probe came too late for.
 */
#define UNSTARTED_WATCH_NS (2 * NS_PER_S)

static void note_refusal(struct tracer *tracer, struct known_binary *binary, pid_t pid)
{
	const struct error *cause = &binary->refusal;
	struct error error;

	error__set(&error, -ENOTSUP, "cannot trace pid %d (%s): %s", pid, binary->path,
		   cause->what);
	error__cure(&error, "%s %s.",
		    cause->cure[0] ? cause->cure : "Other Rubies are not affected.",
		    failures__advice(tracer, binary));
	if (binary->id == MAX_BINARIES - 1)
		error__cure(&error, "%s", cause->cure);
	pressure__turn_away(tracer, pid, false);
	if (!tracer->refusal.what[0])
		tracer->refusal = error;
	free(binary->refusal_notice);
	binary->refusal_notice = xasprintf("%s. %s", error.what, error.cure);
	tracer__notice(tracer, "%s", binary->refusal_notice);
}

void discovery__refuse(struct tracer *tracer, struct known_binary *binary, pid_t pid)
{
	binary->refused = true;
	probe_set__detach_all(binary);
	note_refusal(tracer, binary, pid);
	for (struct process *process = tracer->processes; process; process = process->hh.next) {
		if (process->binary != binary || process->ended)
			continue;
		roster__ignore(tracer, process->id, process->pid);
		roster__mark_ended(tracer, process, NULL);
		tracer->seen -= !process->event;
	}
	/* One of those may show that it was only this process that was wrong. */
	tracer->must_scan = true;
}

static void arm_start_probes(struct tracer *tracer, struct known_binary *binary)
{
	struct probe_sites sites = binary->ruby->start_sites;
	struct probe_request request = { .program = tracer->programs.on_vm_start,
					 .multi = tracer->programs.has_multi_uprobes,
					 .binary = binary,
					 .sites = &sites };
	int status;

	/* Only windows need to know when a JIT comes on. */
	while ((tracer->options.exits != EXITS_AUTO || tracer->windows.unavailable) &&
	       sites.count && sites.sites[sites.count - 1].role == PROBE_JIT_ON)
		sites.count--;
	status = sites.count ? probe_set__attach(&binary->start_probes, &request) : -ENOEXEC;
	if (status)
		tracer__notice(tracer,
			       "cannot probe the start-up of %s (%s), so its short-lived processes "
			       "may be missed",
			       binary->path, strerror(-status));
}

void discovery__publish(struct tracer *tracer, const struct known_binary *binary)
{
	struct binary_entry entry = { .vm = binary->ruby->vm };

	memcpy(entry.start_probes, binary->ruby->start_functions, sizeof(entry.start_probes));
	memcpy(entry.jit_returns, binary->ruby->exit_sites.jit_returns, sizeof(entry.jit_returns));
	jit_counters__last_ranges(binary->ruby->counters, entry.last);
	bpf_map_update_elem(tracer->programs.maps.binaries, &binary->id, &entry, BPF_ANY);
}

static void install(struct tracer *tracer, struct known_binary *binary)
{
	discovery__publish(tracer, binary);
	operands__install(tracer->programs.maps.instructions, binary);
	if (tracer->options.exits != EXITS_OFF)
		failures__add_binary(tracer, binary);
	/* A process that the start probe enters must find the exit probes in place. */
	exit_probes__arm(tracer, binary);
	invalidation_probes__arm(tracer, binary);
	compile_probes__arm(tracer, binary);
	arm_start_probes(tracer, binary);
	binary->installed = true;
	/* Others may have mapped it while it was being analysed. */
	tracer->must_scan = true;
}

static void watch_unstarted(struct tracer *tracer, pid_t pid)
{
	for (size_t i = 0; i < tracer->unstarted_count; i++)
		if (tracer->unstarted[i].pid == pid)
			return;
	if (tracer->unstarted_count < MAX_UNSTARTED)
		tracer->unstarted[tracer->unstarted_count++] =
			(struct unstarted){ pid, clock__now() + UNSTARTED_WATCH_NS };
}

/* Takes over the process. */
static void enter(struct tracer *tracer, struct process *process)
{
	struct process_entry entry = { .binary = process->binary->id, .bias = process->bias };
	struct proc_status status;
	int result;

	process->id =
		__atomic_add_fetch(&tracer->programs.shared->last_process_id, 1, __ATOMIC_SEQ_CST);
	entry.id = entry.address_space = process->id;
	result = tracer->pressure.out_of_memory
			 ? -ENOMEM
			 : bpf_map_update_elem(tracer->programs.maps.processes, &process->pid,
					       &entry, BPF_NOEXIST);
	if (!result)
		__atomic_fetch_or(ENTERED_WORD(tracer->programs.shared, process->pid),
				  ENTERED_BIT(process->pid), __ATOMIC_SEQ_CST);
	/* Had it ended or executed just before it was entered, nothing would take it out again. */
	if (result || !process__has_vm(process)) {
		if (result && result != -EEXIST)
			pressure__turn_away(tracer, process->pid, true);
		roster__ignore(tracer, process->id, process->pid);
		process__free(process);
		return;
	}
	if (proc__status(process->pid, &status))
		process->ns_pid = status.innermost;
	process->since_ns = tracer->started ? clock__now() : 0;
	process__read_title(process);
	process__read_jit(process);
	process->ran_uncounted = tracer->started && process__has_jit_code(process);
	roster__add(tracer, process);
	tracer->awaits_boot |= !process->binary->verified;
	windows__follow(tracer, process, false);
	/* It may have forked before it was entered. */
	tracer->must_scan = true;
}

static bool map_has(int map, pid_t pid)
{
	struct process_entry large_enough;

	return bpf_map_lookup_elem(map, &pid, &large_enough) == 0;
}

static void consider(pid_t pid, void *context)
{
	struct tracer *tracer = context;
	struct known_binary *binary;
	struct container container;
	struct process *process;
	uint64_t bias;

	if (map_has(tracer->programs.maps.processes, pid) ||
	    (target__is_family(tracer->target) && !map_has(tracer->programs.maps.family, pid)) ||
	    catalog__find_in(tracer->catalog, pid, &binary, &bias) != 1 ||
	    !target__locate(tracer->target, pid, &container))
		return;
	if (binary->refused) {
		if (!binary->installed) {
			failures__add_binary(tracer, binary);
			note_refusal(tracer, binary, pid);
		}
		pressure__turn_away(tracer, pid, binary->id == MAX_BINARIES - 1);
		binary->installed = true;
		return;
	}
	process = process__new(0, pid, binary, bias);
	if (trust__decide(tracer, process) == LAYOUT_WRONG) {
		binary->installed = true;
		process__free(process);
		return;
	}
	if (!binary->installed)
		install(tracer, binary);
	process->container = container;
	if (process__has_vm(process)) {
		enter(tracer, process);
		return;
	}
	process__free(process);
	watch_unstarted(tracer, pid);
}

static void join_family(pid_t pid, void *context)
{
	struct tracer *tracer = context;
	uint8_t member = 1;

	if (!map_has(tracer->programs.maps.family, pid) &&
	    target__is_in_family(tracer->target, pid) &&
	    bpf_map_update_elem(tracer->programs.maps.family, &pid, &member, BPF_NOEXIST) == 0)
		tracer->must_scan = true;
}

void discovery__scan(struct tracer *tracer)
{
	/* Each round can only miss the children of what the round before it found. */
	const int max_rounds = 4;

	tracer->must_scan = true;
	for (int round = 0; tracer->must_scan && round < max_rounds; round++) {
		tracer->must_scan = false;
		if (!tracer->started && target__is_family(tracer->target))
			proc__each_process(join_family, tracer);
		pressure__begin_scan(tracer);
		proc__each_process(consider, tracer);
	}
}

static void install_file(int fd, const char *path, void *context)
{
	struct tracer *tracer = context;
	struct known_binary *binary = catalog__add(tracer->catalog, fd, path);

	if (binary && !binary->refused && !binary->installed)
		install(tracer, binary);
}

void discovery__prepare_command(struct tracer *tracer)
{
	if (tracer->options.command)
		command_files__each(tracer->options.command, install_file, tracer);
}

static const struct known_binary *binary_at(struct tracer *tracer, pid_t pid,
					    const struct mapping *mapping)
{
	__cleanup(cleanup_fd) int fd = target_file__hold_mapped(pid, mapping);

	return fd < 0 ? NULL : catalog__add(tracer->catalog, fd, mapping->path);
}

static void on_mapping(pid_t pid, const struct mapping *mapping, void *context)
{
	struct tracer *tracer = context;
	const struct known_binary *binary;

	native__add_mapping(tracer->native, pid, mapping);
	if (!catalog__may_be_ruby(tracer->catalog, mapping) ||
	    (target__is_family(tracer->target) && !map_has(tracer->programs.maps.family, pid)))
		return;
	binary = binary_at(tracer, pid, mapping);
	if (binary && binary->start_probes)
		return;
	consider(pid, tracer);
	/* Once it has booted, it may clear the binary: see verification__appeal. */
	if (binary && binary->refused && binary->ruby)
		watch_unstarted(tracer, pid);
}

static void revisit_unstarted(struct tracer *tracer)
{
	for (size_t i = tracer->unstarted_count; i-- > 0;) {
		pid_t pid = tracer->unstarted[i].pid;

		consider(pid, tracer);
		if (map_has(tracer->programs.maps.processes, pid) ||
		    clock__now() > tracer->unstarted[i].until_ns)
			tracer->unstarted[i] = tracer->unstarted[--tracer->unstarted_count];
	}
}

void discovery__update(struct tracer *tracer)
{
	if (!mapping_watch__take(tracer->watch, on_mapping, tracer))
		tracer->must_scan = true;
	revisit_unstarted(tracer);
	if (tracer->must_scan)
		discovery__scan(tracer);
}
