#include "profile/origins.h"

#include <ctype.h>
#include <stdlib.h>

#include "profile/methods.h"

#define REVISION_DIGITS 12 /* in the folder of a gem that Bundler has from git */

static const char *const kind_names[] = { [ORIGIN_CORE] = "(core)",
					  [ORIGIN_APPLICATION] = "(application)",
					  [ORIGIN_STANDARD_LIBRARY] = "(standard library)" };

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* What follows a folder such as "3.4.0/" or "3.4.0+1/", or NULL. */
static const char *after_version(const char *text)
{
	size_t length = strspn(text, "0123456789.+");

	return length >= 3 && text[1] == '.' && text[length] == '/' ? text + length + 1 : NULL;
}

/* The length of the name in a folder "name-1.2.3-platform" or "name-revision", or 0. */
static size_t gem_name_length(const char *folder)
{
	size_t length = strcspn(folder, "/");

	for (size_t i = 1; folder[length] && i < length; i++) {
		const char *rest = folder + i + 1;
		size_t digits = strspn(rest, "0123456789");

		if (folder[i] == '-' && ((digits && strchr("./", rest[digits])) ||
					 (length - i - 1 == REVISION_DIGITS &&
					  strspn(rest, "0123456789abcdef") == REVISION_DIGITS)))
			return i;
	}
	return 0;
}

/* A distribution installs a library with no folder for its version. */
static struct origin library_at(const char *files)
{
	files = after_version(files) ?: files;
	return (struct origin){ ORIGIN_GEM, { files, strcspn(files, "/.") } };
}

struct origin origin__of(const char *path)
{
	struct origin origin = { .kind = ORIGIN_APPLICATION };

	if (!path[0] || after(path, "<internal:") || strcmp(path, "(eval)") == 0)
		return (struct origin){ .kind = ORIGIN_CORE };
	/* The last folder that says so decides: gems are installed inside Ruby, and inside each
	 * other. */
	for (const char *at = strchr(path, '/'); at; at = strchr(at + 1, '/')) {
		const char *rest;

		if ((rest = after(at, "/gems/")) && gem_name_length(rest))
			origin = (struct origin){ ORIGIN_GEM, { rest, gem_name_length(rest) } };
		else if ((rest = after(at, "/vendor_ruby/") ?: after(at, "/site_ruby/")))
			origin = library_at(rest);
		else if ((rest = after(at, "/ruby/")) && (rest = after_version(rest)) &&
			 !after(rest, "bin/") && origin.kind != ORIGIN_GEM)
			origin.kind = ORIGIN_STANDARD_LIBRARY;
	}
	return origin;
}

static struct origin origin_of_frame(const struct profile *profile, const struct frame *frame)
{
	return origin__of(frame->kind == FRAME_RUBY ? profile__name(profile, frame->path) : "");
}

static int most_self_first(const void *a, const void *b)
{
	const struct origin_time *one = a, *other = b;

	return COMPARE(other->self, one->self) ?: COMPARE(other->total, one->total) ?: strcmp(one->name, other->name);
}

/* Gives each frame the index of its origin in `times`. The core's is 0. */
static uint32_t *number_origins(const struct profile *profile, struct origin_times *times)
{
	uint32_t *numbers = xcalloc(profile->frame_count, sizeof(*numbers));
	__cleanup(interner__free) struct interner names = { 0 };
	size_t capacity = 0;

	/* The first frame is a placeholder, which has no path. */
	for (size_t i = 0; i < profile->frame_count; i++) {
		struct origin origin = origin_of_frame(profile, &profile->frames[i]);
		struct text name =
			origin.kind == ORIGIN_GEM ? origin.name : text__of(kind_names[origin.kind]);

		numbers[i] = interner__add(&names, name.bytes, name.length);
		if (numbers[i] == times->count)
			ARRAY_PUSH(times->items, times->count, capacity,
				   (struct origin_time){ .name = xstrndup(name.bytes, name.length),
							 .kind = origin.kind });
	}
	return numbers;
}

struct origin_times origins__times(const struct profile *profile,
				   const struct process_list *processes)
{
	struct origin_times times = { 0 };
	__cleanup(cleanup_free) uint32_t *of_frame = number_origins(profile, &times);
	__cleanup(cleanup_free) uint32_t *of_stack =
		xcalloc(profile->stack_count, sizeof(*of_stack));
	__cleanup(cleanup_free) struct method_time *totals =
		methods__times_by(profile, processes, of_frame);
	size_t kept = 0;

	for (size_t i = ROOT_STACK + 1; i < profile->stack_count; i++)
		of_stack[i] =
			of_frame[profile->stacks[i].frame] ?: of_stack[profile->stacks[i].caller];
	FOR_EACH_COUNT(count, processes, MEASURE_SAMPLES)
		times.items[of_stack[count->key.stack]].self += count->amount;
	for (size_t i = 0; i < times.count; i++) {
		struct origin_time time = times.items[i];

		time.total = time.kind == ORIGIN_CORE ? time.self : totals[i].total;
		if (time.total)
			times.items[kept++] = time;
		else
			free(time.name);
	}
	times.count = kept;
	if (kept)
		qsort(times.items, times.count, sizeof(*times.items), most_self_first);
	return times;
}

void origin_times__free(struct origin_times *times)
{
	for (size_t i = 0; i < times->count; i++)
		free(times->items[i].name);
	free(times->items);
}

/* What the frames of a stack have shown so far. */
struct way_in {
	uint32_t frame; /* 0 for none */
	bool is_settled;
	bool is_in_gem; /* the last frame that was not core code */
};

/* `<main>`, `<top (required)>`, `<class:Shop>` and their blocks. */
static bool is_file_level(const char *label)
{
	const char *owner = after(label, "block ") ? strstr(label, " in ") : NULL;

	label = owner ? owner + strlen(" in ") : label;
	return label[0] == '<' && isalpha((unsigned char)label[1]);
}

static bool is_launcher(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash - path >= 3 &&
	       (after(slash - 3, "bin/") || after(slash - 3, "exe/")) &&
	       (slash - path == 3 || slash[-4] == '/');
}

/*
 * The file that starts a server is under every stack, so code at a file's level is an entry point
 * only if nothing better follows. A block there that a gem calls is one: a route, or a task.
 */
static struct way_in step_in(const struct profile *profile, struct way_in way, uint32_t index,
			     enum origin_kind kind)
{
	const struct frame *frame = &profile->frames[index];
	const char *label = profile__name(profile, frame->label);

	if (way.is_settled || kind == ORIGIN_CORE)
		return way;
	if (kind == ORIGIN_APPLICATION) {
		way.is_settled = !is_file_level(label) || (way.is_in_gem && after(label, "block "));
		if (way.is_settled || !is_launcher(profile__name(profile, frame->path)))
			way.frame = index;
	}
	way.is_in_gem = kind == ORIGIN_GEM;
	return way;
}

struct tally origins__entry_points(const struct profile *profile,
				   const struct process_list *processes)
{
	__cleanup(cleanup_free) struct way_in *ways = xcalloc(profile->stack_count, sizeof(*ways));
	__cleanup(cleanup_free) uint8_t *kinds = xcalloc(profile->frame_count, sizeof(*kinds));
	struct tally entries = { 0 };

	for (size_t i = 0; i < profile->frame_count; i++)
		kinds[i] = origin_of_frame(profile, &profile->frames[i]).kind;
	for (size_t i = ROOT_STACK + 1; i < profile->stack_count; i++) {
		const struct stack *stack = &profile->stacks[i];

		ways[i] = step_in(profile, ways[stack->caller], stack->frame, kinds[stack->frame]);
	}
	FOR_EACH_COUNT(count, processes, MEASURE_SAMPLES) {
		uint32_t frame = ways[count->key.stack].frame;

		TALLY_ADD(&entries, count->amount,
			  frame ? profile->frames[frame].method : NO_ENTRY_POINT);
	}
	tally__rank(&entries);
	return entries;
}
