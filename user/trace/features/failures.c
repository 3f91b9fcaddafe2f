/* Under --diagnose, keeps the evidence of each failure until the next drain. */
#include "diagnose/capture.h"
#include "diagnose/excerpt.h"
#include "map_entries.h"
#include "rbloupe.skel.h"
#include "trace/kernel/programs.h"
#include "trace/processes/process_table.h"
#include "util/log.h"

/* Evidence is freed once it has been emitted. */
struct kept_failures {
	const struct trace *trace;
	struct kept_failure {
		struct evidence *evidence;
		const struct known_binary *binary; /* of a walk, as is the stack */
		uint64_t stack;
	} items[MAX_KEPT_FAILURES];
	size_t count, emitted, files;
	uint64_t outside_kernel;    /* kept or not */
	bool is_kept[MAX_BINARIES]; /* what a binary failed at */
};

static void configure(struct program_setup *setup, const struct tracer_options *options)
{
	setup->settings->diagnose = options->diagnose;
	if (options->diagnose)
		bpf_map__set_max_entries(setup->bpf->maps.walk_logs, setup->settings->walk_slots);
}

static void describe_options(struct event_start *start, const struct tracer_options *options)
{
	start->diagnose = options->diagnose;
}

/* It is on without --diagnose too, to advise that option. */
static void *open_failures(const struct trace *trace)
{
	if (trace->options.diagnose)
		catalog__keep_all(trace->catalog);
	return COPY_OF((struct kept_failures){ .trace = trace });
}

static void close_failures(void *state)
{
	struct kept_failures *failures = state;

	for (size_t i = 0; i < failures->count; i++)
		cleanup_evidence(&failures->items[i].evidence);
}

/* Takes over the evidence, which is NULL if it could not be made. */
static bool keep(struct kept_failures *failures, struct kept_failure failure, pid_t pid)
{
	if (!failure.evidence)
		return false;
	log__debug("kept a failure in %s: %s", failure.evidence->binary,
		   failure.evidence->error.what);
	failure.evidence->pid = pid;
	failures->items[failures->count++] = failure;
	return true;
}

static void take_record(void *state, struct ruby_process *process, const void *record, size_t size)
{
	struct kept_failures *failures = state;
	const struct walk_log *log = record;
	struct live_vm vm = process__vm(process);

	(void)size;
	if (log->type == RECORD_WALK_LOG && failures->count < MAX_KEPT_FAILURES)
		keep(failures,
		     (struct kept_failure){ capture__walk(log, &vm, process->binary->path),
					    process->binary, log->stack },
		     process->pid);
}

/* Counts a failure in user space, and says whether there is room for it. */
static bool admit(struct kept_failures *failures)
{
	failures->outside_kernel++;
	return failures->count < MAX_KEPT_FAILURES;
}

static void add_layout(struct kept_failures *failures, struct ruby_process *process)
{
	struct known_binary *binary = process->binary;
	struct live_vm vm = process__vm(process);
	struct kept_failure failure = { 0 };

	if (!admit(failures))
		return;
	failure.evidence = capture__layout(binary->ruby, &vm, binary->path);
	failures->is_kept[binary->id] = keep(failures, failure, process->pid);
}

/* If it could not be analysed, or lacks probe sites. */
static void add_binary(struct kept_failures *failures, const struct known_binary *binary)
{
	const char *error =
		binary->ruby ? ruby_binary__site_failure(binary->ruby) : binary->refusal.what;
	enum failure_kind kind = binary->ruby ? FAILURE_PROBE_SITES : FAILURE_BINARY;
	struct kept_failure failure = { 0 };

	if (!error || binary->id == STAND_IN_ID || !admit(failures) ||
	    failures->files == MAX_KEPT_FILES)
		return;
	failure.evidence = excerpt__take(kind, binary->contents, binary->path, error);
	failures->is_kept[binary->id] = keep(failures, failure, 0);
	failures->files += failures->is_kept[binary->id];
}

static void binary_judged(void *state, struct known_binary *binary, struct ruby_process *process)
{
	struct kept_failures *failures = state;
	const struct tracer_options *options = &failures->trace->options;

	if (!options->diagnose) {
		binary->advice = "`record --diagnose` keeps what was read, for a bug report";
		return;
	}
	if (process)
		add_layout(failures, process);
	else if (binary->refused || options->exits != EXITS_OFF)
		add_binary(failures, binary);
	binary->advice = failures->is_kept[binary->id]
				 ? "--diagnose has kept what was read, for `rbloupe replay`"
				 : "--diagnose could not keep what was read";
}

static void drained(void *state)
{
	struct kept_failures *failures = state;
	const struct trace *trace = failures->trace;
	uint64_t total = failures->outside_kernel;

	for (; failures->emitted < failures->count; failures->emitted++) {
		struct kept_failure *failure = &failures->items[failures->emitted];
		bool has_names = failure->binary && failure->binary->verified;

		evidence__emit(failure->evidence,
			       has_names ? dictionary__use_stack(trace->dictionary, failure->stack)
					 : 0,
			       trace->listeners);
		cleanup_evidence(&failure->evidence);
	}
	/* Until the end, a failed walk's log may still be on its way. */
	if (!trace->finishing)
		return;
	for (size_t i = 0; i < WALK_ERROR_COUNT; i++)
		total += trace->shared->failed_walks[i];
	if (total > failures->count)
		listeners__emit(trace->listeners,
				EVENT(failures_left_out, .count = total - failures->count));
}

static void count_failures(void *state, size_t *count)
{
	*count += ((struct kept_failures *)state)->count;
}

const struct feature failures_feature = {
	.configure = configure,
	.describe_options = describe_options,
	.open = open_failures,
	.close = close_failures,
	.record = take_record,
	.drained = drained,
	.binary_judged = binary_judged,
	.count_failures = count_failures,
};
