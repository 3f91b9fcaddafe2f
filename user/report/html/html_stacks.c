#include "report/html/html_stacks.h"

#include <inttypes.h>

#include "analysis/exits/side_exits.h"
#include "profile/call_tree.h"
#include "profile/names.h"
#include "report/web/page_json.h"

/* Beside each count of exits that were seen, the number that they stand for. */
#define SHARE_ESTIMATE SHARE_COUNT

/* The page's methods and lines are numbered in the order of these keys' first use. */
struct method_key {
	uint32_t frame, insn; /* `insn` is a name plus one; or 0 for the method `frame` */
};

struct line_key {
	uint64_t method;
	int64_t line;
};

struct tables {
	const struct profile *profile;
	struct interner methods, lines, paths;
	FILE *out;
};

static uint32_t line_number(struct tables *tables, struct method_key method, int64_t line)
{
	struct line_key key = { interner__add(&tables->methods, &method, sizeof(method)), line };

	return interner__add(&tables->lines, &key, sizeof(key));
}

static bool is_side_exit(const struct count *count)
{
	return count->key.type == COUNTED_EXITS && count->key.kind == EXIT_KIND_SIDE;
}

/* For each stack, how far back its caller is, and its line. The root is left out. */
static void put_tree(struct tables *tables, const struct process_list *all)
{
	const struct profile *profile = tables->profile;
	__cleanup(cleanup_free) uint32_t *lines = xcalloc(profile->frame_count, sizeof(*lines));
	size_t next = profile->stack_count;

	for (size_t i = 0; i < profile->frame_count; i++)
		lines[i] = line_number(tables, (struct method_key){ profile->frames[i].method, 0 },
				       profile->frames[i].line);
	fputs("\"tree\":[", tables->out);
	for (size_t i = ROOT_STACK + 1; i < profile->stack_count; i++)
		fprintf(tables->out, "%s%zu,%" PRIu32, i > ROOT_STACK + 1 ? "," : "",
			i - profile->stacks[i].caller, lines[profile->stacks[i].frame]);
	FOR_EACH_COUNT(count, all, COUNTED_EXITS)
		if (is_side_exit(count))
			fprintf(tables->out, ",%zu,%" PRIu32, next++ - count->key.stack,
				line_number(tables, (struct method_key){ 0, count->key.insn + 1 },
					    0));
	fputs("],\n", tables->out);
}

static void put_count(const struct count *count, size_t stack, uint32_t share, uint64_t amount,
		      size_t position, FILE *out)
{
	fprintf(out, "%s%" PRIu32 ",%zu,%" PRIu32 ",%" PRIu64, position ? "," : "",
		count->key.thread, stack, share, amount);
}

static void put_counts(const struct profile *profile, const struct process_list *all, FILE *out)
{
	const struct exit_count estimated = { .scaled = true };
	size_t next = profile->stack_count, written = 0;

	fputs("\"counts\":[", out);
	FOR_EACH_COUNT(count, all, COUNTED_SAMPLES)
		put_count(count, count->key.stack, count->key.kind, count->amount, written++, out);
	FOR_EACH_COUNT(count, all, COUNTED_WAITS)
		put_count(count, count->key.stack, SHARE_WAITING, count->amount, written++, out);
	FOR_EACH_COUNT(count, all, COUNTED_EXITS) {
		if (!is_side_exit(count))
			continue;
		put_count(count, next, SHARE_EXITS, count->amount, written++, out);
		put_count(count, next++, SHARE_ESTIMATE,
			  side_exits__amount(profile, &estimated, count), written++, out);
	}
	fputs("],\n", out);
}

static void put_method(struct tables *tables, struct method_key key)
{
	const struct profile *profile = tables->profile;
	const struct frame *frame = &profile->frames[key.frame];
	bool in_ruby = !key.insn && frame->kind == FRAME_RUBY;
	const char *path = in_ruby ? profile__name(profile, frame->path) : "";

	fputc('[', tables->out);
	page_json__take_text(key.insn ? xasprintf("[%s]", names__insn(profile, key.insn - 1))
				      : names__method(profile, frame),
			     tables->out);
	fprintf(tables->out, ",%" PRIu32 ",%" PRId64 "]",
		interner__add_string(&tables->paths, path), in_ruby ? frame->first_line : 0);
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
		page_json__put_text(interner__at(&tables->paths, i), out);
	}
	fputs("],\n", out);
}

static void put_threads(const struct profile *profile, FILE *out)
{
	fputs("\"threads\":[", out);
	for (size_t i = 0; i < profile->thread_count; i++) {
		fprintf(out, "%s[%" PRIu32 ",", i ? "," : "", profile->threads[i].process);
		page_json__take_text(names__thread(profile, &profile->threads[i]), out);
		fputc(']', out);
	}
	fputc(']', out);
}

void html_stacks__write(const struct profile *profile, FILE *out)
{
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);
	struct tables tables = { .profile = profile, .out = out };

	fputc('{', out);
	put_tree(&tables, &all);
	put_counts(profile, &all, out);
	put_names(&tables);
	put_threads(profile, out);
	fputc('}', out);
	interner__free(&tables.methods);
	interner__free(&tables.lines);
	interner__free(&tables.paths);
}
