/* Notes the control frames at which native code takes over or hands over, for --native. */
#pragma once

#include "walker/names.h"

WALK_INLINE void forget_borders(struct walk *walk)
{
	walk->border_count = walk->entry_count = 0;
	walk->has_extension = walk->has_callback = walk->leaf_is_entry = 0;
}

/* After a frame that is unreadable or left out, the rest cannot be paired with native frames. */
WALK_INLINE void lose_borders(struct walk *walk)
{
	walk->border_count = MAX_BORDERS + 1;
}

/* Call it before the frame is added to the stack. */
WALK_INLINE void note_border(struct walk *walk, __u64 magic)
{
	if (!platform_keeps_borders(walk))
		return;
	walk->leaf_is_entry =
		!walk->leaf_is_c && (walk->environment.flags & RUBY_FRAME_FLAG_FINISH);
	if (walk->leaf_is_entry) {
		walk->entry_count++;
		walk->last_entry = walk->border_count;
		walk->has_callback = walk->has_extension;
	}
	if (walk->leaf_is_entry || magic == RUBY_FRAME_MAGIC_CFUNC)
		walk->borders[walk->border_count++ % MAX_BORDERS] =
			(struct stack_border){ walk->stack.depth, walk->entry_count };
}

WALK_INLINE void note_extension(struct walk *walk, __u64 id)
{
	if (platform_keeps_borders(walk) && (id & FRAME_ID_EXTENSION))
		walk->has_extension = 1;
}
