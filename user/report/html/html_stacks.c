#include "report/html/html_stacks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/app/view.h"
#include "profile/names.h"
#include "report/flamegraph/captions.h"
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

/* The page has how far back each stack's caller is, so a caller comes first. */
struct added_stack {
	uint32_t caller, line;
};

struct html_stacks {
	const struct profile *profile;
	/* It borrows all from `profile` but its view, and its stacks, frames and names, which are
	 * more. */
	struct profile app;
	uint32_t *numbers; /* in the page, by stack of `app` */
	uint32_t *lines_of_frames;
	struct added_stack *added;
	size_t added_count, added_capacity;
	struct number_map leaves;
	struct interner methods, lines, paths;
};

static uint32_t line_number(struct html_stacks *stacks, struct method_key method, int64_t line)
{
	struct line_key key = { interner__add(&stacks->methods, &method, sizeof(method)), line };

	return interner__add(&stacks->lines, &key, sizeof(key));
}

static uint32_t add_stack(struct html_stacks *stacks, uint32_t caller, uint32_t line)
{
	ARRAY_PUSH(stacks->added, stacks->added_count, stacks->added_capacity,
		   (struct added_stack){ caller, line });
	return stacks->profile->stack_count + stacks->added_count - 1;
}

static void *copy_of(const void *items, size_t count, size_t size)
{
	return memcpy(xcalloc(count, size), items, count * size);
}

/* What --app-only would make of the profile, which must stay as it is. */
static void keep_application(struct profile *app, const struct profile *profile)
{
	struct error never = { 0 };

	*app = *profile;
	app->view = (struct stack_view){ 0 };
	app->names = (struct interner){ 0 };
	for (size_t i = 0; i < profile->names.count; i++)
		interner__add_string(&app->names, profile__name(profile, i));
	app->frames = copy_of(profile->frames, profile->frame_count, sizeof(*app->frames));
	app->frame_capacity = app->frame_count;
	app->stacks = copy_of(profile->stacks, profile->stack_count, sizeof(*app->stacks));
	app->stack_capacity = app->stack_count;
	if (!profile->view.is_app_only)
		view__finish(&(struct view){ .options.app_only = true }, app, &never);
}

/* By stack of `app`: whether a count is shown on it, or on one of its callees. */
static bool *stacks_in_use(const struct profile *profile, const struct profile *app)
{
	bool *is_used = xcalloc(app->stack_count, sizeof(*is_used));

	for (size_t i = 0; i < profile->process_count; i++) {
		const struct process *process = &profile->processes[i];

		for (size_t at = 0; at < process->count_count; at++)
			is_used[profile__shown(
				app, profile__shown(profile, process->counts[at].key.stack))] =
				true;
	}
	for (size_t i = app->stack_count - 1; i > ROOT_STACK; i--)
		is_used[app->stacks[i].caller] |= is_used[i];
	return is_used;
}

/* A stack that has only the application's frames is its own shortened form, and is written once. */
static void number_stacks(struct html_stacks *stacks)
{
	const struct profile *app = &stacks->app;
	uint32_t *numbers = stacks->numbers = xcalloc(app->stack_count, sizeof(*numbers));
	__cleanup(cleanup_free) bool *is_used = stacks_in_use(stacks->profile, app);
	size_t whole_count = stacks->profile->stack_count;

	for (uint32_t i = ROOT_STACK + 1; i < whole_count; i++) {
		uint32_t shown = profile__shown(app, i), caller = app->stacks[shown].caller;
		bool is_numbered = caller == ROOT_STACK || numbers[caller];

		numbers[i] = i;
		if (!numbers[shown] && is_numbered && numbers[caller] == app->stacks[i].caller &&
		    app->stacks[shown].frame == app->stacks[i].frame)
			numbers[shown] = i;
	}
	for (size_t i = whole_count; i < app->stack_count; i++)
		if (is_used[i] && !numbers[i])
			numbers[i] = add_stack(stacks, numbers[app->stacks[i].caller],
					       stacks->lines_of_frames[app->stacks[i].frame]);
}

struct html_stacks *html_stacks__new(const struct profile *profile)
{
	struct html_stacks *stacks = xcalloc(1, sizeof(*stacks));
	const struct profile *app = &stacks->app;

	stacks->profile = profile;
	keep_application(&stacks->app, profile);
	stacks->lines_of_frames = xcalloc(app->frame_count, sizeof(*stacks->lines_of_frames));
	for (size_t i = 0; i < app->frame_count; i++)
		stacks->lines_of_frames[i] =
			line_number(stacks, (struct method_key){ .index = app->frames[i].method },
				    app->frames[i].line);
	number_stacks(stacks);
	return stacks;
}

void cleanup_html_stacks(struct html_stacks **pointer)
{
	struct html_stacks *stacks = *pointer;

	interner__free(&stacks->app.names);
	free(stacks->app.frames);
	free(stacks->app.stacks);
	free(stacks->app.view.shown);
	free(stacks->numbers);
	free(stacks->lines_of_frames);
	free(stacks->added);
	number_map__free(&stacks->leaves);
	interner__free(&stacks->methods);
	interner__free(&stacks->lines);
	interner__free(&stacks->paths);
	free(stacks);
}

static uint32_t with_leaf(struct html_stacks *stacks, uint32_t stack, struct method_key leaf)
{
	uint32_t line = line_number(stacks, leaf, 0);
	uint64_t pair = (uint64_t)stack << 32 | line;

	if (!number_map__get(&stacks->leaves, pair))
		number_map__set(&stacks->leaves, pair, add_stack(stacks, stack, line));
	return number_map__get(&stacks->leaves, pair);
}

struct html_place html_stacks__place(struct html_stacks *stacks, enum measure_id id,
				     const struct count *count)
{
	const struct profile *app = &stacks->app;
	uint32_t stack = profile__shown(stacks->profile, count->key.stack);
	uint32_t shortened = profile__shown(app, stack), own = profile__ruby_stack(app, shortened);
	struct html_place place = { stack, stacks->numbers[shortened],
				    own ? app->stacks[shortened].depth - app->stacks[own].depth
					: -1 };
	struct method_key leaf = { id, count->key.leaf };

	if (!measures[id].leaf)
		return place;
	return (struct html_place){ with_leaf(stacks, place.stack, leaf),
				    with_leaf(stacks, place.app_stack, leaf),
				    own ? place.above_own + 1 : -1 };
}

/* For each stack, how far back its caller is, and its line. The root is left out. */
static void put_tree(const struct html_stacks *stacks, FILE *out)
{
	const struct profile *profile = stacks->profile;

	fputs("\"tree\":[", out);
	for (size_t i = ROOT_STACK + 1; i < profile->stack_count; i++)
		fprintf(out, "%s%zu,%" PRIu32, i > ROOT_STACK + 1 ? "," : "",
			i - profile->stacks[i].caller,
			stacks->lines_of_frames[profile->stacks[i].frame]);
	for (size_t i = 0; i < stacks->added_count; i++)
		fprintf(out, ",%zu,%" PRIu32, profile->stack_count + i - stacks->added[i].caller,
			stacks->added[i].line);
	fputs("],\n", out);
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

static void put_method(struct html_stacks *stacks, struct method_key key, FILE *out)
{
	const struct profile *profile = &stacks->app;
	const struct frame *frame = key.leaf_of ? NULL : &profile->frames[key.index];
	bool in_ruby = frame && frame->kind == FRAME_RUBY;
	const char *path = in_ruby ? profile__name(profile, frame->path) : "";
	__cleanup(cleanup_free) char *name =
		frame ? names__method(profile, frame)
		      : xasprintf("[%s]", measures[key.leaf_of].leaf(profile, key.index));

	fputc('[', out);
	web_page__put_text(name, out);
	fprintf(out, ",%" PRIu32 ",%" PRId64, interner__add_string(&stacks->paths, path),
		in_ruby ? frame->first_line : 0);
	put_captions(captions__of(profile, (struct stack_label){ name, frame }), out);
	fputc(']', out);
}

static void put_names(struct html_stacks *stacks, FILE *out)
{
	fputs("\"lines\":[", out);
	for (uint32_t i = 0; i < stacks->lines.count; i++) {
		struct line_key key;

		memcpy(&key, interner__at(&stacks->lines, i), sizeof(key));
		fprintf(out, "%s%" PRIu64 ",%" PRId64, i ? "," : "", key.method, key.line);
	}
	fputs("],\n\"methods\":[", out);
	for (uint32_t i = 0; i < stacks->methods.count; i++) {
		struct method_key key;

		memcpy(&key, interner__at(&stacks->methods, i), sizeof(key));
		fputs(i ? "," : "", out);
		put_method(stacks, key, out);
	}
	fputs("],\n\"paths\":[", out);
	for (uint32_t i = 0; i < stacks->paths.count; i++) {
		fputs(i ? "," : "", out);
		web_page__put_text(interner__at(&stacks->paths, i), out);
	}
	fputc(']', out);
}

void html_stacks__write(struct html_stacks *stacks, FILE *out)
{
	fputc('{', out);
	put_tree(stacks, out);
	put_names(stacks, out);
	fputc('}', out);
}
