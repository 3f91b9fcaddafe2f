#include "report/text/diff_text.h"

#include <math.h>

#include "analysis/diff/diff_notes.h"
#include "profile/names.h"
#include "report/cells.h"

#define TOP_CHANGES 12
#define TOP_UNDECIDED 5
#define TOP_REGRESSIONS 6
#define TABLE_COLUMNS 120

/* A lower bound is rounded down. */
static struct words amount_words(double value, bool bound)
{
	int decimals = value >= 100 || value == floor(value) ? 0 : value >= 1 ? 1 : 3;
	double scale = pow(10, decimals);

	value = (bound ? floor(value * scale) : round(value * scale)) / scale;
	if (!decimals && value < LARGEST_FIGURE)
		return words__number((uint64_t)value);
	return words__format(decimals ? "%.*f" : "%.*e", decimals, value);
}

static char *figure_cell(struct figure figure, enum unit unit)
{
	bool bound = figure.kind == FIGURE_AT_LEAST;
	char interval[sizeof(struct words) + 2] = "";

	if (figure.kind == FIGURE_UNKNOWN)
		return xstrdup("n/a");
	if (unit == UNIT_SHARE)
		return xstrdup(words__percent(figure.value, 100, 1).text);
	if (unit == UNIT_BYTES)
		return xstrdup(words__bytes(figure.value).text);
	if (unit == UNIT_SECONDS)
		return xasprintf("%s%.2f s", bound ? ">=" : "", figure.value);
	if (figure__has_wide_interval(figure))
		snprintf(interval, sizeof(interval), "(%s)",
			 words__range(amount_words(figure.interval[0], true),
				      amount_words(figure.interval[1], false))
				 .text);
	/* Beside its interval, what was seen would only invite a comparison. */
	if (bound && interval[0])
		return xasprintf("%s%s", interval, units[unit].suffix);
	return xasprintf("%s%s%s%s%s",
			 bound				  ? ">="
			 : figure.kind == FIGURE_ESTIMATE ? "~"
							  : "",
			 amount_words(figure.value, bound).text, units[unit].suffix,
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

static enum side side_to_name(const struct matching *matching, const struct pair *pair)
{
	return pair->lines[OLD] && !pair->lines[NEW]
		       ? OLD
		       : matching__naming_side(matching, pair->method);
}

static char *place_of(const struct matching *matching, const struct pair *pair)
{
	enum side side = side_to_name(matching, pair);
	const struct frame *frame = matching->methods[pair->method].frames[side];
	const struct profile *profile = matching->profiles[side];

	return pair->lines[side]
		       ? names__location(profile__name(profile, frame->path), pair->lines[side])
		       : names__definition(profile, frame);
}

static void add_method(struct table *table, const struct matching *matching,
		       const struct pair *pair)
{
	enum side side = side_to_name(matching, pair);
	__cleanup(cleanup_free) char *label = names__method(
		matching->profiles[side], matching->methods[pair->method].frames[side]);

	cells__label(table, label);
	table__take_cell(table, place_of(matching, pair));
}

static const char *overall_name(const char *key)
{
	static const char *const names[][2] = {
		{ "cpu", "CPU used, of one CPU" },
		{ "cpu_time", "CPU time" },
		{ "elapsed", "elapsed time" },
		{ "waiting", "waiting, summed over threads" },
		{ "waiting_io", "for I/O" },
		{ "waiting_sleep", "in sleep" },
		{ "waiting_lock", "for locks and queues" },
		{ "waiting_gvl", "for the GVL" },
		{ "waiting_cpu", "for a CPU" },
		{ "waiting_throttled", "at a CPU limit" },
		{ "jit", "time in JIT code" },
		{ "interpreter", "in the interpreter" },
		{ "native", "in native code" },
		{ "gc", "in GC" },
		{ "jit_compile", "in the JIT compiler" },
		{ "kernel", "in the kernel" },
		{ "resident", "resident memory" },
		{ "allocations", "allocated objects" },
		{ "major_gcs", "major GCs" },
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
	bool of_methods = topics[topic].of_methods;
	struct table table = { .indent = 2, .width = TABLE_COLUMNS };

	table__columns(&table, WORDS("OLD", "NEW", "CHANGE"), COLUMN_NUMBER);
	if (topics[topic].name_heading)
		table__column(&table, topics[topic].name_heading, COLUMN_TEXT);
	if (of_methods)
		cells__method_columns(&table);
	else if (!topics[topic].name_heading)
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
	const struct pairs *pairs = &comparison->topics[topic];
	size_t changes = pairs->changed < TOP_CHANGES ? pairs->changed : TOP_CHANGES;
	size_t bounds = topics[topic].has_bounds ? pairs->undecided : 0;
	__cleanup(buffer__free) struct buffer line = { 0 };

	fprintf(out, "\n%s%s\n", topics[topic].heading, comparison->of_whole_runs ? "" : topics[topic].as_rate ?: "");
	if (pairs->endpoint)
		text__wrapped(out, 2, "Only in %s.", pairs->endpoint);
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
		method = matching__name(matching, pair->method);
		buffer__printf(line, "%s in %s", pair->is_wait ? "waiting" : "CPU", method);
	}
	buffer__printf(line, " (%s)", change);
}

/* The endpoints that got worse, the first with its line. Returns how many there are. */
static size_t add_app_regressions(struct buffer *line, const struct comparison *comparison)
{
	const struct pairs *endpoints = &comparison->topics[TOPIC_ENDPOINTS];
	const struct pairs *lines = &comparison->topics[TOPIC_OWN_LINES];
	bool has_line = lines->count && lines->items[0].verdict == CHANGE_UP;
	__cleanup(cleanup_free) char *place =
		has_line ? place_of(&comparison->matching, &lines->items[0]) : NULL;
	size_t count = 0;

	for (; count < endpoints->count && pair__is_worse(&endpoints->items[count]); count++) {
		if (count < TOP_REGRESSIONS)
			buffer__printf(line, "%s%s (%+.1f pt)", line->length ? ", " : "",
				       endpoints->items[count].name,
				       pair__growth(&endpoints->items[count]));
		if (!count && has_line)
			buffer__printf(line, " at %s", place);
	}
	return count;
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
	worse += add_app_regressions(&line, comparison);
	for (size_t topic = 0; topic < TOPIC_COUNT; topic++)
		for (size_t i = 0; i < comparison->topics[topic].count; i++) {
			const struct pair *pair = &comparison->topics[topic].items[i];

			if (topics[topic].of_app || !pair__is_worse(pair) ||
			    worse++ >= TOP_REGRESSIONS)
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

void diff_text__write(const struct comparison *comparison, FILE *out)
{
	__cleanup(sentences__free) struct sentences notes = diff_notes__of(comparison);

	FOR_EACH_SIDE(side)
		cells__paragraph(out, 0, diff_notes__describe(comparison, side));
	write_verdict(comparison, out);
	for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
		if (topics[topic].of_app && comparison->topics[TOPIC_OWN_LINES].count +
						    comparison->topics[TOPIC_ENDPOINTS].count)
			write_topic(comparison, topic, out);
	fputs("\nOverall (- within noise, ? cannot be told, ~ estimate, >= lower bound)\n", out);
	write_pairs(comparison, TOPIC_OVERALL, comparison->topics[TOPIC_OVERALL].count, 0, out);
	for (enum topic topic = TOPIC_OVERALL + 1; topic < TOPIC_COUNT; topic++)
		if (!topics[topic].of_app)
			write_topic(comparison, topic, out);
	if (notes.count)
		fputs("\nNotes\n", out);
	for (size_t i = 0; i < notes.count; i++)
		text__wrapped(out, 2, "%s", notes.lines[i]);
}
