#include "recompile/verdicts.h"

#include <inttypes.h>

#include "report/table.h"

#define AS_WORDS(name, key, words) (words),

static const char *const figure_names[] = { RESULT_FIGURES(AS_WORDS) };

/* One side of a comparison: the recording if `rerun` is NULL. */
static const struct result *result_of(const struct batch *batch, const struct rerun *rerun,
				      size_t index)
{
	if (!rerun)
		return &batch->cases->compilations[index].recorded;
	return rerun->repeats[index].has_result ? &rerun->repeats[index].result : NULL;
}

static bool differs_in(const struct result *known, const struct result *other, size_t figure)
{
	return known->has[figure] &&
	       (!other->has[figure] || known->figures[figure] != other->figures[figure]);
}

static bool differs(const struct result *known, const struct result *other)
{
	for (size_t i = 0; i < RESULT_FIGURE_COUNT; i++)
		if (differs_in(known, other, i))
			return true;
	return strcmp(known->outcome, other->outcome) != 0;
}

/* A figure of the new code that is not known of the old, or RESULT_FIGURE_COUNT. */
static size_t unknown_figure(const struct result *known, const struct result *other)
{
	for (size_t i = 0; strcmp(known->outcome, "compiled") == 0 && i < RESULT_FIGURE_COUNT; i++)
		if (other->has[i] && !known->has[i])
			return i;
	return RESULT_FIGURE_COUNT;
}

static enum verdict verdict_of(const struct result *known, const struct result *other)
{
	if (!known || !other || !known->outcome[0])
		return VERDICT_UNREPLAYABLE;
	if (differs(known, other))
		return VERDICT_DIFFERS;
	return unknown_figure(known, other) < RESULT_FIGURE_COUNT ? VERDICT_UNREPLAYABLE
								  : VERDICT_MATCHES;
}

struct judgement {
	enum verdict verdict;
	size_t first; /* the compilation that decided it */
	size_t others;
};

static struct judgement judge(const struct batch *batch, const struct method_case *method,
			      const struct rerun *before, const struct rerun *after)
{
	struct judgement judgement = { VERDICT_MATCHES, 0, 0 };

	for (size_t i = 0; i < method->count; i++) {
		size_t index = method->compilations[i];
		enum verdict verdict =
			verdict_of(result_of(batch, before, index), result_of(batch, after, index));

		if (verdict == VERDICT_MATCHES)
			continue;
		if (judgement.verdict == VERDICT_MATCHES)
			judgement = (struct judgement){ verdict, index, 0 };
		else
			judgement.others++;
	}
	return judgement;
}

/* A compilation that failed has no exits. */
static bool is_known(const struct result *result, size_t figure)
{
	return result->has[figure] ||
	       (figure == RESULT_EXITS && strcmp(result->outcome, "failed") == 0);
}

/* Of two figures, which may be the same one. */
static void add_sum(struct buffer *text, const struct batch *batch,
		    const struct method_case *method, const struct rerun *rerun,
		    enum result_figure first, enum result_figure last)
{
	bool has_any = false, has_all = true;
	int64_t sum = 0;

	for (size_t i = 0; i < method->count; i++) {
		const struct result *result = result_of(batch, rerun, method->compilations[i]);

		has_all &= result != NULL;
		for (size_t figure = first; result && figure <= last; figure++) {
			has_any |= result->has[figure];
			has_all &= is_known(result, figure);
			sum += result->has[figure] ? result->figures[figure] : 0;
		}
	}
	if (has_any && has_all)
		buffer__printf(text, "%" PRId64, sum);
	else
		buffer__add(text, "n/a");
}

static void add_row(struct table *table, const struct batch *batch,
		    const struct method_case *method, const struct rerun *before,
		    const struct rerun *after, enum verdict verdict)
{
	static const char *const verdicts[] = { "matches", "differs", "not replayed" };
	static const enum result_figure columns[][2] = { { RESULT_BLOCKS, RESULT_BLOCKS },
							 { RESULT_BRANCHES, RESULT_BRANCHES },
							 { RESULT_INLINE_BYTES,
							   RESULT_OUTLINED_BYTES },
							 { RESULT_EXITS, RESULT_EXITS } };

	table__cell(table, verdicts[verdict]);
	table__cell(table, words__number(method->count).text);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		struct buffer text = { 0 };

		add_sum(&text, batch, method, before, columns[i][0], columns[i][1]);
		buffer__add(&text, " / ");
		add_sum(&text, batch, method, after, columns[i][0], columns[i][1]);
		if (strcmp(text.bytes, "n/a / n/a") == 0)
			buffer__truncate(&text, strlen("n/a"));
		table__take_cell(table, buffer__take(&text));
	}
	table__take_cell(table, xasprintf("%s%s", method->label, method->clause));
}

static struct table new_table(void)
{
	struct table table = { .indent = 2, .width = SIZE_MAX / 2 };

	table__column(&table, "RESULT", COLUMN_TEXT);
	table__columns(&table, WORDS("CALLS", "BLOCKS", "BRANCHES", "BYTES", "EXITS"),
		       COLUMN_NUMBER);
	table__column(&table, "METHOD", COLUMN_TEXT);
	return table;
}

static void add_differences(struct buffer *text, const struct result *recorded,
			    const struct repeat *repeat)
{
	const struct result *result = &repeat->result;

	if (strcmp(recorded->outcome, result->outcome) != 0) {
		buffer__printf(text, "it %s%s, and when recorded it %s", result->outcome,
			       strcmp(result->outcome, "crashed") == 0 ? repeat->dump ?: "" : "",
			       recorded->outcome);
		return;
	}
	for (size_t i = 0; i < RESULT_FIGURE_COUNT; i++)
		if (differs_in(recorded, result, i))
			buffer__printf(text, "%s%s %" PRId64 ", recorded %" PRId64,
				       text->length ? "; " : "", figure_names[i],
				       result->figures[i], recorded->figures[i]);
}

static void write_heading(FILE *out, const struct method_case *method)
{
	if (method->path[0])
		text__line(out, "  %s%s - %s:%" PRId64, method->label, method->clause, method->path,
			   method->line);
	else
		text__line(out, "  %s", method->label);
}

static void write_compilation(FILE *out, const struct compilation_case *compilation,
			      const char *rest)
{
	text__line(out, "    #%" PRIu64 ", %s at %04" PRId64 ": %s", compilation->compile,
		   compilation->trigger, compilation->position, rest);
}

static void write_reason(FILE *out, const struct batch *batch, const struct rerun *rerun,
			 struct judgement judgement)
{
	const struct compilation_case *compilation = &batch->cases->compilations[judgement.first];
	const struct repeat *repeat = &rerun->repeats[judgement.first];
	__cleanup(buffer__free) struct buffer text = { 0 };

	if (!compilation->recorded.outcome[0]) {
		text__line(out, "    Ingredient %" PRIu64 " cannot be read", compilation->number);
		return;
	}
	if (judgement.verdict == VERDICT_DIFFERS)
		add_differences(&text, &compilation->recorded, repeat);
	else if (repeat->has_result)
		buffer__printf(
			&text, "the recording does not have its %s",
			figure_names[unknown_figure(&compilation->recorded, &repeat->result)]);
	else
		buffer__add(&text, repeat->obstacle ?: rerun->trouble ?: "it was not reached");
	if (judgement.others)
		buffer__printf(&text, " (and %s)",
			       words__count(judgement.others, "later one", "later ones").text);
	write_compilation(out, compilation, buffer__string(&text));
}

void verdicts__write(FILE *out, const struct batch *batch, const struct rerun *rerun)
{
	struct table table = new_table();
	bool has_reasons = false;

	for (size_t i = 0; i < batch->count; i++) {
		enum verdict verdict = judge(batch, &batch->methods[i], NULL, rerun).verdict;

		add_row(&table, batch, &batch->methods[i], NULL, rerun, verdict);
	}
	table__finish(&table, out);
	for (size_t i = 0; i < batch->count; i++) {
		struct judgement judgement = judge(batch, &batch->methods[i], NULL, rerun);

		if (judgement.verdict == VERDICT_MATCHES)
			continue;
		if (!has_reasons)
			fputs("\nWhat diverged first\n", out);
		has_reasons = true;
		write_heading(out, &batch->methods[i]);
		write_reason(out, batch, rerun, judgement);
	}
}

void verdicts__count(const struct batch *batch, const struct rerun *reruns, size_t rerun_count,
		     size_t counts[VERDICT_COUNT])
{
	for (size_t i = 0; i < batch->count; i++) {
		enum verdict verdict = VERDICT_MATCHES;

		for (size_t j = 0; verdict == VERDICT_MATCHES && j < rerun_count; j++)
			verdict = judge(batch, &batch->methods[i], NULL, &reruns[j]).verdict;
		counts[verdict]++;
	}
}

void verdicts__write_dumps(FILE *out, const struct batch *batch, const struct rerun *rerun)
{
	fputs("\nWhat the JIT printed\n", out);
	for (size_t i = 0; i < batch->count; i++) {
		const struct method_case *method = &batch->methods[i];

		write_heading(out, method);
		for (size_t j = 0; j < method->count; j++) {
			const char *dump = rerun->repeats[method->compilations[j]].dump ?: "";

			write_compilation(out, &batch->cases->compilations[method->compilations[j]],
					  dump[0] ? "" : "nothing");
			for (size_t length; dump[0]; dump += length + (dump[length] == '\n')) {
				length = strcspn(dump, "\n");
				text__line(out, "      %.*s", (int)length, dump);
			}
		}
	}
}

void verdicts__write_pair(FILE *out, const struct batch *batch, const struct rerun reruns[2])
{
	struct table table = new_table();
	size_t same = 0;

	for (size_t i = 0; i < batch->count; i++) {
		enum verdict verdict =
			judge(batch, &batch->methods[i], &reruns[0], &reruns[1]).verdict;

		if (verdict == VERDICT_MATCHES)
			same++;
		else
			add_row(&table, batch, &batch->methods[i], &reruns[0], &reruns[1], verdict);
	}
	text__line(out, "  They gave the same results for %s of %s.", words__number(same).text,
		   words__count(batch->count, "method", "methods").text);
	if (same < batch->count)
		table__finish(&table, out);
}
