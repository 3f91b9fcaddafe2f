#include "recompile/timings.h"

#include <jansson.h>

#include "report/table.h"
#include "util/escape.h"

static json_t *text_of(const char *text)
{
	__cleanup(buffer__free) struct buffer valid = { 0 };

	escape__utf8(&valid, text, strlen(text));
	return json_string(buffer__string(&valid));
}

static int64_t code_size(const struct result *result)
{
	return result->figures[RESULT_INLINE_BYTES] + result->figures[RESULT_OUTLINED_BYTES];
}

static json_t *new_record(const char *type, const struct timed *timed, size_t iteration,
			  const struct repeat *measured)
{
	json_t *events = json_object();

	for (size_t i = 0; i < timed->events->count; i++)
		json_object_set_new(events, timed->events->events[i].name,
				    json_integer((json_int_t)measured->events[i]));
	return json_pack("{sssosIsososIsIsIso}", "type", type, "recording",
			 text_of(timed->recording), "pid", (json_int_t)timed->pid, "ruby",
			 text_of(timed->ruby->given), "ruby_version", text_of(timed->ruby->version),
			 "iteration", (json_int_t)iteration, "time_ns",
			 (json_int_t)measured->time_ns, "code_size",
			 (json_int_t)code_size(&measured->result), "events", events);
}

static void add_identity(json_t *record, const struct method_case *method,
			 const struct compilation_case *compilation, const struct repeat *repeat)
{
	json_object_update_new(record,
			       json_pack("{sIsososIsosIso}", "id", (json_int_t)compilation->compile,
					 "method", text_of(method->label), "path",
					 text_of(method->path), "line", (json_int_t)method->line,
					 "trigger", text_of(compilation->trigger), "position",
					 (json_int_t)compilation->position, "outcome",
					 text_of(repeat->result.outcome)));
}

void timings__add(struct timings *timings, const struct timed *timed, const struct batch *batch,
		  const struct rerun *rerun, json_t *records)
{
	struct numbers *totals = &timings->totals_ns;
	struct repeat total = { 0 };
	json_t *record;

	timings->compilations = 0;
	for (size_t i = 0; i < batch->count; i++)
		for (size_t j = 0; j < batch->methods[i].count; j++) {
			size_t index = batch->methods[i].compilations[j];
			const struct repeat *repeat = &rerun->repeats[index];

			if (!repeat->has_result || !repeat->result.has[RESULT_INLINE_BYTES])
				continue;
			timings->compilations++;
			total.time_ns += repeat->time_ns;
			total.result.figures[RESULT_INLINE_BYTES] += code_size(&repeat->result);
			for (size_t event = 0; event < MAX_PERF_EVENTS; event++)
				total.events[event] += repeat->events[event];
			if (!records)
				continue;
			record = new_record("compilation", timed, totals->count, repeat);
			add_identity(record, &batch->methods[i], &batch->cases->compilations[index],
				     repeat);
			json_array_append_new(records, record);
		}
	if (records) {
		record = new_record("iteration_total", timed, totals->count, &total);
		json_object_set_new(record, "compilations",
				    json_integer((json_int_t)timings->compilations));
		json_array_append_new(records, record);
	}
	ARRAY_PUSH(totals->items, totals->count, totals->capacity, total.time_ns);
}

static char *milliseconds(uint64_t ns)
{
	return xasprintf("%.3f ms", (double)ns / NS_PER_MS);
}

void timings__write(FILE *out, struct timings *timings, const struct local_ruby *rubies,
		    size_t count)
{
	struct table table = { .indent = 2 };

	table__columns(&table, WORDS("COMPILATIONS", "MEDIAN", "LEAST", "MOST"), COLUMN_NUMBER);
	table__column(&table, "VERSION", COLUMN_TEXT);
	table__column(&table, "RUBY", COLUMN_PATH);
	for (size_t i = 0; i < count; i++) {
		struct numbers totals = timings[i].totals_ns;

		numbers__sort(&totals);
		table__cell(&table, words__number(timings[i].compilations).text);
		table__take_cell(&table, milliseconds((totals.items[(totals.count - 1) / 2] +
						       totals.items[totals.count / 2]) /
						      2));
		table__take_cell(&table, milliseconds(totals.items[0]));
		table__take_cell(&table, milliseconds(totals.items[totals.count - 1]));
		table__cell(&table, rubies[i].version);
		table__cell(&table, rubies[i].given);
	}
	fputc('\n', out);
	text__line(out, "Time in the JIT, over %s",
		   words__count(timings->totals_ns.count, "iteration", "iterations").text);
	table__finish(&table, out);
}
