#include "analysis/regression.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/figure.h"
#include "util/text.h"

/* Smaller changes in CPU time never matter: in a run, and in percent of one CPU. */
#define LEAST_CPU_S 0.1
#define LEAST_CPU_PERCENT 1
/* However much CPU time varies, this many times the highest of the earlier ones is not noise. */
#define BEYOND_HIGHEST 1.25
/* A service is warming up if this much more of its code than usual is new in the recording. */
#define WARMING_SHARE 0.02
/* With this much it has just started, and also loads code and fills caches, at any cost. */
#define COLD_SHARE 0.1

/* What an entry says of a metric, under which key, and the noise of its own measuring. */
struct entry_reading {
	const char *key;
	double value; /* NAN if it says nothing */
	double error;
	double least;  /* a smaller change does not matter, if that depends on the entry */
	bool is_floor; /* the true value may be any higher */
};

struct baseline {
	const json_t **entries;
	size_t count;
};

double entry__number(const json_t *entry, const char *key)
{
	const json_t *value = json_object_get(entry, key);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

bool entry__is_set(const json_t *entry, const char *flag)
{
	/* An entry that lacks these is rubybench's: a whole run with --yjit-stats. */
	return !json_is_false(json_object_get(entry, flag));
}

static struct entry_reading first_of(const json_t *entry, const char *key, const char *other)
{
	key = other && isnan(entry__number(entry, key)) ? other : key;
	return (struct entry_reading){ .key = key, .value = entry__number(entry, key) };
}

/* Entries of release 0.1.0 have no cpu_source, and their CPU time is from the samples. */
static bool has_sampled_cpu(const json_t *entry)
{
	return strcmp(json_string_value(json_object_get(entry, "cpu_source")) ?: "samples",
		      "samples") == 0;
}

/* A whole run's CPU time, or what a part of a service's life used in each second. */
static struct entry_reading read_cpu(const json_t *entry)
{
	struct entry_reading reading = first_of(entry, "cpu_s", NULL);

	reading.least = LEAST_CPU_S;
	if (!entry__is_set(entry, "whole_run")) {
		double unit = 100 / entry__number(entry, "duration_s");

		reading.key = "the percent of one CPU in use";
		reading.value = isfinite(unit) ? reading.value * unit : NAN;
		reading.least = fmax(LEAST_CPU_S * unit, LEAST_CPU_PERCENT);
	}
	if (has_sampled_cpu(entry) && entry__number(entry, "samples") > 0)
		reading.error = reading.value / sqrt(entry__number(entry, "samples"));
	return reading;
}

/* The ratio since a VM's start rises with its age. */
static struct entry_reading read_ratio(const json_t *entry)
{
	return entry__is_set(entry, "whole_run") ? first_of(entry, "ratio_in_yjit", "ratio_in_zjit")
						 : first_of(entry, "ratio_in_recording", NULL);
}

static struct entry_reading read_time_in_jit(const json_t *entry)
{
	struct entry_reading reading = first_of(entry, "sampled_ratio_in_jit", NULL);
	double samples = entry__number(entry, "samples");
	/* With two more of each kind, so that none or all is not taken for certain. */
	double share = (reading.value / 100 * samples + 2) / (samples + 4);

	reading.error = isnan(samples) ? 0 : 100 * sqrt(share * (1 - share) / (samples + 4));
	return reading;
}

/* A part of a service's life is compared by its rate. */
static struct entry_reading read_exits(const json_t *entry)
{
	bool is_whole = entry__is_set(entry, "whole_run");
	struct entry_reading reading =
		first_of(entry, is_whole ? "side_exits_total" : "side_exits_per_cpu_s", NULL);
	const char *source = json_string_value(json_object_get(entry, "side_exits_source")) ?: "";
	const json_t *interval = json_object_get(entry, "side_exits_interval");
	double low = json_number_value(json_array_get(interval, 0));
	double high = json_number_value(json_array_get(interval, 1));
	double seen = entry__number(entry, "side_exits_seen");
	double unit = is_whole ? 1 : 1 / entry__number(entry, "cpu_s");

	/* A flood of exits spends the probes' budget, and so leaves no total. */
	if (isnan(reading.value) && seen > 0) {
		double floor = fmax(seen, low) * unit;

		reading.value = isfinite(floor) ? floor : NAN;
		reading.is_floor = true;
	}
	if ((!is_whole || strcmp(source, "estimate") == 0) && seen > 0)
		reading.error = reading.value / sqrt(seen);
	if (!reading.is_floor && isfinite(unit))
		reading.error = fmax(reading.error, (high - low) / 2 / MARGIN_95 * unit);
	return reading;
}

static struct entry_reading read_invalidations(const json_t *entry)
{
	return first_of(entry, "invalidation_count", "invalidated_patch_points");
}

static struct entry_reading read_compile_time(const json_t *entry)
{
	return first_of(entry, "compile_time_ms", NULL);
}

static struct entry_reading read_code_size(const json_t *entry)
{
	double sum = entry__number(entry, "inline_code_size") +
		     entry__number(entry, "outlined_code_size");

	return isnan(sum) ? first_of(entry, "code_region_bytes", NULL)
			  : (struct entry_reading){ .key = "inline_code_size + outlined_code_size",
						    .value = sum };
}

static struct entry_reading per_second(const json_t *entry, const char *key)
{
	double rate = entry__number(entry, key) / entry__number(entry, "duration_s");

	return (struct entry_reading){ .key = key, .value = isfinite(rate) ? rate : NAN };
}

static struct entry_reading read_new_invalidations(const json_t *entry)
{
	return per_second(entry, "invalidations_in_recording");
}

static struct entry_reading read_new_compile_time(const json_t *entry)
{
	return per_second(entry, "compile_ms_in_recording");
}

static struct entry_reading read_new_code(const json_t *entry)
{
	return per_second(entry, "code_bytes_in_recording");
}

static const struct {
	const char *name;
	struct entry_reading (*read)(const json_t *entry);
	bool is_share; /* in percent, and more is better */
	double least;  /* a smaller change never matters */
	/* For a counter that runs from the start of the VM: its growth in the recording. */
	struct entry_reading (*read_growth)(const json_t *entry);
} checks[CHECK_COUNT] = {
	[CHECK_CPU] = { "cpu", .read = read_cpu },
	[CHECK_RATIO] = { "ratio", read_ratio, .is_share = true },
	[CHECK_TIME_IN_JIT] = { "time-in-jit", read_time_in_jit, .is_share = true },
	[CHECK_EXITS] = { "exits", read_exits, .least = 100 },
	[CHECK_INVALIDATIONS] = { "invalidations", read_invalidations, false, 10,
				  read_new_invalidations },
	[CHECK_COMPILE_TIME] = { "compile-time", read_compile_time, false, 20,
				 read_new_compile_time },
	[CHECK_CODE_SIZE] = { "code-size", read_code_size, false, 4096, read_new_code },
	[CHECK_ENDPOINTS] = { .name = "endpoints" },
};

const char *checked_metric__name(size_t metric)
{
	return metric < CHECK_COUNT ? checks[metric].name : NULL;
}

static struct usual usual_of(const struct baseline *baseline,
			     struct entry_reading (*read)(const json_t *entry))
{
	__cleanup(cleanup_free) double *values = xcalloc(baseline->count + 1, sizeof(*values));
	size_t count = 0;
	double error = 0;

	for (size_t i = 0; i < baseline->count; i++) {
		struct entry_reading reading = read(baseline->entries[i]);

		if (!isnan(reading.value) && !reading.is_floor) {
			values[count++] = reading.value;
			error += reading.error;
		}
	}
	return usual__of(values, count, error);
}

static struct entry_reading read_rest_of_run(const json_t *entry)
{
	return (struct entry_reading){ .value = 1000 * entry__number(entry, "duration_s") -
						entry__number(entry, "compile_time_ms") };
}

/* Compile time is by the wall clock. On a day when the rest of the run is slower, so may it be. */
static double slowdown_of(const json_t *newest, const struct baseline *baseline)
{
	struct usual rest = usual_of(baseline, read_rest_of_run);

	return entry__is_set(newest, "whole_run") && rest.median > 0
		       ? fmax(1, read_rest_of_run(newest).value / rest.median)
		       : 1;
}

/* Shares give only lower bounds, so they count only where the total is one too. */
static json_t *sites_of(const json_t *entry)
{
	json_t *sites = json_object_get(entry, read_exits(entry).is_floor ? "top_exit_site_shares"
									  : "top_exit_sites");

	return json_is_object(sites) ? sites : NULL;
}

/* In the unit of read_exits. One that is not among the top counts as none. */
static double exits_at(const json_t *entry, const char *name, bool is_site)
{
	const json_t *top = is_site ? sites_of(entry) : json_object_get(entry, "top_exit_reasons");
	__cleanup(cleanup_free) char *prefixed = xasprintf(EXIT_REASON_PREFIX "%s", name);
	double value = json_number_value(json_object_get(top, name)
						 ?: json_object_get(top, prefixed)),
	       total = read_exits(entry).value;

	if (!json_is_object(top))
		return NAN;
	/* These are shares of the exits that were seen. */
	if (top == json_object_get(entry, "top_exit_site_shares"))
		return value / 100 * entry__number(entry, "side_exits_seen") /
		       (entry__is_set(entry, "whole_run") ? 1 : entry__number(entry, "cpu_s"));
	if (entry__is_set(entry, "whole_run") || value == 0)
		return value;
	/* Sites are counted in the recording, and the VM's reasons since its start. */
	return is_site ? value / entry__number(entry, "cpu_s")
		       : value / entry__number(entry, "side_exits_total") * total;
}

/* By site if there is one to compare with, and else by instruction. */
static void find_grown_sites(const json_t *newest, const struct baseline *baseline,
			     struct regression *out)
{
	__cleanup(cleanup_free) double *values = xcalloc(baseline->count + 1, sizeof(*values));
	bool is_site = sites_of(newest) && sites_of(baseline->entries[0]);
	json_t *top = is_site ? sites_of(newest) : json_object_get(newest, "top_exit_reasons"),
	       *count;
	const char *source = json_string_value(json_object_get(newest, "side_exits_source")) ?: "";
	const char *key;

	json_object_foreach(top, key, count) {
		const char *name = is_site ? key : text__after(key, EXIT_REASON_PREFIX) ?: key;
		double before, now = exits_at(newest, name, is_site);
		size_t known = 0;

		for (size_t i = 0; i < baseline->count; i++) {
			values[known] = exits_at(baseline->entries[i], name, is_site);
			known +=
				!isnan(values[known]) && !read_exits(baseline->entries[i]).is_floor;
		}
		before = known ? usual__of(values, known, 0).median : NAN;
		if (now >= 1.25 * before + 10 && out->site_count < MAX_GROWN_SITES)
			out->sites[out->site_count++] = (struct grown_site){ name, now, before };
	}
	out->sites_are_floors = read_exits(newest).is_floor;
	out->sites_are_rough = !out->is_whole_run || strcmp(source, is_site ? "exact" : "vm") != 0;
}

/* Whether a counter grew in the recording by at least `least` more than it usually does. */
static bool grew_more(enum checked_metric metric, const json_t *newest,
		      const struct baseline *baseline, double spreads, double least)
{
	struct usual usual = usual_of(baseline, checks[metric].read_growth);
	double excess = checks[metric].read_growth(newest).value - usual.median;

	return usual.count >= MIN_EARLIER && excess > spreads * usual.spread &&
	       excess * entry__number(newest, "duration_s") > least;
}

/* A service that is younger than usual has less code, and is compiling more. */
static bool is_warming_up(const json_t *newest, const struct baseline *baseline, double share)
{
	double size = read_code_size(newest).value;

	return !entry__is_set(newest, "whole_run") &&
	       size - entry__number(newest, "code_bytes_in_recording") <
		       usual_of(baseline, read_code_size).median &&
	       grew_more(CHECK_CODE_SIZE, newest, baseline, 0, share * size);
}

/* For a part of a service's life that is over a limit: whether its age alone could put it there. */
static bool may_be_age(enum checked_metric metric, const json_t *newest,
		       const struct baseline *baseline, const struct check_options *options,
		       double least, double limit)
{
	double not_compiled = entry__number(newest, "sampled_ratio_not_compiled") / 100;

	/* No age explains a growth within the recording that is over the limit by itself. */
	if (checks[metric].read_growth)
		return !grew_more(metric, newest, baseline, options->spreads, least) &&
		       !(usual_of(baseline, checks[metric].read_growth).count < MIN_EARLIER &&
			 checks[metric].read_growth(newest).value *
					 entry__number(newest, "duration_s") >
				 limit);
	if (!is_warming_up(newest, baseline, WARMING_SHARE))
		return false;
	if (metric != CHECK_CPU || is_warming_up(newest, baseline, COLD_SHARE))
		return true;
	/* The rest of a warm-up costs time in the interpreter and the compiler. */
	return !(read_cpu(newest).value * (1 - not_compiled) > limit);
}

/* Samples can fall well short of the kernel's account, so the two are not compared. */
static struct usual usual_for(enum checked_metric metric, const json_t *newest,
			      const struct baseline *baseline, bool with_warm_ups)
{
	bool uses_cpu = metric == CHECK_CPU ||
			(metric == CHECK_EXITS && !entry__is_set(newest, "whole_run"));
	struct baseline alike = { xcalloc(baseline->count + 1, sizeof(void *)), 0 };
	struct usual usual;

	for (size_t i = 0; i < baseline->count; i++) {
		const json_t *entry = baseline->entries[i];

		if ((!uses_cpu || has_sampled_cpu(entry) == has_sampled_cpu(newest)) &&
		    (with_warm_ups || !is_warming_up(entry, baseline, WARMING_SHARE)))
			alike.entries[alike.count++] = entry;
	}
	usual = usual_of(&alike, checks[metric].read);
	free(alike.entries);
	return usual;
}

static struct judged_metric judge(enum checked_metric metric, const json_t *newest,
				  const struct baseline *baseline,
				  const struct check_options *options)
{
	struct entry_reading now = checks[metric].read(newest);
	struct usual usual = usual_for(metric, newest, baseline, metric != CHECK_CPU);
	double threshold = options->thresholds[metric], least, noise, allowed, limit;
	bool is_share = checks[metric].is_share, is_whole = entry__is_set(newest, "whole_run");
	enum metric_verdict verdict = METRIC_WORSE;

	/* Earlier warm-ups would raise the limit of CPU time, so they are a last resort. */
	if (usual.count < MIN_EARLIER)
		usual = usual_for(metric, newest, baseline, true);
	if (isnan(now.value) || usual.count < MIN_EARLIER || isinf(threshold))
		return (struct judged_metric){ .verdict = METRIC_UNJUDGED };
	least = fmax(is_share ? threshold : threshold / 100 * usual.median,
		     fmax(checks[metric].least, now.least));
	noise = options->spreads * usual.spread;
	if (metric == CHECK_CPU && !has_sampled_cpu(newest))
		noise = fmin(noise, BEYOND_HIGHEST * usual.highest - usual.median);
	allowed = fmax(least, fmax(noise, options->spreads * now.error));
	limit = is_share ? usual.median - allowed : usual.median + allowed;
	if (metric == CHECK_COMPILE_TIME)
		limit *= slowdown_of(newest, baseline);
	if (is_share ? now.value >= limit : now.value <= limit)
		verdict = now.is_floor ? METRIC_UNJUDGED : METRIC_USUAL;
	else if (!is_whole && may_be_age(metric, newest, baseline, options, least, limit))
		verdict = METRIC_OF_AGE;
	return (struct judged_metric){ verdict, now.key,  now.value,   usual.median,
				       limit,	is_share, now.is_floor };
}

static bool read_endpoints(const json_t *entry, struct entry_endpoints *out)
{
	*out = (struct entry_endpoints){ json_object_get(entry, ENDPOINTS_KEY),
					 entry__number(entry, "samples"), read_cpu(entry).value };
	return json_object_size(out->top) && out->samples > 0 && out->cpu > 0;
}

/* Whoever turns `cpu` off has a load that varies, and with it the mix of endpoints. */
static enum metric_verdict judge_endpoints(const json_t *newest, const struct baseline *baseline,
					   const struct check_options *options,
					   struct worse_endpoints *worse)
{
	__cleanup(cleanup_free) struct entry_endpoints *earlier =
		xcalloc(baseline->count + 1, sizeof(*earlier));
	double threshold = options->thresholds[CHECK_ENDPOINTS];
	struct entry_endpoints now;
	size_t count = 0;

	if (!read_endpoints(newest, &now))
		return METRIC_ABSENT;
	if (isinf(threshold) || isinf(options->thresholds[CHECK_CPU]))
		return METRIC_UNJUDGED;
	for (size_t i = 0; i < baseline->count; i++)
		count += has_sampled_cpu(baseline->entries[i]) == has_sampled_cpu(newest) &&
			 read_endpoints(baseline->entries[i], &earlier[count]);
	*worse = worse_endpoints__find(&now, earlier, count, threshold, options->spreads);
	if (!worse->count)
		return worse->has_judged ? METRIC_USUAL : METRIC_UNJUDGED;
	return is_warming_up(newest, baseline, WARMING_SHARE) ? METRIC_OF_AGE : METRIC_WORSE;
}

/* --yjit-stats changes the code that is generated, and a part of a run is not like a whole one. */
static struct baseline baseline_of(const json_t *const *entries, size_t count, size_t window)
{
	struct baseline baseline = { xcalloc(count, sizeof(void *)), 0 };
	const json_t *newest = entries[count - 1];

	for (size_t i = count - 1; i-- > 0 && baseline.count < window;) {
		const json_t *entry = entries[i];

		if (entry__is_set(entry, "complete") &&
		    entry__is_set(entry, "full_stats") == entry__is_set(newest, "full_stats") &&
		    entry__is_set(entry, "whole_run") == entry__is_set(newest, "whole_run"))
			baseline.entries[baseline.count++] = entry;
	}
	return baseline;
}

static enum regression_verdict verdict_of(const struct judged_metric metrics[CHECK_COUNT])
{
	bool has_judged = false;

	for (size_t i = 0; i < CHECK_COUNT; i++) {
		if (metrics[i].verdict == METRIC_WORSE)
			return REGRESSION_FOUND;
		has_judged |= metrics[i].verdict != METRIC_UNJUDGED &&
			      metrics[i].verdict != METRIC_ABSENT;
	}
	if (metrics[CHECK_CPU].verdict == METRIC_OF_AGE)
		return REGRESSION_UNDECIDED;
	return has_judged ? REGRESSION_NONE : REGRESSION_NO_METRIC;
}

struct regression regression__judge(const json_t *const *entries, size_t count,
				    const struct check_options *options)
{
	struct baseline baseline = baseline_of(entries, count, options->window);
	const json_t *newest = entries[count - 1], *previous = baseline.entries[0];
	struct regression result = {
		.baseline_count = baseline.count,
		.is_whole_run = entry__is_set(newest, "whole_run"),
		.ruby = json_string_value(json_object_get(newest, "ruby")),
		.ruby_before = json_string_value(json_object_get(previous, "ruby")),
		.processes = entry__number(newest, "processes"),
		.processes_before = entry__number(previous, "processes"),
	};

	if (!entry__is_set(newest, "complete")) {
		result.verdict = REGRESSION_INCOMPLETE;
	} else if (baseline.count < MIN_EARLIER) {
		result.verdict = REGRESSION_TOO_FEW;
	} else {
		for (size_t metric = 0; metric < CHECK_ENDPOINTS; metric++)
			result.metrics[metric] = judge(metric, newest, &baseline, options);
		result.metrics[CHECK_ENDPOINTS].verdict =
			judge_endpoints(newest, &baseline, options, &result.endpoints);
		result.verdict = verdict_of(result.metrics);
	}
	if (result.verdict == REGRESSION_FOUND)
		find_grown_sites(newest, &baseline, &result);
	free(baseline.entries);
	return result;
}
