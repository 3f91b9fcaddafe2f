/* Narrows a profile to the stacks that the user asks for, and shortens them. */
#pragma once

#include "profile/model.h"
#include "util/names/method_filter.h"

/* The text of each filter, or NULL. A zeroed struct changes nothing. */
struct view_options {
	const char *focus, *hide;
	bool app_only;
};

/* Zero it. */
struct view {
	struct view_options options;
	struct method_filter focus, hide;
};

/*
 * Before the profile's first event. The view must last for as long as that takes events. Returns
 * 0, or -EINVAL for a filter that cannot be read.
 */
int view__begin(struct view *view, const struct view_options *options, struct profile *profile,
		struct error *error);
/* After its last. Returns 0, or -ENOENT if the focus has picked nothing. */
int view__finish(const struct view *view, struct profile *profile, struct error *error);
/* It suits __cleanup(). */
void view__free(struct view *view);
