#include "report/text/top.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "analysis/app/recent_endpoints.h"
#include "analysis/exits/exit_parts.h"
#include "analysis/methods.h"
#include "analysis/place_share.h"
#include "profile/names.h"
#include "report/cells.h"

/* A smaller screen goes without notes and blank lines, or without the lesser columns. */
#define ROOMY_HEIGHT 10
#define ROOMY_WIDTH 60
#define MEMORY_WIDTH 100
#define PLAIN_ENDPOINTS 10

#define WAIT_HEADINGS WORDS("BLOCKED", "  GVL", "QUEUED")
#define LIST_KEYS "q quit  Enter open  Up/Down select  s Left/Right sort  r reverse"
#define PROCESS_KEYS "q quit  Esc back  Up/Down scroll  s sort by self or total"

struct canvas {
	struct top_frame frame;
	struct top_state *state;
	const struct profile *code;
	struct recent_span span;
	size_t width;
	size_t limit; /* of the lines that may be added now */
	bool roomy, is_screen;
};

__printf(3, 4) static void put(struct canvas *canvas, enum top_style style, const char *format, ...)
{
	struct top_frame *frame = &canvas->frame;
	va_list arguments;
	char *text;

	if (frame->count >= canvas->limit)
		return;
	va_start(arguments, format);
	text = text__take_printable(xvasprintf(format, arguments));
	va_end(arguments);
	text[text__fitting(text, canvas->width)] = '\0';
	ARRAY_PUSH(frame->items, frame->count, frame->capacity, (struct top_line){ text, style });
}

static void put_gap(struct canvas *canvas)
{
	if (canvas->roomy)
		put(canvas, TOP_PLAIN, "%s", "");
}

/* The lines that are left, once `taken` more are used. */
static size_t room(const struct canvas *canvas, size_t taken)
{
	taken += canvas->frame.count;
	return canvas->limit > taken ? canvas->limit - taken : 0;
}

/* Line 0 has the headings, so a `selected` of 0 selects nothing. */
static void put_table(struct canvas *canvas, struct table *table, size_t selected)
{
	__cleanup(buffer__free) struct buffer text = { 0 };
	FILE *out = buffer__open(&text);
	size_t number = 0;

	table->width = canvas->width;
	table__finish(table, out);
	fclose(out);
	for (char *rest = text.bytes, *line; rest && *rest && (line = strsep(&rest, "\n"));
	     number++)
		put(canvas,
		    !number		 ? TOP_HEADING
		    : number == selected ? TOP_SELECTED
					 : TOP_PLAIN,
		    "%s", line);
}

static struct words cpu_words(double cpu)
{
	return cpu >= 0 ? words__format("%.1f%%", 100 * cpu) : (struct words){ "n/a" };
}

static struct words share_words(double share)
{
	return share < 0 ? (struct words){ "n/a" } : words__percent(share, 1, 0);
}

static struct words place_words(const struct process *process, enum place place)
{
	return share_words(place_share__of(process, place));
}

/* Exits a second, which `rounding` takes to the digits that are shown. */
static struct words per_second(double seconds, double exits, double (*rounding)(double))
{
	double rate = exits / seconds;
	int decimals = rate <= 0 || rate >= 10 ? 0 : rate < 0.1 ? 2 : 1;
	double scale = pow(10, decimals);

	if (!decimals)
		return words__number((uint64_t)rounding(fmin(rate, LARGEST_FIGURE)));
	return words__format("%.*f", decimals, rounding(rate * scale) / scale);
}

static struct words rate_words(const struct recent_row *row, uint64_t exits)
{
	bool bound = !side_exits__has_total(&row->exits);
	const char *mark = bound ? ">=" : row->exits.estimated ? "~" : "";

	if (!row->exits.counted)
		return (struct words){ "n/a" };
	return words__format("%s%s", mark,
			     per_second(row->seconds, (double)exits, bound ? floor : round).text);
}

/* Empty where there is none, or it would say nothing. */
static struct words interval_words(const struct recent_row *row, struct figure figure)
{
	if (row->exits.exact || !figure.has_interval)
		return (struct words){ "" };
	return words__range(per_second(row->seconds, figure.interval[0], floor),
			    per_second(row->seconds, figure.interval[1], ceil));
}

static struct words total_interval(const struct recent_row *row)
{
	return interval_words(row, side_exits__figure(&row->exits, MARGIN_95));
}

static char *title_of(const struct process *process)
{
	return xasprintf("%s%s", process->ended ? "(ended) " : "", process->title ?: "");
}

static void put_title(struct canvas *canvas, const struct top_list *list)
{
	const struct recent_span *span = &canvas->span;
	size_t alive = 0;

	for (size_t i = 0; i < list->count; i++)
		alive += !list->rows[i].process->ended;
	if (!span->clocks) {
		put(canvas, TOP_TITLE, "rbloupe top: waiting for the first second of %s",
		    canvas->code->target);
		return;
	}
	put(canvas, TOP_TITLE, "rbloupe top: %s, the last %s of %s (%s)",
	    words__count(alive, "process", "processes").text,
	    words__seconds(span->until_ns - span->from_ns).text,
	    words__seconds(span->until_ns).text, canvas->code->target);
	if (span->lost[LOSS_SAMPLES] || span->lost[LOSS_EXITS] || span->lost[LOSS_PROCESSES])
		put(canvas, TOP_WARNING, "Lost in this time: %s, %s, %s",
		    words__count(span->lost[LOSS_SAMPLES], "sample", "samples").text,
		    words__count(span->lost[LOSS_EXITS], "exit", "exits").text,
		    words__count(span->lost[LOSS_PROCESSES], "process", "processes").text);
}

/* Its least width keeps the columns still while their numbers change. */
static struct words heading(const struct top_state *state, enum top_sort sort, const char *name,
			    int width)
{
	return words__format("%*s%s", width - (int)strlen(name), sort == state->sort ? "*" : "",
			     name);
}

/* In percent of one thread, as CPU time is of one CPU. */
static void add_waits(struct table *table, const uint64_t *waits_ns, double seconds)
{
	double ns[3] = { 0 };

	for (enum wait kind = 0; kind < WAIT_COUNT; kind++)
		ns[wait__is_blocked(kind) ? 0 : kind == WAIT_GVL ? 1 : 2] += (double)waits_ns[kind];
	for (size_t i = 0; i < ARRAY_SIZE(ns); i++)
		table__cell(table,
			    seconds > 0
				    ? words__format("%.0f%%", 100 * ns[i] / NS_PER_S / seconds).text
				    : "n/a");
}

static void put_processes(struct canvas *canvas, const struct top_list *list, size_t end)
{
	const struct top_state *state = canvas->state;
	const struct words headings[] = {
		heading(state, TOP_BY_PID, "PID", 7),	     heading(state, TOP_BY_CPU, "CPU", 6),
		heading(state, TOP_BY_JIT, "JIT", 4),	     heading(state, TOP_BY_GC, "GC", 4),
		heading(state, TOP_BY_EXITS, "EXITS/S", 10),
	};
	bool wide = canvas->width >= ROOMY_WIDTH, containers = false, intervals = false;
	bool memory = false;
	struct table table = { 0 };

	for (size_t i = 0; canvas->width >= MEMORY_WIDTH && i < list->count; i++)
		memory |= list->rows[i].process->memory != NULL;
	for (size_t i = 0; wide && i < list->count; i++)
		containers |= process__is_in_container(list->rows[i].process);
	for (size_t i = 0; wide && i < list->count; i++)
		intervals |= total_interval(&list->rows[i]).text[0] != '\0';
	for (size_t i = 0; i < ARRAY_SIZE(headings); i++)
		table__column(&table, headings[i].text, COLUMN_NUMBER);
	if (intervals)
		table__column(&table, INTERVAL_HEADING, COLUMN_NUMBER);
	if (wide && canvas->code->wall)
		table__columns(&table, WAIT_HEADINGS, COLUMN_NUMBER);
	if (memory)
		table__column(&table, "  RESIDENT", COLUMN_NUMBER);
	if (wide)
		table__column(&table, "RUBY", COLUMN_TEXT);
	if (containers)
		table__column(&table, "CONTAINER", COLUMN_PATH);
	table__column(&table, "TITLE", COLUMN_TEXT);
	for (size_t i = state->first; i < end; i++) {
		const struct recent_row *row = &list->rows[i];
		const struct process *process = row->process;

		table__take_cell(&table, xasprintf("%" PRIu64, process->pid));
		table__cell(&table, cpu_words(row->cpu).text);
		table__cell(&table, place_words(process, PLACE_JIT).text);
		table__cell(&table, place_words(process, PLACE_GC).text);
		table__cell(&table, rate_words(row, row->exits.by_kind[EXIT_KIND_SIDE]).text);
		if (intervals)
			table__cell(&table, total_interval(row).text);
		if (wide && canvas->code->wall)
			add_waits(&table, process->waits_ns, row->seconds);
		if (memory)
			table__cell(
				&table,
				process->memory
					? words__bytes((double)process->memory->last.resident_bytes)
						  .text
					: "n/a");
		if (wide)
			table__take_cell(&table,
					 xasprintf("%s %s", process->ruby, names__jit(process)));
		if (containers)
			table__take_cell(&table, names__container(process));
		table__take_cell(&table, title_of(process));
	}
	put_table(canvas, &table, canvas->is_screen ? list->selected - state->first + 1 : 0);
}

static struct words endpoint_rate_words(struct figure exits, double seconds)
{
	bool bound = exits.kind == FIGURE_AT_LEAST;
	const char *mark = bound ? ">=" : exits.kind == FIGURE_ESTIMATE ? "~" : "";

	if (exits.kind == FIGURE_UNKNOWN)
		return (struct words){ "n/a" };
	return words__format("%s%s", mark,
			     per_second(seconds, exits.value, bound ? floor : round).text);
}

static struct words endpoint_interval_words(struct figure exits, double seconds)
{
	if (exits.kind != FIGURE_ESTIMATE)
		return (struct words){ "" };
	return words__range(per_second(seconds, exits.interval[0], floor),
			    per_second(seconds, exits.interval[1], ceil));
}

/* The first `shown` of them, which is at least one. */
static struct words objects_words(const struct endpoint_time *time, double seconds)
{
	double rate = fmin((double)time->allocated.objects / fmax(seconds, 1), LARGEST_FIGURE);

	return words__format("~%s", words__number((uint64_t)rate).text);
}

static void put_endpoints(struct canvas *canvas, const struct recent_endpoints *all, size_t shown)
{
	const struct endpoint_times *times = &all->times;
	struct words name = shown < times->count
				    ? words__format("ENDPOINT (%zu of %zu)", shown, times->count)
				    : (struct words){ "ENDPOINT" };
	struct table table = { 0 };
	bool wide = canvas->width >= ROOMY_WIDTH, intervals = false;

	for (size_t i = 0; wide && i < shown; i++)
		intervals |= all->items[i].exits.kind == FIGURE_ESTIMATE;
	table__columns(&table, WORDS("  SHARE", "   CPU"), COLUMN_NUMBER);
	if (wide)
		table__columns(&table, WORDS("  GC", "   EXITS/S"), COLUMN_NUMBER);
	if (intervals)
		table__column(&table, INTERVAL_HEADING, COLUMN_NUMBER);
	if (wide && canvas->code->wall)
		table__columns(&table, WAIT_HEADINGS, COLUMN_NUMBER);
	if (canvas->code->allocations)
		table__column(&table, "OBJECTS/S", COLUMN_NUMBER);
	table__column(&table, name.text, COLUMN_TEXT);
	for (size_t i = 0; i < shown; i++) {
		const struct recent_endpoint *endpoint = &all->items[i];

		table__cell(&table, share_words(endpoint->share).text);
		table__cell(&table, cpu_words(endpoint->cpu).text);
		if (wide) {
			table__cell(&table, share_words(endpoint->gc_share).text);
			table__cell(&table,
				    endpoint_rate_words(endpoint->exits, all->seconds).text);
		}
		if (intervals)
			table__cell(&table,
				    endpoint_interval_words(endpoint->exits, all->seconds).text);
		if (wide && canvas->code->wall)
			add_waits(&table, times->items[i].waits_ns, all->seconds);
		if (canvas->code->allocations)
			table__cell(&table, objects_words(&times->items[i], all->seconds).text);
		table__take_cell(&table, endpoint_times__title(times, canvas->code, i));
	}
	put_table(canvas, &table, 0);
}

/* How many endpoints fit in so many lines, of which a gap and the headings take two. */
static size_t endpoints_in(const struct canvas *canvas, const struct recent_endpoints *all,
			   size_t lines)
{
	size_t most = !canvas->is_screen	   ? PLAIN_ENDPOINTS
		      : canvas->roomy && lines > 2 ? lines - 2
						   : 0;

	return all->times.count < most ? all->times.count : most;
}

/* Moves `first` so that the page is full if it can be, and returns where the page ends. */
static size_t page_end(size_t *first, size_t page, size_t count)
{
	if (page >= count)
		*first = 0;
	else if (*first > count - page)
		*first = count - page;
	return page >= count ? count : *first + page;
}

static void put_list(struct canvas *canvas, const struct top_list *list)
{
	__cleanup(recent_endpoints__free) struct recent_endpoints endpoints = recent_endpoints__of(
		canvas->code, list->rows, list->count, recent_span__seconds(&canvas->span));
	struct top_state *state = canvas->state;
	size_t end, spare, third, shown;

	if (canvas->roomy)
		put(canvas, TOP_NOTE,
		    "JIT and GC are shares of a process's CPU time. ~ is an estimate, >= a lower "
		    "bound.");
	if (canvas->roomy && canvas->code->allocations)
		put(canvas, TOP_NOTE,
		    "A process's methods are ranked by the objects that they allocate.");
	if (canvas->roomy && canvas->code->wall)
		put(canvas, TOP_NOTE,
		    "Waits are in percent of one thread, without idle time. QUEUED is for a CPU.");
	put_gap(canvas);
	/* Endpoints get the lines that the processes leave, and at least a third. */
	spare = room(canvas, 1 + list->count);
	third = room(canvas, 0) / 3;
	shown = endpoints_in(canvas, &endpoints, spare > third ? spare : third);
	state->page = room(canvas, 1 + (shown ? shown + 2 : 0)) ?: 1;
	if (state->first > list->selected)
		state->first = list->selected;
	if (list->selected - state->first >= state->page)
		state->first = list->selected + 1 - state->page;
	end = page_end(&state->first, state->page, list->count);
	put_processes(canvas, list, end);
	if (!list->count && canvas->span.clocks)
		put(canvas, TOP_NOTE, "No Ruby is running. Those that start will appear here.");
	if (!shown)
		return;
	put_gap(canvas);
	put_endpoints(canvas, &endpoints, shown);
}

static void put_methods(struct canvas *canvas, const struct process *process, size_t page)
{
	const struct profile *code = canvas->code;
	struct top_state *state = canvas->state;
	__cleanup(stack_weights__free) struct stack_weights samples =
		stack_weights__of(code->allocations ? MEASURE_ALLOCATIONS : measure__default(code),
				  code, ALONE(process));
	__cleanup(cleanup_free) struct method_time *times = methods__times(code, &samples, NULL);
	__cleanup(tally__free) struct tally top = methods__rank(code, times, state->by_total);
	struct table table = { 0 };
	size_t end;

	state->page = page;
	end = page_end(&state->first_method, page, top.count);
	table__column(&table, state->by_total ? "   SELF" : "  *SELF", COLUMN_NUMBER);
	table__column(&table, state->by_total ? "*TOTAL" : " TOTAL", COLUMN_NUMBER);
	cells__method_columns(&table);
	for (size_t i = state->first_method; i < end; i++)
		cells__method_times(&table, code, times, top.rows[i].key[0], samples.total);
	put_table(canvas, &table, 0);
	if (!top.count)
		put(canvas, TOP_NOTE, "It was not caught running in this time.");
}

static void put_exits_note(struct canvas *canvas, const struct recent_row *row)
{
	const struct exit_count *exits = &row->exits;

	if (exits->exact)
		put(canvas, TOP_NOTE, "Exits are counted exactly.");
	else if (exits->estimated)
		put(canvas, TOP_NOTE, "Exits are estimated from the time that the probes saw.");
	else
		put(canvas, TOP_NOTE, "Exits are %s: %s.",
		    exits->counted ? "lower bounds" : "not known", exits->reason);
}

static void put_sites(struct canvas *canvas, const struct recent_row *row, struct tally *sites,
		      const struct exit_parts *parts)
{
	bool intervals = total_interval(row).text[0];
	const struct profile *code = canvas->code;
	struct table table = { 0 };
	size_t shown;

	put_exits_note(canvas, row);
	if (!sites->count)
		return;
	table__column(&table, "EXITS/S", COLUMN_NUMBER);
	if (intervals)
		table__column(&table, INTERVAL_HEADING, COLUMN_NUMBER);
	if (row->exits.ranks)
		table__column(&table, " SHARE", COLUMN_NUMBER);
	table__column(&table, "INSTRUCTION", COLUMN_TEXT);
	cells__method_columns(&table);
	shown = side_exits__order_shown(code, &row->exits, sites, room(canvas, 1));
	for (const struct tally_row *site = sites->rows; site < sites->rows + shown; site++) {
		struct figure figure = exit_parts__figure(parts, &row->exits, site);

		table__cell(&table, rate_words(row, site->count).text);
		if (intervals)
			table__cell(&table, interval_words(row, figure).text);
		if (row->exits.ranks)
			table__cell(&table, words__percent(figure.value, sites->total, 1).text);
		cells__site(&table, code, site);
	}
	put_table(canvas, &table, 0);
}

static void put_own_endpoints(struct canvas *canvas, const struct recent_row *row)
{
	__cleanup(recent_endpoints__free) struct recent_endpoints endpoints =
		recent_endpoints__of(canvas->code, row, 1, row->seconds);
	size_t shown = endpoints_in(canvas, &endpoints, room(canvas, 0) / 3);

	if (!shown)
		return;
	put_endpoints(canvas, &endpoints, shown);
	put_gap(canvas);
}

static void put_memory(struct canvas *canvas, const struct event_memory *last)
{
	put(canvas, TOP_PLAIN, "Resident %s  Ruby heap %s  %s  %s, %s major",
	    words__bytes((double)last->resident_bytes).text,
	    words__bytes((double)last->heap_bytes).text,
	    words__count(last->heap_live_slots, "object", "objects").text,
	    words__count(last->count, "GC", "GCs").text, words__number(last->major_gc_count).text);
}

static void put_process(struct canvas *canvas, const struct recent_row *row)
{
	const struct process *process = row->process;
	__cleanup(exit_parts__free) struct exit_parts parts =
		exit_parts__by_site(canvas->code, ALONE(process));
	__cleanup(tally__free) struct tally sites = recent_row__exit_sites(row, &parts);
	struct words interval = total_interval(row);
	__cleanup(cleanup_free) char *container = names__container(process);
	__cleanup(cleanup_free) char *title = title_of(process);
	size_t for_sites;

	put_gap(canvas);
	put(canvas, TOP_TITLE, "pid %" PRIu64 "  %s %s  %s%s%s", process->pid, process->ruby,
	    names__jit(process), container, container[0] ? "  " : "", title);
	put(canvas, TOP_PLAIN, "CPU %s from %s, %s exits/s%s%s%s", cpu_words(row->cpu).text,
	    words__count(process->totals[COUNTED_SAMPLES], "sample", "samples").text,
	    rate_words(row, row->exits.by_kind[EXIT_KIND_SIDE]).text, interval.text[0] ? " (" : "",
	    interval.text, interval.text[0] ? ")" : "");
	if (canvas->roomy && place_share__of(process, PLACE_JIT) >= 0)
		put(canvas, TOP_PLAIN,
		    "JIT %s  interpreter %s  native %s  GC %s  JIT compile %s  kernel %s",
		    place_words(process, PLACE_JIT).text,
		    place_words(process, PLACE_INTERPRETER).text,
		    place_words(process, PLACE_NATIVE).text, place_words(process, PLACE_GC).text,
		    place_words(process, PLACE_JIT_COMPILE).text,
		    place_words(process, PLACE_KERNEL).text);
	if (canvas->roomy && process->memory && process->memory->last.known)
		put_memory(canvas, &process->memory->last);
	put_gap(canvas);
	put_own_endpoints(canvas, row);
	/* A gap and a note; then the headings, and up to a third of the screen. */
	for_sites = canvas->roomy + 1 + (sites.count > 0) + tally__top(&sites, room(canvas, 0) / 3);
	put_methods(canvas, process, room(canvas, 1 + for_sites) ?: 1);
	put_gap(canvas);
	put_sites(canvas, row, &sites, &parts);
}

struct top_frame top__frame(struct top_state *state, const struct recent *recent, size_t width,
			    size_t height)
{
	__cleanup(top_list__free) struct top_list list = top_list__of(state, recent);
	struct canvas canvas = { .state = state,
				 .code = recent__code(recent),
				 .span = recent__span(recent),
				 .width = width,
				 .roomy = height >= ROOMY_HEIGHT,
				 .is_screen = height > 0 };
	bool has_message = state->message && canvas.roomy, has_keys = height > 3;

	canvas.limit = height ? height - has_keys - has_message : UINT32_MAX;
	put_title(&canvas, &list);
	if (!state->opened)
		put_list(&canvas, &list);
	else if (list.has_selected)
		put_process(&canvas, &list.rows[list.selected]);
	else
		put(&canvas, TOP_NOTE, "The process has ended.");
	while (height && room(&canvas, 0))
		put(&canvas, TOP_PLAIN, "%s", "");
	canvas.limit = height;
	if (has_message)
		put(&canvas, TOP_WARNING, "%s", state->message);
	put(&canvas, TOP_KEYS, "%s", state->opened ? PROCESS_KEYS : LIST_KEYS);
	return canvas.frame;
}

void top_frame__free(struct top_frame *frame)
{
	for (size_t i = 0; i < frame->count; i++)
		free(frame->items[i].text);
	free(frame->items);
}
