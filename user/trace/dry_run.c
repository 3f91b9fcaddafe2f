#include "trace/dry_run.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "trace/feature_table.h"
#include "trace/kernel/trap_cost.h"

static bool fails(struct dry_run *dry_run, enum dry_run_step step, int status)
{
	dry_run->status = status;
	dry_run->failed = status ? step : STEP_NONE;
	return status != 0;
}

/* Returns the programs, idle, or NULL if a step fails. */
static struct programs *try_start(struct dry_run *dry_run, const struct tracer_options *tracing,
				  bool family_only)
{
	struct programs_options options = { tracing, feature_table__configure, family_only,
					    .whole_host = true };
	struct error *error = &dry_run->error;
	struct programs *programs;

	if (fails(dry_run, STEP_LOAD, programs__load(&programs, &options, error)) ||
	    fails(dry_run, STEP_SAMPLE,
		  programs__start_sampling(programs, tracing->rate_hz, error))) {
		programs__close(programs);
		return NULL;
	}
	programs__stop_sampling(programs);
	return programs;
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

struct programs *dry_run__make(struct dry_run *dry_run, bool family_only, unsigned int rate_hz)
{
	struct tracer_options plain = { .rate_hz = rate_hz, .limits = DEFAULT_LIMITS },
			      full = plain;
	struct method_filter any = { 0 };
	struct programs *programs;

	*dry_run = (struct dry_run){ .bpf_call = restrictions__try_call(SYS_bpf),
				     .perf_call = restrictions__try_call(SYS_perf_event_open) };
	if (fails(dry_run, STEP_CALLS, dry_run->bpf_call || dry_run->perf_call ? -EPERM : 0))
		return NULL;
#define SET_OPTION(name) full.name = true;
	COUNTING_OPTIONS(SET_OPTION)
	full.rare_classes = true;
	full.compiles = &any;
	programs = try_start(dry_run, &full, family_only);
	if (!programs) {
		dry_run->options_error = dry_run->error;
		programs = try_start(dry_run, &plain, family_only);
	}
	if (!programs)
		return NULL;
	dry_run->uprobe_status = try_uprobe(programs);
	dry_run->no_budget_reason = trap_cost__measure(programs);
	dry_run->by_trace_events = programs->by_trace_events;
	dry_run->counters_at_exit = programs->copies_at_exit;
	dry_run->counters_at_exec = programs->copies_at_exec;
	return programs;
}
