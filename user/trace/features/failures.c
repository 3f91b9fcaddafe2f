/* Under --diagnose, keeps the evidence of each failure until the next drain. */
#include "diagnose/capture.h"
#include "diagnose/excerpt.h"
#include "trace/session.h"
#include "util/log.h"

/* Takes over the evidence, which is NULL if it could not be made. */
static bool keep(struct tracer *tracer, struct kept_failure failure, pid_t pid)
{
	struct failures *failures = &tracer->failures;

	if (!failure.evidence)
		return false;
	log__debug("kept a failure in %s: %s", failure.evidence->binary,
		   failure.evidence->error.what);
	failure.evidence->pid = pid;
	failures->items[failures->count++] = failure;
	return true;
}

void failures__add_walk(struct tracer *tracer, struct process *process, const struct walk_log *log)
{
	struct live_vm vm = process__vm(process);

	if (tracer->failures.count < MAX_KEPT_FAILURES)
		keep(tracer,
		     (struct kept_failure){ capture__walk(log, &vm, process->binary->path),
					    process->binary, log->stack },
		     process->pid);
}

/* Counts a failure in user space, and says whether there is room for it. */
static bool admit(struct tracer *tracer)
{
	tracer->failures.outside_kernel += tracer->options.diagnose;
	return tracer->options.diagnose && tracer->failures.count < MAX_KEPT_FAILURES;
}

void failures__add_layout(struct tracer *tracer, struct process *process)
{
	struct known_binary *binary = process->binary;
	struct live_vm vm = process__vm(process);

	if (admit(tracer))
		binary->failure_kept =
			keep(tracer,
			     (struct kept_failure){
				     .evidence = capture__layout(binary->ruby, &vm, binary->path) },
			     process->pid);
}

void failures__add_binary(struct tracer *tracer, struct known_binary *binary)
{
	const char *error =
		binary->ruby ? ruby_binary__site_failure(binary->ruby) : binary->refusal.what;
	enum failure_kind kind = binary->ruby ? FAILURE_PROBE_SITES : FAILURE_BINARY;

	/* The last entry of the catalog was never analysed. */
	if (!error || binary->id == MAX_BINARIES - 1 || !admit(tracer) ||
	    tracer->failures.files == MAX_KEPT_FILES)
		return;
	binary->failure_kept =
		keep(tracer,
		     (struct kept_failure){ .evidence = excerpt__take(kind, binary->contents,
								      binary->path, error) },
		     0);
	tracer->failures.files += binary->failure_kept;
}

const char *failures__advice(const struct tracer *tracer, const struct known_binary *binary)
{
	if (!tracer->options.diagnose)
		return "`record --diagnose` keeps what was read, for a bug report";
	return binary->failure_kept ? "--diagnose has kept what was read, for `rbloupe replay`"
				    : "--diagnose could not keep what was read";
}

void failures__emit(struct tracer *tracer)
{
	struct failures *failures = &tracer->failures;
	uint64_t total = failures->outside_kernel;

	for (; failures->emitted < failures->count; failures->emitted++) {
		struct kept_failure *failure = &failures->items[failures->emitted];
		bool has_names = failure->binary && failure->binary->verified;

		evidence__emit(failure->evidence,
			       has_names ? dictionary__use_stack(tracer->dictionary, failure->stack)
					 : 0,
			       tracer->listeners);
		cleanup_evidence(&failure->evidence);
	}
	/* Until the end, a failed walk's log may still be on its way. */
	if (!tracer->finishing)
		return;
	for (size_t i = 0; i < WALK_ERROR_COUNT; i++)
		total += tracer->programs.shared->failed_walks[i];
	if (total > failures->count)
		listeners__emit(tracer->listeners,
				EVENT(failures_left_out, .count = total - failures->count));
}

void failures__free(struct failures *failures)
{
	for (size_t i = 0; i < failures->count; i++)
		cleanup_evidence(&failures->items[i].evidence);
}
