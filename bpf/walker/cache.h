/*
 * The cache that maps addresses to a frame id. The GC frees and moves objects and reuses their
 * addresses, so an entry holds only for the epoch in which its objects are sure to stay in place.
 */
#pragma once

#include "walker/memory.h"

WALK_INLINE __u64 cache_key(struct walk *walk)
{
	const struct control_frame *frame = &walk->current;
	__u64 hash = mix(walk->cache_seed, frame->iseq);

	return mix(mix(hash, frame->pc + frame->at_instruction), frame->method);
}

WALK_INLINE struct cached_frame snapshot_of(const volatile struct cached_frame *slot)
{
	return (struct cached_frame){ slot->check, slot->frame };
}

WALK_INLINE int holds(struct walk *walk, struct cached_frame entry, __u64 key)
{
	__u64 epoch = entry.check ^ entry.frame ^ key;

	return epoch == walk->old_epoch || epoch == walk->young_epoch ||
	       epoch == walk->frozen_epoch;
}

/*
 * A look in the large cache is a miss in the CPU's. Most frames are those that the process's last
 * stack had at the same depth, so copies of those entries are kept side by side.
 */
WALK_INLINE struct cached_frame *last_slot(struct walk *walk)
{
	__u32 row = walk->process % LAST_STACKS;

	return platform_last_slot(walk,
				  row * LAST_STACK_DEPTH +
					  (walk->earlier_frames + walk->index) % LAST_STACK_DEPTH);
}

/*
 * The rest mostly come in the same runs, at whatever depth. So copies of the entries that last
 * followed a frame are kept side by side too. NULL past the end of the run.
 */
WALK_INLINE struct cached_frame *follower_slot(struct walk *walk, __u64 index)
{
	__u64 position = index - walk->run_start;

	if (position >= RUN_FRAMES)
		return 0;
	return platform_last_slot(walk, LAST_STACKS * LAST_STACK_DEPTH +
						walk->run % FRAME_RUNS * RUN_FRAMES + position);
}

/* The CPU fetches the frame's own slot and its followers at the same time. */
WALK_INLINE struct cached_frame begin_run(struct walk *walk, __u64 key)
{
	const volatile struct cached_frame *slot =
		platform_frame_slot(walk, key % FRAME_CACHE_SLOTS);
	const volatile struct cached_frame *next;

	walk->run = key;
	walk->run_start = walk->index + 1;
	next = follower_slot(walk, walk->run_start);
	if (next)
		(void)next->check;
	return slot ? snapshot_of(slot) : (struct cached_frame){ 0 };
}

WALK_INLINE __u64 cached_frame_id(struct walk *walk)
{
	struct cached_frame *last = last_slot(walk), *follower;
	__u64 key = cache_key(walk);
	struct cached_frame entry;

	if (last && holds(walk, entry = snapshot_of(last), key))
		return entry.frame;
	follower = follower_slot(walk, walk->index);
	if (!follower || !holds(walk, entry = snapshot_of(follower), key)) {
		entry = begin_run(walk, key);
		if (!holds(walk, entry, key))
			return 0;
		if (follower)
			*follower = entry;
	}
	if (last)
		*last = entry;
	return entry.frame;
}

WALK_INLINE int is_old(struct walk *walk, __u64 object)
{
	return !object || (read_word(walk, object) & walk->vm.gc.old_mask) == walk->vm.gc.old_mask;
}

/* The epoch for which two objects are sure to stay in place. Either may be 0. */
WALK_INLINE __u64 epoch_of(struct walk *walk, __u64 first, __u64 second)
{
	/* While the GC marks or moves, it has not yet settled which old objects will stay. */
	if (!walk->during_gc && walk->gc_mode != RUBY_GC_MODE_MARKING && is_old(walk, first) &&
	    is_old(walk, second))
		return walk->old_epoch;
	return walk->young_epoch;
}

/* These take any key, and are for more than frames. */
WALK_INLINE __u64 cached_by_key(struct walk *walk, __u64 key)
{
	struct cached_frame entry, *slot = platform_frame_slot(walk, key % FRAME_CACHE_SLOTS);

	if (!slot)
		return 0;
	entry = snapshot_of(slot);
	return holds(walk, entry, key) ? entry.frame : 0;
}

WALK_INLINE void cache_by_key(struct walk *walk, __u64 key, __u64 epoch, __u64 id)
{
	struct cached_frame *slot = platform_frame_slot(walk, key % FRAME_CACHE_SLOTS);

	if (slot && id && !walk->failed && !walk->unsent)
		*slot = (struct cached_frame){ key ^ epoch ^ id, id };
}

/* Many frames have one path or one owner, so it maps those objects to a string's id. */
WALK_INLINE __u64 cached_name(struct walk *walk, __u64 object)
{
	return platform_takes_shortcuts(walk) ? cached_by_key(walk, mix(~walk->cache_seed, object))
					      : 0;
}

WALK_INLINE void cache_name(struct walk *walk, __u64 object, __u64 name)
{
	if (platform_takes_shortcuts(walk) && name && !walk->failed)
		cache_by_key(walk, mix(~walk->cache_seed, object), epoch_of(walk, object, 0), name);
}

/* For the endpoint that follows from two objects. */
WALK_INLINE __u64 endpoint_key(const struct walk *walk, __u32 source, __u64 class, __u64 other)
{
	return mix(mix(mix(~walk->cache_seed, source), class), other);
}
