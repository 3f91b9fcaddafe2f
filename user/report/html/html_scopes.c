#include "report/html/html_scopes.h"

#include <sys/param.h>

#include "analysis/cpu_time.h"
#include "analysis/findings/findings.h"
#include "analysis/jit/jit_verdict.h"
#include "analysis/place_share.h"
#include "profile/names.h"
#include "report/html/html_allocations.h"
#include "report/html/html_jit.h"
#include "report/html/html_measures.h"
#include "report/html/html_rows.h"
#include "report/html/html_waits.h"
#include "report/process_groups.h"
#include "report/sections/endpoints.h"
#include "report/sections/time_kinds.h"
#include "report/sections/verdicts.h"
#include "report/values.h"
#include "report/web/web_page.h"

/* Each costs a pass over all stacks. */
#define MAX_GROUP_SCOPES 12
#define MAX_PROCESS_SCOPES 24

static json_t *gems_of(const struct origin_times *times)
{
	json_t *rows = json_array();
	size_t count = 0;

	for (const struct origin_time *time = times->items; time < times->items + times->count;
	     time++)
		if (!time->passes_on && count++ < HTML_ROWS)
			json_array_append_new(rows, json_pack("{sssoso}", "name", time->name,
							      "self", values__count(time->self),
							      "total", values__count(time->total)));
	return html_rows__table(rows, count);
}

/* Frees a ranking whose key is a method. */
static json_t *take_methods(const struct profile *profile, struct tally methods)
{
	json_t *rows = json_array(), *table;

	for (size_t i = 0; i < tally__top(&methods, HTML_ROWS); i++) {
		uint64_t method = methods.rows[i].key[0];
		json_t *row =
			method == NO_ENTRY_POINT
				? json_pack("{ssss}", "name", NO_ENTRY_POINT_NAME, "location", "")
				: html_rows__method(profile, method);

		PUT(row, "count", values__count(methods.rows[i].count));
		json_array_append_new(rows, row);
	}
	table = html_rows__table(rows, methods.count);
	tally__free(&methods);
	return table;
}

/* The page sums their samples and waits itself. */
static json_t *endpoints_of(const struct profile *profile, const struct endpoint_times *times)
{
	bool has_exits = endpoints__have_exits(times);
	json_t *rows = json_array();

	for (size_t i = 0; i < times->count; i++) {
		const struct endpoint_time *time = &times->items[i];
		char *exits = has_exits ? endpoints__exits_in_words(time->exits) : NULL;

		json_array_append_new(rows, json_pack("{ssss?soso}", "name",
						      profile__name(profile, time->name), "remark",
						      endpoint_times__remark(times, profile, i),
						      "cpu_s", values__real(time->cpu_s, 3),
						      "exits", web_page__string(exits)));
	}
	return rows;
}

/* The time for which any of them was present. */
static uint64_t present_ns(const struct profile *profile, const struct process_list *processes)
{
	__cleanup(tally__free) struct tally stays = { 0 };
	uint64_t sum_ns = 0, reached_ns = 0;

	for (size_t i = 0; i < processes->count; i++)
		TALLY_ADD(&stays, 1, processes->items[i]->since_ns,
			  process__until_ns(profile, processes->items[i]));
	tally__merge(&stays);
	for (size_t i = 0; i < stays.count; i++) {
		uint64_t from_ns = MAX(stays.rows[i].key[0], reached_ns);

		reached_ns = MAX(from_ns, stays.rows[i].key[1]);
		sum_ns += reached_ns - from_ns;
	}
	return sum_ns;
}

/* Whether some of its processes may have gone unrecorded for some of its time. */
static bool is_merge(const struct profile *profile)
{
	for (size_t i = 0; i < profile->process_count; i++)
		if (profile->processes[i].outlived)
			return true;
	return profile->names_hosts;
}

static void add_samples(json_t *scope, const struct process_list *processes)
{
	uint64_t all = process_list__total(processes, COUNTED_SAMPLES);
	uint64_t in_gc = process_list__samples_in(processes, PLACE_GC);

	PUT(scope, "samples", values__count(all));
	PUT(scope, "inGc",
	    json_string(place_share__why_unknown_in(processes, PLACE_GC)
				? "n/a"
				: words__percent(in_gc, all, 1).text));
}

/* null if it is not known. The page sums it itself. */
static json_t *native_time_of(const struct process_list *processes)
{
	struct native_time time = native_time__of(processes);

	return time.reason ? json_null() : json_pack("{ss?}", "caveat", time.caveat);
}

/* null where there can be none. */
static json_t *findings_of(const struct profile *profile, const struct origins *origins,
			   const struct process_list *processes,
			   const struct interpreted *interpreted)
{
	__cleanup(findings__free) struct findings findings =
		findings__of(profile, processes, origins, interpreted);
	json_t *rows;

	if (findings.reason)
		return json_null();
	rows = json_array();
	for (size_t i = 0; i < findings.count; i++) {
		const struct finding *each = &findings.items[i];
		struct figure cost = findings__cost(&findings, each);
		json_t *line = each->frame ? html_rows__line(profile, each->frame) : json_null();

		json_array_append_new(rows,
				      json_pack("{sssssssoss?ss}", "whole", findings__whole(each),
						"cost", words__format("%.1f%%", cost.value).text,
						"interval", findings__interval(cost).text, "line",
						line, "advice", each->advice, "text", each->text));
	}
	return json_pack("{soss}", "rows", rows, "none", findings__none(&findings));
}

static void add_origins(json_t *scope, const struct profile *profile, const struct origins *origins,
			const struct process_list *processes)
{
	__cleanup(stack_weights__free) struct stack_weights samples =
		stack_weights__of(MEASURE_CPU, profile, processes);
	__cleanup(origin_times__free) struct origin_times gems = origins__times(origins, &samples);
	__cleanup(endpoint_times__free) struct endpoint_times endpoints =
		endpoints__times(profile, NULL, processes);
	struct tally entries = origins__entry_points(origins, &samples);

	PUT(scope, "slowVerdict", verdicts__slow(profile, &samples, &gems, &endpoints, &entries));
	PUT(scope, "endpoints", endpoints_of(profile, &endpoints));
	PUT(scope, "gems", gems_of(&gems));
	PUT(scope, "entryPoints", take_methods(profile, entries));
}

static void put_scope(const struct profile *profile, const struct origins *origins,
		      const struct process_list *processes, const char *kind, const char *name,
		      FILE *out)
{
	__cleanup(interpreted__free) struct interpreted interpreted =
		interpreted__of(profile, processes);
	json_t *scope = json_object(), *members = json_array();

	for (size_t i = 0; i < processes->count; i++)
		json_array_append_new(members,
				      json_integer(processes->items[i] - profile->processes));
	PUT(scope, "kind", json_string(kind));
	PUT(scope, "name", json_string_nocheck(name));
	PUT(scope, "processes", members);
	if (strcmp(kind, "all") != 0 && is_merge(profile))
		PUT(scope, "present_s", values__seconds(present_ns(profile, processes)));
	PUT(scope, "cpu_s", values__real(cpu_time__of(profile, processes).seconds, 3));
	PUT(scope, "warning", web_page__string(jit_verdict__memory_warning(profile, processes)));
	add_samples(scope, processes);
	PUT(scope, "measures", html_measures__of(profile, processes));
	PUT(scope, "jitVerdict", verdicts__jit(profile, processes));
	add_origins(scope, profile, origins, processes);
	PUT(scope, "findings", findings_of(profile, origins, processes, &interpreted));
	PUT(scope, "nativeTime", native_time_of(processes));
	html_waits__add(scope, profile, origins, processes);
	PUT(scope, "allocations", html_allocations__of(profile, processes));
	html_jit__add(scope, profile, processes, &interpreted);
	web_page__take_json(scope, out);
}

/* The busiest groups of one label, if there are several. */
static void put_groups(const struct profile *profile, const struct origins *origins,
		       enum label_id label, size_t limit, FILE *out)
{
	__cleanup(process_groups__free) struct process_groups groups =
		process_groups__of(profile, label);
	__cleanup(tally__free) struct tally busiest = { 0 };

	for (size_t i = 0; i < groups.count; i++)
		TALLY_ADD(&busiest, groups.items[i].samples, groups.items[i].position, i);
	tally__rank(&busiest);
	for (size_t i = 0; groups.count > 1 && i < tally__top(&busiest, limit); i++) {
		const struct process_group *group = &groups.items[busiest.rows[i].key[1]];

		fputs(",\n", out);
		put_scope(profile, origins, &group->members, labels[label].name, group->name, out);
	}
}

void html_scopes__write(const struct profile *profile, const struct origins *origins, FILE *out)
{
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);
	bool has_containers = false;

	FOR_EACH_PROCESS(process, &all)
		has_containers |= process__is_in_container(process);
	fputc('[', out);
	put_scope(profile, origins, &all, "all", "All processes", out);
	put_groups(profile, origins, LABEL_HOST, MAX_GROUP_SCOPES, out);
	if (!profile->names_hosts || has_containers)
		put_groups(profile, origins, LABEL_CONTAINER, MAX_GROUP_SCOPES, out);
	put_groups(profile, origins, LABEL_PROCESS, MAX_PROCESS_SCOPES, out);
	fputc(']', out);
}
