#include "host/stuck_process.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "host/proc.h"
#include "host/timed_call.h"

#define MAX_SYMBOL_BYTES 128

static bool takes_lock(const char *name)
{
	static const char *const names[] = { "maps", "mem", "pagemap", "stat", "syscall" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

static bool waits_for_server(pid_t pid)
{
	/* Parts of the names of the kernel's functions in which FUSE and NFS sleep. */
	static const char *const waits[] = { "request_wait_answer", "fuse_", "rpc_wait", "nfs",
					     "folio_wait" };
	__cleanup(cleanup_free) char *function = proc__read(pid, "wchan", MAX_SYMBOL_BYTES, NULL);

	for (size_t i = 0; function && i < ARRAY_SIZE(waits); i++)
		if (strstr(function, waits[i]))
			return true;
	return false;
}

/* Nothing is mapped at address 0, but to find that out takes both of its locks. */
static int try_locks(const struct errand *errand)
{
	__cleanup(cleanup_free) char *path = xasprintf("/proc/%d/mem", errand->pid);
	__cleanup(cleanup_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char byte;

	return fd < 0 || read(fd, &byte, 1) < 0 ? -errno : TIMED_CALL_DONE;
}

bool stuck_process__blocks(pid_t pid, const char *name)
{
	__cleanup(cleanup_free) char *warning = NULL;

	if (!takes_lock(name) || !waits_for_server(pid))
		return false;
	warning = xasprintf("cannot read pid %d: it is stuck in a file system that does not answer",
			    pid);
	return timed_call__run(&(struct errand){
		       .work = try_locks, .fd = -1, .pid = pid, .warning = warning }) == -ETIMEDOUT;
}
