/* Why walk->thread is not running. */
#pragma once

#include "kinds.h"
#include "walker/memory.h"

/* From 3.2. A node that is in no list is zero, or points at itself. */
WALK_INLINE int is_in_ready_queue(struct walk *walk, __u64 thread)
{
	__u64 node = thread + walk->vm.layout.thread_ready_link, next = read_word(walk, node);

	return next && next != node;
}

WALK_INLINE int has_ended(struct walk *walk)
{
	__s32 bit = walk->vm.layout.thread_status_bit;

	return bit != LAYOUT_ABSENT &&
	       (read_byte(walk, walk->thread + (__u32)bit / 8) >> (__u32)bit % 8 &
		RUBY_THREAD_STATUS_MASK) == RUBY_THREAD_KILLED;
}

WALK_INLINE int lies_in(__u64 address, __u64 object, __s32 from, __s32 to)
{
	return address >= object + from && address < object + to;
}

/* The lock that guards the GVL is among a Ractor's fields for its threads. */
WALK_INLINE int is_futex_of_ractor(struct walk *walk, __u64 futex)
{
	const struct ruby_layout *layout = &walk->vm.layout;

	return layout->thread_ractor != LAYOUT_ABSENT &&
	       lies_in(futex, read_word(walk, walk->thread + layout->thread_ractor),
		       layout->ractor_threads, layout->ractor_name);
}

/*
 * Before 3.2 the futex tells. The GVL's own are at the start of the VM, and then in the Ractor.
 * From 2.6 a thread also queues on one of its own, which it shares with sleeping: a sleeper has
 * registered a function that wakes it. musl keeps every such futex on the stack.
 */
WALK_INLINE int is_futex_of_gvl(struct walk *walk, __u64 futex)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 thread = walk->thread;

	if (layout->thread_ractor == LAYOUT_ABSENT &&
	    lies_in(futex, read_word(walk, thread + layout->thread_vm), 0, layout->vm_main_thread))
		return 1;
	if (layout->thread_unblock == LAYOUT_ABSENT ||
	    read_word(walk, thread + layout->thread_unblock))
		return 0;
	return ruby_vm__is_on_musl(&walk->vm) ||
	       lies_in(futex, thread, 0, layout->thread_unblock) || is_futex_of_ractor(walk, futex);
}

/* `futex` is the address that its native thread sleeps on, or 0. Its stack may tell more. */
WALK_INLINE enum wait wait_of_sleeper(struct walk *walk, __u64 futex)
{
	if (walk->vm.layout.thread_ready_link != LAYOUT_ABSENT
		    ? is_in_ready_queue(walk, walk->thread) ||
			      (futex && is_futex_of_ractor(walk, futex))
		    : futex && is_futex_of_gvl(walk, futex))
		return WAIT_GVL;
	return futex ? WAIT_LOCK : WAIT_IO;
}

/* From 3.3 another thread can put a blocked one in the ready queue without waking it. */
WALK_INLINE int queues_sleepers(const struct ruby_layout *layout)
{
	return layout->thread_ready_link != LAYOUT_ABSENT && layout->class_path != LAYOUT_ABSENT;
}
