/*
 * The fibers that wait for the running one: the one that resumed it, the one that resumed that, and
 * so on. Nobody waits for a fiber that was entered by `transfer`.
 */
#pragma once

#include "walker/memory.h"

WALK_INLINE __u64 count_frames(struct walk *walk, __u64 ec)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 bytes = read_word(walk, ec + layout->ec_vm_stack) +
		      read_word(walk, ec + layout->ec_vm_stack_size) * RUBY_VALUE_SIZE -
		      read_word(walk, ec + layout->ec_cfp);

	return (__u32)bytes / (__u32)layout->frame_size;
}

/* Moves walk->cursor from a context to its resumer's. Each lies at the same place in its fiber. */
WALK_FUNCTION int walk_step_to_resumer(struct walk *walk, __u32 step)
{
	const struct ruby_layout *layout;
	__u64 fiber, resumer;

	if (!walk)
		return 1;
	layout = &walk->vm.layout;
	fiber = read_word(walk, walk->cursor + layout->ec_fiber);
	resumer = fiber ? read_word(walk, fiber + walk->vm.fiber_resumer) : 0;
	walk->cursor += resumer - fiber;
	if (!resumer || walk->cursor == walk->ec ||
	    read_word(walk, walk->cursor + layout->ec_fiber) != resumer ||
	    read_word(walk, walk->cursor + layout->ec_thread) != walk->thread)
		return 1;
	walk->resumer_count++;
	if (step == MAX_RESUMERS)
		return 1;
	walk->resumers[step % MAX_RESUMERS] = walk->cursor;
	walk->resumer_frames += count_frames(walk, walk->cursor);
	return 0;
}

WALK_LOOP(follow_resumers, walk_step_to_resumer)

/* One that cannot be read ends the chain, and is no failure of the walk. */
WALK_FUNCTION int walk_find_resumers(struct walk *walk)
{
	if (!walk)
		return 0;
	walk->resumer_count = walk->resumer_frames = 0;
	if (!walk->ec || !walk->vm.fiber_resumer || walk->failed)
		return 0;
	walk->cursor = walk->ec;
	follow_resumers(walk, MAX_RESUMERS + 1);
	walk->failed = 0;
	return 0;
}
