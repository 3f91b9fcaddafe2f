#include "doctor/host_verdicts.h"

#include <errno.h>
#include <linux/capability.h>
#include <string.h>

#include "trace/kernel/kernel_support.h"
#include "util/text.h"

#define PTRACE_NOBODY 3 /* YAMA_SCOPE_NO_ATTACH */

static const struct question sampling = { "sampling", "sampling" };
static const struct question uprobes = { "uprobes", "uprobes" };
static const struct question exits_auto = { "exits_auto", "--exits auto" };
static const struct question last_counters = { "last_counters", "last counters" };
static const struct question timing = { "bpf_timing", "BPF timing" };
static const struct question kernel_names = { "kernel_names", "kernel names" };

static const struct need {
	int capability;
	const char *name;
	const char *loss; /* NULL if nothing works without it */
} needs[] = {
	{ CAP_BPF, "CAP_BPF", NULL },
	{ CAP_PERFMON, "CAP_PERFMON", NULL },
	{ CAP_SYS_PTRACE, "CAP_SYS_PTRACE", "other users' processes are missed" },
	{ CAP_DAC_READ_SEARCH, "CAP_DAC_READ_SEARCH", "other users' processes are missed" },
	{ CAP_CHECKPOINT_RESTORE, "CAP_CHECKPOINT_RESTORE",
	  "a Ruby whose file was replaced or deleted is missed" },
	{ CAP_SYS_NICE, "CAP_SYS_NICE", "exit probes may overrun their budget on a busy host" },
};

static bool has(const struct host_facts *facts, int capability)
{
	return restrictions__allow(&facts->restrictions, capability);
}

static void append(struct buffer *list, const char *separator, const char *item)
{
	buffer__printf(list, "%s%s", list->length ? separator : "", item);
}

static void judge_btf(struct verdicts *list, const struct host_facts *facts)
{
	const struct question question = { "btf", "BTF" };

	if (facts->restrictions.has_btf) {
		verdicts__add(list, question, GRADE_OK, "the kernel describes its types");
		return;
	}
	verdicts__add(list, question, GRADE_FAILED, "/sys/kernel/btf/vmlinux is missing");
	verdicts__cure(list, "In a container, mount /sys. On a host, boot a kernel built with "
			     "CONFIG_DEBUG_INFO_BTF=y.");
}

static void judge_capabilities(struct verdicts *list, const struct host_facts *facts)
{
	const struct question question = { "capabilities", "capabilities" };
	__cleanup(buffer__free) struct buffer vital = { 0 };
	__cleanup(buffer__free) struct buffer all = { 0 };
	__cleanup(buffer__free) struct buffer losses = { 0 };
	bool failed = facts->dry_run.failed;

	for (const struct need *need = needs; need < needs + ARRAY_SIZE(needs); need++) {
		if (has(facts, need->capability))
			continue;
		append(&all, ", ", need->name);
		if (need->loss)
			buffer__printf(&losses, "%swithout %s, %s", losses.length ? "; " : "",
				       need->name, need->loss);
		else
			append(&vital, " and ", need->name);
	}
	/* Without its own /proc, it cannot read what it holds. */
	if (facts->restrictions.proc_is_foreign) {
		verdicts__add(list, question, GRADE_UNKNOWN, "not looked at");
	} else if (failed && facts->restrictions.in_user_namespace) {
		verdicts__add(list, question, GRADE_FAILED,
			      "those of a user namespace do not count for BPF");
		verdicts__cure(list, "Run it as the host's root, not in a rootless container.");
	} else if (failed && vital.length) {
		verdicts__add(list, question, GRADE_FAILED, "missing %s", vital.bytes);
		verdicts__cure(list, "Run it with sudo, or grant %s.", all.bytes);
	} else if (losses.length) {
		verdicts__add(list, question, GRADE_LIMITED, "%s", losses.bytes);
		verdicts__cure(list, "Grant %s.", all.bytes);
	} else {
		verdicts__add(list, question, GRADE_OK, "enough to trace any process");
	}
}

static void judge_lockdown(struct verdicts *list, const struct host_facts *facts)
{
	const struct question question = { "lockdown", "lockdown" };
	const char *mode = facts->restrictions.lockdown;
	enum dry_run_step failed = facts->dry_run.failed;

	if (failed && strcmp(mode, "confidentiality") == 0) {
		verdicts__add(list, question, GRADE_FAILED,
			      "confidentiality, which forbids BPF to read the kernel's memory");
		verdicts__cure(list, "Boot with lockdown=integrity. It cannot be lowered before.");
	} else if (mode[0]) {
		verdicts__add(list, question, GRADE_OK, "%s", mode);
	} else if (failed == STEP_CALLS || failed == STEP_LOAD) {
		verdicts__add(list, question, GRADE_UNKNOWN,
			      "/sys/kernel/security/lockdown cannot be read");
	} else {
		verdicts__add(list, question, GRADE_OK, "not in the way");
	}
}

static void judge_seccomp(struct verdicts *list, const struct host_facts *facts)
{
	const struct question question = { "seccomp", "seccomp" };
	const struct dry_run *tried = &facts->dry_run;

	if (facts->restrictions.seccomp <= 0) {
		verdicts__add(list, question, GRADE_OK, "no filter");
	} else if (tried->failed != STEP_CALLS && facts->blocks_openat2) {
		verdicts__add(list, question, GRADE_LIMITED,
			      "a filter blocks openat2, so containers have no names");
		verdicts__cure(list,
			       "Allow it. systemd's DynamicUser and RestrictSUIDSGID block it.");
	} else if (tried->failed != STEP_CALLS) {
		verdicts__add(list, question, GRADE_OK, "a filter allows bpf and perf_event_open");
	} else {
		verdicts__add(list, question, GRADE_FAILED, "a filter blocks %s%s%s",
			      tried->bpf_call ? "bpf" : "",
			      tried->bpf_call && tried->perf_call ? " and " : "",
			      tried->perf_call ? "perf_event_open" : "");
		verdicts__cure(list, "Allow bpf and perf_event_open in the container's seccomp "
				     "profile, or in the unit's SystemCallFilter.");
	}
}

/* The key is also the sysctl's name. Returns whether the value is known. */
static bool is_known(struct verdicts *list, struct question question, long value)
{
	if (value == SETTING_UNKNOWN)
		verdicts__add(list, question, GRADE_UNKNOWN, "/proc/sys/kernel/%s cannot be read",
			      question.key);
	return value != SETTING_UNKNOWN;
}

static void judge_paranoid(struct verdicts *list, const struct host_facts *facts)
{
	const struct question question = { "perf_event_paranoid", "perf access" };
	long level = facts->restrictions.paranoid;

	if (!is_known(list, question, level))
		return;
	if (facts->dry_run.failed == STEP_SAMPLE && facts->dry_run.status == -EACCES &&
	    level >= PARANOID_OF_DISTRIBUTIONS && !has(facts, CAP_SYS_ADMIN)) {
		verdicts__add(
			list, question, GRADE_FAILED,
			"perf_event_paranoid is %ld, at which this kernel wants CAP_SYS_ADMIN",
			level);
		verdicts__cure(list, "Grant it, or run: sysctl kernel.perf_event_paranoid=2");
	} else if (level >= PARANOID_OF_DISTRIBUTIONS && facts->dry_run.failed &&
		   !has(facts, CAP_SYS_ADMIN)) {
		verdicts__add(
			list, question, GRADE_UNKNOWN,
			"perf_event_paranoid is %ld, at which some kernels want CAP_SYS_ADMIN",
			level);
	} else {
		verdicts__add(list, question, GRADE_OK,
			      "perf_event_paranoid is %ld, which does not bind %s", level,
			      level >= PARANOID_OF_DISTRIBUTIONS && has(facts, CAP_SYS_ADMIN)
				      ? "CAP_SYS_ADMIN"
				      : "CAP_PERFMON");
	}
}

static void judge_sample_rate(struct verdicts *list, const struct host_facts *facts)
{
	const struct question question = { "perf_event_max_sample_rate", "perf sample rate" };
	long rate = facts->restrictions.max_sample_rate;

	if (!is_known(list, question, rate))
		return;
	if (rate >= facts->rate_hz) {
		verdicts__add(list, question, GRADE_OK, "perf_event_max_sample_rate allows %s Hz",
			      words__number(rate).text);
		return;
	}
	verdicts__add(list, question, GRADE_LIMITED,
		      "up to %ld Hz, so the kernel may drop samples at the default %u", rate,
		      facts->rate_hz);
	verdicts__cure(list, "Lower --rate, or run: sysctl kernel.%s=10000", question.key);
}

static void judge_locked_memory(struct verdicts *list, const struct host_facts *facts)
{
	const struct question question = { "perf_event_mlock_kb", "perf memory" };
	long size = facts->restrictions.mlock_kb;

	if (is_known(list, question, size))
		verdicts__add(list, question, GRADE_OK,
			      "perf_event_mlock_kb is %ld, and rbloupe needs none of it", size);
}

static void judge_ptrace(struct verdicts *list, const struct host_facts *facts)
{
	const struct question question = { "ptrace_scope", "ptrace scope" };
	long scope = facts->restrictions.ptrace_scope;

	if (scope <= 0) {
		verdicts__add(list, question, GRADE_OK, "not restricted");
	} else if (scope >= PTRACE_NOBODY) {
		verdicts__add(list, question, GRADE_FAILED,
			      "%ld, so not even root may read a process's memory", scope);
		verdicts__cure(list, "Set kernel.yama.ptrace_scope to 2 or less, and reboot.");
	} else if (has(facts, CAP_SYS_PTRACE)) {
		verdicts__add(list, question, GRADE_OK, "%ld, which does not bind CAP_SYS_PTRACE",
			      scope);
	} else {
		verdicts__add(list, question, scope == 1 ? GRADE_LIMITED : GRADE_FAILED,
			      "%ld, so %s can be read", scope,
			      scope == 1 ? "only a command that rbloupe starts" : "no process");
		verdicts__cure(list, "Run it with sudo, or grant CAP_SYS_PTRACE.");
	}
}

static void judge_namespace(struct verdicts *list, const struct host_facts *facts)
{
	const struct question question = { "pid_namespace", "pid namespace" };

	if (facts->restrictions.proc_is_foreign) {
		verdicts__add(list, question, GRADE_FAILED,
			      "/proc is missing, or is that of another pid namespace");
		verdicts__cure(list, "Mount this namespace's /proc, or run it in the host's.");
	} else if (facts->restrictions.in_pid_namespace) {
		verdicts__add(list, question, GRADE_LIMITED,
			      "not the host's, so processes outside it are hidden");
		verdicts__cure(list, "Use --pid=host for a container, or hostPID: true for a pod.");
	} else {
		verdicts__add(list, question, GRADE_OK, "the host's");
	}
}

static void judge_processes(struct verdicts *list, const struct host_facts *facts)
{
	const struct question question = { "processes", "processes" };
	const struct restrictions *found = &facts->restrictions;

	if (found->proc_is_foreign) {
		verdicts__add(list, question, GRADE_UNKNOWN, "not looked at");
	} else if (found->hidepid[0] && !found->sees_init) {
		verdicts__add(list, question, GRADE_LIMITED,
			      "hidepid=%s on /proc hides those of other users", found->hidepid);
		verdicts__cure(list, "Run it with sudo, or grant CAP_SYS_PTRACE.");
	} else if (facts->unreadable) {
		struct words others = words__format(" and %zu more", facts->unreadable - 1);

		verdicts__add(list, question, GRADE_LIMITED,
			      "pid %d%s cannot be read, so Rubies may be missed",
			      facts->first_unreadable, facts->unreadable > 1 ? others.text : "");
		verdicts__cure(list,
			       has(facts, CAP_SYS_PTRACE) && has(facts, CAP_DAC_READ_SEARCH) &&
					       has(facts, CAP_CHECKPOINT_RESTORE) &&
					       !found->in_user_namespace
				       ? "Look for denials by SELinux or AppArmor in the audit log."
				       : "Run it with sudo, or grant the capabilities above.");
	} else {
		verdicts__add(list, question, GRADE_OK, "all can be read");
	}
}

static void judge_settings(struct verdicts *list, const struct host_facts *facts)
{
	judge_btf(list, facts);
	judge_capabilities(list, facts);
	judge_lockdown(list, facts);
	judge_seccomp(list, facts);
	judge_paranoid(list, facts);
	judge_sample_rate(list, facts);
	judge_locked_memory(list, facts);
	judge_ptrace(list, facts);
	judge_namespace(list, facts);
	judge_processes(list, facts);
}

static bool is_denial(int status)
{
	return status == -EPERM || status == -EACCES;
}

static void judge_calls(struct verdicts *list, const struct dry_run *tried)
{
	bool explained = verdicts__first(list, GRADE_FAILED);
	bool missing = (tried->bpf_call ?: tried->perf_call) == CALL_MISSING;

	verdicts__add(list, sampling, GRADE_FAILED, "the system call %s is %s",
		      tried->bpf_call ? "bpf" : "perf_event_open", missing ? "missing" : "refused");
	if (!explained)
		verdicts__cure(
			list,
			missing ? NEWER_KERNEL
				: "Look for denials by SELinux or AppArmor in the audit log.");
}

/* An error's cure points to doctor just when one of its other verdicts has that cure. */
static const char *own_cure(const struct error *error)
{
	return error->cure[0] && !strstr(error->cure, "`rbloupe doctor`") ? error->cure : NULL;
}

static void judge_sampling(struct verdicts *list, const struct dry_run *tried)
{
	if (tried->failed == STEP_CALLS) {
		judge_calls(list, tried);
	} else if (tried->failed) {
		verdicts__add(list, sampling, GRADE_FAILED, "%s", tried->error.what);
		if (own_cure(&tried->error))
			verdicts__cure(list, "%s", tried->error.cure);
	} else if (tried->options_error.what[0]) {
		verdicts__add(list, sampling, GRADE_LIMITED,
			      "with --wall, --native, --allocations and --compiles: %s",
			      tried->options_error.what);
		verdicts__cure(list, "Recording works without those. %s",
			       tried->options_error.cure);
	} else {
		verdicts__add(list, sampling, GRADE_OK, "the programs load, and run on every CPU");
	}
}

static void judge_uprobes(struct verdicts *list, const struct dry_run *tried)
{
	if (!tried->uprobe_status) {
		verdicts__add(list, uprobes, GRADE_OK, "through %s",
			      tried->by_trace_events ? "perf events" : "uprobe_multi");
		return;
	}
	verdicts__add(list, uprobes, GRADE_ABSENT,
		      "refused (%s): no exits, invalidations or --compiles",
		      strerror(-tried->uprobe_status));
	verdicts__cure(list, is_denial(tried->uprobe_status)
				     ? "Grant CAP_SYS_ADMIN, which they need before Linux 6.10."
				     : "Use a kernel built with CONFIG_UPROBE_EVENTS=y.");
}

static void judge_budget(struct verdicts *list, const struct dry_run *tried)
{
	if (tried->uprobe_status) {
		verdicts__add(list, exits_auto, GRADE_ABSENT, "unavailable without uprobes");
	} else if (tried->no_budget_reason) {
		verdicts__add(list, exits_auto, GRADE_ABSENT, "unavailable: %s",
			      tried->no_budget_reason);
		verdicts__cure(list, "--exits exact works without, but can slow a process down.");
	} else {
		verdicts__add(list, exits_auto, GRADE_OK,
			      "available: probes can be kept within a budget%s",
			      tried->by_trace_events ? ", through tracefs" : "");
	}
}

static void judge_last_counters(struct verdicts *list, const struct dry_run *tried)
{
	if (tried->counters_at_exit && tried->counters_at_exec) {
		verdicts__add(list, last_counters, GRADE_OK,
			      "JIT counters are read as a process ends");
		return;
	}
	verdicts__add(list, last_counters,
		      tried->counters_at_exit || tried->counters_at_exec ? GRADE_LIMITED
									 : GRADE_ABSENT,
		      "a process that %s keeps the JIT counters of its last reading",
		      tried->counters_at_exit	? "calls exec"
		      : tried->counters_at_exec ? "exits"
						: "ends");
	verdicts__cure(list, "Use a kernel built with CONFIG_FUNCTION_TRACER=y, or a newer one.");
}

static void judge_kernel_names(struct verdicts *list, const struct restrictions *found)
{
	if (found->has_kernel_symbols) {
		verdicts__add(list, kernel_names, GRADE_OK, "--native can name kernel frames");
		return;
	}
	verdicts__add(list, kernel_names, GRADE_ABSENT,
		      "/proc/kallsyms hides addresses, so --native cannot name kernel frames");
	verdicts__cure(list, "Grant CAP_SYSLOG, and keep kernel.kptr_restrict below 2.");
}

static void judge_dry_run(struct verdicts *list, const struct host_facts *facts)
{
	const struct question later[] = { uprobes, exits_auto, last_counters, timing,
					  kernel_names };
	const struct dry_run *tried = &facts->dry_run;

	judge_sampling(list, tried);
	if (tried->failed) {
		for (size_t i = 0; i < ARRAY_SIZE(later); i++)
			verdicts__add(list, later[i], GRADE_UNKNOWN,
				      "cannot be tried until sampling works");
		return;
	}
	judge_uprobes(list, tried);
	judge_budget(list, tried);
	judge_last_counters(list, tried);
	verdicts__add(list, timing, GRADE_OK, "rbloupe's programs time themselves");
	judge_kernel_names(list, &facts->restrictions);
}

void host_verdicts__add(struct verdicts *list, const struct host_facts *facts)
{
	/* A step that failed leaves its cure to the verdict on the setting that explains it. */
	judge_settings(list, facts);
	judge_dry_run(list, facts);
}
