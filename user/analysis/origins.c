#include "analysis/origins.h"

#include <ctype.h>
#include <stdlib.h>

#include "util/text.h"

/* Code passes calls on if its own time is below these parts of the whole, and of its total. */
#define PASSING_SHARE_OF_ALL 0.01
#define PASSING_SHARE_OF_TOTAL 0.1
#define MOST_FRAMES_TO_YIELD 32

static const char *const kind_names[] = { [ORIGIN_CORE] = "(core)",
					  [ORIGIN_APPLICATION] = "(application)",
					  [ORIGIN_STANDARD_LIBRARY] = "(standard library)",
					  [ORIGIN_CONTEXT_SWITCH] = "(context switch)" };

static const char *without_blocks(const char *label)
{
	const char *owner = text__after(label, "block ") ? strstr(label, " in ") : NULL;

	return owner ? owner + strlen(" in ") : label;
}

/* RubyGems, Zeitwerk and Bootsnap each wrap `require` in a method of their own. */
static bool wraps_loading(const char *label)
{
	const char *name = without_blocks(label);

	name = text__after(name, "Kernel#") ?: text__after(name, "Kernel.") ?: name;
	return strcmp(name, "require") == 0 || strcmp(name, "replace_require") == 0 ||
	       strcmp(label, "Kernel#load") == 0;
}

struct origin origin__of_frame(const struct profile *profile, const struct frame *frame)
{
	struct origin origin =
		origin__of(frame->kind == FRAME_RUBY ? profile__name(profile, frame->path) : "");

	if (profile__is_context_switch(profile, frame))
		return (struct origin){ .kind = ORIGIN_CONTEXT_SWITCH };
	if (origin.kind != ORIGIN_APPLICATION &&
	    wraps_loading(profile__name(profile, frame->label)))
		return (struct origin){ .kind = ORIGIN_CORE };
	return origin;
}

static int most_self_first(const void *a, const void *b)
{
	const struct origin_time *one = a, *other = b;

	return COMPARE(other->self, one->self) ?: COMPARE(other->total, one->total) ?: strcmp(one->name, other->name);
}

/* The search for a stack's entry point, from its root down to its leaf. */
struct entry_search {
	uint32_t frame; /* its entry point; 0 for none */
	bool is_settled;
	bool is_in_gem;	   /* the last frame that was not core code */
	bool opens_origin; /* its leaf is the outermost frame of that origin */
};

struct origins {
	const struct profile *profile;
	struct origin_times all; /* with no times; the core is first */
	uint32_t *of_frame;	 /* an index of those */
	uint32_t *of_stack;	 /* that of its innermost frame that is not core code */
	uint32_t *own_stacks;
	uint32_t *first_at_line;       /* by frame */
	struct entry_search *searches; /* by stack */
};

static void number_origins(struct origins *origins)
{
	const struct profile *profile = origins->profile;
	__cleanup(interner__free) struct interner names = { 0 };
	struct origin_times *all = &origins->all;
	size_t capacity = 0;

	/* The first frame is a placeholder, which has no path. */
	for (size_t i = 0; i < profile->frame_count; i++) {
		struct origin origin = origin__of_frame(profile, &profile->frames[i]);
		struct text name = origin.kind == ORIGIN_GEM
					   ? (struct text){ origin.name, origin.name_length }
					   : text__of(kind_names[origin.kind]);

		origins->of_frame[i] = interner__add(&names, name.bytes, name.length);
		if (origins->of_frame[i] == all->count)
			ARRAY_PUSH(all->items, all->count, capacity,
				   (struct origin_time){ .name = xstrndup(name.bytes, name.length),
							 .kind = origin.kind });
	}
}

/* Goes down the tree of stacks, counting the frames of each origin on the way. */
static void mark_outermost(struct origins *origins)
{
	const struct stack *stacks = origins->profile->stacks;
	size_t count = origins->profile->stack_count;
	__cleanup(cleanup_free) struct {
		uint32_t callee, sibling;
	} *links = xcalloc(count, sizeof(*links));
	__cleanup(cleanup_free) uint32_t *active = xcalloc(origins->all.count, sizeof(*active));

	for (uint32_t i = ROOT_STACK + 1; i < count; i++) {
		links[i].sibling = links[stacks[i].caller].callee;
		links[stacks[i].caller].callee = i;
	}
	for (uint32_t at = links[ROOT_STACK].callee, next; at; at = next) {
		origins->searches[at].opens_origin = !active[origins->of_frame[stacks[at].frame]]++;
		for (next = links[at].callee; !next && at; at = stacks[at].caller) {
			active[origins->of_frame[stacks[at].frame]]--;
			next = links[at].sibling;
		}
	}
}

static enum origin_kind kind_at(const struct origins *origins, uint32_t stack)
{
	return origins->all.items[origins->of_frame[origins->profile->stacks[stack].frame]].kind;
}

static const char *label_at(const struct profile *profile, uint32_t stack)
{
	return profile__name(profile, profile__leaf(profile, stack)->label);
}

static bool is_call(const struct profile *profile, uint32_t stack)
{
	const char *name = strpbrk(label_at(profile, stack), "#.");

	return name && strcmp(name + 1, "call") == 0;
}

/* A gem's `call`, called by a row of the application's, which a gem has called. */
static uint32_t before_middleware(const struct origins *origins, uint32_t stack)
{
	const struct profile *profile = origins->profile;
	uint32_t at = profile->stacks[stack].caller;

	if (!is_call(profile, stack))
		return stack;
	while (kind_at(origins, at) == ORIGIN_APPLICATION && is_call(profile, at))
		at = profile->stacks[at].caller;
	return kind_at(origins, at) == ORIGIN_GEM ? at : stack;
}

/* A gem's block, whose method has called the application's code, which has yielded to it. */
static uint32_t before_yield(const struct profile *profile, uint32_t stack)
{
	const char *label = label_at(profile, stack), *method = without_blocks(label);
	uint32_t path = profile__leaf(profile, stack)->path, at = stack;

	for (int i = 0; method != label && i < MOST_FRAMES_TO_YIELD && at != ROOT_STACK; i++) {
		at = profile->stacks[at].caller;
		if (profile__leaf(profile, at)->path == path &&
		    strcmp(label_at(profile, at), method) == 0)
			return at;
	}
	return stack;
}

/* `<main>`, `<top (required)>`, `<class:Shop>` and their blocks. */
static bool is_file_level(const char *label)
{
	label = without_blocks(label);
	return label[0] == '<' && isalpha((unsigned char)label[1]);
}

static bool is_launcher(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash - path >= 3 &&
	       (text__after(slash - 3, "bin/") || text__after(slash - 3, "exe/")) &&
	       (slash - path == 3 || slash[-4] == '/');
}

static uint32_t own_stack_of(const struct origins *origins, uint32_t stack)
{
	const struct profile *profile = origins->profile;
	uint32_t own = origins->own_stacks[profile->stacks[stack].caller], before;

	/* A path such as "(erb)" is no file that one could open. */
	if (kind_at(origins, stack) == ORIGIN_APPLICATION)
		return profile__name(profile, profile__leaf(profile, stack)->path)[0] == '('
			       ? own
			       : stack;
	if (own == ROOT_STACK || kind_at(origins, stack) != ORIGIN_GEM)
		return own;
	/* `bin/rails` only loads the gem that runs everything. */
	if (is_file_level(label_at(profile, stack)) && is_file_level(label_at(profile, own)) &&
	    is_launcher(profile__name(profile, profile__leaf(profile, own)->path)))
		return ROOT_STACK;
	before = before_middleware(origins, stack);
	if (before == stack)
		before = before_yield(profile, stack);
	return before == stack ? own : origins->own_stacks[before];
}

/* A block shares its line with its method, and a template has a frame in each process. */
static uint32_t *first_frames_of_lines(const struct profile *profile)
{
	uint32_t *first = xcalloc(profile->frame_count, sizeof(*first));
	__cleanup(slots__free) struct slots lines = { 0 };

	for (size_t i = 0; i < profile->frame_count; i++) {
		const struct frame *frame = &profile->frames[i];
		int64_t key[] = { frame->path, frame->line, frame->line ? 0 : frame->method };

		first[i] = *slots__at(&lines, key, sizeof(key), i);
	}
	return first;
}

uint32_t origins__own_stack(const struct origins *origins, uint32_t stack)
{
	return origins->own_stacks[stack];
}

uint32_t origins__own_frame(const struct origins *origins, uint32_t stack)
{
	const struct profile *profile = origins->profile;
	uint32_t own = origins->own_stacks[stack];

	return own ? origins->first_at_line[profile->stacks[own].frame]
		   : profile->stacks[profile__ruby_stack(profile, stack)].frame;
}

const struct origin_time *origins__spender(const struct origins *origins, uint32_t stack)
{
	return &origins->all.items[origins->of_stack[stack]];
}

uint32_t origins__spender_number(const struct origins *origins, uint32_t stack)
{
	return origins->of_stack[stack];
}

const struct origin_time *origins__numbered(const struct origins *origins, uint64_t number)
{
	return &origins->all.items[number];
}

static bool passes_on(uint64_t self, uint64_t total, uint64_t all)
{
	return (double)self < PASSING_SHARE_OF_ALL * (double)all &&
	       (double)self < PASSING_SHARE_OF_TOTAL * (double)total;
}

struct origin_times origins__times(const struct origins *origins,
				   const struct stack_weights *weights)
{
	const struct profile *profile = origins->profile;
	__cleanup(cleanup_free) uint64_t *below = xcalloc(profile->stack_count, sizeof(*below));
	struct origin_times times = { xcalloc(origins->all.count, sizeof(*times.items)), 0 };

	for (size_t i = profile->stack_count - 1; i > ROOT_STACK; i--) {
		times.items[origins->of_stack[i]].self += weights->of_stack[i];
		below[i] += weights->of_stack[i];
		if (!below[i])
			continue;
		below[profile->stacks[i].caller] += below[i];
		if (origins->searches[i].opens_origin)
			times.items[origins->of_frame[profile->stacks[i].frame]].total += below[i];
	}
	for (size_t i = 0; i < origins->all.count; i++) {
		const struct origin_time *origin = &origins->all.items[i];
		uint64_t self = times.items[i].self,
			 total = origin->kind == ORIGIN_CORE ? self : times.items[i].total;

		if (total)
			times.items[times.count++] = (struct origin_time){
				xstrdup(origin->name), origin->kind, self, total,
				origin->kind != ORIGIN_APPLICATION &&
					passes_on(self, total, weights->total)
			};
	}
	SORT(times.items, times.count, most_self_first);
	return times;
}

void origin_times__free(struct origin_times *times)
{
	for (size_t i = 0; i < times->count; i++)
		free(times->items[i].name);
	free(times->items);
}

/*
 * The file that starts a server is under every stack, so code at a file's level is an entry point
 * only if nothing better follows. A block there that a gem calls is one: a route, or a task.
 */
static struct entry_search step_in(const struct profile *profile, struct entry_search search,
				   uint32_t index, enum origin_kind kind)
{
	const struct frame *frame = &profile->frames[index];
	const char *label = profile__name(profile, frame->label);

	if (search.is_settled || kind == ORIGIN_CORE)
		return search;
	if (kind == ORIGIN_CONTEXT_SWITCH)
		search.frame = index;
	if (kind == ORIGIN_APPLICATION) {
		search.is_settled =
			!is_file_level(label) || (search.is_in_gem && text__after(label, "block "));
		if (search.is_settled || !is_launcher(profile__name(profile, frame->path)))
			search.frame = index;
	}
	search.is_in_gem = kind == ORIGIN_GEM;
	return search;
}

struct origins *origins__new(const struct profile *profile)
{
	struct origins *origins = xcalloc(1, sizeof(*origins));

	origins->profile = profile;
	origins->of_frame = xcalloc(profile->frame_count, sizeof(*origins->of_frame));
	origins->of_stack = xcalloc(profile->stack_count, sizeof(*origins->of_stack));
	origins->own_stacks = xcalloc(profile->stack_count, sizeof(*origins->own_stacks));
	origins->searches = xcalloc(profile->stack_count, sizeof(*origins->searches));
	origins->first_at_line = first_frames_of_lines(profile);
	number_origins(origins);
	for (size_t i = ROOT_STACK + 1; i < profile->stack_count; i++) {
		const struct stack *stack = &profile->stacks[i];
		uint32_t origin = origins->of_frame[stack->frame];

		origins->of_stack[i] = origin ?: origins->of_stack[stack->caller];
		origins->own_stacks[i] = own_stack_of(origins, i);
		origins->searches[i] = step_in(profile, origins->searches[stack->caller],
					       stack->frame, origins->all.items[origin].kind);
	}
	mark_outermost(origins);
	return origins;
}

void cleanup_origins(struct origins **origins)
{
	if (!*origins)
		return;
	origin_times__free(&(*origins)->all);
	free((*origins)->of_frame);
	free((*origins)->of_stack);
	free((*origins)->own_stacks);
	free((*origins)->first_at_line);
	free((*origins)->searches);
	free(*origins);
}

struct tally origins__entry_points(const struct origins *origins,
				   const struct stack_weights *weights)
{
	const struct profile *profile = origins->profile;
	struct tally entries = { 0 };

	for (size_t i = ROOT_STACK + 1; i < profile->stack_count; i++) {
		uint32_t frame = origins->searches[i].frame;

		if (weights->of_stack[i])
			TALLY_ADD(&entries, weights->of_stack[i],
				  frame ? profile->frames[frame].method : NO_ENTRY_POINT);
	}
	tally__rank(&entries);
	return entries;
}
