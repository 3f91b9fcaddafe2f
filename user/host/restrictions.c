#include "host/restrictions.h"

#include <errno.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/symbols.h"

#define MAX_FILE_BYTES (64 << 10)
#define SYSCTL "/proc/sys/kernel/"
/* PROC_PID_INIT_INO and PROC_USER_INIT_INO */
#define INITIAL_PID_NAMESPACE "pid:[4026531836]"
#define INITIAL_USER_NAMESPACE "user:[4026531837]"

static FILE *open_file(const char *root, const char *name)
{
	__cleanup(cleanup_free) char *path = xasprintf("%s%s", root, name);

	return fopen(path, "re");
}

/* The start of a file, or an empty string. */
static char *read_text(const char *root, const char *name)
{
	__cleanup(cleanup_file) FILE *file = open_file(root, name);
	char *text = xcalloc(MAX_FILE_BYTES + 1, 1);

	if (file)
		text[fread(text, 1, MAX_FILE_BYTES, file)] = '\0';
	return text;
}

static bool is_readable(const char *root, const char *name)
{
	__cleanup(cleanup_file) FILE *file = open_file(root, name);

	return file != NULL;
}

static bool links_to(const char *root, const char *name, const char *expected, bool if_missing)
{
	__cleanup(cleanup_free) char *path = xasprintf("%s%s", root, name);
	char text[64] = "";

	return readlink(path, text, sizeof(text) - 1) < 0 ? if_missing : !strcmp(text, expected);
}

static long number_in(const char *text)
{
	char *end;
	long number = strtol(text, &end, 10);

	return end == text || (*end && *end != '\n') ? SETTING_UNKNOWN : number;
}

static long read_number(const char *root, const char *name)
{
	__cleanup(cleanup_free) char *text = read_text(root, name);

	return number_in(text);
}

static const char *after(const char *text, const char *key)
{
	const char *found = strstr(text, key);

	return found ? found + strlen(key) : "";
}

/* "none [integrity] confidentiality" */
static void read_lockdown(struct restrictions *found, const char *root)
{
	__cleanup(cleanup_free) char *text = read_text(root, "/sys/kernel/security/lockdown");
	const char *mode = after(text, "[");
	size_t length = strspn(mode, "abcdefghijklmnopqrstuvwxyz");

	if (mode[length] == ']')
		snprintf(found->lockdown, sizeof(found->lockdown), "%.*s", (int)length, mode);
}

/* "proc /proc proc rw,hidepid=invisible 0 0". A later mount covers an earlier one. */
static void read_hidepid(struct restrictions *found, const char *root)
{
	__cleanup(cleanup_file) FILE *mounts = open_file(root, "/proc/self/mounts");
	__cleanup(cleanup_free) char *line = NULL;
	size_t capacity = 0;

	while (mounts && getline(&line, &capacity, mounts) > 0) {
		const char *options = after(line, " /proc proc ");
		const char *mode = after(options, "hidepid=");

		if (options[0])
			snprintf(found->hidepid, sizeof(found->hidepid), "%.*s",
				 (int)strcspn(mode, ", \n"), mode);
	}
}

/* The kernel hides every address or none, so the first lines tell. */
static bool has_kernel_symbols(const char *root)
{
	__cleanup(cleanup_free) char *text = read_text(root, "/proc/kallsyms");
	__cleanup(cleanup_file) FILE *list = text[0] ? fmemopen(text, strlen(text), "r") : NULL;
	__cleanup(symbols__free) struct symbols symbols = { 0 };

	if (list)
		symbols__read_kernel(&symbols, list);
	return symbols.count > 0;
}

static bool is_foreign(const char *root)
{
	__cleanup(cleanup_free) char *pid = xasprintf("%d", getpid());

	return !links_to(root, "/proc/self", pid, false);
}

int restrictions__check_proc(struct error *error)
{
	if (!is_foreign(""))
		return 0;
	error__set(error, -ENOTSUP, "/proc is missing, or is that of another pid namespace");
	return error__cure(error, "Mount this namespace's /proc, or run rbloupe in the host's.");
}

void restrictions__read(struct restrictions *found, const char *root)
{
	__cleanup(cleanup_free) char *status = read_text(root, "/proc/self/status");

	*found = (struct restrictions){
		.paranoid = read_number(root, SYSCTL "perf_event_paranoid"),
		.max_sample_rate = read_number(root, SYSCTL "perf_event_max_sample_rate"),
		.mlock_kb = read_number(root, SYSCTL "perf_event_mlock_kb"),
		.ptrace_scope = read_number(root, SYSCTL "yama/ptrace_scope"),
		.bpf_jit = read_number(root, "/proc/sys/net/core/bpf_jit_enable"),
		.seccomp = number_in(after(status, "\nSeccomp:\t")),
		.capabilities = strtoull(after(status, "\nCapEff:\t"), NULL, 16),
		.sees_init = is_readable(root, "/proc/1/status"),
		.in_pid_namespace =
			!links_to(root, "/proc/self/ns/pid", INITIAL_PID_NAMESPACE, true),
		.in_user_namespace =
			!links_to(root, "/proc/self/ns/user", INITIAL_USER_NAMESPACE, true),
		.proc_is_foreign = is_foreign(root),
		.has_btf = is_readable(root, "/sys/kernel/btf/vmlinux"),
		.has_kernel_symbols = has_kernel_symbols(root),
	};
	read_lockdown(found, root);
	read_hidepid(found, root);
}

bool restrictions__allow(const struct restrictions *restrictions, int capability)
{
	uint64_t enough = 1ULL << capability;

	if (capability == CAP_BPF || capability == CAP_PERFMON ||
	    capability == CAP_CHECKPOINT_RESTORE)
		enough |= 1ULL << CAP_SYS_ADMIN;
	if (capability == CAP_DAC_READ_SEARCH)
		enough |= 1ULL << CAP_DAC_OVERRIDE;
	return restrictions->capabilities & enough;
}

enum call_fate restrictions__try_call(long number)
{
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	pid_t child = fork();
	int status = 0;

	if (child == 0) {
		prctl(PR_SET_DUMPABLE, 0);
		syscall(number, -1L, 0L, 0L, -1L, -1L);
		_exit(errno == ENOSYS			  ? CALL_MISSING
		      : errno == EPERM || errno == EACCES ? CALL_REFUSED
							  : CALL_ARRIVES);
	}
	if (child > 0)
		waitpid(child, &status, 0);
	signal(SIGCHLD, inherited);
	return WIFSIGNALED(status) ? CALL_KILLS : WEXITSTATUS(status);
}
