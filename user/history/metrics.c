#include "history/metrics.h"

#include <math.h>

#include "analysis/app/endpoints.h"
#include "analysis/caveats.h"
#include "analysis/cpu_time.h"
#include "analysis/exits/exit_parts.h"
#include "analysis/jit/invalidations.h"
#include "analysis/memory_use.h"
#include "analysis/regression.h"
#include "profile/names.h"
#include "report/values.h"
#include "util/escape.h"

#define TOP_REASONS 5
#define TOP_SITES 10
#define DECIMALS 4 /* with fewer than five, no number is written with an exponent */

/* In the order that they are written. Those up to top_exit_reasons are rubybench's. */
static const struct metric_spec {
	const char *key;
	enum metric_type type;
	unsigned int jits;
} metrics[] = {
#define YJIT(key)                               \
	{                                       \
		(key), METRIC_NUMBER, RUNS_YJIT \
	}
#define ZJIT(key)                               \
	{                                       \
		(key), METRIC_NUMBER, RUNS_ZJIT \
	}
#define BOTH(key)                                 \
	{                                         \
		(key), METRIC_NUMBER, RUNS_EITHER \
	}
	/* clang-format off */
	YJIT("ratio_in_yjit"), ZJIT("ratio_in_zjit"), YJIT("avg_len_in_yjit"),
	YJIT("inline_code_size"), YJIT("outlined_code_size"), BOTH("compiled_iseq_count"),
	YJIT("compiled_block_count"), YJIT("invalidation_count"), YJIT("invalidation_ratio"),
	YJIT("binding_allocations"), YJIT("binding_set"), YJIT("constant_state_bumps"),
	BOTH("compile_time_ms"), BOTH("side_exits_total"), YJIT("total_exits"),
	{ "top_exit_reasons", METRIC_OTHER, RUNS_EITHER },
	{ "ruby", METRIC_TEXT, RUNS_EITHER },
	{ "revision", METRIC_TEXT, RUNS_EITHER },
	YJIT("code_region_size"), YJIT("yjit_alloc_size"), YJIT("code_gc_count"),
	ZJIT("failed_iseq_count"), ZJIT("code_region_bytes"), ZJIT("zjit_alloc_bytes"),
	ZJIT("profile_time_ns"), ZJIT("invalidation_time_ns"), ZJIT("invalidated_patch_points"),
	BOTH("sampled_ratio_in_jit"), BOTH("samples"), BOTH("cpu_s"), BOTH("duration_s"),
	BOTH("processes"), { "cpu_source", METRIC_TEXT, RUNS_EITHER }, BOTH("sampled_ratio_not_compiled"),
	BOTH("ratio_in_recording"), YJIT("invalidations_in_recording"),
	BOTH("compile_ms_in_recording"), BOTH("code_bytes_in_recording"),
	BOTH("side_exits_per_cpu_s"), BOTH("side_exits_seen"),
	BOTH("resident_bytes"), BOTH("heap_live_slots"), BOTH("allocated_objects_per_s"),
	BOTH("major_gcs_in_recording"),
	{ "side_exits_interval", METRIC_OTHER, RUNS_EITHER },
	{ "side_exits_source", METRIC_TEXT, RUNS_EITHER },
	{ "whole_run", METRIC_OTHER, RUNS_EITHER },
	{ "full_stats", METRIC_OTHER, RUNS_EITHER },
	{ "complete", METRIC_OTHER, RUNS_EITHER },
	{ "top_exit_sites", METRIC_OTHER, RUNS_EITHER },
	{ "top_exit_site_intervals", METRIC_OTHER, RUNS_EITHER },
	{ "top_exit_site_shares", METRIC_OTHER, RUNS_EITHER },
	{ ENDPOINTS_KEY, METRIC_OTHER, RUNS_EITHER },
	/* clang-format on */
};

enum metric_type metrics__type_of(const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
		if (metrics[i].key[0] == key[0] && strcmp(metrics[i].key, key) == 0)
			return metrics[i].type;
	return METRIC_OTHER;
}

bool metrics__needs_number(const char *key)
{
	return text__is_among(key,
			      WORDS("ratio_in_yjit", "avg_len_in_yjit", "inline_code_size",
				    "outlined_code_size", "invalidation_ratio", "compile_time_ms"));
}

/* YAML has no room for some characters that JSON leaves as they are. */
static char *key_for(const char *name)
{
	return escape__printable_copy(name, strnlen(name, 160));
}

static void add_to(json_t *object, const char *key, uint64_t count)
{
	PUT(object, key, values__count(count + json_integer_value(json_object_get(object, key))));
}

/* Without its line and folder, a site is the same after a deploy. */
static void make_site_key(const struct count *count, const void *profile, uint64_t *key)
{
	struct tally_row site = site__of(profile, count, count->key.insn, 0);

	memcpy(key, site.key, sizeof(site.key));
	key[SITE_LINE] = 0;
}

static struct tally without_lines(const struct tally *sites)
{
	struct tally merged = { 0 };

	for (size_t i = 0; i < sites->count; i++) {
		const struct tally_row *site = &sites->rows[i];

		TALLY_ADD(&merged, site->count, site->key[SITE_INSN], site->key[SITE_LABEL],
			  site->key[SITE_PATH]);
	}
	tally__rank(&merged);
	return merged;
}

static char *site_name(const struct profile *profile, const uint64_t *key)
{
	const char *path = profile__name(profile, key[SITE_PATH]);
	__cleanup(cleanup_free) char *name =
		xasprintf("%s in %s (%s)", names__insn(profile, key[SITE_INSN]),
			  profile__name(profile, key[SITE_LABEL]), basename(path));

	return key_for(name);
}

static json_t *top_sites(const struct profile *profile, const struct tally *sites)
{
	json_t *top = json_object();

	for (size_t i = 0; i < tally__top(sites, TOP_SITES); i++) {
		__cleanup(cleanup_free) char *name = site_name(profile, sites->rows[i].key);

		add_to(top, name, sites->rows[i].count);
	}
	return top;
}

/* In the order of top_sites, since the names are most of an entry's size. */
static json_t *top_intervals(const struct profile *profile, const struct process_list *processes,
			     const struct exit_count *all, const struct tally *sites)
{
	__cleanup(exit_parts__free) struct exit_parts parts =
		exit_parts__by(profile, processes, make_site_key, profile);
	__cleanup(interner__free) struct interner names = { 0 };
	struct figure sums[TOP_SITES] = { 0 };
	json_t *intervals = json_array();

	for (size_t i = 0; i < tally__top(sites, TOP_SITES); i++) {
		__cleanup(cleanup_free) char *name = site_name(profile, sites->rows[i].key);
		struct figure figure = exit_parts__figure(&parts, all, &sites->rows[i]);
		struct figure *sum = &sums[interner__add_string(&names, name)];

		sum->has_interval = true;
		sum->interval[0] += figure.interval[0];
		sum->interval[1] += figure.interval[1];
	}
	for (size_t i = 0; i < names.count; i++)
		json_array_append_new(intervals, values__interval(sums[i], 0));
	return intervals;
}

/* A lower bound says only how the exits are shared out. */
static json_t *as_shares(json_t *sites, uint64_t total)
{
	const char *name;
	json_t *count;

	json_object_foreach(sites, name, count)
		PUT(sites, name, values__real(100.0L * json_integer_value(count) / total, 2));
	return sites;
}

static json_t *top_reasons(const struct profile *profile, const struct tally *ranked, bool from_vm)
{
	json_t *top = json_object();

	for (size_t i = 0; i < tally__top(ranked, TOP_REASONS); i++) {
		__cleanup(cleanup_free) char *insn =
			key_for(from_vm ? jit_stats__exit_insn(profile, &ranked->rows[i])
					: names__insn(profile, ranked->rows[i].key[0]));
		__cleanup(cleanup_free) char *key = xasprintf(EXIT_REASON_PREFIX "%s", insn);

		add_to(top, key, ranked->rows[i].count);
	}
	return top;
}

/* The VM's own count if it keeps one, and else that of the probes, unless it is only a bound. */
static void add_exits(json_t *all, const struct profile *profile,
		      const struct process_list *processes, const struct jit_stats *stats,
		      double cpu_s)
{
	__cleanup(tally__free) struct tally lines = side_exits__sites(profile, processes);
	__cleanup(tally__free) struct tally sites = without_lines(&lines);
	__cleanup(tally__free) struct tally insns = side_exits__insns(&sites);
	struct exit_count count = side_exits__count(profile, processes);
	bool from_vm = !stats->reason && !stats->derived[STAT_SIDE_EXITS_TOTAL].reason;
	const struct jit_counter *counter =
		from_vm ? jit_stats__find(stats, "side_exit_count") : NULL;
	bool has_total = side_exits__has_total(&count);

	if (count.counted)
		PUT(all, "side_exits_seen", values__count(count.seen));
	if (!from_vm && !count.exact)
		PUT(all, "side_exits_interval",
		    values__interval(side_exits__figure(&count, MARGIN_95), 0));
	if (count.scaled)
		PUT(all, "top_exit_site_intervals",
		    top_intervals(profile, processes, &count, &sites));
	if (count.exact || count.scaled)
		PUT(all, "top_exit_sites", top_sites(profile, &sites));
	else if (sites.total)
		PUT(all, "top_exit_site_shares",
		    as_shares(top_sites(profile, &sites), sites.total));
	if (cpu_s > 0 && (counter && counter->has_change ? counter->change >= 0 : has_total))
		PUT(all, "side_exits_per_cpu_s",
		    values__real((counter && counter->has_change
					  ? (double)counter->change
					  : (double)count.by_kind[EXIT_KIND_SIDE]) /
					 cpu_s,
				 2));
	if (!from_vm && !has_total)
		return;
	PUT(all, "side_exits_source",
	    json_string(from_vm	      ? "vm"
			: count.exact ? "exact"
				      : "estimate"));
	if (from_vm || count.ranks)
		PUT(all, "top_exit_reasons",
		    top_reasons(profile, from_vm ? &stats->exits : &insns, from_vm));
	if (!from_vm)
		PUT(all, "side_exits_total", values__count(count.by_kind[EXIT_KIND_SIDE]));
}

static void add_stats(json_t *all, const struct jit_stats *stats)
{
	for (size_t i = 0; i < stats->count; i++)
		PUT(all, stats->counters[i].name, values__count(stats->counters[i].value));
	for (size_t i = 0; i < DERIVED_STAT_COUNT && !stats->reason; i++) {
		const struct jit_figure *figure = &stats->derived[i];

		PUT(all, figure->name,
		    figure->reason || !figure->applies ? json_null()
		    : figure->whole		       ? values__count((uint64_t)figure->value)
						       : values__real(figure->value, DECIMALS));
	}
}

/* NAN if it is not known. */
static double growth_of(const struct jit_stats *stats, const char *name)
{
	const struct jit_counter *counter = jit_stats__find(stats, name);

	return counter && counter->has_change ? (double)counter->change : NAN;
}

static void put_known(json_t *all, const char *key, double value, int decimals)
{
	if (isfinite(value) && value >= 0)
		PUT(all, key,
		    decimals ? values__real(value, decimals) : values__count((uint64_t)value));
}

/* What the counters grew by, which unlike their values does not grow with the age of the VM. */
static void add_growth(json_t *all, const struct jit_stats *stats)
{
	bool is_zjit = stats->jits == RUNS_ZJIT;
	double compiled = is_zjit ? growth_of(stats, "zjit_insn_count")
				  : growth_of(stats, "yjit_insns_count") -
					    growth_of(stats, "side_exit_count");
	double interpreted = growth_of(stats, is_zjit ? "vm_insn_count" : "vm_insns_count");
	double code = is_zjit ? growth_of(stats, "code_region_bytes")
			      : growth_of(stats, "inline_code_size") +
					growth_of(stats, "outlined_code_size");

	if (!stats->reason &&
	    !stats->derived[is_zjit ? STAT_RATIO_IN_ZJIT : STAT_RATIO_IN_YJIT].reason)
		put_known(all, "ratio_in_recording", 100 * compiled / (compiled + interpreted),
			  DECIMALS);
	put_known(all, "invalidations_in_recording", growth_of(stats, "invalidation_count"), 0);
	put_known(all, "compile_ms_in_recording", growth_of(stats, "compile_time_ns") / NS_PER_MS,
		  DECIMALS);
	/* A size can also fall. */
	put_known(all, "code_bytes_in_recording", code < 0 ? 0 : code, 0);
}

static void add_time(json_t *all, const struct process_list *processes, struct cpu_time cpu)
{
	uint64_t samples = process_list__total(processes, COUNTED_SAMPLES);
	uint64_t not_compiled = process_list__samples_in(processes, PLACE_INTERPRETER) +
				process_list__samples_in(processes, PLACE_JIT_COMPILE);

	PUT(all, "cpu_s", values__real(cpu.seconds, 3));
	if (cpu.seconds >= 0)
		PUT(all, "cpu_source",
		    json_string(cpu.is_accounted		   ? "kernel"
				: cpu.estimating_samples < samples ? "both"
								   : "samples"));
	PUT(all, "samples", values__count(samples));
	put_known(all, "sampled_ratio_not_compiled", 100 * (double)not_compiled / (double)samples,
		  DECIMALS);
}

static void add_memory(json_t *all, const struct profile *profile,
		       const struct process_list *processes)
{
	struct memory_totals totals = memory_use__totals(profile, processes);

	if (!totals.are_known)
		return;
	put_known(all, "resident_bytes", totals.resident_bytes, 0);
	put_known(all, "heap_live_slots", totals.live_objects, 0);
	put_known(all, "allocated_objects_per_s",
		  fmin(totals.allocated * NS_PER_S / (double)profile->duration_ns, LARGEST_FIGURE),
		  0);
	put_known(all, "major_gcs_in_recording", totals.major_gcs, 0);
}

static void add_endpoints(json_t *all, const struct profile *profile,
			  const struct process_list *processes)
{
	__cleanup(endpoint_times__free) struct endpoint_times times =
		endpoints__times(profile, NULL, processes);
	json_t *top;

	if (times.reason)
		return;
	top = json_object();
	for (size_t i = 0; i < times.count && json_object_size(top) < TOP_ENTRY_ENDPOINTS; i++) {
		__cleanup(cleanup_free) char *name =
			key_for(profile__name(profile, times.items[i].name));

		/* What is left to the middleware depends on the rate, and is no code's fault. */
		if (times.items[i].samples && !endpoint_times__is_middleware(&times, profile, i))
			add_to(top, name, times.items[i].samples);
	}
	PUT(all, ENDPOINTS_KEY, top);
}

static void add_run(json_t *all, const struct profile *profile,
		    const struct process_list *processes)
{
	struct invalidation_count invalidations = invalidations__count(profile, processes);
	__cleanup(interner__free) struct interner versions = { 0 };
	__cleanup(buffer__free) struct buffer ruby = { 0 };
	bool whole = caveats__is_whole_run(profile, processes), full = true;

	for (size_t i = 0; i < processes->count; i++) {
		const struct process *process = processes->items[i];
		size_t known = versions.count;

		full &= process->full_stats;
		if (interner__add_string(&versions, process->ruby) < known)
			continue;
		buffer__add(&ruby, known ? ", " : "");
		escape__printable(&ruby, process->ruby, strlen(process->ruby));
	}
	PUT(all, "ruby", values__text(ruby.bytes));
	PUT(all, "whole_run", json_boolean(whole));
	PUT(all, "full_stats", json_boolean(full));
	PUT(all, "complete", json_boolean(profile__is_complete(profile)));
	PUT(all, "processes", values__count(processes->count));
	PUT(all, "duration_s", values__real((long double)profile->duration_ns / NS_PER_S, 3));
	if (invalidations.counted && !invalidations.reason && whole)
		PUT(all, "invalidated_patch_points", values__count(invalidations.total));
}

json_t *metrics__of(const struct profile *profile, const struct process_list *processes,
		    const char *jit, const char *revision)
{
	__cleanup(jit_stats__free) struct jit_stats stats = jit_stats__of(profile, processes);
	unsigned int wanted = strcmp(jit, "zjit") == 0 ? RUNS_ZJIT : RUNS_YJIT;
	struct cpu_time cpu = cpu_time__of(profile, processes);
	json_auto_t *all = json_object();
	json_t *entry = json_object();

	add_stats(all, &stats);
	add_run(all, profile, processes);
	add_exits(all, profile, processes, &stats, cpu.seconds);
	add_growth(all, &stats);
	add_time(all, processes, cpu);
	add_memory(all, profile, processes);
	add_endpoints(all, profile, processes);
	PUT(all, "revision", values__text(revision));
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
		if (metrics[i].jits & wanted)
			json_object_set(entry, metrics[i].key,
					json_object_get(all, metrics[i].key) ?: json_null());
	return entry;
}
