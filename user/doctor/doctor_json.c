#include "doctor/doctor_json.h"

#include <string.h>

#include "report/values.h"
#include "util/escape.h"

static const char *const statuses[] = {
	[GRADE_OK] = "ok",	   [GRADE_LIMITED] = "limited", [GRADE_ABSENT] = "unavailable",
	[GRADE_FAILED] = "failed", [GRADE_UNKNOWN] = "unknown", [GRADE_MOOT] = "not_applicable"
};

static json_t *text_of(const char *bytes)
{
	__cleanup(buffer__free) struct buffer text = { 0 };

	if (bytes)
		escape__utf8(&text, bytes, strlen(bytes));
	return values__text(text.bytes);
}

static json_t *object_of(const struct verdicts *list)
{
	json_t *object = json_object();

	for (const struct verdict *at = list->items; at < list->items + list->count; at++)
		PUT(object, at->question.key,
		    json_pack("{ss so so}", "status", statuses[at->grade], "finding",
			      text_of(at->finding), "cure", text_of(at->cure)));
	return object;
}

static json_t *group_of(const struct ruby_group *group)
{
	json_t *pids = json_array();

	for (size_t i = 0; i < group->pid_count; i++)
		json_array_append_new(pids, json_integer(group->pids[i]));
	return json_pack("{so so so so sb so}", "ruby", text_of(group->version), "binary",
			 text_of(group->binary), "jit", text_of(group->jit), "pids", pids,
			 "refused", verdicts__first(&group->features, GRADE_FAILED) != NULL,
			 "features", object_of(&group->features));
}

void doctor_json__write(const struct doctor_report *report, FILE *out)
{
	json_t *rubies = json_array();

	for (size_t i = 0; i < report->ruby_count; i++)
		json_array_append_new(rubies, group_of(&report->rubies[i]));
	values__print(json_pack("{sb so so so so}", "can_record", report->can_record, "summary",
				text_of(report->summary), "kernel", text_of(report->kernel), "host",
				object_of(&report->host), "rubies", rubies),
		      out);
}
