#include "report/sections/slow_requests.h"

#include <math.h>

#include "profile/names.h"
#include "report/cells.h"
#include "report/values.h"

#define TOP_REQUESTS 8
#define TIME_IN_DATE 11 /* "2026-12-25T" comes before it */
#define TIME_LENGTH 8

struct words slow_request__duration(const struct slow_request *request)
{
	if (request->duration.kind == FIGURE_AT_LEAST)
		return words__format(">=%.2f s", floor(request->duration.value * 100) / 100);
	return words__format("%.2f s", request->duration.value);
}

static struct words start_of(const struct profile *profile, const struct slow_request *request)
{
	const struct event_request *event = &request->seen->event;

	if (!profile->unix_ns)
		return words__format("%.1f s", request->start_s);
	return words__format("%.*s", TIME_LENGTH,
			     words__date(profile->unix_ns + event->until_ns - event->ns).text +
				     TIME_IN_DATE);
}

static void add_row(struct table *table, const struct profile *profile,
		    const struct slow_request *request)
{
	const struct frame *frame = &profile->frames[request->frame];

	table__cell(table, start_of(profile, request).text);
	table__cell(table, slow_request__duration(request).text);
	table__cell(table,
		    request->cpu_s < 0 ? "n/a" : words__format("%.2f s", request->cpu_s).text);
	table__cell(table,
		    profile__name(profile, profile->threads[request->seen->thread].endpoint));
	table__cell(table, request->state ?: "n/a");
	table__take_cell(table, names__location(profile__name(profile, frame->path), frame->line));
}

void slow_requests__write(const struct profile *profile, const struct origins *origins,
			  const struct process_list *processes, FILE *out)
{
	__cleanup(slow_requests__free) struct slow_requests slow =
		slow_requests__of(profile, origins, processes);
	struct table table = { .indent = 2 };

	if (!slow.count)
		return;
	table__columns(&table, WORDS(profile->unix_ns ? "AT (UTC)" : "AT", "TOOK", "CPU"),
		       COLUMN_NUMBER);
	table__columns(&table, WORDS("ENDPOINT", "MOSTLY"), COLUMN_TEXT);
	table__column(&table, "LINE", COLUMN_PATH);
	for (size_t i = 0; i < slow.count && i < TOP_REQUESTS; i++)
		add_row(&table, profile, &slow.items[i]);
	fprintf(out, "\n%s%s over %s\n",
		slow.count + slow.left_out > TOP_REQUESTS ? "Slowest of the " : "",
		words__count(slow.count + slow.left_out, "request or job", "requests and jobs")
			.text,
		words__seconds(profile->slow_ns).text);
	table__finish(&table, out);
	if (slow.caveat)
		text__wrapped(out, 2, "%s", slow.caveat);
}

static json_t *signed_seconds(double seconds)
{
	return json_real(round(seconds * 1000) / 1000);
}

static json_t *steps_of(const struct profile *profile, const struct origins *origins,
			const struct moments *steps)
{
	json_t *rows = json_array();

	for (const struct moment *step = steps->items; step && step < steps->items + steps->count;
	     step++) {
		const struct frame *frame =
			&profile->frames[origins__own_frame(origins, step->stack)];
		json_t *row = json_pack("{sososs}", "at_s", values__seconds(step->at_ns),
					"duration_s", values__seconds(step->ns), "state",
					(step->is_wait ? wait_keys : place_keys)[step->state]);

		values__put_line(row, profile, frame->label, frame->path, frame->line);
		json_array_append_new(rows, row);
	}
	return rows;
}

static json_t *request_of(const struct profile *profile, const struct origins *origins,
			  const struct slow_request *request)
{
	static const char *const kinds[] = { ENDPOINT_KINDS(AS_KEY) };
	const struct thread *thread = &profile->threads[request->seen->thread];
	const struct frame *frame = &profile->frames[request->frame];
	json_t *object = json_pack(
		"{sosssososososbso}", "endpoint", values__name(profile, thread->endpoint), "kind",
		kinds[thread->endpoint_kind], "pid",
		values__count(profile->processes[thread->process].pid), "tid",
		values__integer_if(thread->tid, (int64_t)thread->tid), "start_s",
		signed_seconds(request->start_s), "duration_s",
		values__real(request->duration.value, 3), "at_least",
		request->duration.kind == FIGURE_AT_LEAST, "interval",
		request->duration.kind == FIGURE_AT_LEAST ? json_null()
							  : values__interval(request->duration, 3));

	if (request->cpu_s < 0)
		values__put_unknown(object, "cpu_s", "its start or its end was not seen");
	else
		PUT(object, "cpu_s", values__real(request->cpu_s, 3));
	PUT(object, "top_frame", values__name(profile, request->frame ? frame->label : NO_NAME));
	PUT(object, "path", values__name(profile, frame->path));
	PUT(object, "line", values__integer_if(frame->line, frame->line));
	PUT(object, "steps", steps_of(profile, origins, &request->seen->steps));
	return object;
}

void slow_requests__put(json_t *object, const struct profile *profile,
			const struct origins *origins, const struct process_list *processes)
{
	__cleanup(slow_requests__free) struct slow_requests slow =
		slow_requests__of(profile, origins, processes);
	json_t *rows;

	if (slow.reason) {
		values__put_unknown(object, "slow_requests", slow.reason);
		return;
	}
	PUT(object, "slow_s", values__seconds(profile->slow_ns));
	PUT(object, "slow_requests", rows = json_array());
	for (size_t i = 0; i < slow.count; i++)
		json_array_append_new(rows, request_of(profile, origins, &slow.items[i]));
	PUT(object, "slow_requests_left_out", values__count(slow.left_out));
	if (slow.caveat)
		PUT(object, "slow_requests_caveat", json_string(slow.caveat));
}
