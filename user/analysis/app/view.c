#include "analysis/app/view.h"

#include <errno.h>
#include <stdlib.h>

#include "analysis/origins.h"
#include "util/log.h"
#include "util/number_map.h"

#define IN_GEM "in " /* begins the label of a marker that stands for a gem */

/* Adds stacks and frames to a profile, each once. */
struct builder {
	struct profile *profile;
	struct number_map stack_of_pair, frame_of_label;
};

static bool picks(const void *filter, const struct profile *profile, const struct frame *frame)
{
	const char *label = profile__name(profile, frame->label);
	struct origin origin = origin__of_frame(profile, frame);
	__cleanup(cleanup_free) char *gem =
		origin.kind == ORIGIN_GEM ? xstrndup(origin.name, origin.name_length) : NULL;

	return method_filter__matches(filter, label, profile__name(profile, frame->path),
				      frame->kind == FRAME_STATE ? text__after(label, IN_GEM)
								 : gem);
}

static int parse(struct method_filter *filter, const char *option, const char *text,
		 struct error *error)
{
	struct error why = { 0 };

	if (text && method_filter__parse(filter, text, &why))
		return error__set(error, -EINVAL, "%s: %s", option, why.what);
	return 0;
}

int view__begin(struct view *view, const struct view_options *options, struct profile *profile,
		struct error *error)
{
	view->options = *options;
	if (options->focus)
		profile->view = (struct stack_view){ .focus = picks, .context = &view->focus };
	return parse(&view->focus, "--focus", options->focus, error)
		       ?: parse(&view->hide, "--hide", options->hide, error);
}

void view__free(struct view *view)
{
	method_filter__free(&view->focus);
	method_filter__free(&view->hide);
}

static uint32_t add_stack(struct builder *builder, uint32_t caller, uint32_t frame)
{
	struct profile *profile = builder->profile;
	uint64_t pair = (uint64_t)caller << 32 | frame;
	struct stack stack = { caller, frame, profile->stacks[caller].depth + 1,
			       .unreadable = profile->stacks[caller].unreadable };

	if (!number_map__get(&builder->stack_of_pair, pair)) {
		number_map__set(&builder->stack_of_pair, pair, profile->stack_count);
		ARRAY_PUSH(profile->stacks, profile->stack_count, profile->stack_capacity, stack);
	}
	return number_map__get(&builder->stack_of_pair, pair);
}

/* It is shown in brackets. */
static uint32_t add_marker(struct builder *builder, uint32_t caller, const char *label)
{
	struct profile *profile = builder->profile;
	struct frame frame = { FRAME_STATE, interner__add_string(&profile->names, label),
			       .method = profile->frame_count };

	if (!number_map__get(&builder->frame_of_label, frame.label)) {
		number_map__set(&builder->frame_of_label, frame.label, frame.method);
		ARRAY_PUSH(profile->frames, profile->frame_count, profile->frame_capacity, frame);
	}
	return add_stack(builder, caller, number_map__get(&builder->frame_of_label, frame.label));
}

/* "[gc marking]" and its like stay on top of whatever is left. */
static bool is_state(const struct profile *profile, uint32_t stack)
{
	return profile__leaf(profile, stack)->kind == FRAME_STATE;
}

static uint32_t add_spender(struct builder *builder, uint32_t caller,
			    const struct origin_time *spender)
{
	__cleanup(cleanup_free) char *label = NULL;

	if (spender->kind == ORIGIN_STANDARD_LIBRARY)
		return add_marker(builder, caller, "in the standard library");
	if (spender->kind != ORIGIN_GEM)
		return caller;
	label = xasprintf(IN_GEM "%s", spender->name);
	return add_marker(builder, caller, label);
}

/* Each stack becomes the application's frames in it, and then the gem that its time is spent in. */
static void keep_application(struct builder *builder, uint32_t *shown, size_t count)
{
	struct profile *profile = builder->profile;
	__cleanup(cleanup_origins) struct origins *origins = origins__new(profile);

	for (uint32_t i = ROOT_STACK + 1; i < count; i++) {
		struct stack stack = profile->stacks[i];

		if (origins__own_stack(origins, i) == i)
			shown[i] =
				add_stack(builder, shown[origins__own_stack(origins, stack.caller)],
					  stack.frame);
		else if (is_state(profile, i))
			shown[i] = add_stack(builder, shown[stack.caller], stack.frame);
		else
			shown[i] = add_spender(builder, shown[origins__own_stack(origins, i)],
					       origins__spender(origins, i));
	}
}

/* Maps every stack so far. The core methods that a hidden frame calls go with it. */
static uint32_t *without_hidden(struct builder *builder, const struct method_filter *hide)
{
	struct profile *profile = builder->profile;
	size_t count = profile->stack_count;
	__cleanup(cleanup_free) struct {
		bool is_picked, is_core;
	} *frames = xcalloc(profile->frame_count, sizeof(*frames));
	__cleanup(cleanup_free) bool *is_hidden = xcalloc(count, sizeof(*is_hidden));
	uint32_t *left = xcalloc(count, sizeof(*left));

	for (size_t i = 0; i < profile->frame_count; i++) {
		frames[i].is_picked = picks(hide, profile, &profile->frames[i]);
		frames[i].is_core =
			origin__of_frame(profile, &profile->frames[i]).kind == ORIGIN_CORE;
	}
	for (uint32_t i = ROOT_STACK + 1; i < count; i++) {
		struct stack stack = profile->stacks[i];

		is_hidden[i] = frames[stack.frame].is_picked ||
			       (is_hidden[stack.caller] && frames[stack.frame].is_core &&
				!is_state(profile, i));
		left[i] = is_hidden[i] ? left[stack.caller]
				       : add_stack(builder, left[stack.caller], stack.frame);
	}
	return left;
}

static bool has_counts(const struct profile *profile)
{
	for (size_t type = 0; type < COUNTED_TYPES; type++)
		if (profile->totals[type])
			return true;
	return false;
}

static bool hides_any(const struct view *view, const struct profile *profile)
{
	for (size_t i = 0; i < profile->frame_count; i++)
		if (picks(&view->hide, profile, &profile->frames[i]))
			return true;
	return false;
}

static void shorten(struct builder *builder, const struct view *view)
{
	struct profile *profile = builder->profile;
	size_t count = profile->stack_count;
	uint32_t *shown = profile->view.shown = xcalloc(count, sizeof(*shown));
	__cleanup(cleanup_free) uint32_t *left = NULL;

	for (uint32_t i = 0; i < count; i++)
		shown[i] = i;
	if (view->options.app_only)
		keep_application(builder, shown, count);
	if (view->options.hide)
		left = without_hidden(builder, &view->hide);
	for (uint32_t i = ROOT_STACK + 1; i < count; i++)
		shown[i] = (left ? left[shown[i]] : shown[i])
				   ?: add_marker(builder, ROOT_STACK,
						 left ? "hidden" : "no application code");
	profile->view.is_app_only = view->options.app_only;
}

int view__finish(const struct view *view, struct profile *profile, struct error *error)
{
	struct builder builder = { .profile = profile };

	if (view->options.focus && !has_counts(profile)) {
		error__set(error, -ENOENT, "nothing was counted in a method, file or gem %s",
			   view->options.focus);
		return error__cure(error,
				   "* stands for any text, as in 'Cart#*' or 'app/models/*'.");
	}
	if (view->options.hide && !hides_any(view, profile))
		log__warning("--hide %s matches no method, file or gem.", view->options.hide);
	if (view->options.app_only || view->options.hide)
		shorten(&builder, view);
	number_map__free(&builder.stack_of_pair);
	number_map__free(&builder.frame_of_label);
	return 0;
}
