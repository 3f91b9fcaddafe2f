/* What an object is, by its flags. */
#pragma once

#include "walker/memory.h"

/* The flags of a heap object, or 0 for a special constant. */
WALK_INLINE __u64 object_flags(struct walk *walk, __u64 value)
{
	if (value <= (__u64)walk->vm.layout.qnil || (value & RUBY_IMMEDIATE_MASK))
		return 0;
	return read_word(walk, value);
}

/* The same, after following the forwarding address that a compaction in progress has left. */
WALK_INLINE __u64 locate_object(struct walk *walk, __u64 *value)
{
	__u64 flags = object_flags(walk, *value);

	if ((flags & RUBY_T_MASK) != RUBY_T_MOVED)
		return flags;
	*value = read_word(walk, *value + RUBY_MOVED_DESTINATION);
	return object_flags(walk, *value);
}

WALK_INLINE int is_imemo(__u64 flags, __u64 type)
{
	return (flags & (RUBY_T_MASK | RUBY_IMEMO_MASK << RUBY_FL_USHIFT)) ==
	       (RUBY_T_IMEMO | type << RUBY_FL_USHIFT);
}

WALK_INLINE int is_class_or_module(__u64 flags)
{
	return (flags & RUBY_T_MASK) == RUBY_T_CLASS || (flags & RUBY_T_MASK) == RUBY_T_MODULE;
}

WALK_INLINE int is_singleton_class(struct walk *walk, __u64 flags)
{
	return (flags & RUBY_T_MASK) == RUBY_T_CLASS && (flags & walk->vm.layout.singleton_flag);
}
