/*
 * The fields of threads, Ractors and native threads move with libc, build options and patch
 * releases. Each group of them is found in a running VM by what it holds and what lies around it.
 */
#pragma once

#include "ruby/vm/walker.h"

/*
 * Moves the fields in `layout` to where the main thread has them. Those that are not found become
 * LAYOUT_ABSENT, and then the result says in words what cannot be had. Otherwise it is NULL.
 */
const char *thread_fields__fit(struct ruby_layout *layout, const struct live_vm *vm,
			       struct walker *walker);

/* Whether a fitted layout has the fields that tell a wait for the GVL. */
bool thread_fields__show_gvl(const struct ruby_layout *layout);
