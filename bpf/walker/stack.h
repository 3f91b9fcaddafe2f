/*
 * Walking a context's control frames. The walk goes from the root to the leaf, so that a stack
 * that is too deep keeps its root, and a rescue clause can take the place of its method's frame.
 */
#pragma once

#include "walker/borders.h"
#include "walker/context.h"
#include "walker/identity.h"

#define USUAL_VALUE_BYTES 128 /* more than most frames take on the value stack */
#define MAX_ENVIRONMENT_NESTING 256
/* Some control frames do not show, so more than MAX_STACK_DEPTH of them may have to be read. */
#define MAX_CONTROL_FRAMES (4 * MAX_STACK_DEPTH)
/* A cycle in every frame would otherwise take a million steps, with interrupts off. */
#define MAX_WALK_STEPS (8ULL * MAX_STACK_DEPTH)

WALK_INLINE int push_entry(struct walk *walk, __u64 entry)
{
	__u64 depth = walk->stack.depth;

	WALK_BOUND(depth);
	if (depth >= MAX_STACK_ENTRIES)
		return 0;
	walk->stack.entries[depth] = entry;
	walk->stack.depth = depth + 1;
	walk->hash_of_callers = walk->hash;
	walk->hash = mix(walk->hash, entry);
	return 0;
}

WALK_FUNCTION int walk_push(struct walk *walk, __u64 entry)
{
	return walk ? push_entry(walk, entry) : 0;
}

/*
 * Environments that have not escaped lie on the value stack, in the order of their frames, so one
 * read serves for dozens.
 */
WALK_INLINE void read_values(struct walk *walk, __u64 address)
{
	__u64 size = VALUES_BYTES - address % VALUES_BYTES;
	__u64 likely = (walk->frame_count - walk->index) * USUAL_VALUE_BYTES;

	if (address < walk->stack_start || address >= walk->cfp || address < walk->values_start)
		return;
	if (size > likely)
		size = likely;
	walk->values_start = walk->values_end = address;
	WALK_BOUND(size);
	if (size <= VALUES_BYTES && !platform_read(walk, walk->values, size, address))
		walk->values_end += size;
}

WALK_INLINE void read_environment(struct walk *walk, __u64 ep)
{
	__u64 address = ep - __builtin_offsetof(struct environment, flags);
	__u64 end = address + sizeof(walk->environment);

	if (platform_takes_shortcuts(walk) && end > walk->values_end)
		read_values(walk, address);
	if (address >= walk->values_start && address < end && end <= walk->values_end &&
	    address % 8 == 0)
		walk->environment =
			*(struct environment *)(walk->values + ((address - walk->values_start) &
								(VALUES_BYTES - 8)));
	else
		read_bytes(walk, &walk->environment, sizeof(walk->environment), address);
	/* The flags are a Fixnum. */
	if (!(walk->environment.flags & 1))
		fail(walk, WALK_ERROR_BAD_ENVIRONMENT);
}

/* Moves from a block's environment toward the one that has the method, as the VM does. */
WALK_FUNCTION int walk_step_to_method(struct walk *walk, __u32 step)
{
	if (!walk || walk->failed || (walk->environment.flags & RUBY_ENV_FLAG_LOCAL))
		return 1;
	if (is_imemo(locate_object(walk, &walk->environment.method), RUBY_IMEMO_MENT))
		return 1;
	if (step == MAX_ENVIRONMENT_NESTING - 1)
		return !fail(walk, WALK_ERROR_ENDLESS_ENVIRONMENT);
	walk->steps++;
	read_environment(walk, walk->environment.previous & ~(__u64)RUBY_ENV_TAG_MASK);
	return 0;
}

WALK_LOOP(find_method_environment, walk_step_to_method)

/* ep[-2] is a method entry, a cref, or a holder of `$~` that has taken the place of either. */
WALK_INLINE __u64 method_entry(struct walk *walk, __u64 value)
{
	__u64 flags = locate_object(walk, &value);

	if (is_imemo(flags, RUBY_IMEMO_SVAR)) {
		value = read_word(walk, value + walk->vm.layout.svar_method);
		flags = locate_object(walk, &value);
	}
	if (is_imemo(flags, RUBY_IMEMO_MENT))
		return value;
	return !value || is_imemo(flags, RUBY_IMEMO_CREF) ? 0
							  : fail(walk, WALK_ERROR_NOT_METHOD_ENTRY);
}

/* The id of walk->current, whose environment has been read, or 0. */
WALK_INLINE __u64 identify_frame(struct walk *walk)
{
	__u64 id;

	if (!(walk->environment.flags & RUBY_ENV_FLAG_LOCAL))
		find_method_environment(walk, MAX_ENVIRONMENT_NESTING);
	if (walk->failed)
		return 0;
	/* Most often this is the method entry itself, and a hit saves finding that out. */
	walk->current.method = walk->environment.method;
	id = cached_frame_id(walk);
	if (id)
		return id;
	walk->current.method = method_entry(walk, walk->environment.method);
	if (walk->failed)
		return 0;
	id = cached_frame_id(walk);
	if (id)
		return id;
	id = walk_recognise_frame(walk);
	if (!id) {
		id = name_frame(walk);
		walk_remember_frame(walk, id);
	}
	if (id)
		walk_cache_frame_id(walk, id);
	return id;
}

WALK_INLINE __u64 frame_field(struct walk *walk, __u64 frame, __s32 field)
{
	__u64 offset = (frame + field) % (FRAMES_PER_READ * MAX_FRAME_SIZE) & ~7ULL;

	return *(__u64 *)(walk->frames + offset);
}

/* The size of the run of frames that is read with frame `first`. */
WALK_INLINE __u64 size_of_frames(struct walk *walk, __u64 first)
{
	__u64 count = walk->frame_count - first;

	return (count > FRAMES_PER_READ ? FRAMES_PER_READ : count) * walk->vm.layout.frame_size;
}

WALK_INLINE void read_frames(struct walk *walk, __u64 first, __u64 size)
{
	__u64 address = walk->stack_end - first * walk->vm.layout.frame_size - size;

	WALK_BOUND(size);
	if (size <= FRAMES_PER_READ * MAX_FRAME_SIZE)
		read_bytes(walk, walk->frames, size, address);
	log_frames_read(walk, address, size);
}

/* The block of the frame that was named last, if ZJIT runs that; or 0. */
WALK_INLINE __u64 block_of_zjit_caller(const struct walk *walk)
{
	return walk->current.jit_return && !walk->leaf_is_c &&
			       (walk->environment.flags & RUBY_ENV_FLAG_LOCAL) &&
			       (walk->environment.previous & RUBY_HANDLER_MASK) == RUBY_HANDLER_ISEQ
		       ? walk->environment.previous & ~(__u64)RUBY_HANDLER_MASK
		       : 0;
}

/* The iseq of that block, if walk->current is the frame of a yield straight to it; or 0. */
WALK_INLINE __u64 yielded_iseq(struct walk *walk, __u64 block)
{
	const __u64 kind = RUBY_FRAME_MAGIC_MASK | RUBY_FRAME_FLAG_FINISH | RUBY_FRAME_FLAG_BMETHOD;

	if (!block || (walk->environment.flags & kind) != RUBY_FRAME_MAGIC_BLOCK ||
	    read_word(walk, block + RUBY_BLOCK_ENVIRONMENT) !=
		    (walk->environment.previous & ~(__u64)RUBY_ENV_TAG_MASK))
		return 0;
	return read_word(walk, block + RUBY_BLOCK_CODE);
}

/*
 * ZJIT leaves an earlier frame's pc and iseq in place, and keeps its own in a record. A yield makes
 * the block's frame current before that has one, so there the caller's `block` has the last word.
 */
WALK_FUNCTION int walk_read_zjit_record(struct walk *walk, __u64 block)
{
	__u64 yielded = walk && !walk->failed ? yielded_iseq(walk, block) : 0, record;

	if (!walk || walk->failed)
		return 0;
	if (walk->current.jit_return > RUBY_ZJIT_NO_RECORD) {
		record = read_word(walk, walk->current.jit_return - RUBY_VALUE_SIZE);
		walk->current.iseq = read_word(walk, record + walk->vm.layout.zjit_frame_iseq);
		walk->current.pc = read_word(walk, record + walk->vm.layout.zjit_frame_pc);
	}
	if (yielded && yielded != walk->current.iseq) {
		walk->current.iseq = yielded;
		walk->current.pc = walk->failed = 0;
	}
	return 0;
}

/* Fills walk->current and walk->environment from frame `index`, reading many frames at a time. */
WALK_INLINE void load_frame(struct walk *walk, __u64 index)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 first = index - index % FRAMES_PER_READ, size = size_of_frames(walk, first);
	__u64 frame = size - (index - first + 1) * layout->frame_size;
	__u64 block = walk->has_zjit_records && index + 1 == walk->frame_count
			      ? block_of_zjit_caller(walk)
			      : 0;

	if (index == first)
		read_frames(walk, first, size);
	walk->current.iseq = frame_field(walk, frame, layout->frame_iseq);
	walk->current.pc = frame_field(walk, frame, layout->frame_pc);
	walk->current.jit_return = layout->frame_jit_return == LAYOUT_ABSENT
					   ? 0
					   : frame_field(walk, frame, layout->frame_jit_return);
	walk->current.at_instruction = 0;
	read_environment(walk, frame_field(walk, frame, layout->frame_ep));
	if (walk->has_zjit_records)
		walk_read_zjit_record(walk, block);
}

WALK_INLINE void place_leaf(struct walk *walk)
{
	if (walk->leaf_position == LEAF_AT_INSTRUCTION)
		walk->current.at_instruction = 1;
	else if (walk->leaf_position == LEAF_STALE ||
		 (walk->leaf_position == LEAF_STALE_IF_JIT && walk->current.jit_return))
		walk->current.pc = 0;
}

WALK_INLINE int is_ruby_frame(__u64 magic)
{
	return magic == RUBY_FRAME_MAGIC_METHOD || magic == RUBY_FRAME_MAGIC_BLOCK ||
	       magic == RUBY_FRAME_MAGIC_CLASS || magic == RUBY_FRAME_MAGIC_TOP ||
	       magic == RUBY_FRAME_MAGIC_EVAL || magic == RUBY_FRAME_MAGIC_RESCUE;
}

WALK_INLINE int cut_stack(struct walk *walk)
{
	walk->is_cut = 1;
	lose_borders(walk);
	return !walk_push(walk, MARKER_CUT);
}

WALK_INLINE void note_landmark(struct walk *walk, __u64 id)
{
	__u64 row = id / FRAME_ID_LANDMARK % LANDMARK_ROWS;

	if (row && walk->landmark_count < MAX_LANDMARKS)
		walk->landmarks[walk->landmark_count++ % MAX_LANDMARKS] = (struct landmark){
			walk->stack_end - (walk->index + 1) * walk->vm.layout.frame_size, row
		};
}

WALK_INLINE int add_frame(struct walk *walk, __u64 id)
{
	if (!id)
		log_failure(walk, WALK_STAGE_FRAME);
	note_extension(walk, id);
	note_landmark(walk, id);
	if ((id & FRAME_ID_HANDLER) && walk->stack.depth) {
		walk->stack.depth--;
		walk->hash = walk->hash_of_callers;
	}
	if (walk->stack.depth >= MAX_STACK_DEPTH)
		return cut_stack(walk);
	return push_entry(walk, id ? id : MARKER_UNREADABLE);
}

/* Loading bytecode pushes one for each level of nesting in the file. They show as one. */
WALK_INLINE int add_parsing_frame(struct walk *walk)
{
	__u64 id = name_parsing_frame(walk);

	return mix(walk->hash_of_callers, id) == walk->hash ? 0 : add_frame(walk, id);
}

/* Call it while walk->leaf_is_c is still the caller's. */
WALK_INLINE void note_entered_frame(struct walk *walk, __u32 index)
{
	__u64 flags = walk->environment.flags;

	if (!(flags & RUBY_FRAME_FLAG_FINISH) || walk->leaf_is_c || walk->failed)
		return;
	if ((flags & RUBY_FRAME_MAGIC_MASK) == RUBY_FRAME_MAGIC_METHOD ||
	    (flags & RUBY_FRAME_FLAG_BMETHOD))
		walk->entered[walk->entered_count++ % KEPT_ENTERED_FRAMES] =
			(struct entered_frame){ index, walk->stack.depth };
}

WALK_FUNCTION int walk_step_frame(struct walk *walk, __u32 index)
{
	__u64 magic;

	if (!walk || walk->unsent)
		return 1;
	if (index == MAX_CONTROL_FRAMES || walk->steps > MAX_WALK_STEPS)
		return cut_stack(walk);
	walk->failed = 0;
	walk->index = index;
	log_frame_start(walk, index);
	load_frame(walk, index);
	magic = walk->environment.flags & RUBY_FRAME_MAGIC_MASK;
	note_entered_frame(walk, index);
	walk->leaf_is_c = !is_ruby_frame(magic);
	if (walk->failed) {
		lose_borders(walk);
		return add_frame(walk, 0);
	}
	note_border(walk, magic);
	if (magic == RUBY_FRAME_MAGIC_IFUNC)
		return 0;
	if (magic == RUBY_FRAME_MAGIC_DUMMY && !walk->current.pc)
		return walk->current.iseq ? add_parsing_frame(walk) : 0;
	if (magic == RUBY_FRAME_MAGIC_CFUNC)
		walk->current.iseq = walk->current.pc = 0;
	else if (!walk->current.iseq || (walk->leaf_is_c && magic != RUBY_FRAME_MAGIC_DUMMY))
		return add_frame(walk, fail(walk, WALK_ERROR_BAD_FRAME_TYPE));
	else if (index + 1 == walk->frame_count && !walk->resumers_left)
		place_leaf(walk);
	return add_frame(walk, identify_frame(walk));
}

WALK_LOOP(visit_frames, walk_step_frame)

/* The variable's page is not in memory until the VM first uses it. */
WALK_INLINE int is_zjit_on(struct walk *walk)
{
	__u64 entry = 0;

	return !platform_read(walk, &entry, sizeof(entry), walk->bias + walk->vm.zjit_entry) &&
	       entry;
}

/* Sets walk->cfp, and how many frames there are above the dummy one at every stack's root. */
WALK_INLINE void measure_stack(struct walk *walk, __u64 ec)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 start = read_word(walk, ec + layout->ec_vm_stack);
	__u64 size = read_word(walk, ec + layout->ec_vm_stack_size) * RUBY_VALUE_SIZE;
	__u64 frame_size = layout->frame_size;

	walk->cfp = read_word(walk, ec + layout->ec_cfp);
	walk->stack_start = start;
	walk->stack_end = start + size - frame_size;
	walk->values_start = walk->values_end = 0;
	walk->has_zjit_records = ruby_vm__may_have_zjit_records(&walk->vm) && is_zjit_on(walk);
	/* A thread or fiber has no stack as it starts and as it ends. */
	if (!start || !size || !walk->cfp || walk->cfp == start + size)
		return;
	if (walk->cfp < start || walk->cfp > walk->stack_end ||
	    (walk->stack_end - walk->cfp) % frame_size)
		fail(walk, WALK_ERROR_BAD_CFP);
	else
		walk->frame_count = (walk->stack_end - walk->cfp) / frame_size;
}

/*
 * Everything before the first frame of the outermost resumer that is left, or else of walk->ec.
 * Returns whether the frames can be walked. Inlined, it would hold its share of BPF's stack through
 * the whole walk.
 */
WALK_FUNCTION int walk_begin_fiber(struct walk *walk)
{
	if (!walk)
		return 0;
	walk->earlier_frames += walk->frame_count;
	walk->steps += walk->frame_count;
	walk->frame_count = walk->cfp = walk->entered_count = 0;
	walk->leaf_is_c = 1;
	walk->run_start = MAX_CONTROL_FRAMES + 1;
	if (!walk->is_cut)
		forget_borders(walk);
	log_frame_start(walk, 0);
	if (walk->failed)
		log_failure(walk, WALK_STAGE_CONTEXT);
	if (walk->resumers_left)
		measure_stack(walk, walk->resumers[(walk->resumers_left - 1) % MAX_RESUMERS]);
	else if (walk->ec)
		measure_stack(walk, walk->ec);
	if (walk->failed) {
		log_failure(walk, WALK_STAGE_STACK);
		lose_borders(walk);
		return 0;
	}
	if (walk->resumers_left)
		return 1;
	if (walk->leaf_position == LEAF_HALF_PUSHED && walk->frame_count)
		walk->frame_count--;
	log_context_found(walk);
	return 1;
}

WALK_FUNCTION int walk_begin_stack(struct walk *walk)
{
	if (!walk)
		return 0;
	walk->stack.depth = walk->frame_count = walk->earlier_frames = 0;
	walk->hash = walk->hash_of_callers = walk->seed;
	walk->steps = walk->is_cut = walk->landmark_count = 0;
	walk->resumers_left = walk->resumer_count;
	if (walk->resumers_left <= MAX_RESUMERS)
		return 0;
	walk->resumers_left = MAX_RESUMERS;
	return walk_push(walk, MARKER_CUT);
}

WALK_INLINE void walk_fiber(struct walk *walk)
{
	if (!walk_begin_fiber(walk))
		walk_push(walk, MARKER_UNREADABLE);
	else if (!walk->is_cut)
		visit_frames(walk, walk->frame_count > MAX_CONTROL_FRAMES ? MAX_CONTROL_FRAMES + 1
									  : walk->frame_count);
}

/*
 * Fills walk->stack from the resumers and from walk->ec, which is 0 or has been found, as
 * walk->failed says.
 */
WALK_FUNCTION int walk_stack(struct walk *walk)
{
	if (!walk)
		return 0;
	walk_begin_stack(walk);
	for (int i = 0; i < MAX_RESUMERS && walk->resumers_left; i++) {
		walk_fiber(walk);
		walk->resumers_left--;
		walk->failed = 0;
	}
	walk_fiber(walk);
	if (!walk->stack.depth)
		walk_push(walk, MARKER_NO_FRAMES);
	return 0;
}

/* Sends walk->stack, and gives its id. */
WALK_FUNCTION __u64 walk_send_stack(struct walk *walk)
{
	__u64 depth;

	if (!walk || walk->unsent)
		return 0;
	depth = walk->stack.depth;
	WALK_BOUND(depth);
	if (depth > MAX_STACK_ENTRIES)
		return 0;
	walk->stack.type = RECORD_STACK;
	walk->stack.process = walk->process;
	walk->stack.id = walk->hash | 1;
	send_once(walk, walk->stack.id, &walk->stack,
		  __builtin_offsetof(struct stack_record, entries) + depth * 8);
	return walk->stack.id;
}
