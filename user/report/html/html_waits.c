#include "report/html/html_waits.h"

#include "analysis/waits/wait_lines.h"
#include "analysis/waits/wait_times.h"
#include "profile/names.h"
#include "report/html/html_rows.h"
#include "report/sections/slow_requests.h"
#include "report/values.h"
#include "report/web/web_page.h"

json_t *html_waits__kinds(void)
{
	json_t *kinds = json_array();

	for (size_t i = 0; i < WAIT_COUNT; i++)
		json_array_append_new(
			kinds, json_pack("{ssss}", "key", wait_keys[i], "name", wait_names[i]));
	return kinds;
}

static json_t *lines_of(const struct profile *profile, const struct origins *origins,
			const struct process_list *processes)
{
	__cleanup(wait_lines__free) struct wait_lines lines =
		wait_lines__of(profile, origins, processes);
	json_t *rows = json_array();

	for (const struct wait_line *line = lines.items;
	     line < lines.items + lines.count && line < lines.items + HTML_ROWS; line++) {
		json_t *row = html_rows__line(profile, line->frame);

		json_object_update_new(
			row, json_pack("{sssssssoso}", "kind", wait_names[line->kind], "gem",
				       line->spender->name, "call",
				       profile__name(profile, profile->frames[line->call].label),
				       "seconds", values__seconds(line->ns), "waits",
				       line->waits ? values__count(line->waits) : json_null()));
		json_array_append_new(rows, row);
	}
	return html_rows__table(rows, lines.count);
}

static json_t *holders_of(const struct profile *profile, const struct origins *origins,
			  const struct process_list *processes)
{
	__cleanup(tally__free) struct tally holders = gvl_holders__of(profile, origins, processes);
	json_t *rows = json_array();

	for (size_t i = 0; i < tally__top(&holders, HTML_ROWS); i++) {
		json_t *row = html_rows__line(profile, holders.rows[i].key[HOLDER_FRAME]);

		PUT(row, "endpoint", values__name(profile, holders.rows[i].key[HOLDER_ENDPOINT]));
		PUT(row, "seconds", values__seconds(holders.rows[i].count));
		json_array_append_new(rows, row);
	}
	return html_rows__table(rows, holders.count);
}

void html_waits__add(json_t *scope, const struct profile *profile, const struct origins *origins,
		     const struct process_list *processes)
{
	__cleanup(sentences__free) struct sentences hints = wait_times__hints(profile, processes);
	json_t *lines = json_array();

	for (size_t i = 0; i < hints.count; i++)
		json_array_append_new(lines, json_string(hints.lines[i]));
	PUT(scope, "waitHints", lines);
	PUT(scope, "waitLines", lines_of(profile, origins, processes));
	PUT(scope, "gvlHolders", holders_of(profile, origins, processes));
}

/* Each is [from, length, stack, that of the application alone, state]. */
static json_t *steps_of(const struct moments *steps, struct html_stacks *stacks)
{
	json_t *rows = json_array();

	for (const struct moment *step = steps->items; step && step < steps->items + steps->count;
	     step++) {
		struct html_place place = html_stacks__place(
			stacks, MEASURE_CPU, &(struct count){ .key.stack = step->stack });
		uint32_t stack = place.stack ?: step->stack;

		json_array_append_new(
			rows,
			json_pack("[ooiis]", values__real((long double)step->at_ns / NS_PER_S, 5),
				  values__real((long double)step->ns / NS_PER_S, 5), stack,
				  place.app_stack ?: stack, moment__state(step)));
	}
	return rows;
}

json_t *html_waits__slow_requests(const struct profile *profile, const struct origins *origins,
				  struct html_stacks *stacks)
{
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);
	__cleanup(slow_requests__free) struct slow_requests slow =
		slow_requests__of(profile, origins, &all);
	json_t *rows = json_array();

	for (const struct slow_request *each = slow.items; each < slow.items + slow.count; each++)
		json_array_append_new(
			rows,
			json_pack("{sisfsosssososs?soso}", "thread", each->seen->thread, "start",
				  each->start_s, "length", values__seconds(each->seen->event.ns),
				  "took", slow_request__duration(each).text, "duration",
				  values__real(each->duration.value, 3), "cpu",
				  values__real(each->cpu_s, 3), "state", each->state, "line",
				  each->frame ? html_rows__line(profile, each->frame) : json_null(),
				  "steps", steps_of(&each->seen->steps, stacks)));
	return json_pack("{sososs?ss?so}", "rows", rows, "leftOut", values__count(slow.left_out),
			 "reason", slow.reason, "caveat", slow.caveat, "over",
			 values__seconds(profile->slow_ns));
}
