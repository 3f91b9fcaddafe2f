#include "report/sections/findings.h"

#include "profile/names.h"
#include "report/cells.h"
#include "report/values.h"

#define TOP_FINDINGS 5
#define TEXT_INDENT 5

static void write_finding(const struct profile *profile, const struct findings *findings, size_t at,
			  FILE *out)
{
	const struct finding *finding = &findings->items[at];
	struct figure cost = findings__cost(findings, finding);
	struct words interval = findings__interval(cost);
	__cleanup(cleanup_free) char *line =
		finding->frame ? names__caller(profile, &profile->frames[finding->frame]) : NULL;

	text__line(out, "  %zu. %.1f%% of %s%s%s%s", at + 1, cost.value, findings__whole(finding),
		   interval.text[0] ? words__format(" (%s)", interval.text).text : "",
		   line ? ", in " : "", line ?: "");
	text__wrapped(out, TEXT_INDENT, "%s", finding->text);
	if (finding->advice)
		text__wrapped(out, TEXT_INDENT, "Advice: %s", finding->advice);
}

void findings__write(const struct profile *profile, const struct findings *findings, FILE *out)
{
	if (findings->reason)
		return;
	fputs("\nFindings\n", out);
	for (size_t i = 0; i < findings->count && i < TOP_FINDINGS; i++)
		write_finding(profile, findings, i, out);
	cells__more(out, findings->count, TOP_FINDINGS, "more finding", "more findings");
	if (!findings->count)
		text__line(out, "  %s", findings__none(findings));
}

void findings__put(json_t *object, const struct profile *profile, const struct findings *findings)
{
	json_t *rows;

	if (findings->reason || findings__lack_samples(findings)) {
		values__put_unknown(object, "findings",
				    findings->reason ?: "there are too few samples");
		return;
	}
	PUT(object, "findings", rows = json_array());
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->items[i];
		const struct frame *frame = &profile->frames[finding->frame];
		struct figure cost = findings__cost(findings, finding);
		json_t *row = json_pack("{sssssoso}", "kind", finding->kind, "text", finding->text,
					"cost_percent", values__real(cost.value, 2), "interval",
					values__interval(cost, 2));

		values__put_line(row, profile, finding->frame ? frame->label : NO_NAME, frame->path,
				 frame->line);
		PUT(row, "cost_of",
		    json_string(finding->memory_share > 0 ? "memory"
				: finding->is_of_wall	  ? "wall"
							  : "cpu"));
		if (finding->per_request > 0)
			PUT(row, "per_request", values__real(finding->per_request, 1));
		PUT(row, "advice", values__text(finding->advice));
		json_array_append_new(rows, row);
	}
}
