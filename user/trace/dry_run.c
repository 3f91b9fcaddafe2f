#include "trace/dry_run.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "trace/features/exits/windows.h"
#include "trace/kernel/probes.h"

static bool fails(struct dry_run *dry_run, enum dry_run_step step, int status)
{
	dry_run->status = status;
	dry_run->failed = status ? step : STEP_NONE;
	return status != 0;
}

static bool starts(struct dry_run *dry_run, struct programs *programs,
		   const struct programs_options *options, unsigned int rate_hz)
{
	struct error *error = &dry_run->error;
	bool failed =
		fails(dry_run, STEP_LOAD, programs__load(programs, options, error)) ||
		fails(dry_run, STEP_SAMPLE, programs__start_sampling(programs, rate_hz, error));

	if (failed)
		programs__close(programs);
	else
		programs__stop_sampling(programs);
	return !failed;
}

/* On a file that no process maps. */
static int try_uprobe(const struct programs *programs)
{
	__cleanup(cleanup_fd) int file = memfd_create("rbloupe", MFD_CLOEXEC);
	__cleanup(probe_set__detach) struct probe_set *probes = NULL;

	if (file < 0 || ftruncate(file, getpagesize()))
		return -errno;
	return probe_set__attach_blank(&probes, programs->probes, file, 0, 0);
}

void dry_run__make(struct dry_run *dry_run, struct programs *programs, bool family_only,
		   unsigned int rate_hz)
{
	static const struct limits limits = DEFAULT_LIMITS;
	struct programs_options plain = { .limits = &limits,
					  .family_only = family_only,
					  .windows = true };
	struct programs_options full = plain;

	*programs = (struct programs){ 0 };
	*dry_run = (struct dry_run){ .bpf_call = restrictions__try_call(SYS_bpf),
				     .perf_call = restrictions__try_call(SYS_perf_event_open) };
	if (fails(dry_run, STEP_CALLS, dry_run->bpf_call || dry_run->perf_call ? -EPERM : 0))
		return;
	full.wall = full.native = full.compiles = true;
	if (!starts(dry_run, programs, &full, rate_hz)) {
		dry_run->options_error = dry_run->error;
		if (!starts(dry_run, programs, &plain, rate_hz))
			return;
	}
	dry_run->uprobe_status = try_uprobe(programs);
	dry_run->no_budget_reason = windows__calibrate(programs);
	dry_run->by_trace_events = programs->by_trace_events;
	dry_run->counters_at_exit = programs->counters_at_exit;
	dry_run->counters_at_exec = programs->counters_at_exec;
}
