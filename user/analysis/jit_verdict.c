#include "analysis/jit_verdict.h"

#include "analysis/jit_stats.h"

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
	struct process_list one = { &process, 1 };
	uint64_t samples = 0;

	FOR_EACH_COUNT(count, &one, COUNTED_SAMPLES)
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

/* Its range must rule out the opposite answer. */
static bool is_telling(const struct jit_verdict *verdict)
{
	return verdict->compiled + verdict->interpreted >= FEWEST_SAMPLES &&
	       (verdict->share.low >= POOR_PERCENT || verdict->share.high < GOOD_PERCENT);
}

bool jit_verdict__has_good_share(const struct jit_verdict *verdict)
{
	return is_telling(verdict) && verdict->share.value >= GOOD_PERCENT;
}

/* The compiler takes a part of the time that matters, and more than either kind of Ruby code. */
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
	if (jit_verdict__has_good_share(verdict))
		return JIT_ANSWER_YES;
	if (verdict->samples && verdict->left.high <= LITTLE_PERCENT)
		return verdict->compiled > verdict->interpreted ? JIT_ANSWER_YES
								: JIT_ANSWER_LITTLE_TO_GAIN;
	if (!is_telling(verdict))
		return JIT_ANSWER_TOO_FEW_SAMPLES;
	return verdict->share.value >= POOR_PERCENT ? JIT_ANSWER_PARTLY : JIT_ANSWER_NO;
}

struct jit_verdict jit_verdict__of(const struct profile *profile,
				   const struct process_list *processes)
{
	struct jit_verdict verdict = { 0 };
	enum jit_answer without = JIT_ANSWER_UNKNOWN;
	uint64_t samples_off = 0;

	for (size_t i = 0; i < processes->count; i++) {
		const struct process *process = processes->items[i];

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
