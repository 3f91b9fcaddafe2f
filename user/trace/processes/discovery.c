/*
 * Finds the Rubies that the kernel side does not know yet. Once a binary is installed, the kernel
 * side enters later processes with no help from here.
 */
#include <bpf/bpf.h>
#include <errno.h>

#include "host/target_file.h"
#include "trace/binaries/command_files.h"
#include "trace/session.h"
#include "util/clock.h"
#include "util/log.h"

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
	discovery__withdraw(tracer, binary);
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

void discovery__publish(struct tracer *tracer, const struct known_binary *binary)
{
	struct binary_entry entry = { .vm = binary->ruby->vm };

	memcpy(entry.jit_returns, binary->ruby->exit_sites.jit_returns, sizeof(entry.jit_returns));
	jit_counters__last_ranges(binary->ruby->counters, entry.last);
	bpf_map_update_elem(tracer->programs.maps.binaries, &binary->id, &entry, BPF_ANY);
}

static void publish_file(const struct tracer *tracer, const struct known_binary *binary)
{
	const uint64_t keys[] = { known_binary__inode(binary), binary->ruby->dynamic_section };

	for (size_t i = 0; keys[0] && i < ARRAY_SIZE(keys); i++)
		bpf_map_update_elem(tracer->programs.maps.ruby_files, &keys[i], &binary->id,
				    BPF_ANY);
	tracer->programs.shared->binaries_era++;
}

void discovery__withdraw(struct tracer *tracer, struct known_binary *binary)
{
	int files = tracer->programs.maps.ruby_files;
	const struct known_binary *other;
	bool is_shared = false;

	standing__remove_binary(tracer, binary);
	if (!binary->ruby || binary->modified)
		return;
	bpf_map_delete_elem(files, &(uint64_t){ known_binary__inode(binary) });
	for (size_t i = 0; (other = catalog__at(tracer->catalog, i)); i++)
		is_shared |= other != binary && other->ruby &&
			     other->ruby->dynamic_section == binary->ruby->dynamic_section;
	if (!is_shared)
		bpf_map_delete_elem(files, &binary->ruby->dynamic_section);
}

static void install(struct tracer *tracer, struct known_binary *binary)
{
	discovery__publish(tracer, binary);
	operands__install(tracer->programs.maps.instructions, binary);
	if (tracer->options.exits != EXITS_OFF)
		failures__add_binary(tracer, binary);
	exit_probes__prepare(tracer, binary);
	invalidation_probes__prepare(tracer, binary);
	compile_probes__prepare(tracer, binary);
	/* A process that the kernel side enters must find the probes in place. */
	standing__add_binary(tracer, binary);
	publish_file(tracer, binary);
	binary->installed = true;
	binary->scanned_ns = 0;
	/* Others may have mapped it while it was being analysed. */
	tracer->must_scan = true;
}

static void mark_known(const struct tracer *tracer, pid_t pid)
{
	__atomic_fetch_or(ENTERED_WORD(tracer->programs.shared, pid), ENTERED_BIT(pid),
			  __ATOMIC_SEQ_CST);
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
	mark_known(tracer, process->pid);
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
	/* On a busy host, the command can be found here before the kernel side sees it run. */
	process->from_birth = tracer->started && process->pid == tracer->options.command_pid;
	process__read_title(process);
	process__read_jit(process);
	process->ran_uncounted = tracer->started && process__has_jit_code(process);
	roster__add(tracer, process);
	tracer->awaits_boot |= !process->binary->verified;
	standing__follow(tracer, process);
	windows__follow(tracer, process, false);
	/* It may have forked before it was entered. */
	tracer->must_scan = true;
}

static bool map_has(int map, pid_t pid)
{
	struct process_entry large_enough;

	return bpf_map_lookup_elem(map, &pid, &large_enough) == 0;
}

static bool is_any(const struct mapping *mapping, void *context)
{
	(void)mapping, (void)context;
	return true;
}

/* If not, it has ended, and may have been a Ruby. */
static bool has_memory(pid_t pid)
{
	return proc__each_mapping(pid, is_any, NULL) == 1;
}

bool discovery__may_be_target(const struct tracer *tracer, pid_t pid)
{
	if (!target__is_family(tracer->target))
		return true;
	return map_has(tracer->programs.maps.family, pid) ||
	       (!tracer->started && target__is_in_family(tracer->target, pid));
}

static enum finding turn_away(struct tracer *tracer, struct known_binary *binary, pid_t pid)
{
	if (!binary->installed) {
		failures__add_binary(tracer, binary);
		note_refusal(tracer, binary, pid);
	}
	pressure__turn_away(tracer, pid, binary->id == MAX_BINARIES - 1);
	binary->installed = true;
	mark_known(tracer, pid);
	/* Once it has booted, it may clear the binary: see verification__appeal. */
	return binary->ruby ? FOUND_UNSTARTED : FOUND_RUBY;
}

static enum finding take_on(struct tracer *tracer, struct process *process, bool may_enter)
{
	struct known_binary *binary = process->binary;
	bool is_wrong = trust__decide(tracer, process) == LAYOUT_WRONG;
	pid_t pid = process->pid;

	if (!binary->installed && !is_wrong) {
		install(tracer, binary);
		may_enter = true;
	}
	binary->installed = true;
	/* The kernel side knows a file by its inode, which a remote one does not give away. */
	may_enter |= !known_binary__inode(binary);
	if (!is_wrong && may_enter && process__has_vm(process)) {
		enter(tracer, process);
		return FOUND_RUBY;
	}
	process__free(process);
	if (!is_wrong)
		arrivals__watch(tracer, pid);
	return is_wrong ? FOUND_RUBY : FOUND_UNSTARTED;
}

enum finding discovery__consider(struct tracer *tracer, pid_t pid, bool may_enter)
{
	struct known_binary *binary;
	struct container container;
	struct process *process;
	uint64_t bias;
	int found;

	if (map_has(tracer->programs.maps.processes, pid))
		return FOUND_RUBY;
	if (!discovery__may_be_target(tracer, pid)) {
		standing__check_bystander(tracer, pid);
		return has_memory(pid) ? FOUND_NO_RUBY : FOUND_NOTHING;
	}
	found = catalog__find_in(tracer->catalog, pid, &binary, &bias);
	if (found != 1)
		return found || !has_memory(pid) ? FOUND_NOTHING : FOUND_NO_RUBY;
	if (!target__locate(tracer->target, pid, &container)) {
		mark_known(tracer, pid);
		standing__spare_bystander(tracer, binary);
		return FOUND_RUBY;
	}
	if (binary->refused)
		return turn_away(tracer, binary, pid);
	process = process__new(0, pid, binary, bias);
	process->container = container;
	cpu_times__follow(process, tracer->programs.shared->execs[pid % EXEC_SLOTS]);
	return take_on(tracer, process, may_enter);
}

static void consider(pid_t pid, void *context)
{
	struct tracer *tracer = context;

	if (!target__is_family(tracer->target) || map_has(tracer->programs.maps.family, pid))
		discovery__consider(tracer, pid, true);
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
	struct known_binary *binary;

	tracer->must_scan = true;
	for (int round = 0; tracer->must_scan && round < max_rounds; round++) {
		tracer->must_scan = false;
		if (!tracer->started && target__is_family(tracer->target))
			proc__each_process(join_family, tracer);
		pressure__begin_scan(tracer);
		proc__each_process(consider, tracer);
	}
	for (size_t i = 0; (binary = catalog__at(tracer->catalog, i)); i++)
		if (binary->installed && !binary->scanned_ns)
			binary->scanned_ns = clock__now();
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

void discovery__update(struct tracer *tracer)
{
	arrivals__update(tracer);
	if (tracer->must_scan)
		discovery__scan(tracer);
}
