#include "trace/kernel/kernel_error.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "host/restrictions.h"
#include "trace/kernel/kernel_support.h"
#include "trace/kernel/load_log.h"
#include "util/out_of_memory.h"

#define ASK_DOCTOR " `rbloupe doctor` checks the rest."
#define REPORT_IT "report it with the output of --verbose."
/* libbpf's words in place of the verifier's, for a field that the kernel's BTF does not have. */
#define UNRESOLVED_FIELD "failed to resolve CO-RE relocation "
/* Those that libbpf holds during a load, beside one for each map and program. */
#define LOADER_DESCRIPTORS 2

struct inquiry {
	const struct failed_step *step;
	struct restrictions found;
	struct error *error;
};

static bool is_denial(int status)
{
	return status == -EPERM || status == -EACCES;
}

static bool lacks(const struct inquiry *inquiry, int capability)
{
	return !inquiry->found.proc_is_foreign && !restrictions__allow(&inquiry->found, capability);
}

static bool blame(struct inquiry *inquiry, const char *cause, const char *cure)
{
	error__set(inquiry->error, 0, "%s", cause);
	error__cure(inquiry->error, "%s", cure);
	return true;
}

static unsigned long long limit_of(int resource)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	getrlimit(resource, &limit);
	return limit.rlim_cur;
}

/* When libbpf's own probes run out of descriptors, the load fails with some other error. */
static bool has_descriptors_for(const struct bpf_object *object)
{
	unsigned long long limit = limit_of(RLIMIT_NOFILE);
	size_t needed = LOADER_DESCRIPTORS;
	struct bpf_program *program;
	struct bpf_map *map;

	bpf_object__for_each_map(map, object)
		needed++;
	bpf_object__for_each_program(program, object)
		needed += bpf_program__autoload(program);
	for (unsigned int fd = 0; fd < limit && needed; fd++)
		needed -= fcntl((int)fd, F_GETFD) < 0;
	return !needed;
}

static bool blame_descriptors(struct inquiry *inquiry)
{
	const struct failed_step *step = inquiry->step;
	unsigned long long limit = limit_of(RLIMIT_NOFILE);

	if (step->status == -ENFILE)
		return blame(inquiry, "the host has too many open files",
			     "Raise the sysctl fs.file-max.");
	if (step->status != -EMFILE && (!step->object || has_descriptors_for(step->object)))
		return false;
	error__set(inquiry->error, 0, "the limit of %llu open files is too low", limit);
	error__cure(inquiry->error,
		    "Run `ulimit -n %llu` as root first, or raise the unit's LimitNOFILE.",
		    limit < 32768 ? 65536 : 2 * limit);
	return true;
}

static bool blame_capabilities(struct inquiry *inquiry)
{
	bool bpf = lacks(inquiry, CAP_BPF), perfmon = lacks(inquiry, CAP_PERFMON);

	if (inquiry->found.in_user_namespace)
		return blame(inquiry, "the capabilities of a user namespace do not count for BPF",
			     "Run it as the host's root, not in a rootless container." ASK_DOCTOR);
	if (bpf && perfmon)
		return blame(inquiry, "CAP_BPF and CAP_PERFMON are missing",
			     "Run it with sudo, or grant them." ASK_DOCTOR);
	if (bpf || perfmon)
		return blame(inquiry, bpf ? "CAP_BPF is missing" : "CAP_PERFMON is missing",
			     "Run it with sudo, or grant that." ASK_DOCTOR);
	return false;
}

static bool blame_calls(struct inquiry *inquiry)
{
	enum call_fate bpf = restrictions__try_call(SYS_bpf);
	enum call_fate fate = bpf ?: restrictions__try_call(SYS_perf_event_open);
	const char *call = bpf ? "bpf" : "perf_event_open";

	if (fate && inquiry->found.seccomp > 0) {
		error__set(inquiry->error, 0, "a seccomp filter blocks %s", call);
		error__cure(inquiry->error,
			    "Allow bpf and perf_event_open in the container's seccomp profile, or "
			    "in the unit's SystemCallFilter." ASK_DOCTOR);
		return true;
	}
	if (fate != CALL_MISSING)
		return false;
	error__set(inquiry->error, 0, "this kernel lacks the system call %s", call);
	error__cure(inquiry->error, NEWER_KERNEL);
	return true;
}

static bool blame_lockdown(struct inquiry *inquiry)
{
	return strcmp(inquiry->found.lockdown, "confidentiality") == 0 &&
	       blame(inquiry, "lockdown=confidentiality forbids BPF to read the kernel's memory",
		     "Boot with lockdown=integrity." ASK_DOCTOR);
}

static bool blame_paranoia(struct inquiry *inquiry)
{
	return inquiry->step->opens_perf_events && inquiry->step->status == -EACCES &&
	       inquiry->found.paranoid >= PARANOID_OF_DISTRIBUTIONS &&
	       lacks(inquiry, CAP_SYS_ADMIN) &&
	       blame(inquiry, "at its perf_event_paranoid, this kernel wants CAP_SYS_ADMIN",
		     "Grant it, or run: sysctl kernel.perf_event_paranoid=2");
}

static bool blame_memory(struct inquiry *inquiry)
{
	return inquiry->step->status == -ENOMEM &&
	       (out_of_memory__describe(inquiry->error) ||
		blame(inquiry, "there is not enough memory",
		      "Raise the memory limit of the container or unit, or ask for smaller "
		      "maps, as with `--limit counts=8192,processes=1024,ring=1M`."));
}

/* The verifier's rejections have the same errors, but it gives a reason. */
static bool blame_security_module(struct inquiry *inquiry)
{
	return is_denial(inquiry->step->status) &&
	       !(inquiry->step->object && load_log__get()->objection[0]) &&
	       blame(inquiry, "it is denied, though no capability is missing",
		     "Look for denials by SELinux or AppArmor in the audit log.");
}

/* See kernel_features__try_callbacks. */
static bool blame_callbacks(struct inquiry *inquiry)
{
	return inquiry->step->object && inquiry->step->status == -EILSEQ &&
	       blame(inquiry, "this kernel has a fault in BPF callbacks, which could crash it",
		     "Install your distribution's kernel updates. Linux 5.15.54 has the fix.");
}

static bool blame_features(struct inquiry *inquiry)
{
	const struct bpf_object *object = inquiry->step->object;
	__cleanup(cleanup_free) char *missing =
		object ? kernel_support__find_missing(object) : NULL;

	if (!missing)
		return false;
	/* Every kernel has these helpers unless it is locked down, which a container may hide. */
	if (strstr(missing, "bpf_probe_read"))
		return blame(inquiry, "BPF may not read the kernel's memory, as under lockdown",
			     "Boot with lockdown=integrity.");
	error__set(inquiry->error, 0, "this kernel lacks %s", missing);
	error__cure(inquiry->error, NEWER_KERNEL);
	return true;
}

static bool blame_jit(struct inquiry *inquiry)
{
	return inquiry->step->object && inquiry->found.bpf_jit == 0 &&
	       blame(inquiry, "the kernel's BPF JIT is off, and rbloupe's loops need it",
		     "Run: sysctl net.core.bpf_jit_enable=1");
}

static bool blame_kernel_types(struct inquiry *inquiry)
{
	const char *field = strstr(load_log__get()->objection, UNRESOLVED_FIELD);

	if (!inquiry->step->object || !field)
		return false;
	error__set(inquiry->error, 0, "this kernel lacks a field that %s reads: %s",
		   load_log__get()->program, field + strlen(UNRESOLVED_FIELD));
	error__cure(inquiry->error, "Use Linux 5.15 or later. If this is one, " REPORT_IT);
	return true;
}

static bool blame_rbloupe(struct inquiry *inquiry)
{
	const struct load_log *log = load_log__get();

	if (!inquiry->step->object || !log->objection[0])
		return false;
	error__set(inquiry->error, 0, "the verifier rejected %s, as %s built it: %s", log->program,
		   inquiry->step->compiler, log->objection);
	error__cure(inquiry->error,
		    "This is a fault in rbloupe: please " REPORT_IT
		    " A build with another clang may work, as in `make CLANG=clang-NN`.");
	return true;
}

static void admit_ignorance(const struct failed_step *step, struct error *error)
{
	const char *warning = step->object ? load_log__get()->warning : "";

	error__system(error, step->status, "cannot %s", step->action);
	if (warning[0])
		error__set(error, 0, "%s (libbpf: %s)", error->what, warning);
	error__cure(error, "No limit, privilege or missing feature was found to explain it. "
			   "Please " REPORT_IT);
}

/* The order matters: each cause would make the later checks give a wrong answer. */
static bool (*const suspects[])(struct inquiry *) = {
	blame_descriptors, blame_capabilities, blame_calls,	      blame_lockdown,
	blame_paranoia,	   blame_memory,       blame_security_module, blame_callbacks,
	blame_features,	   blame_jit,	       blame_kernel_types,    blame_rbloupe,
};

int kernel_error__explain(const struct failed_step *step, struct error *error)
{
	struct error cause;
	struct inquiry inquiry = { .step = step, .error = &cause };

	restrictions__read(&inquiry.found, "");
	for (size_t i = 0; i < ARRAY_SIZE(suspects); i++) {
		if (!suspects[i](&inquiry))
			continue;
		error__set(error, 0, "cannot %s: %s", step->action, cause.what);
		error__cure(error, "%s", cause.cure);
		return step->status;
	}
	admit_ignorance(step, error);
	return step->status;
}

int kernel_error__foresee(struct error *error)
{
	if (prctl(PR_GET_SECCOMP) <= 0 ||
	    (restrictions__try_call(SYS_bpf) != CALL_KILLS &&
	     restrictions__try_call(SYS_perf_event_open) != CALL_KILLS))
		return 0;
	return kernel_error__explain(&(struct failed_step){ .status = -EPERM, .action = "use BPF" },
				     error);
}
