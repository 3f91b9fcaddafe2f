/*
 * Keeping a frame's name through a GC. From Ruby 3.3 a method's definition has a serial number that
 * comes round again after 2^32 definitions at the soonest, and it keeps the method's code and
 * blocks alive. So a few reads show that a frame is still the one that was named, where naming it
 * again takes dozens.
 */
#pragma once

#include "walker/names.h"

/* Sets what walk->current's name depends on beside its key, or 0 if that cannot be told. */
WALK_INLINE void find_identity(struct walk *walk)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 definition;

	walk->identity = 0;
	if (!platform_takes_shortcuts(walk) || !walk->current.method ||
	    layout->class_path == LAYOUT_ABSENT)
		return;
	definition = read_word(walk, walk->current.method + layout->method_def);
	walk->identity = mix(mix(walk->seed, definition),
			     read_word(walk, definition + layout->def_original_id +
						     layout__or_usual(layout->def_serial,
								      RUBY_DEF_SERIAL_AFTER_ID)));
	if (walk->current.iseq)
		walk->identity = mix(walk->identity, iseq_body(walk, walk->current.iseq));
	walk->frame.flags = 0;
	if (!walk->failed)
		name_owner(walk);
	walk->identity = mix(mix(walk->identity, walk->frame.owner), walk->frame.flags);
	if (walk->failed)
		walk->identity = walk->failed = 0;
}

/* It is the neighbour of the frame's own slot, so the CPU has it already. */
WALK_INLINE __u64 lasting_slot(__u64 key)
{
	return (key % FRAME_CACHE_SLOTS) ^ 1;
}

/* The id that walk->current had in an earlier epoch, or 0. */
WALK_FUNCTION __u64 walk_recognise_frame(struct walk *walk)
{
	struct cached_frame entry, *slot;

	if (!walk)
		return 0;
	find_identity(walk);
	slot = platform_frame_slot(walk, lasting_slot(cache_key(walk)));
	if (!slot || !walk->identity)
		return 0;
	entry = snapshot_of(slot);
	return (entry.check ^ entry.frame ^ cache_key(walk)) == walk->identity ? entry.frame : 0;
}

/* Whether walk->current's code lives as long as its definition, unless it is an eval. */
WALK_INLINE int is_kept_by_definition(struct walk *walk)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 definition = read_word(walk, walk->current.method + layout->method_def);

	return !walk->current.iseq ||
	       read_word(walk, definition + RUBY_DEF_BODY) ==
		       read_word(walk, iseq_body(walk, walk->current.iseq) + layout->body_local);
}

WALK_FUNCTION int walk_cache_frame_id(struct walk *walk, __u64 frame)
{
	struct cached_frame *slot, entry;
	__u64 key;

	if (!walk)
		return 0;
	key = cache_key(walk);
	entry = (struct cached_frame){
		key ^ epoch_of(walk, walk->current.iseq, walk->current.method) ^ frame, frame
	};
	slot = platform_frame_slot(walk, key % FRAME_CACHE_SLOTS);
	if (slot)
		*slot = entry;
	slot = last_slot(walk);
	if (slot)
		*slot = entry;
	return 0;
}

/* Call it once a frame that was not recognised has been named. */
WALK_FUNCTION int walk_remember_frame(struct walk *walk, __u64 id)
{
	struct cached_frame *slot;
	__u64 key;

	if (!walk || !id || !walk->identity || walk->is_fleeting || !is_kept_by_definition(walk) ||
	    walk->failed)
		return 0;
	key = cache_key(walk);
	slot = platform_frame_slot(walk, lasting_slot(key));
	if (slot)
		*slot = (struct cached_frame){ key ^ walk->identity ^ id, id };
	return 0;
}
