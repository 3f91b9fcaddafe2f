#include "report/sections/verdicts.h"

#include <math.h>

#include "analysis/jit_verdict.h"
#include "profile/names.h"
#include "report/values.h"
#include "util/text.h"

/* A gem with less of the time is no answer to what is slow. */
#define NOTABLE_GEM_SHARE 0.05

static struct words percent(uint64_t part, uint64_t whole, int decimals)
{
	return words__percent((double)part, (double)whole, decimals);
}

static char *jit_headline(const struct jit_verdict *verdict)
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
	    (verdict->answer == JIT_ANSWER_YES && !jit_verdict__has_good_share(verdict)))
		return xasprintf("%s: the interpreter takes under %.0f%% of CPU time",
				 grades[verdict->answer], ceil(verdict->left.high));
	switch (verdict->answer) {
	case JIT_ANSWER_YES:
	case JIT_ANSWER_PARTLY:
	case JIT_ANSWER_NO:
		return xasprintf("%s: %s has %s of the time in Ruby code", grades[verdict->answer],
				 jits[verdict->jits], percent(verdict->compiled, in_ruby, 0).text);
	case JIT_ANSWER_WARMING_UP:
		return xasprintf("Not yet: compiling takes %s of CPU time, and compiled code %s",
				 percent(verdict->compiling, verdict->samples, 0).text,
				 percent(verdict->compiled, verdict->samples, 0).text);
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
		buffer__printf(detail,
			       " The other %s are in C code, GC, the compiler or the kernel.",
			       percent(verdict->samples - in_ruby, verdict->samples, 0).text);
}

static char *jit_detail(const struct jit_verdict *verdict)
{
	uint64_t all =
		verdict->samples + verdict->samples_before_jit + verdict->samples_without_jit;
	struct buffer detail = { 0 };

	if (verdict->answer == JIT_ANSWER_OFF)
		return xstrdup("Start Ruby with --yjit, or from 3.3 call RubyVM::YJIT.enable.");
	if (verdict->answer == JIT_ANSWER_NOT_BUILT_IN)
		return xstrdup("Use Ruby 3.3 or later, built with YJIT.");
	if (verdict->answer == JIT_ANSWER_UNKNOWN)
		return xstrdup("No process's JIT could be read.");
	add_evidence(&detail, verdict);
	if (verdict->without_jit)
		buffer__printf(&detail, " This leaves out %s with no JIT on",
			       words__count(verdict->without_jit, "process", "processes").text);
	if (verdict->samples_without_jit)
		buffer__printf(&detail, ", with %s of all samples",
			       percent(verdict->samples_without_jit, all, 0).text);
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

static const char *jit_tone(enum jit_answer answer)
{
	if (answer == JIT_ANSWER_YES || answer == JIT_ANSWER_LITTLE_TO_GAIN)
		return "good";
	return answer == JIT_ANSWER_TOO_FEW_SAMPLES || answer == JIT_ANSWER_UNKNOWN ? "unknown"
										    : "warn";
}

static json_t *in_words(const char *tone, const char *headline, const char *detail)
{
	return json_pack("{ssssss}", "headline", headline, "detail", detail, "tone", tone);
}

json_t *verdicts__jit(const struct profile *profile, const struct process_list *processes)
{
#define AS_WORD(name, word) word,
	static const char *const words[] = { JIT_ANSWERS(AS_WORD) };
	struct jit_verdict verdict = jit_verdict__of(profile, processes);
	__cleanup(cleanup_free) char *headline = jit_headline(&verdict);
	__cleanup(cleanup_free) char *detail = jit_detail(&verdict);
	json_t *object = in_words(jit_tone(verdict.answer), headline, detail);
	bool has_share = verdict.share.kind != FIGURE_UNKNOWN;

	PUT(object, "verdict", json_string(words[verdict.answer]));
	PUT(object, "compiled_percent",
	    has_share ? values__real(verdict.share.value, 2) : json_null());
	if (!has_share)
		PUT(object, "compiled_percent_reason",
		    json_string("no sample was in Ruby code while a JIT was on"));
	PUT(object, "interval",
	    has_share ? json_pack("[oo]", values__real(verdict.share.low, 2),
				  values__real(verdict.share.high, 2))
		      : json_null());
	PUT(object, "samples", values__count(verdict.samples));
	PUT(object, "jit_samples", values__count(verdict.compiled));
	PUT(object, "interpreter_samples", values__count(verdict.interpreted));
	return object;
}

void verdicts__write_jit(const struct profile *profile, const struct process_list *processes,
			 FILE *out)
{
	struct jit_verdict verdict = jit_verdict__of(profile, processes);
	__cleanup(cleanup_free) char *headline = jit_headline(&verdict);
	__cleanup(cleanup_free) char *detail = jit_detail(&verdict);

	fputs("\nIs the JIT doing its job?\n", out);
	text__wrapped(out, 2, "%s.", headline);
	text__wrapped(out, 2, "%s", detail);
}

/* The method with the most self time. */
static struct tally_row hottest(const struct profile *profile, const struct stack_weights *samples)
{
	__cleanup(cleanup_free) uint64_t *self = xcalloc(profile->frame_count, sizeof(*self));
	struct tally_row most = { 0 };

	for (uint32_t i = ROOT_STACK + 1; i < profile->stack_count; i++)
		self[profile__leaf(profile, i)->method] += samples->of_stack[i];
	for (size_t i = 0; i < profile->frame_count; i++)
		if (self[i] > most.count)
			most = (struct tally_row){ { i }, self[i] };
	return most;
}

static char *slow_name(const struct profile *profile, const struct frame *frame)
{
	if (profile__is_context_switch(profile, frame))
		return xstrdup("Sleeping and waking");
	return frame->kind == FRAME_C_METHOD ? xstrdup(profile__name(profile, frame->label))
					     : names__method(profile, frame);
}

static void add_top_gem(struct buffer *detail, const struct origin_times *gems, uint64_t samples)
{
	const struct origin_time *gem = gems->items, *end = gems->items + gems->count;

	while (gem < end && gem->kind != ORIGIN_GEM)
		gem++;
	if (gem < end && (double)gem->self >= NOTABLE_GEM_SHARE * (double)samples)
		buffer__printf(detail, " Top gem: %s, %s.", gem->name,
			       percent(gem->self, samples, 1).text);
}

static void add_top_entry_point(struct buffer *detail, const struct profile *profile,
				const struct tally *entries)
{
	for (size_t i = 0; i < entries->count; i++) {
		const struct tally_row *entry = &entries->rows[i];
		__cleanup(cleanup_free) char *name = NULL;

		if (entry->key[0] == NO_ENTRY_POINT ||
		    profile->frames[entry->key[0]].kind != FRAME_RUBY)
			continue;
		name = names__method(profile, &profile->frames[entry->key[0]]);
		buffer__printf(detail, " Top entry point: %s, %s.", name,
			       percent(entry->count, entries->total, 1).text);
		return;
	}
}

json_t *verdicts__slow(const struct profile *profile, const struct stack_weights *samples,
		       const struct origin_times *gems, const struct tally *entry_points)
{
	struct tally_row top = hottest(profile, samples);
	const struct frame *frame = &profile->frames[top.key[0]];
	__cleanup(cleanup_free) char *name = slow_name(profile, frame), *headline = NULL;
	__cleanup(buffer__free) struct buffer detail = { 0 };

	if (!samples->total)
		return in_words("unknown", "No samples",
				"No traced Ruby was caught running on a CPU.");
	headline = xasprintf("%s takes %s of CPU time", name,
			     percent(top.count, samples->total, 1).text);
	if (profile__is_context_switch(profile, frame))
		buffer__add(&detail, " " CONTEXT_SWITCH_MEANING);
	add_top_gem(&detail, gems, samples->total);
	add_top_entry_point(&detail, profile, entry_points);
	return in_words("unknown", headline, buffer__string(&detail) + (detail.length > 0));
}
