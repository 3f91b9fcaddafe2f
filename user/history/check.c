#include "history/check.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/figure.h"
#include "history/metrics.h"
#include "history/revisions.h"
#include "profile/tally.h"
#include "util/text.h"

#define MIN_EARLIER 3
#define SHOWN_SITES 5
/* Smaller changes in CPU time never matter: in a run, and in percent of one CPU. */
#define LEAST_CPU_S 0.1
#define LEAST_CPU_PERCENT 1
/* However much CPU time varies, this many times the highest of the earlier ones is not noise. */
#define BEYOND_HIGHEST 1.25
/* A service is warming up if this much more of its code than usual is new in the recording. */
#define WARMING_SHARE 0.02
/* With this much it has just started, and also loads code and fills caches, at any cost. */
#define COLD_SHARE 0.1
/* Makes the median deviation of normal noise its standard deviation. */
#define DEVIATIONS_PER_MAD 1.4826

/* What an entry says of a metric, under which key, and the noise of its own measuring. */
struct reading {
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

static bool is_set(const json_t *entry, const char *flag)
{
	/* An entry that lacks these is rubybench's: a whole run with --yjit-stats. */
	return !json_is_false(json_object_get(entry, flag));
}

static struct reading first_of(const json_t *entry, const char *key, const char *other)
{
	key = other && isnan(metrics__number(entry, key)) ? other : key;
	return (struct reading){ .key = key, .value = metrics__number(entry, key) };
}

/* Older entries do not say, and have it from the samples. */
static bool has_sampled_cpu(const json_t *entry)
{
	return strcmp(json_string_value(json_object_get(entry, "cpu_source")) ?: "samples",
		      "samples") == 0;
}

/* A whole run's CPU time, or what a part of a service's life used in each second. */
static struct reading read_cpu(const json_t *entry)
{
	struct reading reading = first_of(entry, "cpu_s", NULL);

	reading.least = LEAST_CPU_S;
	if (!is_set(entry, "whole_run")) {
		double unit = 100 / metrics__number(entry, "duration_s");

		reading.key = "the percent of one CPU in use";
		reading.value = isfinite(unit) ? reading.value * unit : NAN;
		reading.least = fmax(LEAST_CPU_S * unit, LEAST_CPU_PERCENT);
	}
	if (has_sampled_cpu(entry) && metrics__number(entry, "samples") > 0)
		reading.error = reading.value / sqrt(metrics__number(entry, "samples"));
	return reading;
}

/* The ratio since a VM's start rises with its age. */
static struct reading read_ratio(const json_t *entry)
{
	return is_set(entry, "whole_run") ? first_of(entry, "ratio_in_yjit", "ratio_in_zjit")
					  : first_of(entry, "ratio_in_recording", NULL);
}

static struct reading read_time_in_jit(const json_t *entry)
{
	struct reading reading = first_of(entry, "sampled_ratio_in_jit", NULL);
	double samples = metrics__number(entry, "samples");
	/* With two more of each kind, so that none or all is not taken for certain. */
	double share = (reading.value / 100 * samples + 2) / (samples + 4);

	reading.error = isnan(samples) ? 0 : 100 * sqrt(share * (1 - share) / (samples + 4));
	return reading;
}

/* A part of a service's life is compared by its rate. */
static struct reading read_exits(const json_t *entry)
{
	bool is_whole = is_set(entry, "whole_run");
	struct reading reading =
		first_of(entry, is_whole ? "side_exits_total" : "side_exits_per_cpu_s", NULL);
	const char *source = json_string_value(json_object_get(entry, "side_exits_source")) ?: "";
	const json_t *interval = json_object_get(entry, "side_exits_interval");
	double low = json_number_value(json_array_get(interval, 0));
	double high = json_number_value(json_array_get(interval, 1));
	double seen = metrics__number(entry, "side_exits_seen");
	double unit = is_whole ? 1 : 1 / metrics__number(entry, "cpu_s");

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

static struct reading read_invalidations(const json_t *entry)
{
	return first_of(entry, "invalidation_count", "invalidated_patch_points");
}

static struct reading read_compile_time(const json_t *entry)
{
	return first_of(entry, "compile_time_ms", NULL);
}

static struct reading read_code_size(const json_t *entry)
{
	double sum = metrics__number(entry, "inline_code_size") +
		     metrics__number(entry, "outlined_code_size");

	return isnan(sum) ? first_of(entry, "code_region_bytes", NULL)
			  : (struct reading){ .key = "inline_code_size + outlined_code_size",
					      .value = sum };
}

static struct reading per_second(const json_t *entry, const char *key)
{
	double rate = metrics__number(entry, key) / metrics__number(entry, "duration_s");

	return (struct reading){ .key = key, .value = isfinite(rate) ? rate : NAN };
}

static struct reading read_new_invalidations(const json_t *entry)
{
	return per_second(entry, "invalidations_in_recording");
}

static struct reading read_new_compile_time(const json_t *entry)
{
	return per_second(entry, "compile_ms_in_recording");
}

static struct reading read_new_code(const json_t *entry)
{
	return per_second(entry, "code_bytes_in_recording");
}

static const struct {
	const char *name;
	struct reading (*read)(const json_t *entry);
	bool is_share; /* in percent, and more is better */
	double least;  /* a smaller change never matters */
	/* For a counter that runs from the start of the VM: its growth in the recording. */
	struct reading (*read_growth)(const json_t *entry);
} checks[CHECK_COUNT] = {
	[CHECK_CPU] = { "cpu", read_cpu, false, 0 },
	[CHECK_RATIO] = { "ratio", read_ratio, true, 0 },
	[CHECK_TIME_IN_JIT] = { "time-in-jit", read_time_in_jit, true, 0 },
	[CHECK_EXITS] = { "exits", read_exits, false, 100 },
	[CHECK_INVALIDATIONS] = { "invalidations", read_invalidations, false, 10,
				  read_new_invalidations },
	[CHECK_COMPILE_TIME] = { "compile-time", read_compile_time, false, 20,
				 read_new_compile_time },
	[CHECK_CODE_SIZE] = { "code-size", read_code_size, false, 4096, read_new_code },
};

const char *checked_metric__name(size_t metric)
{
	return metric < CHECK_COUNT ? checks[metric].name : NULL;
}

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* It sorts them. */
static double median_of(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), ascending);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

struct usual {
	size_t count;
	double median, spread, highest;
};

static struct usual usual_of(const struct baseline *baseline,
			     struct reading (*read)(const json_t *entry))
{
	__cleanup(cleanup_free) double *values = xcalloc(baseline->count + 1, sizeof(*values));
	struct usual usual = { 0 };
	double error = 0;

	for (size_t i = 0; i < baseline->count; i++) {
		struct reading reading = read(baseline->entries[i]);

		if (!isnan(reading.value) && !reading.is_floor) {
			values[usual.count++] = reading.value;
			error += reading.error;
		}
	}
	if (!usual.count)
		return usual;
	usual.median = median_of(values, usual.count);
	usual.highest = values[usual.count - 1];
	for (size_t i = 0; i < usual.count; i++)
		values[i] = fabs(values[i] - usual.median);
	usual.spread = fmax(DEVIATIONS_PER_MAD * median_of(values, usual.count),
			    error / (double)usual.count);
	return usual;
}

static struct reading read_rest_of_run(const json_t *entry)
{
	return (struct reading){ .value = 1000 * metrics__number(entry, "duration_s") -
					  metrics__number(entry, "compile_time_ms") };
}

/* Compile time is by the wall clock. On a day when the rest of the run is slower, so may it be. */
static double slowdown_of(const json_t *newest, const struct baseline *baseline)
{
	struct usual rest = usual_of(baseline, read_rest_of_run);

	return is_set(newest, "whole_run") && rest.median > 0
		       ? fmax(1, read_rest_of_run(newest).value / rest.median)
		       : 1;
}

static struct words figure(double value)
{
	struct words words;

	if (value >= 1000 && value < 1e18)
		return words__number((uint64_t)round(value));
	snprintf(words.text, sizeof(words.text), "%.4g", value);
	return words;
}

/* Shares give only lower bounds, so they count only where the total is one too. */
static json_t *sites_of(const json_t *entry)
{
	json_t *sites = json_object_get(entry, read_exits(entry).is_floor ? "top_exit_site_shares"
									  : "top_exit_sites");

	return json_is_object(sites) ? sites : NULL;
}

static const char *without_prefix(const char *reason)
{
	size_t length = strlen(EXIT_REASON_PREFIX);

	return reason + (strncmp(reason, EXIT_REASON_PREFIX, length) == 0 ? length : 0);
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
		return value / 100 * metrics__number(entry, "side_exits_seen") /
		       (is_set(entry, "whole_run") ? 1 : metrics__number(entry, "cpu_s"));
	if (is_set(entry, "whole_run") || value == 0)
		return value;
	/* Sites are counted in the recording, and the VM's reasons since its start. */
	return is_site ? value / metrics__number(entry, "cpu_s")
		       : value / metrics__number(entry, "side_exits_total") * total;
}

/* By site if there is one to compare with, and else by instruction. */
static void write_sites(const json_t *newest, const struct baseline *baseline, struct buffer *out)
{
	__cleanup(cleanup_free) double *values = xcalloc(baseline->count + 1, sizeof(*values));
	bool is_site = sites_of(newest) && sites_of(baseline->entries[0]);
	json_t *top = is_site ? sites_of(newest) : json_object_get(newest, "top_exit_reasons"),
	       *count;
	const char *source = json_string_value(json_object_get(newest, "side_exits_source")) ?: "";
	bool is_rate = !is_set(newest, "whole_run");
	bool is_rough = is_rate || strcmp(source, is_site ? "exact" : "vm") != 0;
	size_t shown = 0;
	const char *key;

	json_object_foreach(top, key, count) {
		const char *name = is_site ? key : without_prefix(key);
		double before, now = exits_at(newest, name, is_site);
		size_t known = 0;

		for (size_t i = 0; i < baseline->count; i++) {
			values[known] = exits_at(baseline->entries[i], name, is_site);
			known +=
				!isnan(values[known]) && !read_exits(baseline->entries[i]).is_floor;
		}
		before = known ? median_of(values, known) : NAN;
		if (!(now >= 1.25 * before + 10) || shown++ >= SHOWN_SITES)
			continue;
		buffer__printf(out, "    grew: %s: %s%s%s, ", name,
			       read_exits(newest).is_floor ? "at least "
			       : is_rough		   ? "about "
							   : "",
			       figure(now).text, is_rate ? " a CPU second" : "");
		if (before > 0)
			buffer__printf(out, "from %s%c", figure(before).text, '\0');
		else
			buffer__printf(out, "and was not among the top before%c", '\0');
	}
}

enum judgement {
	UNJUDGED,
	OF_AGE, /* over its limit, as an older or a younger service could be */
	USUAL,
	WORSE,
};

/* Whether a counter grew in the recording by at least `least` more than it usually does. */
static bool grew_more(enum checked_metric metric, const json_t *newest,
		      const struct baseline *baseline, double spreads, double least)
{
	struct usual usual = usual_of(baseline, checks[metric].read_growth);
	double excess = checks[metric].read_growth(newest).value - usual.median;

	return usual.count >= MIN_EARLIER && excess > spreads * usual.spread &&
	       excess * metrics__number(newest, "duration_s") > least;
}

/* A service that is younger than usual has less code, and is compiling more. */
static bool is_warming_up(const json_t *newest, const struct baseline *baseline, double share)
{
	double size = read_code_size(newest).value;

	return !is_set(newest, "whole_run") &&
	       size - metrics__number(newest, "code_bytes_in_recording") <
		       usual_of(baseline, read_code_size).median &&
	       grew_more(CHECK_CODE_SIZE, newest, baseline, 0, share * size);
}

/* For a part of a service's life that is over a limit: whether its age alone could put it there. */
static bool may_be_age(enum checked_metric metric, const json_t *newest,
		       const struct baseline *baseline, const struct check_options *options,
		       double least, double limit)
{
	double not_compiled = metrics__number(newest, "sampled_ratio_not_compiled") / 100;

	/* No age explains a growth within the recording that is over the limit by itself. */
	if (checks[metric].read_growth)
		return !grew_more(metric, newest, baseline, options->spreads, least) &&
		       !(usual_of(baseline, checks[metric].read_growth).count < MIN_EARLIER &&
			 checks[metric].read_growth(newest).value *
					 metrics__number(newest, "duration_s") >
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
	bool uses_cpu =
		metric == CHECK_CPU || (metric == CHECK_EXITS && !is_set(newest, "whole_run"));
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

/* Adds lines to `out`, each ending in a NUL. */
static enum judgement judge(enum checked_metric metric, const json_t *newest,
			    const struct baseline *baseline, const struct check_options *options,
			    struct buffer *out)
{
	struct reading now = checks[metric].read(newest);
	struct usual usual = usual_for(metric, newest, baseline, metric != CHECK_CPU);
	double threshold = options->thresholds[metric], least, noise, allowed, limit;
	bool is_share = checks[metric].is_share, is_whole = is_set(newest, "whole_run");

	/* Earlier warm-ups would raise the limit of CPU time, so they count only for want of
	 * others. */
	if (usual.count < MIN_EARLIER)
		usual = usual_for(metric, newest, baseline, true);
	if (isnan(now.value) || usual.count < MIN_EARLIER || isinf(threshold))
		return UNJUDGED;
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
		return now.is_floor ? UNJUDGED : USUAL;
	if (!is_whole && may_be_age(metric, newest, baseline, options, least, limit))
		return OF_AGE;
	buffer__printf(out, "  %s: %s %s to %s%s from a median of %s; the limit is %s%c",
		       checks[metric].name, now.key, is_share ? "fell" : "rose",
		       now.is_floor ? "at least " : "", figure(now.value).text,
		       figure(usual.median).text, figure(limit).text, '\0');
	if (metric == CHECK_CPU && !is_whole)
		buffer__printf(out, "    More load would do that too.%c", '\0');
	return WORSE;
}

/* --yjit-stats changes the code that is generated, and a part of a run is not like a whole one. */
static struct baseline baseline_of(const struct revisions *all, size_t window)
{
	struct baseline baseline = { xcalloc(all->count, sizeof(void *)), 0 };
	const json_t *newest = all->items[all->count - 1].metrics;

	for (size_t i = all->count - 1; i-- > 0 && baseline.count < window;) {
		const json_t *entry = all->items[i].metrics;

		if (is_set(entry, "complete") &&
		    is_set(entry, "full_stats") == is_set(newest, "full_stats") &&
		    is_set(entry, "whole_run") == is_set(newest, "whole_run"))
			baseline.entries[baseline.count++] = entry;
	}
	return baseline;
}

static void add_name(struct buffer *list, const char *heading, size_t metric)
{
	buffer__printf(list, "%s%s", list->length ? ", " : heading, checks[metric].name);
}

static bool write_verdict(const char *title, const json_t *newest, const struct baseline *baseline,
			  const struct check_options *options, FILE *out)
{
	const char *ruby = json_string_value(json_object_get(newest, "ruby"));
	const char *before = json_string_value(json_object_get(baseline->entries[0], "ruby"));
	double processes = metrics__number(newest, "processes");
	double processes_before = metrics__number(baseline->entries[0], "processes");
	__cleanup(buffer__free) struct buffer lines = { 0 }, unjudged = { 0 }, of_age = { 0 };
	bool is_worse, has_judged = false, is_cold = false;

	for (size_t metric = 0; metric < CHECK_COUNT; metric++) {
		enum judgement judgement = judge(metric, newest, baseline, options, &lines);

		if (judgement == UNJUDGED)
			add_name(&unjudged, "; not judged: ", metric);
		else if (judgement == OF_AGE)
			add_name(&of_age, "; may differ by the service's age: ", metric);
		has_judged |= judgement != UNJUDGED;
		is_cold |= metric == CHECK_CPU && judgement == OF_AGE;
	}
	if (!has_judged) {
		text__line(
			out,
			"%s: not checked: no metric that is on is in it and in %d earlier entries",
			title, MIN_EARLIER);
		return false;
	}
	is_worse = lines.length;
	text__line(out, "%s: %s, against %zu earlier entries%s%s", title,
		   is_worse  ? "REGRESSION"
		   : is_cold ? "undecided"
			     : "ok",
		   baseline->count, buffer__string(&unjudged), buffer__string(&of_age));
	if (is_worse)
		write_sites(newest, baseline, &lines);
	for (size_t at = 0; at < lines.length; at += strlen(lines.bytes + at) + 1)
		text__line(out, "%s", lines.bytes + at);
	if (is_cold)
		text__line(out, "  Its CPU time is over the limit, but it was still warming up. "
				"Record it again later.");
	if (is_worse && ruby && before && strcmp(ruby, before) != 0)
		text__line(out, "  Ruby changed from %s to %s.", before, ruby);
	if (is_worse && fabs(processes - processes_before) > 0)
		text__line(out, "  Counters are sums, and the processes went from %s to %s.",
			   figure(processes_before).text, figure(processes).text);
	return is_worse;
}

bool check__series(const struct series_id *id, const struct series *series,
		   const struct check_options *options, FILE *out)
{
	__cleanup(revisions__free) struct revisions all = revisions__of(series);
	const struct dated_entry *newest = all.count ? &all.items[all.count - 1] : NULL;
	const char *revision = newest ? revision__of(newest->metrics) : NULL;
	__cleanup(cleanup_free) char *title = NULL;
	struct baseline baseline;
	bool is_worse = false;

	if (!newest) {
		text__line(out, "%s (%s): not checked: it has no entries", id->name, id->jit);
		return false;
	}
	title = xasprintf("%s (%s) %u%s%s", id->name, id->jit, newest->date, revision ? " " : "",
			  revision ?: "");
	baseline = baseline_of(&all, options->window);
	if (!is_set(newest->metrics, "complete"))
		text__line(out, "%s: not checked: its recording was incomplete", title);
	else if (baseline.count < MIN_EARLIER)
		text__line(out, "%s: not checked: it needs %d earlier entries%s, and has %zu",
			   title, MIN_EARLIER,
			   baseline.count + 1 < all.count ? " recorded in the same way" : "",
			   baseline.count);
	else
		is_worse = write_verdict(title, newest->metrics, &baseline, options, out);
	free(baseline.entries);
	return is_worse;
}
