#include "trace/processes/process_scan.h"

#include <errno.h>

#include "trace/binaries/verification.h"
#include "util/log.h"

struct count {
	struct census census;
	struct target *target;
	struct catalog *catalog;
	const struct scan_visitor *visitor;
};

static void skip(const struct count *count, struct known_binary *binary, pid_t pid)
{
	if (count->visitor->skip)
		count->visitor->skip(pid, binary, count->visitor->context);
}

static void note_refusal(struct count *count, struct known_binary *binary, pid_t pid)
{
	struct census *census = &count->census;

	skip(count, binary, pid);
	if (census->refused++)
		return;
	error__set(&census->refusal, -ENOTSUP, "cannot read pid %d (%s): %s", pid, binary->path,
		   binary->refusal.what);
	error__cure(&census->refusal, "%s", binary->refusal.cure);
}

static void note_unreadable(struct census *census, pid_t pid)
{
	if (!census->unreadable++)
		census->first_unreadable = pid;
}

static void look_at(pid_t pid, void *context)
{
	struct count *count = context;
	struct known_binary *binary;
	struct container container;
	struct proc_status status;
	struct process *process;
	uint64_t bias;
	int found;

	if (target__is_family(count->target) && !target__is_in_family(count->target, pid))
		return;
	found = catalog__find_in(count->catalog, pid, &binary, &bias);
	if ((found != 1 && found != -EACCES && found != -EPERM) ||
	    !target__locate(count->target, pid, &container))
		return;
	if (found != 1) {
		note_unreadable(&count->census, pid);
		return;
	}
	if (binary->refused) {
		note_refusal(count, binary, pid);
		return;
	}
	process = process__new(count->census.found + 1, pid, binary, bias);
	process->container = container;
	if (verification__run(process) == LAYOUT_WRONG) {
		binary->refused = true;
		note_refusal(count, binary, pid);
	} else if (proc__status(pid, &status) && process__has_vm(process)) {
		process->ns_pid = status.innermost;
		process__read_title(process);
		process__read_jit(process);
		count->census.found++;
		count->visitor->visit(process, count->visitor->context);
	} else if (process->memory_fd < 0 && proc__status(pid, &status)) {
		note_unreadable(&count->census, pid);
		skip(count, binary, pid);
	}
	process__free(process);
}

struct census process_scan__run_with(struct target *target, struct catalog *catalog,
				     const struct scan_visitor *visitor)
{
	struct count count = { .target = target, .catalog = catalog, .visitor = visitor };

	proc__each_process(look_at, &count);
	return count.census;
}

struct census process_scan__run(struct target *target,
				void (*visit)(struct process *process, void *context),
				void *context)
{
	struct catalog *catalog = catalog__new(MAX_BINARIES - 1, NULL, NULL);
	struct census census = process_scan__run_with(
		target, catalog, &(struct scan_visitor){ .visit = visit, .context = context });

	catalog__free(catalog);
	return census;
}
