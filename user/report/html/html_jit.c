#include "report/html/html_jit.h"

#include "analysis/exits/exit_parts.h"
#include "analysis/jit/invalidations.h"
#include "profile/names.h"
#include "report/html/html_measures.h"
#include "report/html/html_rows.h"
#include "report/sections/causes.h"
#include "report/sections/compiles.h"
#include "report/sections/invalidations.h"
#include "report/sections/jit_sections.h"
#include "report/sections/time_kinds.h"
#include "report/values.h"
#include "report/web/web_page.h"

#define CAUSE_FRAMES 8
#define CAUSE_ROWS 50

/* {name, location, count} */
static json_t *site_of(const struct profile *profile, const struct tally_row *site)
{
	return json_pack("{sssoso}", "name", profile__name(profile, site->key[SITE_LABEL]),
			 "location", web_page__string(site__location(profile, site)), "count",
			 values__count(site->count));
}

static json_t *exit_sites_of(const struct profile *profile, const struct process_list *processes,
			     const struct exit_count *all, const struct exit_costs *costs,
			     struct tally *sites)
{
	__cleanup(exit_causes__free) struct exit_causes causes =
		exit_causes__of(profile, processes);
	__cleanup(exit_parts__free) struct exit_parts parts =
		exit_parts__by_site(profile, processes);
	size_t shown = exit_costs__order_shown(costs, profile, all, sites, HTML_ROWS);
	json_t *rows = json_array();

	for (size_t i = 0; i < shown; i++) {
		const struct tally_row *site = &sites->rows[i];
		json_t *row = site_of(profile, site);

		PUT(row, "interval",
		    values__text(
			    figure__interval_words(exit_parts__figure(&parts, all, site)).text));
		PUT(row, "cost",
		    values__real(costs->reason ? -1 : exit_costs__of_site(costs, site), 3));
		PUT(row, "insn", json_string(names__insn(profile, site->key[SITE_INSN])));
		exit_causes__put_words(&causes, site, row);
		json_array_append_new(rows, row);
	}
	return html_rows__table(rows, sites->count);
}

static json_t *insns_of(const struct profile *profile, const struct tally *sites)
{
	__cleanup(tally__free) struct tally insns = side_exits__insns(sites);
	json_t *rows = json_array();

	for (size_t i = 0; i < tally__top(&insns, HTML_ROWS); i++)
		json_array_append_new(rows, json_pack("{ssso}", "name",
						      names__insn(profile, insns.rows[i].key[0]),
						      "count", values__count(insns.rows[i].count)));
	return html_rows__table(rows, insns.count);
}

/* [name, value, remark] */
static json_t *figure_of(const char *name, const char *mark, uint64_t count, const char *remark)
{
	return json_pack("[ss+s]", name, mark ?: "n/a", mark ? words__number(count).text : "",
			 remark);
}

static json_t *exit_total_of(const struct exit_count *count)
{
	struct words interval = figure__interval_words(side_exits__figure(count, MARGIN_95));
	const char *mark = html_measures__mark(count->counted, count->exact || count->from_vm,
					       count->estimated);
	const char *trust = !count->counted    ? "not counted"
			    : count->exact     ? "exact"
			    : count->estimated ? "estimate"
					       : "lower bound";
	__cleanup(cleanup_free) char *remark =
		interval.text[0] ? xasprintf("%s; %s at 95%%", trust, interval.text)
				 : xstrdup(trust);

	return figure_of("Side exits", mark, count->by_kind[EXIT_KIND_SIDE],
			 count->from_vm ? "the VM's own count" : remark);
}

static json_t *exits_of(const struct profile *profile, const struct process_list *processes,
			const struct exit_costs *costs)
{
	static const char *const names[EXIT_KIND_COUNT] = {
		[EXIT_KIND_STUB] = "Stub exits",
		[EXIT_KIND_EXCEPTION_RETURN] = "Exception returns",
		[EXIT_KIND_UNCLASSIFIED] = "Unclassified",
	};
	__cleanup(tally__free) struct tally sites = side_exits__sites(profile, processes);
	struct exit_count count = side_exits__count(profile, processes);
	const char *mark = html_measures__mark(count.counted, count.exact, count.scaled);
	json_t *exits =
		json_pack("{ssss?}", "measure", measures[MEASURE_SIDE_EXITS].name, "mark", mark);
	json_t *others = json_array();

	for (size_t i = EXIT_KIND_SIDE + 1; i < EXIT_KIND_COUNT; i++)
		json_array_append_new(
			others, figure_of(names[i], mark, count.by_kind[i], "outside the total"));
	PUT(exits, "total", exit_total_of(&count));
	PUT(exits, "others", others);
	PUT(exits, "sentence", web_page__string(side_exits__sentence(&count)));
	PUT(exits, "ranks", json_boolean(count.ranks));
	PUT(exits, "atSites", values__count(side_exits__at_sites(&count)));
	PUT(exits, "cost", web_page__string(side_exits__probe_cost(&count)));
	PUT(exits, "sites", exit_sites_of(profile, processes, &count, costs, &sites));
	PUT(exits, "insns", insns_of(profile, &sites));
	return exits;
}

static void add_dispatches(json_t *scope, const struct profile *profile,
			   const struct process_list *processes)
{
	__cleanup(dispatch_sites__free) struct dispatch_sites sites =
		dispatch_sites__of(profile, processes);
	json_t *rows = json_array();

	for (size_t i = 0; i < sites.ranked && i < HTML_ROWS; i++) {
		const struct dispatch_site *site = &sites.items[i];
		json_t *row = site_of(profile, &site->row);

		PUT(row, "call", values__text(profile__name(profile, site->row.key[SITE_CALL])));
		PUT(row, "self", values__count(site->self));
		PUT(row, "receivers", web_page__string(dispatches__receivers(profile, site)));
		json_array_append_new(rows, row);
	}
	PUT(scope, "dispatches", html_rows__table(rows, sites.ranked));
	PUT(scope, "unrankedDispatches", web_page__string(dispatches__unranked(&sites)));
}

static json_t *cause_of(const struct profile *profile, const struct tally_row *cause)
{
	uint32_t stack = (uint32_t)cause->key[CAUSE_STACK];
	uint64_t kind = cause->key[CAUSE_KIND];
	json_t *frames = values__backtrace(profile, &stack, CAUSE_FRAMES);

	return json_pack("{sssssososi}", "kind", invalidation_kind_names[kind], "meaning",
			 invalidation_meanings[kind], "count", values__count(cause->count), "stack",
			 frames, "framesLeftOut", profile->stacks[stack].depth);
}

static json_t *invalidations_of(const struct profile *profile, const struct process_list *processes)
{
	struct invalidation_count count = invalidations__count(profile, processes);
	__cleanup(tally__free) struct tally causes = invalidations__causes(processes);
	const char *mark = html_measures__mark(count.counted, !count.reason, false);
	json_t *rows = json_array();

	for (size_t i = 0; i < tally__top(&causes, CAUSE_ROWS); i++)
		json_array_append_new(rows, cause_of(profile, &causes.rows[i]));
	return json_pack("{soss?soso}", "total", values__count(count.total), "mark", mark, "reason",
			 values__text(count.reason), "causes",
			 html_rows__table(rows, causes.count));
}

/* Whether the counter is shown beside the derived figures. */
static bool is_leading(const char *counter)
{
	return text__is_among(counter, WORDS("compiled_iseq_count", "compiled_block_count",
					     "code_region_size", "code_region_bytes"));
}

static json_t *stats_of(const struct profile *profile, const struct process_list *processes)
{
	__cleanup(jit_stats__free) struct jit_stats stats = jit_stats__of(profile, processes);
	json_t *counters = json_array(), *derived = json_array();

	for (size_t i = 0; i < stats.count; i++)
		json_array_append_new(counters,
				      json_pack("{sssososb}", "name", stats.counters[i].name,
						"value", values__count(stats.counters[i].value),
						"change", values__change(&stats.counters[i]),
						"isLeading", is_leading(stats.counters[i].name)));
	for (size_t i = 0; !stats.reason && i < DERIVED_STAT_COUNT; i++) {
		const struct jit_figure *figure = &stats.derived[i];

		if (figure->applies && i != STAT_SAMPLED_RATIO_IN_JIT)
			json_array_append_new(derived,
					      json_pack("[sss?]", figure->name,
							jit_sections__figure(&stats, i).text,
							figure->reason));
	}
	return json_pack("{ss?sbsbsososo}", "reason", stats.reason, "atExit", stats.at_exit,
			 "wasReset", stats.was_reset, "processes", values__count(stats.processes),
			 "counters", counters, "derived", derived);
}

static json_t *compiled_methods_of(const struct profile *profile, const struct compile_list *list,
				   bool knows_invalidations)
{
	size_t count;
	__cleanup(cleanup_free) struct compile_totals *sums =
		compiles__by_method(profile, list, &count);
	json_t *rows = json_array();

	for (size_t i = 0; i < count && i < HTML_ROWS; i++) {
		const struct compile_totals *sum = &sums[i];
		json_t *row =
			html_rows__method(profile, compile__frame(profile, sum->first)->method);

		PUT(row, "ns", values__integer_if(!sum->unmeasured, sum->time_ns));
		PUT(row, "count", values__count(sum->count));
		PUT(row, "failed", values__count(sum->failed));
		PUT(row, "invalidated",
		    values__integer_if(knows_invalidations, (int64_t)sum->invalidated));
		PUT(row, "bytes", values__integer_if(!sum->unsized, sum->bytes));
		json_array_append_new(rows, row);
	}
	return html_rows__table(rows, count);
}

static json_t *compile_of(const struct profile *profile, const struct compile *compile)
{
	json_t *row = html_rows__method(profile, compile__frame(profile, compile)->method);

	PUT(row, "seconds", values__seconds(compile->at_ns));
	PUT(row, "trigger", json_string(compile_trigger_names[compile->trigger]));
	PUT(row, "insn", values__text(profile__name(profile, compile->insn)));
	PUT(row, "outcome", json_string(compile_outcome_names[compile->outcome]));
	PUT(row, "ns", values__integer_if(compile->has_counters, compile->time_ns));
	PUT(row, "invalidation",
	    values__text(compile->invalidations ? compiles__invalidation_name(compile) : NULL));
	return row;
}

/* null without --compiles. */
static json_t *compiles_of(const struct profile *profile, const struct process_list *processes)
{
	__cleanup(compile_list__free) struct compile_list list = compiles__of(profile, processes);
	json_t *sentences, *first;
	bool knows_invalidations = true;

	if (!profile->compiles.filter)
		return json_null();
	sentences = json_array();
	first = json_array();
	for (size_t i = 0; i < processes->count; i++) {
		const struct process *process = processes->items[i];

		if (process->compiles.count &&
		    compiles__coverage(profile, process).invalidations_reason)
			knows_invalidations = false;
		if (i < HTML_ROWS)
			json_array_append_new(
				sentences,
				json_pack("{sososo}", "pid", values__count(process->pid), "host",
					  values__text(process->host), "text",
					  web_page__string(compiles__sentence(profile, process))));
	}
	for (size_t i = 0; i < list.count && i < HTML_ROWS; i++)
		json_array_append_new(first, compile_of(profile, list.items[i]));
	return json_pack("{sssososo}", "filter", profile->compiles.filter, "sentences",
			 html_rows__table(sentences, processes->count), "methods",
			 compiled_methods_of(profile, &list, knows_invalidations), "first",
			 html_rows__table(first, list.count));
}

static json_t *interpreted_of(const struct profile *profile, const struct interpreted *interpreted)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < tally__top(&interpreted->methods, HTML_ROWS); i++) {
		const struct tally_row *method = &interpreted->methods.rows[i];
		json_t *row = html_rows__method(profile, method->key[INTERPRETED_METHOD]);

		PUT(row, "count", values__count(method->count));
		PUT(row, "reason",
		    web_page__string(time_kinds__reason(profile, interpreted, method)));
		json_array_append_new(rows, row);
	}
	return html_rows__table(rows, interpreted->methods.count);
}

void html_jit__add(json_t *scope, const struct profile *profile,
		   const struct process_list *processes, const struct interpreted *interpreted)
{
	PUT(scope, "interpreted", interpreted_of(profile, interpreted));
	PUT(scope, "exits", exits_of(profile, processes, &interpreted->costs));
	add_dispatches(scope, profile, processes);
	PUT(scope, "invalidations", invalidations_of(profile, processes));
	PUT(scope, "stats", stats_of(profile, processes));
	PUT(scope, "compiles", compiles_of(profile, processes));
}
