#include "analysis/jit/compiles.h"

#include <stdlib.h>

#include "util/number_map.h"

static const char *why_not_recorded(const struct profile *profile, const struct process *process)
{
	const struct compile_recording *recording = &process->compiles;

	if (!profile->compiles.filter)
		return "the recording was made without --compiles";
	if (!recording->reason)
		return "the recording does not say that they were recorded";
	if (recording->reason[0])
		return recording->reason;
	return process__runs_no_jit(process) ? "the JIT is off" : NULL;
}

static const char *why_not_all(const struct profile *profile, const struct process *process)
{
	if (process->compiles.missed)
		return "its JIT ran while its probes were not in";
	if (profile->lost[LOSS_COMPILES])
		return "some compilations were lost";
	return profile__is_complete(profile) ? NULL : "the recording is incomplete";
}

struct compile_coverage compiles__coverage(const struct profile *profile,
					   const struct process *process)
{
	const struct compile_recording *recording = &process->compiles;
	const char *reason = why_not_recorded(profile, process);
	const char *unknown = process__runs_zjit(process) ? recording->zjit_invalidations_reason
							  : recording->yjit_invalidations_reason;

	return (struct compile_coverage){ .recorded = !reason || recording->count,
					  .reason = reason ?: why_not_all(profile, process),
					  .invalidations_reason = !unknown     ? reason
								  : unknown[0] ? unknown
									       : NULL };
}

static int by_time(const void *a, const void *b)
{
	const struct compile *one = *(const struct compile *const *)a,
			     *other = *(const struct compile *const *)b;

	return COMPARE(one->at_ns, other->at_ns) ?: COMPARE(one, other);
}

struct compile_list compiles__of(const struct profile *profile,
				 const struct process_list *processes)
{
	struct compile_list list = { 0 };
	size_t capacity = 0;

	FOR_EACH_PROCESS(process, processes)
		for (size_t i = 0; i < process->compiles.count; i++)
			ARRAY_PUSH(list.items, list.count, capacity,
				   &profile->compiles.items[process->compiles.indexes[i]]);
	SORT(list.items, list.count, by_time);
	return list;
}

void compile_list__free(struct compile_list *list)
{
	free(list->items);
}

static uint32_t ruby_method_of(const struct profile *profile, uint32_t stack)
{
	return profile__leaf(profile, profile__ruby_stack(profile, stack))->method;
}

/* An exception can leave a compilation unfinished too, but then the thread has moved on. */
const struct compile *compiles__crashed_in(const struct profile *profile,
					   const struct process *process)
{
	const struct crash *crash = &process->crash;

	if (!crash->signal || crash->thread == UNKNOWN_THREAD ||
	    crash->compiler == COMPILER_OUTSIDE)
		return NULL;
	for (size_t i = process->compiles.count; i-- > 0;) {
		const struct compile *compile =
			&profile->compiles.items[process->compiles.indexes[i]];

		if (compile->outcome == COMPILE_OUTCOME_UNFINISHED &&
		    compile->at_ns <= crash->at_ns &&
		    profile->threads[compile->thread].tid == profile->threads[crash->thread].tid &&
		    (crash->stack == ROOT_STACK || ruby_method_of(profile, crash->stack) ==
							   ruby_method_of(profile, compile->stack)))
			return compile;
	}
	return NULL;
}

static int64_t change_of(const struct profile *profile, const struct compile *compile,
			 const char *counter)
{
	for (size_t i = 0; i < compile->change_count; i++) {
		const struct compile_change *change =
			&profile->compiles.changes[compile->first_change + i];

		if (!change->is_perf && strcmp(profile__name(profile, change->name), counter) == 0)
			return change->change;
	}
	return 0;
}

void compile_totals__add(struct compile_totals *totals, const struct profile *profile,
			 const struct compile *compile)
{
	totals->first = totals->first ?: compile;
	totals->count++;
	totals->failed += compile->outcome == COMPILE_OUTCOME_FAILED;
	totals->invalidated += compile->invalidations > 0;
	totals->unmeasured += !compile->has_counters;
	totals->unsized += !compile->has_bytes;
	totals->time_ns += compile->time_ns;
	totals->blocks += change_of(profile, compile, "compiled_block_count");
	totals->bytes += compile->inline_bytes + compile->outlined_bytes;
}

static int slowest_first(const void *a, const void *b)
{
	const struct compile_totals *one = a, *other = b;

	return COMPARE(other->time_ns, one->time_ns) ?: COMPARE(one->first, other->first);
}

struct compile_totals *compiles__by_method(const struct profile *profile,
					   const struct compile_list *list, size_t *count)
{
	__cleanup(number_map__free) struct number_map row_of_method = { 0 };
	struct compile_totals *rows = xcalloc(list->count + 1, sizeof(*rows));

	*count = 0;
	for (size_t i = 0; i < list->count; i++) {
		uint64_t method = compile__frame(profile, list->items[i])->method + 1ULL;
		uint32_t row = number_map__get(&row_of_method, method) ?: ++*count;

		number_map__set(&row_of_method, method, row);
		compile_totals__add(&rows[row - 1], profile, list->items[i]);
	}
	SORT(rows, *count, slowest_first);
	return rows;
}
