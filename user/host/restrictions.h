/* What the host's settings, and rbloupe's own privileges, say that it may do. */
#pragma once

#include <limits.h>

#include "util/error.h"

#define SETTING_UNKNOWN LONG_MIN
/* From this level, the kernels of Debian and Ubuntu keep perf events for the privileged. */
#define PARANOID_OF_DISTRIBUTIONS 3

struct restrictions {
	/* Each is SETTING_UNKNOWN if its file cannot be read, or holds no number. */
	long paranoid, max_sample_rate, mlock_kb, ptrace_scope, seccomp, bpf_jit;
	uint64_t capabilities; /* the effective ones */
	char lockdown[32];     /* the mode in force, or empty if it cannot be read */
	char hidepid[32];      /* that option of /proc, or empty */
	bool sees_init;	       /* which is what hidepid would hide */
	bool in_pid_namespace, in_user_namespace;
	bool proc_is_foreign; /* it is missing, or numbers processes for another pid namespace */
	bool has_btf;
	bool has_kernel_symbols;
};

/* Reads /proc and /sys under `root`, which is "" outside tests. */
void restrictions__read(struct restrictions *found, const char *root);

/* Fails if the pids in /proc are not those that rbloupe knows processes by. */
int restrictions__check_proc(struct error *error);

/* Whether a capability is held, or a wider one that the kernel takes in its place. */
bool restrictions__allow(const struct restrictions *restrictions, int capability);

enum call_fate {
	CALL_ARRIVES,
	CALL_REFUSED,
	CALL_MISSING, /* ENOSYS, from the kernel or from a filter */
	CALL_KILLS,
};

/* Makes a system call with invalid arguments, in a child, since a filter may kill its caller. */
enum call_fate restrictions__try_call(long number);
