#include "report/html/html_counts.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/exits/site.h"
#include "analysis/methods.h"
#include "profile/names.h"
#include "report/html/html_measures.h"
#include "report/html/html_stacks.h"
#include "report/html/html_waits.h"
#include "report/sections/time_kinds.h"
#include "report/web/web_page.h"

/* A count's row in the table of exit sites, waits, interpreted methods or native time. */
struct row_key {
	enum {
		NO_ROW,
		EXIT_ROW,
		WAIT_ROW,
		INTERPRETED_ROW,
		NATIVE_ROW,
	} table;
	uint32_t unused;
	uint64_t parts[TALLY_KEY_PARTS];
};

struct writer {
	const struct profile *profile;
	const struct origins *origins;
	struct html_stacks *stacks;
	struct interner gems, rows;
	const char *separator;
	FILE *out;
};

/* The first measure that takes a count; MEASURE_COUNT if none does. */
static enum measure_id measure_of(const struct count *count)
{
	enum measure_id id = MEASURE_DEFAULT + 1;

	while (id < MEASURE_COUNT && !measure__takes(&measures[id], &count->key))
		id++;
	return id;
}

static uint32_t gem_number(struct writer *writer, uint32_t stack)
{
	return interner__add_string(&writer->gems, origins__spender(writer->origins, stack)->name);
}

static uint32_t row_number(struct writer *writer, const struct count *count)
{
	const struct profile *profile = writer->profile;
	bool is_interpreted = counted__share(&count->key) == PLACE_INTERPRETER;
	uint32_t in_ruby =
		is_interpreted ? profile__ruby_stack(profile, count->key.stack) : ROOT_STACK;
	struct tally_row row = { 0 };
	struct row_key key = { 0 };

	if (counted__is_side_exit(&count->key)) {
		key.table = EXIT_ROW;
		row = site__of(profile, count, count->key.insn, 0);
	} else if (count_type__is_wait(count->key.type)) {
		key.table = WAIT_ROW;
		row = methods__wait_of(profile, count);
	} else if (in_ruby != ROOT_STACK) {
		key.table = INTERPRETED_ROW;
		row.key[0] = profile__leaf(profile, in_ruby)->method;
	} else if (counted__share(&count->key) == PLACE_NATIVE &&
		   count->key.evidence != NATIVE_NOT_RECORDED) {
		key.table = NATIVE_ROW;
		row.key[0] = count->key.evidence;
	} else {
		return NO_ROW;
	}
	memcpy(key.parts, row.key, sizeof(key.parts));
	return interner__add(&writer->rows, &key, sizeof(key)) + 1;
}

/* Its labels, and then the number of its amounts, each of which is a span, a column and a sum. */
static void put_count(struct writer *writer, const struct count *count,
		      const struct span_count *spans, size_t span_count)
{
	enum measure_id id = measure_of(count);
	const struct measure *measure;
	struct html_place place;
	uint32_t column, whole = count->key.stack;

	if (id == MEASURE_COUNT)
		return;
	measure = &measures[id];
	place = html_stacks__place(writer->stacks, id, count);
	column = measure->time_shares && count->key.type != COUNTED_IDLE
			 ? counted__share(&count->key)
			 : html_measures__column(id, false);
	fprintf(writer->out,
		"%s%" PRIu32 ",%" PRIu32 ",%" PRIu32 ",%d,%" PRIu32 ",%" PRIu32 ",%" PRIu32 ",%zu",
		writer->separator, count->key.thread, place.stack, place.app_stack, place.above_own,
		writer->profile->view.shown ? whole : ROOT_STACK, gem_number(writer, whole),
		row_number(writer, count), span_count + (measure->estimate != NULL));
	writer->separator = ",";
	for (size_t i = 0; i < span_count; i++)
		fprintf(writer->out, ",%" PRIu32 ",%" PRIu32 ",%" PRIu64, spans[i].span, column,
			spans[i].amount);
	/* An estimate is of no one span. The page does not use it for a range. */
	if (measure->estimate)
		fprintf(writer->out, ",0,%" PRIu32 ",%" PRIu64, html_measures__column(id, true),
			measure->estimate(writer->profile, count));
}

static void put_process(struct writer *writer, const struct process *process)
{
	struct span_counts spans = process->span_counts;
	__cleanup(cleanup_free) struct span_count *items = xcalloc(spans.count, sizeof(*items));
	size_t at = 0;

	for (size_t i = 0; i < spans.count; i++)
		items[i] = spans.items[i];
	spans.items = items;
	span_counts__merge(&spans);
	for (uint32_t i = 0; i < process->count_count; i++) {
		const struct count *count = &process->counts[i];
		size_t first = at;

		while (at < spans.count && items[at].count == i)
			at++;
		if (at > first)
			put_count(writer, count, items + first, at - first);
		else
			put_count(writer, count, &(struct span_count){ i, 0, count->amount }, 1);
	}
}

/* Pairs of a stack and a gem, for one stack of each method that takes the time into its gem. */
static void put_gems(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	__cleanup(cleanup_free) bool *is_told = xcalloc(profile->frame_count, sizeof(*is_told));
	const char *separator = "";

	fputs("\"gemEntries\":[", writer->out);
	for (uint32_t i = ROOT_STACK + 1; i < profile->stack_count; i++) {
		uint32_t method = profile__leaf(profile, i)->method;

		if (is_told[method] ||
		    origins__spender(writer->origins, i) ==
			    origins__spender(writer->origins, profile->stacks[i].caller))
			continue;
		fprintf(writer->out, "%s%" PRIu32 ",%" PRIu32, separator, i, gem_number(writer, i));
		is_told[method] = true;
		separator = ",";
	}
	fputs("],\n\"gems\":[", writer->out);
	for (uint32_t i = 0; i < writer->gems.count; i++) {
		fputs(i ? "," : "", writer->out);
		web_page__put_text(interner__at(&writer->gems, i), writer->out);
	}
	fputs("],\n", writer->out);
}

/* [name, location, detail] */
static json_t *row_of(const struct profile *profile, const struct row_key *key)
{
	struct tally_row site = { 0 };
	const struct frame *method;

	if (key->table == NATIVE_ROW)
		return json_pack("[sss]", native_kind_names[key->parts[0]], "", "");
	if (key->table == EXIT_ROW) {
		memcpy(site.key, key->parts, sizeof(site.key));
		return json_pack("[sos]", profile__name(profile, site.key[SITE_LABEL]),
				 web_page__string(site__location(profile, &site)),
				 names__insn(profile, site.key[SITE_INSN]));
	}
	method = &profile->frames[key->parts[key->table == WAIT_ROW]];
	return json_pack("[oos]", web_page__string(names__method(profile, method)),
			 web_page__string(names__definition(profile, method)),
			 key->table == WAIT_ROW ? wait_names[key->parts[0]] : "");
}

static void put_rows(const struct writer *writer)
{
	fputs("\"rows\":[", writer->out);
	for (uint32_t i = 0; i < writer->rows.count; i++) {
		struct row_key key;

		memcpy(&key, interner__at(&writer->rows, i), sizeof(key));
		fputs(i ? "," : "", writer->out);
		web_page__take_json(row_of(writer->profile, &key), writer->out);
	}
	fputs("],\n", writer->out);
}

static void put_threads(const struct profile *profile, FILE *out)
{
	fputs("\"threads\":[", out);
	for (size_t i = 0; i < profile->thread_count; i++) {
		const struct thread *thread = &profile->threads[i];

		fprintf(out, "%s[%" PRIu32 ",", i ? "," : "", thread->process);
		web_page__take_text(names__thread(profile, thread), out);
		fputc(',', out);
		web_page__put_text(profile__name(profile, thread->endpoint), out);
		fputc(']', out);
	}
	fputc(']', out);
}

void html_counts__write(const struct profile *profile, const struct origins *origins, FILE *out)
{
	__cleanup(cleanup_html_stacks) struct html_stacks *stacks = html_stacks__new(profile);
	struct writer writer = { profile, origins, stacks, .separator = "", .out = out };

	fputs("\"counts\":{\"numbers\":[", out);
	for (size_t i = 0; i < profile->process_count; i++)
		put_process(&writer, &profile->processes[i]);
	fputs("],\n", out);
	put_gems(&writer);
	put_rows(&writer);
	put_threads(profile, out);
	fputs("},\n\"slow\":", out);
	web_page__take_json(html_waits__slow_requests(profile, origins, stacks), out);
	fputs(",\n\"stacks\":", out);
	html_stacks__write(stacks, out);
	interner__free(&writer.gems);
	interner__free(&writer.rows);
}
