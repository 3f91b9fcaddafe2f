#include "host/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "host/timed_call.h"
#include "util/clock.h"
#include "util/text.h"

#define MAX_STATUS_BYTES (64 << 10)
#define MAX_SYMBOL_BYTES 128
#define START_TIME_FIELD 22 /* of /proc/PID/stat */
#define PROCESSOR_FIELD 39

static void each_number(const char *folder, void (*visit)(pid_t pid, void *context), void *context)
{
	DIR *entries = opendir(folder);
	const struct dirent *entry;
	pid_t own = getpid();

	while (entries && (entry = readdir(entries))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && pid != own)
			visit(pid, context);
	}
	if (entries)
		closedir(entries);
}

void proc__each_process(void (*visit)(pid_t pid, void *context), void *context)
{
	each_number("/proc", visit, context);
}

void proc__each_thread(pid_t pid, void (*visit)(pid_t tid, void *context), void *context)
{
	each_number(words__format("/proc/%d/task", pid).text, visit, context);
}

static bool lacks_program(pid_t tid)
{
	char path[32], start;

	snprintf(path, sizeof(path), "/proc/%d/exe", tid);
	return readlink(path, &start, 1) < 0 && errno == ENOENT;
}

static void note_live_thread(pid_t tid, void *context)
{
	pid_t *found = context;

	if (!*found && !lacks_program(tid))
		*found = tid;
}

pid_t proc__live_thread(pid_t pid)
{
	pid_t found = 0;

	if (lacks_program(pid))
		proc__each_thread(pid, note_live_thread, &found);
	return found ?: pid;
}

static int open_file(pid_t pid, const char *name, int flags)
{
	char path[96];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	fd = open(path, flags | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static bool waits_for_server(pid_t pid)
{
	/* Parts of the names of the kernel's functions in which FUSE and NFS sleep. */
	static const char *const waits[] = { "request_wait_answer", "fuse_", "rpc_wait", "nfs",
					     "folio_wait" };
	__cleanup(cleanup_fd) int fd = open_file(pid, "wchan", O_RDONLY);
	char function[MAX_SYMBOL_BYTES + 1] = "";

	if (fd < 0 || read(fd, function, MAX_SYMBOL_BYTES) < 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
		if (strstr(function, waits[i]))
			return true;
	return false;
}

/* Nothing is mapped at address 0, but to find that out takes both of its locks. */
static int try_locks(const struct timed_call *call)
{
	__cleanup(cleanup_fd) int fd = open_file(call->pid, "mem", O_RDONLY);
	char byte;

	return fd < 0 ? fd : read(fd, &byte, 1) < 0 ? -errno : TIMED_CALL_DONE;
}

/*
 * A process can wait for a file server while it holds its own locks, as in an mmap on NFS. Whoever
 * opens its maps or its memory then waits too. The first time, this prints a warning.
 */
static bool is_stuck(pid_t pid)
{
	__cleanup(cleanup_free) char *warning = NULL;

	if (!waits_for_server(pid))
		return false;
	warning = xasprintf("cannot read pid %d: it is stuck in a file system that does not answer",
			    pid);
	return timed_call__run(&(struct timed_call){
		       .work = try_locks, .fd = -1, .pid = pid, .warning = warning }) == -ETIMEDOUT;
}

int proc__open(pid_t pid, const char *name, int flags)
{
	/* These are about one thread, or stay true of the process when its first has ended. */
	static const char *const of_any_thread[] = { "schedstat", "stat",  "status",
						     "syscall",	  "wchan", NULL };
	static const char *const locking[] = { "maps", "mem", "pagemap", "stat", "syscall", NULL };

	if (!text__is_among(name, of_any_thread))
		pid = proc__live_thread(pid);
	return text__is_among(name, locking) && is_stuck(pid) ? -ETIMEDOUT
							      : open_file(pid, name, flags);
}

char *proc__read(pid_t pid, const char *name, size_t limit, size_t *length)
{
	__cleanup(cleanup_fd) int fd = proc__open(pid, name, O_RDONLY);
	size_t filled = 0;
	ssize_t got;
	char *text;

	if (fd < 0)
		return NULL;
	text = xreallocarray(NULL, limit + 1, 1);
	while (filled < limit && (got = read(fd, text + filled, limit - filled)) > 0)
		filled += got;
	text[filled] = '\0';
	if (length)
		*length = filled;
	return text;
}

/* The last of the numbers on a line of /proc/PID/status. Its first line has no newline in it. */
static uint64_t status_number(const char *status, const char *key)
{
	const char *line = strstr(status, key);
	uint64_t number = 0;
	char *end;

	for (line = line ? line + strlen(key) : ""; *line == '\t'; line = end)
		number = strtoull(line + 1, &end, 10);
	return number;
}

bool proc__status(pid_t pid, struct proc_status *status)
{
	__cleanup(cleanup_free) char *text = proc__read(pid, "status", MAX_STATUS_BYTES, NULL);
	const char *state = text ? strstr(text, "\nState:\t") : NULL;

	if (!state)
		return false;
	*status = (struct proc_status){
		.state = state[strlen("\nState:\t")],
		.process = (pid_t)status_number(text, "\nTgid:"),
		.parent = (pid_t)status_number(text, "\nPPid:"),
		.innermost = (pid_t)status_number(text, "\nNSpid:") ?: pid,
		.switches = status_number(text, "\nvoluntary_ctxt_switches:") +
			    status_number(text, "\nnonvoluntary_ctxt_switches:"),
	};
	return true;
}

char proc__state(pid_t pid)
{
	const size_t enough = 64;
	__cleanup(cleanup_free) char *text = proc__read(pid, "stat", enough, NULL);
	const char *name_end = text ? strrchr(text, ')') : NULL;

	return (char)(name_end && name_end[1] ? name_end[2] : 0);
}

struct resident_memory proc__resident(pid_t pid)
{
	char path[32], line[128] = "", *rest;
	__cleanup(cleanup_fd) int fd = -1;
	uint64_t pages;

	snprintf(path, sizeof(path), pid ? "/proc/%d/statm" : "/proc/self/statm", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || read(fd, line, sizeof(line) - 1) <= 0)
		return (struct resident_memory){ 0 };
	pages = strtoull(line + strcspn(line, " "), &rest, 10);
	return (struct resident_memory){ pages * getpagesize(),
					 (pages - strtoull(rest, NULL, 10)) * getpagesize() };
}

/* A number of `stat`, counted as in proc(5), or -1. */
static int64_t stat_field(pid_t pid, int wanted)
{
	__cleanup(cleanup_free) char *text = proc__read(pid, "stat", 1024, NULL);
	const char *field = text ? strrchr(text, ')') : NULL;

	for (int number = 2; field && number < wanted; number++)
		field = strchr(field + 1, ' ');
	return field ? strtoll(field, NULL, 10) : -1;
}

int proc__cpu(pid_t tid)
{
	return (int)stat_field(tid, PROCESSOR_FIELD);
}

uint64_t proc__age_ns(pid_t pid)
{
	int64_t ticks = stat_field(pid, START_TIME_FIELD);
	uint64_t started, elapsed;

	if (ticks < 0)
		return 0;
	started = (uint64_t)ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
	elapsed = clock__read(CLOCK_BOOTTIME);
	return elapsed > started ? elapsed - started : 0;
}

size_t proc__title_length(const char *bytes, size_t length, size_t argument_bytes)
{
	if (!argument_bytes || argument_bytes > length)
		return argument_bytes ? length : 0;
	/* A long title runs on over the environment, up to its NUL. */
	return bytes[argument_bytes - 1] ? strnlen(bytes, length) : argument_bytes;
}

/* "55d0-55d1 r-xp 00001000 fe:00 1234   /usr/bin/ruby" */
static bool parse_mapping(char *line, struct mapping *mapping)
{
	unsigned int major;

	mapping->start = strtoull(line, &line, 16);
	if (*line != '-')
		return false;
	mapping->end = strtoull(line + 1, &line, 16);
	if (strlen(line) < strlen(" rwxp 0 0:0 0"))
		return false;
	mapping->writable = line[2] == 'w';
	mapping->executable = line[3] == 'x';
	mapping->offset = strtoull(line + 5, &line, 16);
	major = strtoul(line, &line, 16);
	if (*line != ':')
		return false;
	mapping->device = makedev(major, strtoul(line + 1, &line, 16));
	mapping->inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	line[strcspn(line, "\n")] = '\0';
	mapping->path = line;
	return true;
}

int proc__each_mapping(pid_t pid, bool (*visit)(const struct mapping *mapping, void *context),
		       void *context)
{
	int fd = proc__open(pid, "maps", O_RDONLY);
	__cleanup(cleanup_file) FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
	__cleanup(cleanup_free) char *line = NULL;
	struct mapping mapping;
	size_t capacity = 0;

	if (!maps)
		return fd < 0 ? fd : -ENOMEM;
	while (getline(&line, &capacity, maps) > 0)
		if (parse_mapping(line, &mapping) && visit(&mapping, context))
			return 1;
	return 0;
}

int proc__reopen_regular(int path_fd)
{
	__cleanup(cleanup_fd) int held = path_fd;
	struct stat status;

	if (held < 0)
		return held;
	if (fstat(held, &status) || !S_ISREG(status.st_mode))
		return -ENOEXEC;
	return proc__open(getpid(), words__format("fd/%d", held).text, O_RDONLY | O_NONBLOCK);
}

bool proc__shares_pids(pid_t pid)
{
	__cleanup(cleanup_free) char *path = xasprintf("/proc/%d/ns/pid", pid);
	struct stat own, other;

	return stat("/proc/self/ns/pid", &own) == 0 && stat(path, &other) == 0 &&
	       own.st_ino == other.st_ino;
}
