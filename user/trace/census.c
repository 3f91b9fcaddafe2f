#include "trace/census.h"

#include <errno.h>

#include "trace/verification.h"
#include "util/log.h"

struct count {
	struct census census;
	struct target *target;
	struct catalog *catalog;
	void (*visit)(struct process *process, void *context);
	void *context;
};

static void note_refusal(struct census *census, const struct known_binary *binary, pid_t pid)
{
	if (census->refused++)
		return;
	error__set(&census->refusal, -ENOTSUP, "cannot read pid %d (%s): %s", pid, binary->path,
		   binary->refusal.what);
	error__cure(&census->refusal, "%s", binary->refusal.cure);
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
	count->census.unreadable += found == -EACCES || found == -EPERM;
	if (found != 1 || !target__locate(count->target, pid, &container))
		return;
	if (binary->refused) {
		note_refusal(&count->census, binary, pid);
		return;
	}
	process = process__new(count->census.found + 1, pid, binary, bias);
	process->container = container;
	if (verification__run(process) == LAYOUT_WRONG) {
		binary->refused = true;
		note_refusal(&count->census, binary, pid);
	} else if (proc__status(pid, &status) && process__has_vm(process)) {
		process->ns_pid = status.innermost;
		process__read_title(process);
		process__read_jit(process);
		count->census.found++;
		count->visit(process, count->context);
	} else if (process->memory_fd < 0 && proc__status(pid, &status)) {
		count->census.unreadable++;
	}
	process__free(process);
}

struct census census__take(struct target *target,
			   void (*visit)(struct process *process, void *context), void *context)
{
	struct count count = { .target = target,
			       .catalog = catalog__new(MAX_BINARIES - 1, NULL, NULL),
			       .visit = visit,
			       .context = context };

	proc__each_process(look_at, &count);
	catalog__free(count.catalog);
	return count.census;
}
