#include "trace/processes/process_scan.h"

#include <errno.h>

#include "trace/binaries/verification.h"

struct process_scan {
	struct scan_result result;
	struct target *target;
	struct catalog *catalog;
	const struct scan_visitor *visitor;
};

static void skip(const struct process_scan *scan, struct known_binary *binary, pid_t pid)
{
	if (scan->visitor->skip)
		scan->visitor->skip(pid, binary, scan->visitor->context);
}

static void note_refusal(struct process_scan *scan, struct known_binary *binary, pid_t pid)
{
	struct scan_result *result = &scan->result;

	skip(scan, binary, pid);
	if (result->refused++)
		return;
	error__set(&result->refusal, -ENOTSUP, "cannot read pid %d (%s): %s", pid, binary->path,
		   binary->refusal.what);
	error__cure(&result->refusal, "%s", binary->refusal.cure);
}

static void note_unreadable(struct scan_result *result, pid_t pid)
{
	if (!result->unreadable++)
		result->first_unreadable = pid;
}

static void look_at(pid_t pid, void *context)
{
	struct process_scan *scan = context;
	struct known_binary *binary;
	struct container container;
	struct proc_status status;
	struct ruby_process *process;
	uint64_t bias;
	int found;

	if (target__is_family(scan->target) && !target__is_in_family(scan->target, pid))
		return;
	found = catalog__find_in(scan->catalog, pid, &binary, &bias);
	if (found == 1)
		verification__appeal(binary, pid, bias);
	if ((found != 1 && found != -EACCES && found != -EPERM) ||
	    !target__locate(scan->target, pid, &container))
		return;
	if (found != 1) {
		note_unreadable(&scan->result, pid);
		return;
	}
	if (binary->refused) {
		note_refusal(scan, binary, pid);
		return;
	}
	process = process__new(scan->result.found + 1, pid, binary, bias);
	process->container = container;
	if (verification__run(process) == LAYOUT_WRONG) {
		binary->refused = true;
		note_refusal(scan, binary, pid);
	} else if (proc__status(pid, &status) && process__has_vm(process)) {
		process->ns_pid = status.innermost;
		process__read_title(process);
		process__read_jit(process);
		scan->result.found++;
		scan->visitor->visit(process, scan->visitor->context);
	} else if (process->memory_fd < 0 && proc__status(pid, &status)) {
		note_unreadable(&scan->result, pid);
		skip(scan, binary, pid);
	}
	process__free(process);
}

struct scan_result process_scan__run(struct target *target, struct catalog *catalog,
				     const struct scan_visitor *visitor)
{
	struct catalog *own = catalog ? NULL : catalog__new(MAX_BINARIES - 1, NULL, NULL);
	struct process_scan scan = { .target = target,
				     .catalog = catalog ?: own,
				     .visitor = visitor };

	proc__each_process(look_at, &scan);
	catalog__free(own);
	return scan.result;
}
