/* The execution contexts of the running thread, that thread's name, and the state of the GC. */
#pragma once

#include "abi.h"
#include "walker/objects.h"

#define MAX_THREAD_SEARCH 4096
#define MAIN_RACTOR_ID 1

WALK_INLINE __u64 thread_local_address(struct walk *walk)
{
	const struct vm_context *context = &walk->vm.context;
	__u64 index = walk->bias + context->address, vector, block;

	if (context->access == CONTEXT_TLS_FIXED)
		return walk->thread_pointer + context->offset;
	if (context->access == CONTEXT_TLS_SLOT) {
		index = read_word(walk, index);
		if (IS_TLS_OFFSET(index))
			return walk->thread_pointer + index + context->offset;
	}
	vector = read_word(walk, walk->thread_pointer + TCB_DTV(context->dtv_entry_size == 8));
	block = read_word(walk, vector + read_word(walk, index) * context->dtv_entry_size);
	/* A library from dlopen has no block in a thread that has not used it. */
	if (block == 0 || block == ~0ULL)
		return 0;
	return block + read_word(walk, index + 8) + context->offset;
}

/* Follows the VM's list of threads from walk->cursor to the one that is running here. */
WALK_FUNCTION int walk_step_to_own_thread(struct walk *walk, __u32 step)
{
	const struct ruby_layout *layout;
	__u64 thread, ec = 0;

	if (!walk || walk->failed || (step && walk->cursor == walk->loop_start))
		return 1;
	layout = &walk->vm.layout;
	thread = walk->cursor - layout->thread_link;
	/* One node is the list's head, inside the VM. No context points back at it. */
	if (IS_PTHREAD_OF(read_word(walk, thread + layout->thread_pthread), walk->thread_pointer) &&
	    !platform_read(walk, &ec, sizeof(ec), thread + layout->thread_ec) &&
	    read_word(walk, ec + layout->ec_thread) == thread) {
		walk->ec = ec;
		return 1;
	}
	walk->cursor = read_word(walk, walk->cursor);
	return 0;
}

WALK_LOOP(search_own_thread, walk_step_to_own_thread)

/* Only a program's first thread can have a thread pointer that the kernel has yet to see. */
WALK_INLINE __u64 main_context(struct walk *walk)
{
	__u64 vm = read_word(walk, walk->bias + walk->vm.vm_pointer);
	__u64 thread = vm ? read_word(walk, vm + walk->vm.layout.vm_main_thread) : 0;

	return thread ? read_word(walk, thread + walk->vm.layout.thread_ec) : 0;
}

/* Sets walk->ec and walk->thread, to 0 for a thread that runs no Ruby. */
WALK_FUNCTION int walk_find_context(struct walk *walk)
{
	__u64 address, holder;

	if (!walk)
		return 0;
	log_start(walk);
	walk->ec = 0;
	if (!walk->thread_pointer) {
		walk->ec = main_context(walk);
	} else if (walk->vm.context.access != CONTEXT_GLOBAL) {
		address = thread_local_address(walk);
		walk->ec = address ? read_word(walk, address) : 0;
	} else {
		holder = read_word(walk, walk->bias + walk->vm.context.address);
		if (holder) {
			walk->loop_start = read_word(walk, holder + walk->vm.layout.ec_thread) +
					   walk->vm.layout.thread_link;
			walk->cursor = walk->loop_start;
			search_own_thread(walk, MAX_THREAD_SEARCH);
		}
	}
	walk->thread = walk->ec ? read_word(walk, walk->ec + walk->vm.layout.ec_thread) : 0;
	log_context_found(walk);
	return 0;
}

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

/*
 * Finds the fibers that wait for the running one: the one that resumed it, the one that resumed
 * that, and so on. Nobody waits for a fiber that was entered by `transfer`. One that cannot be read
 * ends the chain, and is no failure of the walk.
 */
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

WALK_INLINE __u64 read_optional_word(struct walk *walk, __u64 object, __s32 field)
{
	return field == LAYOUT_ABSENT ? 0 : read_word(walk, object + field);
}

/* The collector that the running thread uses, or 0. */
WALK_INLINE __u64 find_objspace(struct walk *walk)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 at;

	if (layout->ractor_objspace == LAYOUT_ABSENT)
		return read_word(walk, read_word(walk, walk->bias + walk->vm.vm_pointer) +
					       walk->vm.gc.objspace);
	at = read_word(walk, walk->bias + walk->vm.single_ractor);
	walk->has_several_heaps = !at;
	if (!at) {
		at = thread_local_address(walk);
		at = at ? read_word(walk, at) : 0;
		at = at ? read_word(walk, at + layout->ec_thread) : 0;
		at = at ? read_word(walk, at + layout->thread_ractor) : 0;
	}
	return at ? read_word(walk, at + layout->ractor_objspace) : 0;
}

/* Sets the GC's mode and the epochs. Where it cannot, the epochs last for this walk alone. */
WALK_FUNCTION int walk_read_gc(struct walk *walk)
{
	__u64 objspace, counts, flags, all, minor, major, moves, cycle;
	const struct vm_gc *gc;

	if (!walk)
		return 0;
	gc = &walk->vm.gc;
	walk->gc_mode = walk->during_gc = walk->failed = 0;
	walk->young_epoch = walk->old_epoch = walk->frozen_epoch = mix(~walk->seed, walk->unique);
	if (!gc->known)
		return 0;
	walk->has_several_heaps = 0;
	objspace = find_objspace(walk);
	if (!objspace)
		return (int)(walk->failed = 0);
	flags = read_byte(walk, objspace + gc->flags);
	counts = objspace + gc->count;
	all = read_word(walk, counts);
	minor = read_optional_word(walk, counts, walk->vm.layout.gc_minor_count);
	major = read_optional_word(walk, counts, walk->vm.layout.gc_major_count);
	moves = read_optional_word(walk, counts, walk->vm.layout.gc_compact_count);
	if (walk->failed)
		return (int)(walk->failed = 0);
	walk->gc_mode = flags & RUBY_GC_MODE_MASK;
	walk->during_gc = flags & gc->during_gc_mask;
	/* Another Ractor's collector may free this one's code, and does not count that here. */
	if (walk->has_several_heaps)
		return 0;
	cycle = mix(mix(walk->seed, all), moves);
	walk->young_epoch = mix(cycle, walk->gc_mode == RUBY_GC_MODE_MARKING ? 1 : 2);
	/*
	 * Compaction makes pages unreadable, but no Ruby code has run since the marking. Names from
	 * then still hold, as neither a pc nor a C frame's method entry moves.
	 */
	if (walk->during_gc && walk->gc_mode == RUBY_GC_MODE_COMPACTING)
		walk->frozen_epoch = mix(cycle, 1);
	/* The total rises a moment before its parts. Any other sum shows a wrong layout. */
	if (all - minor - major <= 1)
		walk->old_epoch = mix(mix(mix(walk->seed, major), moves), 3);
	return 0;
}

WALK_INLINE __u64 send_optional_name(struct walk *walk, __u64 object, __s32 field)
{
	__u64 name = read_optional_word(walk, object, field);

	if ((locate_object(walk, &name) & RUBY_T_MASK) != RUBY_T_STRING)
		return 0;
	return walk_send_string(walk, name);
}

WALK_INLINE void describe_thread(struct walk *walk, struct thread_record *record)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 vm = read_word(walk, walk->thread + layout->thread_vm);
	__u64 root_fiber = read_optional_word(walk, walk->thread, layout->thread_root_fiber);
	__u64 ractor, native;

	if (read_word(walk, vm + layout->vm_main_thread) == walk->thread)
		record->flags |= THREAD_IS_MAIN;
	if (root_fiber && root_fiber != read_word(walk, walk->ec + layout->ec_fiber))
		record->flags |= THREAD_IN_FIBER;
	record->name = send_optional_name(walk, walk->thread, layout->thread_name);
	if (layout->thread_ractor == LAYOUT_ABSENT)
		return;
	ractor = read_word(walk, walk->thread + layout->thread_ractor);
	record->ractor_number = read_int(walk, ractor + layout->ractor_id);
	if (record->ractor_number == MAIN_RACTOR_ID)
		record->ractor_number = 0;
	else
		record->ractor_name = send_optional_name(walk, ractor, layout->ractor_name);
	if (layout->native_dedicated == LAYOUT_ABSENT)
		return;
	/* An M:N thread moves between native threads, and borrows one for a blocking call. */
	native = read_word(walk, walk->thread + layout->thread_native);
	if (!native || !read_int(walk, native + layout->native_dedicated))
		record->tid = 0;
}

/* Sends the record of walk->thread, and gives its id. */
WALK_FUNCTION __u64 walk_send_thread(struct walk *walk)
{
	struct thread_record *record;
	__u64 hash;

	if (!walk)
		return 0;
	record = &walk->thread_record;
	*record = (struct thread_record){ .type = RECORD_THREAD,
					  .process = walk->process,
					  .tid = walk->tid };
	walk->failed = 0;
	if (walk->thread)
		describe_thread(walk, record);
	else
		record->flags = THREAD_IS_NOT_RUBY;
	if (walk->failed)
		record->name = record->ractor_name = record->ractor_number = record->flags = 0;
	hash = mix(walk->seed, (__u64)record->process << 32 | record->tid);
	hash = mix(hash, (__u64)record->ractor_number << 32 | record->flags);
	hash = mix(hash, record->tid ? 0 : walk->thread);
	record->id = mix(mix(hash, record->name), record->ractor_name) | 1;
	if (!walk->unsent)
		send_once(walk, record->id, record, sizeof(*record));
	return record->id;
}
