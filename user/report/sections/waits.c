#include "report/sections/waits.h"

#include "analysis/waits/wait_lines.h"
#include "analysis/waits/wait_times.h"
#include "profile/names.h"
#include "report/cells.h"
#include "report/values.h"

#define TOP_WAITS 8
#define TOP_HOLDERS 5
/* Less waiting for the GVL than this part of all time needs no culprit. */
#define NOTABLE_GVL_SHARE 0.02
#define NOTABLE_OUTSIDE_SHARE 0.1 /* of the waiting */
#define NOTABLE_SHARE 0.001	  /* of all time, for a row */

static const char *const meanings[WAIT_COUNT] = {
	[WAIT_BLOCKED] = "I/O, sleep or a lock",
	[WAIT_GVL] = "the GVL, while another thread had it",
	[WAIT_CPU] = "a CPU",
	[WAIT_IO] = "I/O",
	[WAIT_SLEEP] = "sleep",
	[WAIT_LOCK] = "a lock, a queue or another thread",
	[WAIT_THROTTLED] = "a CPU, held back by a cgroup's limit",
};

static void write_outside(const struct profile *profile, const struct process_list *processes,
			  FILE *out)
{
	uint64_t all_ns = process_list__total(processes, COUNTED_WAITS), outside_ns = 0;

	FOR_EACH_COUNT(count, processes, COUNTED_WAITS)
		if (profile->threads[count->key.thread].endpoint == NO_NAME)
			outside_ns += count->amount;
	if (profile->wait_kinds && outside_ns < all_ns &&
	    (double)outside_ns > NOTABLE_OUTSIDE_SHARE * (double)all_ns)
		text__wrapped(out, 2,
			      "Of that, %s was in no endpoint, as when a server's thread waits for "
			      "its turn to take a request.",
			      words__seconds(outside_ns).text);
}

static void write_kinds(const struct wait_times *times, FILE *out)
{
	__cleanup(tally__free) struct tally kinds = { 0 };
	struct table table = { .indent = 2 };

	for (size_t kind = 0; kind < WAIT_COUNT; kind++)
		if (kind != WAIT_IDLE &&
		    (double)times->by_kind[kind] > NOTABLE_SHARE * times->busy_ns)
			TALLY_ADD(&kinds, times->by_kind[kind], kind);
	tally__rank(&kinds);
	table__columns(&table, WORDS("TIME", "OF WALL"), COLUMN_NUMBER);
	table__column(&table, "WAITING FOR", COLUMN_TEXT);
	FOR_EACH_ROW(row, &kinds) {
		table__cell(&table, words__seconds(row->count).text);
		table__cell(&table, words__percent((double)row->count, times->busy_ns, 1).text);
		table__cell(&table, meanings[row->key[0]]);
	}
	fputs("\nWaiting, summed over threads\n", out);
	if (kinds.count)
		table__finish(&table, out);
}

static void add_line(struct table *table, const struct profile *profile, uint64_t index)
{
	const struct frame *frame = &profile->frames[index];

	table__take_cell(table, names__location(profile__name(profile, frame->path), frame->line));
}

static void write_lines(const struct profile *profile, const struct origins *origins,
			const struct process_list *processes, double busy_ns, FILE *out)
{
	__cleanup(wait_lines__free) struct wait_lines lines =
		wait_lines__of(profile, origins, processes);
	struct table table = { .indent = 2 };

	while (lines.count && (double)lines.items[lines.count - 1].ns <= NOTABLE_SHARE * busy_ns)
		lines.count--;
	if (!lines.count)
		return;
	table__columns(&table, WORDS("TIME", "WAITS"), COLUMN_NUMBER);
	table__columns(&table, WORDS("KIND", "THROUGH", "CALL"), COLUMN_TEXT);
	table__column(&table, "LINE", COLUMN_PATH);
	for (const struct wait_line *line = lines.items;
	     line < lines.items + lines.count && line < lines.items + TOP_WAITS; line++) {
		table__cell(&table, words__seconds(line->ns).text);
		table__cell(&table, line->waits ? words__number(line->waits).text : "n/a");
		table__cell(&table, wait_names[line->kind]);
		table__cell(&table, line->spender->kind == ORIGIN_APPLICATION
					    ? "(itself)"
					    : line->spender->name);
		cells__label(&table, profile__name(profile, profile->frames[line->call].label));
		add_line(&table, profile, line->frame);
	}
	fputs("\nTop waits, by the line of your code\n", out);
	table__finish(&table, out);
}

static void write_holders(const struct profile *profile, const struct origins *origins,
			  const struct process_list *processes, double busy_ns, FILE *out)
{
	__cleanup(tally__free) struct tally holders = gvl_holders__of(profile, origins, processes);
	struct table table = { .indent = 2 };

	if ((double)holders.total <= NOTABLE_GVL_SHARE * busy_ns)
		return;
	table__column(&table, "WAITED", COLUMN_NUMBER);
	table__columns(&table, WORDS("ENDPOINT", "METHOD"), COLUMN_TEXT);
	table__column(&table, "LINE", COLUMN_PATH);
	for (size_t i = 0; i < tally__top(&holders, TOP_HOLDERS); i++) {
		const uint64_t *key = holders.rows[i].key;

		table__cell(&table, words__seconds(holders.rows[i].count).text);
		table__cell(&table, names__endpoint(profile, key[HOLDER_ENDPOINT]));
		cells__label(&table,
			     profile__name(profile, profile->frames[key[HOLDER_FRAME]].label));
		add_line(&table, profile, key[HOLDER_FRAME]);
	}
	fputs("\nWho held the GVL while others waited\n", out);
	table__finish(&table, out);
}

void waits__write(const struct profile *profile, const struct origins *origins,
		  const struct process_list *processes, FILE *out)
{
	__cleanup(sentences__free) struct sentences hints = wait_times__hints(profile, processes);
	struct wait_times times = wait_times__of(profile, processes);

	if (hints.count)
		fputs("\nWaiting\n", out);
	for (size_t i = 0; i < hints.count; i++)
		text__wrapped(out, 2, "%s", hints.lines[i]);
	if (!process_list__total(processes, COUNTED_WAITS) && !times.by_kind[WAIT_IDLE])
		return;
	write_kinds(&times, out);
	write_outside(profile, processes, out);
	if (times.by_kind[WAIT_IDLE])
		text__wrapped(
			out, 2,
			"Threads had no work for %s, which only `--source wall-and-idle` shows.",
			words__seconds(times.by_kind[WAIT_IDLE]).text);
	write_lines(profile, origins, processes, times.busy_ns, out);
	write_holders(profile, origins, processes, times.busy_ns, out);
}

void waits__put_kinds(json_t *object, const struct profile *profile, const uint64_t *by_kind)
{
	const char *reason = wait_times__of(profile, &(struct process_list){ 0 }).reason;

	if (reason) {
		values__put_unknown(object, "waits", reason);
		return;
	}
	PUT(object, "waits",
	    json_pack("{sososososososo}", "idle_s", values__seconds(by_kind[WAIT_IDLE]), "io_s",
		      values__seconds(by_kind[WAIT_IO] + by_kind[WAIT_BLOCKED]), "sleep_s",
		      values__seconds(by_kind[WAIT_SLEEP]), "lock_s",
		      values__seconds(by_kind[WAIT_LOCK]), "gvl_s",
		      values__seconds(by_kind[WAIT_GVL]), "cpu_queue_s",
		      values__seconds(by_kind[WAIT_CPU] + by_kind[WAIT_THROTTLED]), "throttled_s",
		      values__seconds(by_kind[WAIT_THROTTLED])));
}

static json_t *line_of(const struct profile *profile, uint64_t index, uint64_t ns)
{
	const struct frame *frame = &profile->frames[index];
	json_t *object = json_object();

	values__put_line(object, profile, frame->label, frame->path, frame->line);
	PUT(object, "waited_s", values__seconds(ns));
	return object;
}

static void put_holders(json_t *object, const struct profile *profile,
			const struct origins *origins, const struct process *process)
{
	__cleanup(tally__free) struct tally holders =
		gvl_holders__of(profile, origins, ALONE(process));
	const char *reason = gvl_holders__why_unknown(profile, process);
	json_t *rows;

	if (reason) {
		values__put_unknown(object, "gvl_holders", reason);
		return;
	}
	PUT(object, "gvl_holders", rows = json_array());
	FOR_EACH_ROW(row, &holders) {
		json_t *holder = line_of(profile, row->key[HOLDER_FRAME], row->count);

		PUT(holder, "endpoint", values__name(profile, row->key[HOLDER_ENDPOINT]));
		json_array_append_new(rows, holder);
	}
}

void waits__put_process(json_t *object, const struct profile *profile,
			const struct origins *origins, const struct process *process)
{
	const struct cpu_limit *limit = &process->cpu_limit;

	waits__put_kinds(object, profile, process->waits_ns);
	put_holders(object, profile, origins, process);
	if (limit->periods)
		PUT(object, "cpu_limit",
		    json_pack("{sososo}", "cpus",
			      values__real((double)limit->cores_ppm / WHOLE_WEIGHT_PPM, 3),
			      "periods", values__count(limit->periods), "throttled_periods",
			      values__count(limit->throttled_periods)));
}

void waits__put_lines(json_t *object, const struct profile *profile, const struct origins *origins,
		      const struct process_list *processes)
{
	__cleanup(wait_lines__free) struct wait_lines lines =
		wait_lines__of(profile, origins, processes);
	json_t *rows;

	if (!profile->wall) {
		values__put_unknown(object, "wait_lines",
				    wait_times__of(profile, processes).reason);
		return;
	}
	PUT(object, "wait_lines", rows = json_array());
	for (const struct wait_line *line = lines.items; line < lines.items + lines.count; line++) {
		json_t *row = line_of(profile, line->frame, line->ns);

		PUT(row, "kind", json_string(wait_keys[line->kind]));
		PUT(row, "gem", json_string(line->spender->name));
		PUT(row, "call", values__name(profile, profile->frames[line->call].label));
		if (line->waits)
			PUT(row, "count", values__count(line->waits));
		else
			values__put_unknown(row, "count",
					    "none was seen from its start to its end");
		json_array_append_new(rows, row);
	}
}
