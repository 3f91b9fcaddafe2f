#include "report/html/html_stacks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "profile/names.h"
#include "report/flamegraph/captions.h"
#include "report/html/html_measures.h"
#include "report/web/web_page.h"

/* The page's methods and lines are numbered in the order of these keys' first use. */
struct method_key {
	enum measure_id leaf_of; /* MEASURE_DEFAULT unless it is the leaf of a count */
	uint32_t index;		 /* the name of that leaf, or else a frame */
};

struct line_key {
	uint64_t method;
	int64_t line;
};

struct tables {
	const struct profile *profile;
	struct interner methods, lines, paths;
	size_t next_stack; /* for the next leaf */
	const char *separator;
	FILE *out;
};

static uint32_t line_number(struct tables *tables, struct method_key method, int64_t line)
{
	struct line_key key = { interner__add(&tables->methods, &method, sizeof(method)), line };

	return interner__add(&tables->lines, &key, sizeof(key));
}

/* The first measure that takes a count; MEASURE_COUNT if none does. */
static enum measure_id measure_of(const struct count *count)
{
	enum measure_id id = MEASURE_DEFAULT + 1;

	while (id < MEASURE_COUNT && !measure__takes(&measures[id], &count->key))
		id++;
	return id;
}

/* Goes over the counts that any measure takes, each once. */
static void each_count(struct tables *tables,
		       void (*visit)(struct tables *, enum measure_id, const struct count *))
{
	const struct profile *profile = tables->profile;

	tables->next_stack = profile->stack_count;
	for (size_t process = 0; process < profile->process_count; process++) {
		for (size_t i = 0; i < profile->processes[process].count_count; i++) {
			const struct count *count = &profile->processes[process].counts[i];
			enum measure_id id = measure_of(count);

			if (id < MEASURE_COUNT)
				visit(tables, id, count);
		}
	}
}

static void put_leaf(struct tables *tables, enum measure_id id, const struct count *count)
{
	if (measures[id].leaf)
		fprintf(tables->out, ",%zu,%" PRIu32,
			tables->next_stack++ - profile__shown(tables->profile, count->key.stack),
			line_number(tables, (struct method_key){ id, count->key.leaf }, 0));
}

/* For each stack, how far back its caller is, and its line. The root is left out. */
static void put_tree(struct tables *tables)
{
	const struct profile *profile = tables->profile;
	__cleanup(cleanup_free) uint32_t *lines = xcalloc(profile->frame_count, sizeof(*lines));

	for (size_t i = 0; i < profile->frame_count; i++)
		lines[i] = line_number(tables,
				       (struct method_key){ .index = profile->frames[i].method },
				       profile->frames[i].line);
	fputs("\"tree\":[", tables->out);
	for (size_t i = ROOT_STACK + 1; i < profile->stack_count; i++)
		fprintf(tables->out, "%s%zu,%" PRIu32, i > ROOT_STACK + 1 ? "," : "",
			i - profile->stacks[i].caller, lines[profile->stacks[i].frame]);
	each_count(tables, put_leaf);
	fputs("],\n", tables->out);
}

static void put_amount(struct tables *tables, const struct count *count, size_t stack,
		       uint32_t column, uint64_t amount)
{
	fprintf(tables->out, "%s%" PRIu32 ",%zu,%" PRIu32 ",%" PRIu64, tables->separator,
		count->key.thread, stack, column, amount);
	tables->separator = ",";
}

static void put_count(struct tables *tables, enum measure_id id, const struct count *count)
{
	const struct measure *measure = &measures[id];
	size_t stack = measure->leaf ? tables->next_stack++
				     : profile__shown(tables->profile, count->key.stack);
	uint32_t column = measure->time_shares ? counted__share(&count->key)
					       : html_measures__column(id, false);

	put_amount(tables, count, stack, column, count->amount);
	if (measure->estimate)
		put_amount(tables, count, stack, html_measures__column(id, true),
			   measure->estimate(tables->profile, count));
}

/* The page makes the longest of several itself, since it has the line. */
static void put_captions(struct captions captions, FILE *out)
{
	char **texts = captions.texts;
	size_t first = texts[1] ? 1 : 0;

	for (size_t i = first; i < CAPTION_COUNT && texts[i]; i++) {
		if (i > first && strcmp(texts[i], texts[i - 1]) == 0)
			continue;
		fputc(',', out);
		web_page__put_text(texts[i], out);
	}
	for (size_t i = 0; i < CAPTION_COUNT; i++)
		free(texts[i]);
}

static void put_method(struct tables *tables, struct method_key key)
{
	const struct profile *profile = tables->profile;
	const struct frame *frame = key.leaf_of ? NULL : &profile->frames[key.index];
	bool in_ruby = frame && frame->kind == FRAME_RUBY;
	const char *path = in_ruby ? profile__name(profile, frame->path) : "";
	__cleanup(cleanup_free) char *name =
		frame ? names__method(profile, frame)
		      : xasprintf("[%s]", measures[key.leaf_of].leaf(profile, key.index));

	fputc('[', tables->out);
	web_page__put_text(name, tables->out);
	fprintf(tables->out, ",%" PRIu32 ",%" PRId64, interner__add_string(&tables->paths, path),
		in_ruby ? frame->first_line : 0);
	put_captions(captions__of(profile, (struct stack_label){ name, frame }), tables->out);
	fputc(']', tables->out);
}

static void put_names(struct tables *tables)
{
	FILE *out = tables->out;

	fputs("\"lines\":[", out);
	for (uint32_t i = 0; i < tables->lines.count; i++) {
		struct line_key key;

		memcpy(&key, interner__at(&tables->lines, i), sizeof(key));
		fprintf(out, "%s%" PRIu64 ",%" PRId64, i ? "," : "", key.method, key.line);
	}
	fputs("],\n\"methods\":[", out);
	for (uint32_t i = 0; i < tables->methods.count; i++) {
		struct method_key key;

		memcpy(&key, interner__at(&tables->methods, i), sizeof(key));
		fputs(i ? "," : "", out);
		put_method(tables, key);
	}
	fputs("],\n\"paths\":[", out);
	for (uint32_t i = 0; i < tables->paths.count; i++) {
		fputs(i ? "," : "", out);
		web_page__put_text(interner__at(&tables->paths, i), out);
	}
	fputs("],\n", out);
}

static void put_threads(const struct profile *profile, FILE *out)
{
	fputs("\"threads\":[", out);
	for (size_t i = 0; i < profile->thread_count; i++) {
		fprintf(out, "%s[%" PRIu32 ",", i ? "," : "", profile->threads[i].process);
		web_page__take_text(names__thread(profile, &profile->threads[i]), out);
		fputc(']', out);
	}
	fputc(']', out);
}

void html_stacks__write(const struct profile *profile, FILE *out)
{
	struct tables tables = { .profile = profile, .separator = "", .out = out };

	fputc('{', out);
	put_tree(&tables);
	fputs("\"counts\":[", out);
	each_count(&tables, put_count);
	fputs("],\n", out);
	put_names(&tables);
	put_threads(profile, out);
	fputc('}', out);
	interner__free(&tables.methods);
	interner__free(&tables.lines);
	interner__free(&tables.paths);
}
