#include "report/export/json_report.h"

#include <math.h>

#include "analysis/cpu_time.h"
#include "analysis/exits/exit_parts.h"
#include "analysis/place_share.h"
#include "profile/jit_counters.h"
#include "profile/names.h"
#include "report/sections/allocations.h"
#include "report/sections/causes.h"
#include "report/sections/compiles.h"
#include "report/sections/endpoints.h"
#include "report/sections/failures.h"
#include "report/sections/findings.h"
#include "report/sections/invalidations.h"
#include "report/sections/memory.h"
#include "report/sections/origins.h"
#include "report/sections/slow_requests.h"
#include "report/sections/time_kinds.h"
#include "report/sections/verdicts.h"
#include "report/sections/waits.h"
#include "report/values.h"

static json_t *time_of(const struct process *process)
{
	uint64_t samples = process->totals[COUNTED_SAMPLES];
	json_t *object = samples ? json_object() : json_null();

	for (size_t i = 0; samples && i < PLACE_COUNT; i++) {
		const char *reason = place_share__why_unknown(process, i);

		if (reason)
			values__put_unknown(object, place_keys[i], reason);
		else
			PUT(object, place_keys[i],
			    values__real(100.0L * process->samples[i] / samples, 2));
	}
	return object;
}

static void add_cpu_time(json_t *object, const struct profile *profile,
			 const struct process *process)
{
	const char *reason = cpu_time__why_unaccounted(profile, process);

	PUT(object, "cpu_s", reason ? json_null() : values__seconds(process->cpu_ns));
	PUT(object, "tracer_samples",
	    reason ? json_null() : values__count(process->tracer_samples));
	if (!reason)
		return;
	PUT(object, "cpu_s_reason", json_string(reason));
	PUT(object, "tracer_samples_reason", json_string(reason));
}

static json_t *lower_bounds_of(const struct jit_stats *stats)
{
	json_t *bounds = json_object();

	for (size_t i = 0; i < stats->count; i++)
		if (stats->counters[i].is_bound)
			PUT(bounds, stats->counters[i].name,
			    json_integer(stats->counters[i].change));
	return bounds;
}

static void add_stats(json_t *object, const struct profile *profile, const struct process *process)
{
	__cleanup(jit_stats__free) struct jit_stats stats = jit_stats__of(profile, ALONE(process));
	json_t *values, *changes;

	if (stats.reason) {
		values__put_unknown(object, "stats", stats.reason);
		return;
	}
	values = json_object();
	changes = json_object();
	for (size_t i = 0; i < stats.count; i++) {
		PUT(values, stats.counters[i].name, values__count(stats.counters[i].value));
		PUT(changes, stats.counters[i].name, values__change(&stats.counters[i]));
	}
	PUT(object, "stats", values);
	PUT(object, "stats_reasons", values__add_derived(values, profile, &stats));
	PUT(object, "stats_change", changes);
	if (stats.was_reset) {
		PUT(object, "stats_change_reason", json_string(RESET_REASON));
		PUT(object, "stats_change_at_least", lower_bounds_of(&stats));
	}
	PUT(object, "stats_at_exit", json_boolean(stats.at_exit));
}

/* Sites repeat a few names, so they share one string for each, kept in `seen`. */
static json_t *shared_name(json_t *seen, const char *name)
{
	if (!json_object_get(seen, name))
		PUT(seen, name, values__text(name));
	return json_incref(json_object_get(seen, name));
}

static json_t *sites_of(const struct profile *profile, const struct process_list *one,
			const struct exit_count *all, const struct interpreted *interpreted,
			json_t *seen)
{
	__cleanup(exit_parts__free) struct exit_parts parts = exit_parts__by_site(profile, one);
	__cleanup(tally__free) struct tally sites = side_exits__sites(profile, one);
	const struct exit_costs *costs = &interpreted->costs;
	json_t *array = json_array();

	exit_costs__rank(costs, &sites);
	for (size_t i = 0; i < sites.count; i++) {
		const uint64_t *key = sites.rows[i].key;
		json_t *site = json_object();

		PUT(site, "insn", shared_name(seen, profile__name(profile, key[SITE_INSN])));
		PUT(site, "method", shared_name(seen, profile__name(profile, key[SITE_LABEL])));
		PUT(site, "path", shared_name(seen, profile__name(profile, key[SITE_PATH])));
		PUT(site, "line", values__integer_if(key[SITE_LINE], (int64_t)key[SITE_LINE]));
		PUT(site, "count", values__count(sites.rows[i].count));
		PUT(site, "interval",
		    values__interval(exit_parts__figure(&parts, all, &sites.rows[i]), 0));
		PUT(site, "share",
		    values__real(100.0 * (double)sites.rows[i].count /
					 (double)side_exits__at_sites(all),
				 2));
		time_kinds__put_cost(site, costs, &sites.rows[i]);
		exit_causes__put(&interpreted->causes, &sites.rows[i], site);
		json_array_append_new(array, site);
	}
	return array;
}

static json_t *probes_of(const struct window_totals *totals)
{
	double own_ns = window_totals__own_ns(totals);
	json_t *probes = json_object();

	PUT(probes, "cost_s", values__real(totals->probe_ns / NS_PER_S, 6));
	PUT(probes, "process_cpu_s", values__real(own_ns / NS_PER_S, 6));
	PUT(probes, "windows", values__count(totals->windows));
	PUT(probes, "heavy_windows", values__count(totals->heavy_windows));
	PUT(probes, "burst_windows", values__count(totals->burst_windows));
	PUT(probes, "overruns", values__count(totals->overruns));
	return probes;
}

static void add_exits(json_t *object, const struct profile *profile, const struct process *process,
		      const struct interpreted *interpreted, json_t *seen)
{
	static const char *const kinds[] = { EXIT_KINDS(AS_KEY) };
	struct exit_count count = side_exits__count(profile, ALONE(process));
	uint64_t side = count.by_kind[EXIT_KIND_SIDE];
	json_t *exits = count.counted ? json_object() : json_null();

	PUT(object, "exits", exits);
	if (!count.counted) {
		PUT(object, "exits_reason", json_string(count.reason));
		return;
	}
	PUT(exits, "exact", json_boolean(count.exact));
	/* Rounded down, so that nearly all is not all. */
	PUT(exits, "coverage", values__real(floor(count.coverage * 1e6 + 1e-6) / 1e6, 6));
	PUT(exits, "total", side_exits__has_total(&count) ? values__count(side) : json_null());
	if (!side_exits__has_total(&count))
		PUT(exits, "total_reason", json_string(count.reason));
	PUT(exits, "interval", values__interval(side_exits__figure(&count, MARGIN_95), 0));
	if (!count.is_bounded)
		PUT(exits, "interval_reason", json_string(count.reason));
	PUT(exits, "total_from_vm", json_boolean(count.from_vm));
	PUT(exits, "ranked", json_boolean(count.ranks));
	PUT(exits, "estimated", json_boolean(count.estimated));
	if (count.windows.told)
		PUT(exits, "probes", probes_of(&count.windows));
	if (!count.exact) {
		PUT(exits, "at_least", values__count(count.seen));
		PUT(exits, "counted_from_s", values__real(count.from_s, 6));
		PUT(exits, "reason", json_string(count.reason));
	}
	PUT(exits, "other_returns",
	    values__counts(count.by_kind + 1, kinds + 1, EXIT_KIND_COUNT - 1));
	PUT(exits, "sites", sites_of(profile, ALONE(process), &count, interpreted, seen));
}

static json_t *ending_of(const struct process *process)
{
	const struct event_process_end *end = &process->end;
	json_t *object;

	if (!process->ended)
		return json_null();
	object = json_object();
	PUT(object, "at_s", values__seconds(end->until_ns));
	PUT(object, "executed", end->unseen ? json_null() : json_boolean(end->executed));
	PUT(object, "status",
	    end->executed || end->signal || end->unseen ? json_null() : values__count(end->status));
	PUT(object, "signal", end->signal ? values__count(end->signal) : json_null());
	return object;
}

static json_t *process_of(const struct profile *profile, const struct origins *origins,
			  const struct process *process, json_t *seen)
{
	__cleanup(interpreted__free) struct interpreted interpreted =
		interpreted__of(profile, ALONE(process));
	json_t *object = values__process(profile, process);
	bool known = process__is_known(profile, process);

	PUT(object, "host", values__text(names__host(profile, process)));
	PUT(object, "samples", values__count(process->totals[COUNTED_SAMPLES]));
	add_cpu_time(object, profile, process);
	PUT(object, "time", time_of(process));
	time_kinds__put(object, profile, process, &interpreted);
	PUT(object, "jit_verdict", verdicts__jit(profile, ALONE(process)));
	PUT(object, "waiting_s",
	    profile->wall ? values__seconds(process->totals[COUNTED_WAITS] +
					    process->totals[COUNTED_IDLE])
			  : json_null());
	waits__put_process(object, profile, origins, process);
	memory__put(object, process);
	allocations__put(object, profile, ALONE(process));
	PUT(object, "binary", values__text(process->binary));
	PUT(object, "since_s", known ? values__seconds(process->since_ns) : json_null());
	PUT(object, "ended", ending_of(process));
	if (process->outlived)
		PUT(object, "recorded_until_s", values__seconds(process->end.until_ns));
	PUT(object, "crash", failure_report__crash_json(profile, process));
	add_stats(object, profile, process);
	add_exits(object, profile, process, &interpreted, seen);
	invalidations__add_json(object, profile, process);
	compiles__add_json(object, profile, process);
	PUT(object, "dynamic_dispatch", dispatches__json(profile, process));
	return object;
}

static json_t *tracer_of(const struct profile *profile)
{
	const struct event_end *tracer = &profile->tracer;
	json_t *object;

	if (!profile->ended)
		return json_null();
	object = json_object();
	PUT(object, "user_cpu_s", values__seconds(tracer->user_cpu_ns));
	PUT(object, "bpf_cpu_s",
	    tracer->bpf_cpu_ns < 0 ? json_null() : values__seconds((uint64_t)tracer->bpf_cpu_ns));
	PUT(object, "trap_cpu_s",
	    tracer->has_traps ? values__seconds(tracer->trap_ns) : json_null());
	PUT(object, "max_rss_bytes", values__count(tracer->max_rss_bytes));
	return object;
}

static json_t *notices_of(const struct profile *profile)
{
	json_t *array = json_array();

	for (size_t i = 0; i < profile->notice_count; i++) {
		const struct notice *notice = &profile->notices[i];
		uint64_t pid = profile->processes[notice->process].pid;
		json_t *object = json_object();

		PUT(object, "pid",
		    notice->process == UNKNOWN_PROCESS ? json_null() : values__count(pid));
		if (profile->names_hosts)
			PUT(object, "host", values__text(profile->processes[notice->process].host));
		PUT(object, "message", json_string(notice->message));
		json_array_append_new(array, object);
	}
	return array;
}

json_t *json_report__recording(const struct profile *profile)
{
	static const char *const losses[] = { LOSSES(AS_KEY) };
	json_t *report = values__recording(profile);

	PUT(report, "target", values__text(profile->target));
	PUT(report, "host", values__text(profile->host));
	PUT(report, "kernel", values__text(profile->kernel));
	PUT(report, "rbloupe", values__text(profile->version));
	PUT(report, "lost", values__counts(profile->lost, losses, LOSS_COUNT));
	PUT(report, "unreadable_samples", values__count(profile->unreadable_samples));
	PUT(report, "inconsistencies", values__count(profile->inconsistencies));
	PUT(report, "notices", notices_of(profile));
	PUT(report, "notices_left_out", values__count(profile->notices_left_out));
	failure_report__add_json(report, profile);
	PUT(report, "tracer", tracer_of(profile));
	return report;
}

static void add_findings(json_t *report, const struct profile *profile,
			 const struct origins *origins, const struct process_list *all)
{
	__cleanup(interpreted__free) struct interpreted interpreted = interpreted__of(profile, all);
	__cleanup(findings__free) struct findings findings =
		findings__of(profile, all, origins, &interpreted);

	findings__put(report, profile, &findings);
}

struct process_writer {
	const struct profile *profile;
	const struct origins *origins;
	const struct process_list *all;
};

static json_t *process_at(void *context, size_t index)
{
	const struct process_writer *writer = context;
	json_auto_t *seen = json_object();

	return process_of(writer->profile, writer->origins, writer->all->items[index], seen);
}

void json_report__write(const struct profile *profile, const struct report_options *options,
			FILE *out)
{
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);
	json_t *report = json_report__recording(profile);
	__cleanup(cleanup_origins) struct origins *origins = origins__new(profile);
	struct process_writer writer = { profile, origins, &all };

	(void)options;
	add_findings(report, profile, origins, &all);
	PUT(report, "jit_verdict", verdicts__jit(profile, &all));
	PUT(report, "processes", json_null());
	endpoints__add_json(report, profile, origins, &all);
	slow_requests__put(report, profile, origins, &all);
	waits__put_lines(report, profile, origins, &all);
	origins__add_json(report, profile, origins, &all);
	PUT(report, "listings", compiles__listings_json(profile));
	values__print_lazily(
		report, &(struct lazy_array){ "processes", all.count, process_at, &writer }, out);
}
