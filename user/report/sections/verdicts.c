#include "report/sections/verdicts.h"

#include "analysis/jit/jit_verdict.h"
#include "report/cells.h"
#include "report/values.h"
#include "util/text.h"

static json_t *in_words(const char *tone, const char *headline, const char *detail)
{
	return json_pack("{ssssss}", "headline", headline, "detail", detail, "tone", tone);
}

json_t *verdicts__jit(const struct profile *profile, const struct process_list *processes)
{
#define AS_WORD(name, word) word,
	static const char *const words[] = { JIT_ANSWERS(AS_WORD) };
	struct jit_verdict verdict = jit_verdict__of(profile, processes);
	__cleanup(cleanup_free) char *headline = jit_verdict__headline(&verdict);
	__cleanup(cleanup_free) char *detail = jit_verdict__detail(&verdict);
	json_t *object = in_words(jit_answer__tone(verdict.answer), headline, detail);
	bool has_share = verdict.share.kind != FIGURE_UNKNOWN;

	PUT(object, "verdict", json_string(words[verdict.answer]));
	if (has_share)
		PUT(object, "compiled_percent", values__real(verdict.share.value, 2));
	else
		values__put_unknown(object, "compiled_percent",
				    "no sample was in Ruby code while a JIT was on");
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
	__cleanup(cleanup_free) char *headline = jit_verdict__headline(&verdict);

	fputs("\nIs the JIT doing its job?\n", out);
	text__wrapped(out, 2, "%s.", headline);
	cells__paragraph(out, 2, jit_verdict__detail(&verdict));
}

json_t *verdicts__slow(const struct profile *profile, const struct stack_weights *samples,
		       const struct origin_times *gems, const struct endpoint_times *endpoints,
		       const struct tally *entry_points)
{
	struct slow_verdict verdict =
		slow_verdict__of(profile, samples, gems, endpoints, entry_points);
	__cleanup(cleanup_free) char *headline = verdict.headline, *detail = verdict.detail;

	return in_words("unknown", headline, detail);
}
