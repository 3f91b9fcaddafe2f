/* What /proc says about a process. Any of it can fail at any time, as processes end. */
#pragma once

#include <sys/types.h>

#include "util/common.h"

/* Calls `visit` for each process but rbloupe's own, or for each thread of one. */
void proc__each_process(void (*visit)(pid_t pid, void *context), void *context);
void proc__each_thread(pid_t pid, void (*visit)(pid_t tid, void *context), void *context);

/*
 * The pid, or the oldest thread that is left if the first has ended. That one stays as a zombie,
 * and /proc shows no memory, files or cgroups for it.
 */
pid_t proc__live_thread(pid_t pid);

/*
 * Opens /proc/PID/NAME, through a live thread where that matters. Returns a descriptor or a
 * negative errno, which is -ETIMEDOUT if that would block on a process that is stuck.
 */
int proc__open(pid_t pid, const char *name, int flags);

/* The start of /proc/PID/NAME, with a NUL after it. The caller frees it. `length` may be NULL. */
char *proc__read(pid_t pid, const char *name, size_t limit, size_t *length);

struct proc_status {
	char state;
	pid_t process; /* that a thread belongs to */
	pid_t parent;
	pid_t innermost;   /* its id in its own pid namespace */
	uint64_t switches; /* how often it has left the CPU */
};

bool proc__status(pid_t pid, struct proc_status *status);

/* Whether it is in rbloupe's own pid namespace. */
bool proc__shares_pids(pid_t pid);

/* Its letter alone, which is much quicker to get, or 0. */
char proc__state(pid_t pid);
/* The CPU that a thread is on, or was on last, or -1. */
int proc__cpu(pid_t tid);

struct resident_memory {
	uint64_t bytes, anonymous_bytes;
};

/* Zeroed if it cannot be read. A pid of 0 is rbloupe's own. */
struct resident_memory proc__resident(pid_t pid);

/* How long ago the process started, or 0. */
uint64_t proc__age_ns(pid_t pid);

/*
 * How many of `length` bytes of a process's argument area /proc/PID/cmdline would give. The first
 * `argument_bytes` were the arguments, and the rest the environment.
 */
size_t proc__title_length(const char *bytes, size_t length, size_t argument_bytes);

struct mapping {
	uint64_t start, end, offset;
	uint64_t device, inode; /* the inode is 0 for anonymous memory */
	bool writable, executable;
	const char *path; /* in the process's own root; lives as long as the visit */
};

/* Calls `visit` until it returns true. Returns 1 if it did, else 0 or a negative errno. */
int proc__each_mapping(pid_t pid, bool (*visit)(const struct mapping *mapping, void *context),
		       void *context);

/* Opens a regular file for reading, and never a FIFO or device. Closes `path_fd`, an O_PATH one. */
int proc__reopen_regular(int path_fd);
