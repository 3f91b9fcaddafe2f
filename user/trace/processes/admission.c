#include "trace/processes/admission.h"

#include <errno.h>

#include "trace/binaries/bystanders.h"
#include "trace/binaries/installation.h"
#include "trace/binaries/verification.h"
#include "trace/kernel/lasting_probes.h"
#include "trace/kernel/process_map.h"
#include "trace/limit_watch.h"
#include "trace/processes/lifecycle.h"
#include "trace/target.h"
#include "util/clock.h"

/* A VM boots in milliseconds. One that takes longer than this is looked at once a drain. */
#define BOOT_NS (2 * NS_PER_S)
#define BOOT_POLL_NS (2 * NS_PER_MS)

static void note_refusal(struct admission *admission, struct known_binary *binary, pid_t pid)
{
	const struct error *cause = &binary->refusal;
	struct error error;

	error__set(&error, -ENOTSUP, "cannot trace pid %d (%s): %s", pid, binary->path,
		   cause->what);
	if (binary->id == STAND_IN_ID)
		error__cure(&error, "%s", cause->cure);
	else
		error__cure(&error, "%s %s.",
			    cause->cure[0] ? cause->cure : "Other Rubies are not affected.",
			    binary->advice);
	limit_watch__turn_away(admission->trace->limit_watch, pid, false);
	if (!admission->refusal.what[0])
		admission->refusal = error;
	free(binary->refusal_notice);
	binary->refusal_notice = xasprintf("%s. %s", error.what, error.cure);
	sentences__add(admission->trace->notices, "%s", binary->refusal_notice);
}

/* Stops tracing a binary, for the reason in binary->refusal. */
static void refuse(struct admission *admission, struct known_binary *binary, pid_t pid)
{
	const struct trace *trace = admission->trace;

	binary->refused = true;
	installation__withdraw(trace, binary);
	note_refusal(admission, binary, pid);
	FOR_EACH_TRACED(process, trace) {
		if (process->binary != binary || process->ended)
			continue;
		process_map__remove(trace->bpf, process->pid, process->id);
		lifecycle__end(trace, process, NULL);
	}
	/* One of those may show that it was only this process that was wrong. */
	trace->processes->must_scan = true;
}

static enum layout_verdict verify(struct admission *admission, struct ruby_process *process)
{
	const struct trace *trace = admission->trace;
	struct known_binary *binary = process->binary;
	enum layout_verdict verdict;

	if (binary->verified)
		return LAYOUT_RIGHT;
	verdict = verification__run(process);
	if (verdict == LAYOUT_WRONG) {
		CALL_FEATURES(trace, binary_judged, binary, process);
		refuse(admission, binary, process->pid);
	}
	if (verdict == LAYOUT_RIGHT)
		installation__publish(trace, binary);
	if (binary->caveat[0])
		sentences__add(trace->notices, "%s", binary->caveat);
	return verdict;
}

static bool has_unverified_binary(const struct trace *trace)
{
	const struct known_binary *binary;

	for (size_t i = 0; (binary = catalog__at(trace->catalog, i)); i++)
		if (binary->installed && !binary->verified && !binary->refused)
			return true;
	return false;
}

void admission__verify_layouts(struct admission *admission)
{
	admission->awaits_boot = false;
	if (!has_unverified_binary(admission->trace))
		return;
	FOR_EACH_TRACED(process, admission->trace)
		if (!process->ended && verify(admission, process) == LAYOUT_UNDECIDED)
			admission->awaits_boot |= clock__now() - process->since_ns < BOOT_NS;
}

uint64_t admission__next_ns(const struct admission *admission)
{
	return admission->awaits_boot ? clock__now() + BOOT_POLL_NS : UINT64_MAX;
}

void admission__take_entered(struct admission *admission, const struct process_record *record)
{
	const struct trace *trace = admission->trace;
	struct known_binary *binary = catalog__by_id(trace->catalog, record->binary);
	const struct ruby_process *parent = process_table__find(trace->processes, record->parent);
	pid_t pid = (pid_t)record->pid;
	struct container container;
	struct ruby_process *process;

	if (parent)
		container = parent->container;
	/* Its binary was let go as it started. */
	if (!binary)
		trace->processes->must_scan = true;
	if (!binary || binary->refused ||
	    (!parent && !target__locate(trace->target, pid, &container))) {
		process_map__remove(trace->bpf, pid, record->process);
		if (binary && !binary->refused)
			lasting_probes__check_bystander(trace->lasting, pid);
		return;
	}
	if (!record->process || trace->limit_watch->out_of_memory) {
		process_map__remove(trace->bpf, pid, record->process);
		limit_watch__turn_away(trace->limit_watch, pid, true);
		return;
	}
	process = process__new(record->process, pid, binary, record->bias);
	process->parent = record->parent;
	process->parent_event = parent ? parent->event : 0;
	process->ns_pid = (pid_t)record->ns_pid;
	process->container = container;
	process->since_ns = record->time_ns;
	if (!record->parent)
		process__start_clock(process, record->exec);
	/* One that was running when its binary was installed may be entered by either side. */
	process->from_birth =
		trace->started && (record->parent || (!record->had_jit && binary->scanned_ns &&
						      record->time_ns > binary->scanned_ns));
	process->ran_uncounted =
		trace->started && record->had_jit && process__has_jit_code(process);
	lifecycle__add(trace, process);
}

/* Takes over the process. */
static void enter(struct admission *admission, struct ruby_process *process)
{
	const struct trace *trace = admission->trace;
	struct process_entry entry = { .binary = process->binary->id, .bias = process->bias };
	int result = trace->limit_watch->out_of_memory
			     ? -ENOMEM
			     : process_map__enter(trace->bpf, process->pid, &entry);
	struct proc_status status;

	process->id = entry.id;
	process_map__set_known(trace->bpf, process->pid, true);
	/* Had it ended or executed just before it was entered, nothing would take it out again. */
	if (result || !process__has_vm(process)) {
		if (result && result != -EEXIST)
			limit_watch__turn_away(trace->limit_watch, process->pid, true);
		process_map__remove(trace->bpf, process->pid, process->id);
		process__free(process);
		return;
	}
	if (proc__status(process->pid, &status))
		process->ns_pid = status.innermost;
	process->since_ns = trace->started ? clock__now() : 0;
	/* On a busy host, the command can be found here before the kernel side sees it run. */
	process->from_birth = trace->started && process->pid == trace->options.command_pid;
	process__read_title(process);
	process__read_jit(process);
	process->ran_uncounted = trace->started && process__has_jit_code(process);
	admission->awaits_boot |= !process->binary->verified;
	lifecycle__add(trace, process);
	/* It may have forked before it was entered. */
	trace->processes->must_scan = true;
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

static enum admission_result turn_away(struct admission *admission, struct known_binary *binary,
				       pid_t pid)
{
	const struct trace *trace = admission->trace;

	if (!binary->installed) {
		CALL_FEATURES(trace, binary_judged, binary, NULL);
		note_refusal(admission, binary, pid);
	}
	limit_watch__turn_away(trace->limit_watch, pid, binary->id == STAND_IN_ID);
	binary->installed = true;
	process_map__set_known(trace->bpf, pid, true);
	return binary->ruby ? FOUND_DOUBTED : FOUND_RUBY;
}

/* Takes over the process. */
static enum admission_result take_on(struct admission *admission, struct ruby_process *process,
				     bool may_enter)
{
	struct known_binary *binary = process->binary;
	bool is_wrong = verify(admission, process) == LAYOUT_WRONG;

	if (!binary->installed && !is_wrong) {
		installation__add(admission->trace, binary);
		may_enter = true;
	}
	binary->installed = true;
	/* The kernel side knows a file by its inode, which a remote one does not give away. */
	may_enter |= !known_binary__inode(binary);
	if (!is_wrong && may_enter && process__has_vm(process)) {
		enter(admission, process);
		return FOUND_RUBY;
	}
	process__free(process);
	return is_wrong ? FOUND_RUBY : FOUND_UNSTARTED;
}

enum admission_result admission__consider(struct admission *admission, pid_t pid, bool may_enter)
{
	const struct trace *trace = admission->trace;
	struct known_binary *binary;
	struct container container;
	struct ruby_process *process;
	uint64_t bias;
	int found;

	if (process_map__has(trace->bpf, pid))
		return FOUND_RUBY;
	if (!bystanders__may_be_target(trace, pid)) {
		lasting_probes__check_bystander(trace->lasting, pid);
		return has_memory(pid) ? FOUND_NO_RUBY : FOUND_NOTHING;
	}
	found = catalog__find_in(trace->catalog, pid, &binary, &bias);
	if (found != 1)
		return found || !has_memory(pid) ? FOUND_NOTHING : FOUND_NO_RUBY;
	verification__appeal(binary, pid, bias);
	if (!target__locate(trace->target, pid, &container)) {
		process_map__set_known(trace->bpf, pid, true);
		lasting_probes__spare_bystander(trace->lasting, binary);
		return FOUND_RUBY;
	}
	if (binary->refused)
		return turn_away(admission, binary, pid);
	process = process__new(0, pid, binary, bias);
	process->container = container;
	process__start_clock(process, trace->shared->execs[pid % EXEC_SLOTS]);
	return take_on(admission, process, may_enter);
}
