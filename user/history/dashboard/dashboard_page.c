#include "history/dashboard/dashboard_page.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "analysis/regression.h"
#include "report/web/web_page.h"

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
	/* clang-format on */
};

json_t *dashboard_page__row(const struct dated_entry *entry, const char *report)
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

json_t *dashboard_page__series(const struct series_id *id, const char *json_path, json_t *rows)
{
	return json_pack("{ssssss+sssO}", "name", id->name, "jit", id->jit, "title", id->name,
			 strcmp(id->jit, "zjit") == 0 ? " (ZJIT)" : "", "json", json_path, "rows",
			 rows);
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

int dashboard_page__write(const struct store *store, json_t *series, struct error *error)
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
