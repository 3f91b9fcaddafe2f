#include "history/dashboard.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analysis/regression.h"
#include "history/archive.h"
#include "history/revisions.h"
#include "report/web/web_page.h"

#define DATA_VERSION 1
#define MAX_HELPERS 7
#define DUMP_FLAGS (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

WEB_PAGE(dashboard, "JIT stats over time", "history/dashboard");

/* In percent or points. A smaller change is shown as neither better nor worse. */
#define LEAST_CHANGE 1

static json_t *number_or_null(double number)
{
	return isfinite(number) ? json_real(number) : json_null();
}

static json_t *read_number(const json_t *entry, const char *key)
{
	return number_or_null(entry__number(entry, key));
}

static json_t *read_cpu_time(const json_t *entry, const char *key)
{
	return entry__is_set(entry, "whole_run") ? read_number(entry, key) : json_null();
}

static json_t *read_cpus(const json_t *entry, const char *key)
{
	double duration = entry__number(entry, "duration_s");

	if (entry__is_set(entry, "whole_run") || duration <= 0)
		return json_null();
	return number_or_null(entry__number(entry, key) / duration);
}

static json_t *read_ratio(const json_t *entry, const char *key)
{
	return read_number(entry, isnan(entry__number(entry, key)) ? "ratio_in_zjit" : key);
}

/* An estimate is an array, in which its interval follows it. */
static json_t *read_exits(const json_t *entry, const char *key)
{
	const char *source = json_string_value(json_object_get(entry, "side_exits_source")) ?: "";
	json_t *value = read_number(entry, key);

	if (json_is_null(value) || strcmp(source, "estimate") != 0)
		return value;
	value = json_pack("[o]", value);
	json_array_extend(value, json_object_get(entry, "side_exits_interval"));
	return value;
}

static const struct shown_metric {
	const char *title, *key;
	json_t *(*read)(const json_t *entry, const char *key);
	const char *format; /* one of the FORMATS in data.js */
	enum {
		LESS_IS_BETTER = -1,
		NEITHER_IS_BETTER,
		MORE_IS_BETTER
	} better;
	bool in_points, zjit_only;
} shown[] = {
	/* clang-format off */
	{ "CPU time", "cpu_s", read_cpu_time, "seconds", .better = LESS_IS_BETTER },
	{ "CPUs in use", "cpu_s", read_cpus, "hundredths", .better = LESS_IS_BETTER },
	{ "Ratio in JIT", "ratio_in_yjit", read_ratio, "exactPercent", .better = MORE_IS_BETTER,
	  .in_points = true },
	{ "Average length", "avg_len_in_yjit", read_number, "tenths", .better = MORE_IS_BETTER },
	{ "Inline size", "inline_code_size", read_number, "bytes", .better = LESS_IS_BETTER },
	{ "Outlined size", "outlined_code_size", read_number, "bytes", .better = LESS_IS_BETTER },
	{ "ZJIT code size", "code_region_bytes", read_number, "bytes", .better = LESS_IS_BETTER,
	  .zjit_only = true },
	{ "Compiled iseqs", "compiled_iseq_count", read_number, .format = "whole" },
	{ "Compiled blocks", "compiled_block_count", read_number, .format = "whole" },
	{ "Invalidated", "invalidation_ratio", read_number, "exactPercent",
	  .better = LESS_IS_BETTER, .in_points = true },
	{ "Compile time", "compile_time_ms", read_number, "milliseconds",
	  .better = LESS_IS_BETTER },
	{ "Time in JIT code", "sampled_ratio_in_jit", read_number, "sampledPercent",
	  .better = MORE_IS_BETTER, .in_points = true },
	{ "Side exits", "side_exits_total", read_exits, "whole", .better = LESS_IS_BETTER },
	{ "Resident memory", "resident_bytes", read_number, "bytes", .better = LESS_IS_BETTER },
	{ "Objects allocated a second", "allocated_objects_per_s", read_number, .format = "whole" },
	/* clang-format on */
};

/* `report` is the path of the entry's exit report in the store, or NULL. */
static json_t *page_row(const struct dated_entry *entry, const char *report)
{
	history_date date = entry->date;
	json_t *values = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		json_array_append_new(values, shown[i].read(entry->metrics, shown[i].key));
	return json_pack("[ossbs?o]",
			 json_sprintf("%04u-%02u-%02u", date / 10000, date / 100 % 100, date % 100),
			 revision__of(entry->metrics) ?: "",
			 json_string_value(json_object_get(entry->metrics, "ruby")) ?: "",
			 entry__is_set(entry->metrics, "complete"), report, values);
}

static json_t *metrics_for(const json_t *series)
{
	json_t *metrics = json_array(), *each;
	bool has_zjit = false;
	size_t index;

	json_array_foreach(series, index, each)
		has_zjit |= strcmp(json_string_value(json_object_get(each, "jit")), "zjit") == 0;
	for (int i = 0; i < (int)ARRAY_SIZE(shown); i++)
		if (has_zjit || !shown[i].zjit_only)
			json_array_append_new(metrics,
					      json_pack("{sssisssisb}", "title", shown[i].title,
							"column", i, "format", shown[i].format,
							"better", shown[i].better, "inPoints",
							shown[i].in_points));
	return metrics;
}

/* dashboard/data.js describes its data. */
static int write_page(const struct store *store, json_t *series, struct error *error)
{
	__cleanup(buffer__free) struct buffer page = { 0 };
	FILE *out = buffer__open(&page);

	web_page__begin(&dashboard, out);
	web_page__take_json(json_pack("{sosisO}", "metrics", metrics_for(series), "leastChange",
				      LEAST_CHANGE, "series", series),
			    out);
	web_page__end(&dashboard, out);
	fclose(out);
	return store__write(store, DASHBOARD_FILE, page.bytes, page.length, error);
}

static int write_json(const struct store *store, const char *inner, const json_t *value,
		      struct error *error)
{
	__cleanup(buffer__free) struct buffer text = { 0 };
	FILE *out = buffer__open(&text);

	json_dumpf(value, out, DUMP_FLAGS);
	fputc('\n', out);
	fclose(out);
	return store__write(store, inner, text.bytes, text.length, error);
}

/* The last archive that was looked into. */
struct known_archive {
	history_date month;
	uint32_t days;
};

/* Its path in the store, or null if it has gone. */
static json_t *find_report(const struct store *store, const struct series_id *id, history_date date,
			   struct known_archive *known)
{
	__cleanup(cleanup_free) char *plain = series_id__report_path(id, date);
	__cleanup(cleanup_free) char *archive = series_id__archive_path(id, date);

	if (store__has(store, plain))
		return json_string(plain);
	if (known->month != date / 100)
		*known = (struct known_archive){ date / 100, archive__days(store, archive) };
	return known->days >> date % 100 & 1 ? json_string(archive) : json_null();
}

/* What the page and the index have of one series. */
struct series_outcome {
	json_t *page, *index;
	int status;
	struct error error;
};

/* Reading YAML takes most of the time, so each core takes a series at a time. */
struct work {
	const struct store *store;
	struct series_ids ids;
	struct series_outcome *outcomes;
	size_t next;
};

static int add_series(const struct store *store, const struct series_id *id,
		      struct series_outcome *outcome)
{
	__cleanup(cleanup_free) char *inner = xasprintf("json/%s-stats/%s.json", id->jit, id->name);
	__cleanup(series__free) struct series series = { 0 };
	json_auto_t *entries = json_array(), *rows = json_array(), *file = NULL;
	struct error *error = &outcome->error;
	int status = store__load(store, id, &series, error);
	__cleanup(revisions__free) struct revisions revisions = revisions__of(&series);
	struct known_archive archive = { 0 };

	if (status)
		return status;
	for (size_t i = 0; i < revisions.count; i++) {
		const struct dated_entry *entry = &revisions.items[i];
		json_t *report = find_report(store, id, entry->date, &archive);

		revisions__detach(entry->metrics);
		/* They are half of an entry's size, and its report has them. */
		json_object_del(entry->metrics, "top_exit_sites");
		json_object_del(entry->metrics, "top_exit_site_intervals");
		json_object_del(entry->metrics, "top_exit_site_shares");
		json_array_append_new(rows, page_row(entry, json_string_value(report)));
		json_array_append_new(entries,
				      json_pack("{sIss?sosO}", "date", (json_int_t)entry->date,
						"revision", revision__of(entry->metrics), "report",
						report, "metrics", entry->metrics));
	}
	outcome->page = json_pack("{ssssss+sssO}", "name", id->name, "jit", id->jit, "title",
				  id->name, strcmp(id->jit, "zjit") == 0 ? " (ZJIT)" : "", "json",
				  inner, "rows", rows);
	outcome->index = json_pack("{sssssssO?}", "name", id->name, "jit", id->jit, "path", inner,
				   "latest", json_array_get(entries, revisions.count - 1));
	file = json_pack("{sisssssO}", "format_version", DATA_VERSION, "name", id->name, "jit",
			 id->jit, "entries", entries);
	return write_json(store, inner, file, error);
}

static void *take_series(void *context)
{
	struct work *work = context;

	for (size_t i;
	     (i = __atomic_fetch_add(&work->next, 1, __ATOMIC_RELAXED)) < work->ids.count;)
		work->outcomes[i].status =
			add_series(work->store, &work->ids.items[i], &work->outcomes[i]);
	return NULL;
}

static int gather(const struct store *store, json_t *page, json_t *index, struct error *error)
{
	struct work work = { .store = store };
	long cores = sysconf(_SC_NPROCESSORS_ONLN), started = 0;
	int status = store__list(store, NULL, &work.ids, error);
	pthread_t helpers[MAX_HELPERS];

	work.outcomes = xcalloc(work.ids.count + 1, sizeof(*work.outcomes));
	while (started + 1 < cores && started < MAX_HELPERS &&
	       pthread_create(&helpers[started], NULL, take_series, &work) == 0)
		started++;
	take_series(&work);
	while (started)
		pthread_join(helpers[--started], NULL);
	for (size_t i = 0; i < work.ids.count; i++) {
		json_array_append_new(page, work.outcomes[i].page);
		json_array_append_new(index, work.outcomes[i].index);
		if (status == 0 && (status = work.outcomes[i].status))
			*error = work.outcomes[i].error;
	}
	free(work.outcomes);
	series_ids__free(&work.ids);
	return status;
}

int history__write_dashboard(const struct store *store, struct error *error)
{
	json_auto_t *page = json_array(), *series = json_array();
	json_auto_t *index = json_pack("{sisO}", "format_version", DATA_VERSION, "series", series);
	int status = gather(store, page, series, error);

	status = status ?: write_json(store, "json/index.json", index, error);
	return status ?: write_page(store, page, error);
}
