/* A comparison as text: the overall figures, and then only what changed. */
#include <math.h>
#include <stdlib.h>

#include "analysis/caveats.h"
#include "profile/names.h"
#include "report/cells.h"
#include "report/diff.h"

#define TOP_CHANGES 12
#define TOP_UNDECIDED 5
#define TOP_REGRESSIONS 6
#define TABLE_COLUMNS 120

static const char *const side_names[SIDE_COUNT] = { "Old", "New" };

static int by_ruby(const void *left, const void *right)
{
	const struct process *a = *(const struct process *const *)left;
	const struct process *b = *(const struct process *const *)right;

	return strverscmp(a->ruby, b->ruby) ?: strcmp(names__jit(a), names__jit(b));
}

struct process_list diff__rubies(const struct comparison *comparison, enum side side)
{
	const struct profile *profile = comparison->matching.profiles[side];
	struct process_list list = profile__processes(profile);
	size_t all = list.count;

	if (all)
		qsort(list.items, all, sizeof(*list.items), by_ruby);
	list.count = 0;
	for (size_t i = 0; i < all; i++)
		if (process__is_known(profile, list.items[i]) &&
		    (!list.count || by_ruby(&list.items[list.count - 1], &list.items[i])))
			list.items[list.count++] = list.items[i];
	return list;
}

static const char *jit_words(const struct process *process)
{
	if (process->jit[0])
		return process__runs_zjit(process) ? " with ZJIT" : " with YJIT";
	if (!process->jit_told)
		return "";
	return process->jit_built_in ? " with its JIT off" : " without a JIT";
}

/* "Ruby 3.3.6 with its JIT off and Ruby 3.4.8 with YJIT" */
static char *rubies_of(const struct comparison *comparison, enum side side)
{
	__cleanup(process_list__free) struct process_list rubies = diff__rubies(comparison, side);
	struct buffer text = { 0 };

	for (size_t i = 0; i < rubies.count; i++) {
		const char *version = rubies.items[i]->ruby;

		buffer__printf(&text, "%sRuby %s%s", i ? " and " : "",
			       version[0] ? version : "of an unknown version",
			       jit_words(rubies.items[i]));
	}
	buffer__add(&text, rubies.count ? "" : "no Ruby");
	return buffer__take(&text);
}

char *diff__describe(const struct comparison *comparison, enum side side)
{
	const struct profile *profile = comparison->matching.profiles[side];
	__cleanup(cleanup_free) char *recording = names__recording(profile);
	__cleanup(cleanup_free) char *rubies = rubies_of(comparison, side);
	double cpu_s = comparison->cpu[side].seconds;
	char cpu[sizeof(struct words) + 16] = "";

	if (cpu_s >= 0 && cpu_s * NS_PER_S < LARGEST_FIGURE)
		snprintf(cpu, sizeof(cpu), "%s of CPU, ",
			 words__seconds((uint64_t)(cpu_s * NS_PER_S)).text);
	return xasprintf(
		"%s: %s, %s%s in %s of %s", side_names[side], rubies, cpu,
		words__count(profile->totals[COUNTED_SAMPLES], "sample", "samples").text,
		words__count(comparison->processes[side].count, "process", "processes").text,
		recording);
}

#define ADD_NOTE(notes, ...) \
	ARRAY_PUSH((notes).lines, (notes).count, (notes).capacity, xasprintf(__VA_ARGS__))

/* Whether every process runs a Ruby from before 3.3, whose labels have no class. */
static bool lacks_classes(const struct process_list *all)
{
	for (size_t i = 0; i < all->count; i++)
		if (!all->items[i]->ruby[0] || strverscmp(all->items[i]->ruby, "3.3") >= 0)
			return false;
	return all->count > 0;
}

struct diff_notes diff__notes(const struct comparison *comparison)
{
	const struct profile *const *profiles = comparison->matching.profiles;
	const struct process_list *processes = comparison->processes;
	struct diff_notes notes = { 0 };

	FOR_EACH_SIDE(side) {
		__cleanup(sentences__free) struct sentences caveats = caveats__of(profiles[side]);

		for (size_t i = 0; i < caveats.count; i++)
			ADD_NOTE(notes, "%s: %s", side_names[side], caveats.lines[i]);
		if (profiles[side]->command_status)
			ADD_NOTE(notes, "%s: Its command failed with status %s.", side_names[side],
				 words__number(profiles[side]->command_status).text);
		if (comparison__has_only_samples(comparison, side))
			ADD_NOTE(notes,
				 "%s: Its CPU time is from samples, which fall short in a program "
				 "that sleeps often.",
				 side_names[side]);
		if (comparison->has_start_up[side] && !comparison->has_start_up[!side])
			ADD_NOTE(notes, "%s: Only this one holds a Ruby's start-up.",
				 side_names[side]);
		if (profiles[side]->native && !profiles[!side]->native)
			ADD_NOTE(notes,
				 "%s: Only this one has native frames, which take self time.",
				 side_names[side]);
		if (lacks_classes(&processes[side]) && !lacks_classes(&processes[!side]))
			ADD_NOTE(notes,
				 "%s: Before Ruby 3.3 names have no class, so few will match.",
				 side_names[side]);
	}
	if (processes[OLD].count != processes[NEW].count)
		ADD_NOTE(notes,
			 "CPU, rates and sizes are sums over different numbers of processes.");
	return notes;
}

void diff_notes__free(struct diff_notes *notes)
{
	for (size_t i = 0; i < notes->count; i++)
		free(notes->lines[i]);
	free(notes->lines);
}

/* A lower bound is rounded down. */
static struct words amount_words(double value, bool bound)
{
	int decimals = value >= 100 || value == floor(value) ? 0 : value >= 1 ? 1 : 3;
	double scale = pow(10, decimals);
	struct words words;

	value = (bound ? floor(value * scale) : round(value * scale)) / scale;
	if (!decimals && value < LARGEST_FIGURE)
		return words__number((uint64_t)value);
	snprintf(words.text, sizeof(words.text), decimals ? "%.*f" : "%.*e", decimals, value);
	return words;
}

static char *figure_cell(struct figure figure, enum unit unit)
{
	static const char *const units[UNIT_COUNT] = { "%", "%", "/s", "", " s", "%" };
	bool bound = figure.kind == FIGURE_AT_LEAST;
	char interval[sizeof(struct words) + 2] = "";

	if (figure.kind == FIGURE_UNKNOWN)
		return xstrdup("n/a");
	if (unit == UNIT_SHARE)
		return xstrdup(words__percent(figure.value, 100, 1).text);
	if (unit == UNIT_SECONDS)
		return xasprintf("%s%.2f s", bound ? ">=" : "", figure.value);
	if (figure__has_wide_interval(figure))
		snprintf(interval, sizeof(interval), "(%s)",
			 words__range(amount_words(figure.interval[0], true),
				      amount_words(figure.interval[1], false))
				 .text);
	/* Beside its interval, what was seen would only invite a comparison. */
	if (bound && interval[0])
		return xasprintf("%s%s", interval, units[unit]);
	return xasprintf("%s%s%s%s%s",
			 bound				  ? ">="
			 : figure.kind == FIGURE_ESTIMATE ? "~"
							  : "",
			 amount_words(figure.value, bound).text, units[unit],
			 interval[0] ? " " : "", interval);
}

static char *change_cell(const struct pair *pair)
{
	struct figure before = pair->figures[OLD], after = pair->figures[NEW];
	bool estimated = before.kind == FIGURE_ESTIMATE || after.kind == FIGURE_ESTIMATE;
	const char *mark = estimated ? "~" : "";

	if (!change__is_real(pair->verdict))
		return xstrdup(pair->verdict == CHANGE_SAME ? "-" : "?");
	if (pair->unit == UNIT_SHARE)
		return xasprintf("%+.1f pt", after.value - before.value);
	/* An estimate of none does not show that there were none. */
	if (before.kind == FIGURE_AT_LEAST || after.kind == FIGURE_AT_LEAST ||
	    (estimated && (before.value <= 0 || after.value <= 0)))
		return xstrdup(pair->verdict == CHANGE_UP ? "up" : "down");
	if (before.value <= 0 || after.value <= 0)
		return xstrdup(pair->verdict == CHANGE_UP ? "new" : "gone");
	if (after.value >= 2 * before.value)
		return xasprintf("%sx%s", mark,
				 amount_words(after.value / before.value, false).text);
	/* Only what is gone has fallen by 100%. */
	if (after.value < before.value / 100)
		return xasprintf("%s-99%%", mark);
	return xasprintf("%s%+.0f%%", mark, 100 * (after.value / before.value - 1));
}

static void add_method(struct table *table, const struct matching *matching,
		       const struct pair *pair)
{
	enum side side = pair->lines[OLD] && !pair->lines[NEW]
				 ? OLD
				 : matching__naming_side(matching, pair->method);
	const struct frame *frame = matching->methods[pair->method].frames[side];
	const struct profile *profile = matching->profiles[side];
	__cleanup(cleanup_free) char *label = names__method(profile, frame);

	cells__label(table, label);
	table__take_cell(table, pair->lines[side]
					? names__location(profile__name(profile, frame->path),
							  pair->lines[side])
					: names__definition(profile, frame));
}

static const char *overall_name(const char *key)
{
	static const char *const names[][2] = {
		{ "cpu", "CPU used, of one CPU" },
		{ "cpu_time", "CPU time" },
		{ "elapsed", "elapsed time" },
		{ "waiting", "waiting, summed over threads" },
		{ "jit", "time in JIT code" },
		{ "interpreter", "in the interpreter" },
		{ "native", "in native code" },
		{ "gc", "in GC" },
		{ "jit_compile", "in the JIT compiler" },
		{ "kernel", "in the kernel" },
		{ "side_exits_total", "side exits in all" },
		{ "side_exits", "side exits" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(key, names[i][0]) == 0)
			return names[i][1];
	return key;
}

static void write_pairs(const struct comparison *comparison, enum topic topic, size_t changes,
			size_t others, FILE *out)
{
	const struct pairs *pairs = &comparison->topics[topic];
	bool of_methods = topic != TOPIC_OVERALL && topic != TOPIC_STATS;
	struct table table = { .indent = 2, .width = TABLE_COLUMNS };

	table__column(&table, "OLD", COLUMN_NUMBER);
	table__column(&table, "NEW", COLUMN_NUMBER);
	table__column(&table, "CHANGE", COLUMN_NUMBER);
	if (topic == TOPIC_EXITS || topic == TOPIC_WAITS)
		table__column(&table, topic == TOPIC_EXITS ? "INSTRUCTION" : "WAIT", COLUMN_TEXT);
	if (of_methods)
		cells__method_columns(&table);
	else
		table__column(&table, "FIGURE", COLUMN_TEXT);
	for (size_t i = 0; i < changes + others; i++) {
		const struct pair *pair =
			&pairs->items[i < changes ? i : pairs->changed + i - changes];

		FOR_EACH_SIDE(side)
			table__take_cell(&table, figure_cell(pair->figures[side], pair->unit));
		table__take_cell(&table, change_cell(pair));
		if (pair->name)
			table__cell(&table,
				    topic == TOPIC_OVERALL ? overall_name(pair->name) : pair->name);
		if (pair->method != NO_METHOD)
			add_method(&table, &comparison->matching, pair);
		else if (of_methods)
			table__cell(&table, "(of all methods)");
	}
	table__finish(&table, out);
}

static void write_reasons(const char *const *reasons, const char *what, FILE *out)
{
	if (reasons[OLD] && reasons[NEW] && strcmp(reasons[OLD], reasons[NEW]) == 0) {
		text__wrapped(out, 2, "%s on both sides: %s.", what, reasons[OLD]);
		return;
	}
	FOR_EACH_SIDE(side)
		if (reasons[side])
			text__wrapped(out, 2, "%s in the %s one: %s.", what,
				      side == OLD ? "old" : "new", reasons[side]);
}

/* Says why the first figure of a kind on each side is one. */
static void explain(const struct pairs *pairs, enum figure_kind kind, const char *what, FILE *out)
{
	const char *reasons[SIDE_COUNT] = { 0 };

	for (size_t i = 0; i < pairs->count; i++)
		FOR_EACH_SIDE(side)
			if (!reasons[side] && pairs->items[i].figures[side].kind == kind)
				reasons[side] = pairs->items[i].figures[side].reason;
	write_reasons(reasons, what, out);
}

static void write_topic(const struct comparison *comparison, enum topic topic, FILE *out)
{
	static const char *const headings[TOPIC_COUNT] = {
		[TOPIC_CPU] = "Methods by their own CPU time",
		[TOPIC_WAITS] = "Methods by waiting time",
		[TOPIC_SELF] = "Methods by self time, as a share of the samples",
		[TOPIC_TOTAL] = "Methods by total time, as a share of the samples",
		[TOPIC_EXITS] = "Exit sites",
		[TOPIC_STATS] = "JIT counters",
		[TOPIC_COMPILES] = "Compilations",
	};
	const struct pairs *pairs = &comparison->topics[topic];
	size_t changes = pairs->changed < TOP_CHANGES ? pairs->changed : TOP_CHANGES;
	size_t bounds = topic == TOPIC_EXITS || topic == TOPIC_COMPILES ? pairs->undecided : 0;
	__cleanup(buffer__free) struct buffer line = { 0 };

	fprintf(out, "\n%s%s\n", headings[topic],
		comparison->of_whole_runs ? ""
		: topic == TOPIC_CPU	  ? ", in percent of one CPU"
		: topic == TOPIC_WAITS	  ? ", in percent of one thread"
					  : "");
	if (pairs->reasons[OLD] || pairs->reasons[NEW]) {
		write_reasons(pairs->reasons, "Nothing to compare", out);
		return;
	}
	if (changes || bounds)
		write_pairs(comparison, topic, changes,
			    bounds < TOP_UNDECIDED ? bounds : TOP_UNDECIDED, out);
	buffer__printf(&line, "%zu of %zu changed", pairs->changed, pairs->count);
	if (pairs->undecided)
		buffer__printf(&line, ", and %zu cannot be compared", pairs->undecided);
	if (pairs->changed > changes)
		buffer__add(&line, " (--format json has them all)");
	text__wrapped(out, 2, "%s.", pairs->count ? buffer__string(&line) : "None on either side");
	explain(pairs, FIGURE_AT_LEAST, "Lower bounds", out);
	explain(pairs, FIGURE_UNKNOWN, "Not known, for example,", out);
}

static void add_regression(struct buffer *line, const struct matching *matching,
			   const struct pair *pair)
{
	__cleanup(cleanup_free) char *change = change_cell(pair), *method = NULL;

	if (pair->method == NO_METHOD) {
		buffer__add(line,
			    strcmp(pair->name, "cpu") == 0 ? "CPU used" : overall_name(pair->name));
	} else {
		enum side side = matching__naming_side(matching, pair->method);

		method = names__method(matching->profiles[side],
				       matching->methods[pair->method].frames[side]);
		buffer__printf(line, "%s in %s", pair->is_wait ? "waiting" : "CPU", method);
	}
	buffer__printf(line, " (%s)", change);
}

static void write_verdict(const struct comparison *comparison, FILE *out)
{
	const char *const *unwaited = comparison->topics[TOPIC_WAITS].reasons;
	size_t changes = comparison__changes(comparison), worse = 0;
	__cleanup(buffer__free) struct buffer line = { 0 };

	fprintf(out, "%s beyond noise.%s\n",
		changes ? words__count(changes, "change", "changes").text : "No change",
		!comparison->of_whole_runs && (unwaited[OLD] || unwaited[NEW])
			? " Waiting time is not compared: that needs `record --wall`."
			: "");
	if (comparison->setback) {
		buffer__add(&line, comparison->setback);
		worse++;
	}
	for (size_t topic = 0; topic < TOPIC_COUNT; topic++)
		for (size_t i = 0; i < comparison->topics[topic].count; i++) {
			const struct pair *pair = &comparison->topics[topic].items[i];

			if (!pair__is_worse(pair) || worse++ >= TOP_REGRESSIONS)
				continue;
			buffer__add(&line, line.length ? ", " : "");
			add_regression(&line, &comparison->matching, pair);
		}
	if (worse > TOP_REGRESSIONS)
		buffer__printf(&line, ", and %zu more", worse - TOP_REGRESSIONS);
	if (worse)
		text__wrapped(out, 0, "Worse: %s.", line.bytes);
	else if (changes)
		fputs("No cost grew.\n", out);
}

void diff__write_text(const struct comparison *comparison, FILE *out)
{
	__cleanup(diff_notes__free) struct diff_notes notes = diff__notes(comparison);

	FOR_EACH_SIDE(side) {
		__cleanup(cleanup_free) char *description = diff__describe(comparison, side);

		text__wrapped(out, 0, "%s", description);
	}
	write_verdict(comparison, out);
	fputs("\nOverall (- within noise, ? cannot be told, ~ estimate, >= lower bound)\n", out);
	write_pairs(comparison, TOPIC_OVERALL, comparison->topics[TOPIC_OVERALL].count, 0, out);
	for (enum topic topic = TOPIC_OVERALL + 1; topic < TOPIC_COUNT; topic++)
		write_topic(comparison, topic, out);
	if (notes.count)
		fputs("\nNotes\n", out);
	for (size_t i = 0; i < notes.count; i++)
		text__wrapped(out, 2, "%s", notes.lines[i]);
}
