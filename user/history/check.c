#include "history/check.h"

#include <math.h>
#include <string.h>

#include "history/revisions.h"
#include "util/text.h"

static struct words figure(double value)
{
	if (value >= 1000 && value < 1e18)
		return words__number((uint64_t)round(value));
	return words__format("%.4g", value);
}

static void list_metrics(const struct regression *regression, enum metric_verdict verdict,
			 const char *heading, struct buffer *list)
{
	for (size_t i = 0; i < CHECK_COUNT; i++) {
		if (regression->metrics[i].verdict != verdict)
			continue;
		buffer__printf(list, "%s%s", heading, checked_metric__name(i));
		heading = ", ";
	}
}

static void write_worse(const struct regression *regression, FILE *out)
{
	for (size_t i = 0; i < CHECK_ENDPOINTS; i++) {
		const struct judged_metric *metric = &regression->metrics[i];

		if (metric->verdict != METRIC_WORSE)
			continue;
		text__line(out, "  %s: %s %s to %s%s from a median of %s; the limit is %s",
			   checked_metric__name(i), metric->key, metric->is_share ? "fell" : "rose",
			   metric->is_floor ? "at least " : "", figure(metric->value).text,
			   figure(metric->median).text, figure(metric->limit).text);
		if (i == CHECK_CPU && !regression->is_whole_run)
			text__line(out, "    More load would do that too.");
	}
	for (size_t i = 0; i < regression->site_count; i++) {
		const struct grown_site *site = &regression->sites[i];

		text__line(out, "    grew: %s: %s%s%s, %s%s", site->name,
			   regression->sites_are_floors	 ? "at least "
			   : regression->sites_are_rough ? "about "
							 : "",
			   figure(site->now).text, regression->is_whole_run ? "" : " a CPU second",
			   site->before > 0 ? "from " : "and was not among the top before",
			   site->before > 0 ? figure(site->before).text : "");
	}
}

static void write_endpoints(const struct regression *regression, FILE *out)
{
	const struct worse_endpoints *worse = &regression->endpoints;
	bool is_worse = regression->metrics[CHECK_ENDPOINTS].verdict == METRIC_WORSE;

	for (size_t i = 0; is_worse && i < worse->count; i++)
		text__line(
			out,
			"  endpoints: %s rose to %.1f%% of the CPU time from a median of %.1f%%; "
			"beside the others it takes about %.1f times as much",
			worse->items[i].name, worse->items[i].percent,
			worse->items[i].percent_before, worse->items[i].factor);
	if (is_worse && !regression->is_whole_run)
		text__line(out, "    More requests or jobs of one kind would do that too.");
	if (worse->newcomer && regression->metrics[CHECK_CPU].verdict == METRIC_WORSE)
		text__line(out,
			   "  %s has %.1f%% of the CPU time, and was seldom or never among the "
			   "top endpoints before.",
			   worse->newcomer, worse->newcomer_percent);
}

static void write_verdict(const char *title, const struct regression *regression, FILE *out)
{
	__cleanup(buffer__free) struct buffer lists = { 0 };
	bool is_worse = regression->verdict == REGRESSION_FOUND;
	const char *ruby = regression->ruby, *before = regression->ruby_before;

	list_metrics(regression, METRIC_UNJUDGED, "; not judged: ", &lists);
	list_metrics(regression, METRIC_OF_AGE, "; may differ by the service's age: ", &lists);
	text__line(out, "%s: %s, against %zu earlier entries%s", title,
		   is_worse					 ? "REGRESSION"
		   : regression->verdict == REGRESSION_UNDECIDED ? "undecided"
								 : "ok",
		   regression->baseline_count, buffer__string(&lists));
	write_worse(regression, out);
	write_endpoints(regression, out);
	if (regression->metrics[CHECK_CPU].verdict == METRIC_OF_AGE)
		text__line(out, "  Its CPU time is over the limit, but it was still warming up. "
				"Record it again later.");
	if (is_worse && ruby && before && strcmp(ruby, before) != 0)
		text__line(out, "  Ruby changed from %s to %s.", before, ruby);
	if (is_worse && fabs(regression->processes - regression->processes_before) > 0)
		text__line(out, "  Counters are sums, and the processes went from %s to %s.",
			   figure(regression->processes_before).text,
			   figure(regression->processes).text);
}

bool check__series(const struct series_id *id, const struct series *series,
		   const struct check_options *options, FILE *out)
{
	__cleanup(revisions__free) struct revisions all = revisions__of(series);
	const struct dated_entry *newest = all.count ? &all.items[all.count - 1] : NULL;
	const char *revision = newest ? revision__of(newest->metrics) : NULL;
	__cleanup(cleanup_free) char *title = NULL;
	__cleanup(cleanup_free) const json_t **entries = xcalloc(all.count + 1, sizeof(void *));
	struct regression regression;

	if (!newest) {
		text__line(out, "%s (%s): not checked: it has no entries", id->name, id->jit);
		return false;
	}
	title = xasprintf("%s (%s) %u%s%s", id->name, id->jit, newest->date, revision ? " " : "",
			  revision ?: "");
	for (size_t i = 0; i < all.count; i++)
		entries[i] = all.items[i].metrics;
	regression = regression__judge(entries, all.count, options);
	if (regression.verdict == REGRESSION_INCOMPLETE)
		text__line(out, "%s: not checked: its recording was incomplete", title);
	else if (regression.verdict == REGRESSION_TOO_FEW)
		text__line(out, "%s: not checked: it needs %d earlier entries%s, and has %zu",
			   title, MIN_EARLIER,
			   regression.baseline_count + 1 < all.count ? " recorded in the same way"
								     : "",
			   regression.baseline_count);
	else if (regression.verdict == REGRESSION_NO_METRIC)
		text__line(
			out,
			"%s: not checked: no metric that is on is in it and in %d earlier entries",
			title, MIN_EARLIER);
	else
		write_verdict(title, &regression, out);
	return regression.verdict == REGRESSION_FOUND;
}
