#include "analysis/jit/jit_verdict.h"

#include <math.h>

#include "analysis/jit/jit_stats.h"

#define GOOD_PERCENT 90
#define POOR_PERCENT 50
/* Of all CPU time. An interpreter that surely takes less is not worth any tuning. */
#define LITTLE_PERCENT 5
#define FEWEST_SAMPLES 10

static bool is_off(const struct process *process)
{
	return process__runs_no_jit(process) && process->jit_built_in;
}

/* Ruby loads RubyGems before the program, once, and no JIT is at work yet. */
static bool is_ruby_starting(const struct profile *profile, uint32_t stack)
{
	while (profile->stacks[stack].caller != ROOT_STACK)
		stack = profile->stacks[stack].caller;
	return strcmp(profile__name(profile, profile__leaf(profile, stack)->path),
		      "<internal:gem_prelude>") == 0;
}

static uint64_t interpreted_at_start(const struct profile *profile, const struct process *process)
{
	uint64_t samples = 0;

	FOR_EACH_COUNT(count, ALONE(process), COUNTED_SAMPLES)
		if (count->key.kind == PLACE_INTERPRETER &&
		    is_ruby_starting(profile, count->key.stack))
			samples += count->amount;
	return samples;
}

static void add_process(struct jit_verdict *verdict, const struct profile *profile,
			const struct process *process)
{
	const uint64_t *all = process->samples;
	uint64_t before[PLACE_COUNT];

	memcpy(before, process->samples_before_jit, sizeof(before));
	if (!before[PLACE_INTERPRETER])
		before[PLACE_INTERPRETER] = interpreted_at_start(profile, process);
	verdict->with_jit++;
	verdict->jits |= process__runs_zjit(process) ? RUNS_ZJIT : RUNS_YJIT;
	verdict->compiled += all[PLACE_JIT] - before[PLACE_JIT];
	verdict->interpreted += all[PLACE_INTERPRETER] - before[PLACE_INTERPRETER];
	verdict->compiling += all[PLACE_JIT_COMPILE] - before[PLACE_JIT_COMPILE];
	for (size_t place = 0; place < PLACE_COUNT; place++) {
		verdict->samples += all[place] - before[place];
		verdict->samples_before_jit += before[place];
	}
}

/* Whether the share is known well enough: its range must not be both poor and good. */
static bool is_conclusive(const struct jit_verdict *verdict)
{
	return verdict->compiled + verdict->interpreted >= FEWEST_SAMPLES &&
	       (verdict->share.low >= POOR_PERCENT || verdict->share.high < GOOD_PERCENT);
}

/* The answer can be yes without a good share, if the interpreter takes little time. */
static bool has_good_share(const struct jit_verdict *verdict)
{
	return is_conclusive(verdict) && verdict->share.value >= GOOD_PERCENT;
}

/* The compiler takes a notable share, and more than compiled or interpreted code does. */
static bool is_warming_up(const struct jit_verdict *verdict)
{
	return verdict->compiling >= FEWEST_SAMPLES && verdict->compiling > verdict->compiled &&
	       verdict->compiling > verdict->interpreted &&
	       100 * verdict->compiling > LITTLE_PERCENT * verdict->samples;
}

static enum jit_answer answer_by_samples(const struct jit_verdict *verdict)
{
	if (is_warming_up(verdict))
		return JIT_ANSWER_WARMING_UP;
	if (has_good_share(verdict))
		return JIT_ANSWER_YES;
	if (verdict->samples && verdict->left.high <= LITTLE_PERCENT)
		return verdict->compiled > verdict->interpreted ? JIT_ANSWER_YES
								: JIT_ANSWER_LITTLE_TO_GAIN;
	if (!is_conclusive(verdict))
		return JIT_ANSWER_TOO_FEW_SAMPLES;
	return verdict->share.value >= POOR_PERCENT ? JIT_ANSWER_PARTLY : JIT_ANSWER_NO;
}

struct jit_verdict jit_verdict__of(const struct profile *profile,
				   const struct process_list *processes)
{
	struct jit_verdict verdict = { 0 };
	enum jit_answer without = JIT_ANSWER_UNKNOWN;
	uint64_t samples_off = 0;

	FOR_EACH_PROCESS(process, processes) {
		if (process->jit[0]) {
			add_process(&verdict, profile, process);
			continue;
		}
		verdict.without_jit++;
		verdict.samples_without_jit += process->totals[COUNTED_SAMPLES];
		if (is_off(process)) {
			without = JIT_ANSWER_OFF;
			samples_off += process->totals[COUNTED_SAMPLES];
		} else if (process->jit_told && without != JIT_ANSWER_OFF) {
			without = JIT_ANSWER_NOT_BUILT_IN;
		}
	}
	verdict.share =
		figure__share(verdict.compiled, verdict.compiled + verdict.interpreted, MARGIN_95);
	verdict.left = figure__share(verdict.interpreted, verdict.samples, MARGIN_95);
	verdict.answer = verdict.with_jit ? answer_by_samples(&verdict) : without;
	if (verdict.with_jit && jit_stats__out_of_memory(profile, processes))
		verdict.answer = JIT_ANSWER_OUT_OF_MEMORY;
	/* An idle process with a JIT must not hide that the busy ones could have one. */
	if (verdict.answer == JIT_ANSWER_TOO_FEW_SAMPLES && samples_off > verdict.samples)
		verdict.answer = JIT_ANSWER_OFF;
	return verdict;
}

char *jit_verdict__headline(const struct jit_verdict *verdict)
{
	static const char *const jits[] = {
		[RUNS_YJIT] = "YJIT", [RUNS_ZJIT] = "ZJIT", [RUNS_EITHER] = "the JIT"
	};
	static const char *const grades[] = {
		[JIT_ANSWER_YES] = "Yes",
		[JIT_ANSWER_PARTLY] = "Partly",
		[JIT_ANSWER_NO] = "No",
		[JIT_ANSWER_LITTLE_TO_GAIN] = "Little to gain",
	};
	uint64_t in_ruby = verdict->compiled + verdict->interpreted;

	if (verdict->answer == JIT_ANSWER_LITTLE_TO_GAIN ||
	    (verdict->answer == JIT_ANSWER_YES && !has_good_share(verdict)))
		return xasprintf("%s: the interpreter takes under %.0f%% of CPU time",
				 grades[verdict->answer], ceil(verdict->left.high));
	switch (verdict->answer) {
	case JIT_ANSWER_YES:
	case JIT_ANSWER_PARTLY:
	case JIT_ANSWER_NO:
		return xasprintf("%s: %s has %s of the time in Ruby code", grades[verdict->answer],
				 jits[verdict->jits],
				 words__percent(verdict->compiled, in_ruby, 0).text);
	case JIT_ANSWER_WARMING_UP:
		return xasprintf("Not yet: compiling takes %s of CPU time, and compiled code %s",
				 words__percent(verdict->compiling, verdict->samples, 0).text,
				 words__percent(verdict->compiled, verdict->samples, 0).text);
	case JIT_ANSWER_OUT_OF_MEMORY:
		return xstrdup("YJIT is out of memory");
	case JIT_ANSWER_TOO_FEW_SAMPLES:
		return xstrdup("Too few samples to judge");
	case JIT_ANSWER_OFF:
		return xstrdup(verdict->with_jit ? "The JIT is off in the busy processes"
						 : "The JIT is off");
	case JIT_ANSWER_NOT_BUILT_IN:
		return xstrdup("This Ruby has no JIT that can be traced");
	default:
		return xstrdup("Not known");
	}
}

static void add_evidence(struct buffer *detail, const struct jit_verdict *verdict)
{
	uint64_t in_ruby = verdict->compiled + verdict->interpreted;

	if (!verdict->samples) {
		buffer__add(detail, "No sample was taken while a JIT was on.");
		return;
	}
	buffer__printf(detail, "%s in JIT code and %s in the interpreter",
		       words__count(verdict->compiled, "sample", "samples").text,
		       words__number(verdict->interpreted).text);
	if (in_ruby && verdict->share.high - verdict->share.low >= 1)
		buffer__printf(detail, ", so likely %.0f%% to %.0f%% is compiled",
			       verdict->share.low, verdict->share.high);
	buffer__add(detail, ".");
	if (verdict->samples > in_ruby)
		buffer__printf(
			detail, " The other %s are in C code, GC, the compiler or the kernel.",
			words__percent(verdict->samples - in_ruby, verdict->samples, 0).text);
}

char *jit_verdict__detail(const struct jit_verdict *verdict)
{
	uint64_t all =
		verdict->samples + verdict->samples_before_jit + verdict->samples_without_jit;
	struct buffer detail = { 0 };

	if (verdict->answer == JIT_ANSWER_OFF)
		return xstrdup(ADVICE_ENABLE_JIT);
	if (verdict->answer == JIT_ANSWER_NOT_BUILT_IN)
		return xstrdup(ADVICE_GET_JIT);
	if (verdict->answer == JIT_ANSWER_UNKNOWN)
		return xstrdup("No process's JIT could be read.");
	add_evidence(&detail, verdict);
	if (verdict->without_jit)
		buffer__printf(&detail, " This leaves out %s with no JIT on",
			       words__count(verdict->without_jit, "process", "processes").text);
	if (verdict->samples_without_jit)
		buffer__printf(&detail, ", with %s of all samples",
			       words__percent(verdict->samples_without_jit, all, 0).text);
	buffer__add(&detail, verdict->without_jit ? "." : "");
	if (verdict->samples_before_jit)
		buffer__printf(&detail, " It does not count %s from before the JIT was at work.",
			       words__count(verdict->samples_before_jit, "sample", "samples").text);
	if (verdict->answer == JIT_ANSWER_WARMING_UP)
		buffer__add(&detail, " A JIT pays off only in a process that runs for longer.");
	if (verdict->answer == JIT_ANSWER_TOO_FEW_SAMPLES)
		buffer__add(&detail, " Record for longer, or under more load.");
	return buffer__take(&detail);
}

const char *jit_answer__tone(enum jit_answer answer)
{
	if (answer == JIT_ANSWER_YES || answer == JIT_ANSWER_LITTLE_TO_GAIN)
		return "good";
	return answer == JIT_ANSWER_TOO_FEW_SAMPLES || answer == JIT_ANSWER_UNKNOWN ? "unknown"
										    : "warn";
}

char *jit_verdict__memory_warning(const struct profile *profile,
				  const struct process_list *processes)
{
	size_t full = jit_stats__out_of_memory(profile, processes);
	char where[64] = "";

	if (!full)
		return NULL;
	if (processes->count > 1)
		snprintf(where, sizeof(where), " in %zu of %zu processes", full, processes->count);
	return xasprintf(
		"YJIT has run out of code memory%s, and compiles nothing more. " ADVICE_MORE_MEMORY,
		where);
}
