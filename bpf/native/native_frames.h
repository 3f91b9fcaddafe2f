/* Adds a sample's native frames to its Ruby stack, and the kernel's after those. */
#pragma once

#include "core/walking.h"

/* Call it after walk_stack. The depths in walk->entered move with their frames. */
int add_user_frames(struct walk *walk, const struct process_entry *process, int leaf_is_jit);

/* Pushes the `count` addresses that are in walk->frames, which has them leaf first. */
int push_kernel_frames(struct walk *walk, __u64 count);

static __always_inline void push_native_frames(void *context, struct walk *walk,
					       const struct process_entry *process,
					       enum place place)
{
	long size;

	add_user_frames(walk, process, place == PLACE_JIT);
	size = bpf_get_stack(context, walk->frames, MAX_KERNEL_DEPTH * 8, 0);
	if (size > 0)
		push_kernel_frames(walk, size / 8);
}
