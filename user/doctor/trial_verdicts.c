/* The verdicts on what the kernel did when it was asked. */
#include <errno.h>
#include <string.h>

#include "doctor/host_verdicts.h"

#define NEWER_KERNEL "Use Linux 6.1 or later, built with BPF, uprobes and perf events."

static const struct question sampling = { "sampling", "sampling" };
static const struct question uprobes = { "uprobes", "uprobes" };
static const struct question exits_auto = { "exits_auto", "--exits auto" };
static const struct question last_counters = { "last_counters", "last counters" };
static const struct question timing = { "bpf_timing", "BPF timing" };
static const struct question kernel_names = { "kernel_names", "kernel names" };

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
			      "with --wall, --native and --compiles: %s",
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

void host_verdicts__trials(struct verdicts *list, const struct host_facts *facts)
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
