/* Picks methods by globs on their names or paths: "Cart#*,cart.rb,~*#to_s". */
#pragma once

#include "util/error.h"

#define MAX_FILTER_BYTES 4096

/* A zeroed struct matches nothing. */
struct method_filter {
	char *text; /* owns the globs */
	struct method_glob {
		const char *pattern;
		bool excludes;
	} * globs;
	size_t count, capacity;
};

int method_filter__parse(struct method_filter *filter, const char *text, struct error *error);
void method_filter__free(struct method_filter *filter);

/*
 * A block counts as its method too, and a path also as each of its endings after a slash. `gem` is
 * one more name, or NULL.
 */
bool method_filter__matches(const struct method_filter *filter, const char *label, const char *path,
			    const char *gem);
