#include "doctor/doctor_text.h"

#include <string.h>

#include "util/escape.h"
#include "util/text.h"

#define LABEL_START 8
#define FINDING_START 26
#define PIDS_SHOWN 3

static const char *const marks[] = { [GRADE_OK] = "ok",
				     [GRADE_LIMITED] = "warn",
				     [GRADE_ABSENT] = "no",
				     [GRADE_FAILED] = "FAIL",
				     [GRADE_UNKNOWN] = "?" };

/* Prints text in a column that starts at `margin`, on a line that has `used` columns already. */
static void write_column(FILE *out, int used, int margin, const char *raw)
{
	__cleanup(cleanup_free) char *text = escape__printable_copy(raw, strlen(raw));

	if (used && (used >= margin || !text[0])) {
		fputc('\n', out);
		used = 0;
	}
	for (const char *rest = text; *rest; used = 0) {
		size_t length = text__fitting(rest, (size_t)(PAGE_COLUMNS - margin));
		const char *space = rest[length] ? memrchr(rest, ' ', length + 1) : NULL;

		if (space && space > rest)
			length = (size_t)(space - rest);
		fprintf(out, "%*s%.*s\n", margin - used, "", (int)length, rest);
		rest += length + strspn(rest + length, " ");
	}
}

static bool say_the_same(const struct verdict *a, const struct verdict *b)
{
	return a->grade == b->grade && strcmp(a->finding, b->finding) == 0 &&
	       strcmp(a->cure ?: "", b->cure ?: "") == 0;
}

static void write_row(FILE *out, const struct verdict *verdict, const char *labels)
{
	int used = fprintf(out, "  %s", marks[verdict->grade]);

	if (LABEL_START + strlen(labels) < FINDING_START - 1) {
		used += fprintf(out, "%*s%s", LABEL_START - used, "", labels);
	} else {
		write_column(out, used, LABEL_START, labels);
		used = 0;
	}
	write_column(out, used, FINDING_START, verdict->finding);
	write_column(out, 0, FINDING_START, verdict->cure ?: "");
}

/* Questions with one answer share a row. */
static void write_verdicts(FILE *out, const struct verdicts *list)
{
	for (size_t i = 0; i < list->count; i++) {
		__cleanup(buffer__free) struct buffer labels = { 0 };
		bool skipped = list->items[i].grade == GRADE_MOOT;

		for (size_t j = 0; j < list->count; j++) {
			if (!say_the_same(&list->items[i], &list->items[j]))
				continue;
			skipped |= j < i;
			buffer__printf(&labels, "%s%s", labels.length ? ", " : "",
				       list->items[j].question.label);
		}
		if (!skipped)
			write_row(out, &list->items[i], buffer__string(&labels));
	}
}

static const char *jit_words(const char *jit)
{
	static const char *const words[][2] = { { "yjit", " with YJIT" },
						{ "zjit", " with ZJIT" },
						{ "off", " with its JIT off" } };

	for (size_t i = 0; jit && i < ARRAY_SIZE(words); i++)
		if (strcmp(jit, words[i][0]) == 0)
			return words[i][1];
	return "";
}

static void write_group(FILE *out, const struct ruby_group *group)
{
	fprintf(out, "\n%s%s%s: ", group->version ? "Ruby " : "A refused Ruby",
		group->version ?: "", jit_words(group->jit));
	for (size_t i = 0; i < group->pid_count && i < PIDS_SHOWN; i++)
		fprintf(out, "%s%d",
			i		       ? ", "
			: group->pid_count > 1 ? "pids "
					       : "pid ",
			group->pids[i]);
	if (group->pid_count > PIDS_SHOWN)
		fprintf(out, " and %s more", words__number(group->pid_count - PIDS_SHOWN).text);
	fputc('\n', out);
	write_column(out, 0, 2, group->binary);
	write_verdicts(out, &group->features);
}

void doctor_text__write(const struct doctor_report *report, FILE *out)
{
	text__line(out, "Host: Linux %s", report->kernel);
	write_verdicts(out, &report->host);
	for (size_t i = 0; i < report->ruby_count; i++)
		write_group(out, &report->rubies[i]);
	fputc('\n', out);
	text__wrapped(out, 0, "%s", report->summary);
}
