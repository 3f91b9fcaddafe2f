/*
 * A thread has two stacks, which meet at borders: each control frame that is marked FINISH has a
 * native vm_exec, and each C method's has a call of its function. They are paired from the root,
 * since at the leaf either stack may be one step ahead of the other. Most often nothing outside
 * the last vm_exec would be shown, and then that one stands in for the root.
 *
 * User space finds those calls by decoding the binary, and reduces each library's .eh_frame to the
 * sorted table by which the native stack is unwound.
 */
#include "native/native_frames.h"

#include "native/new_code.h"
#include "native/unwind.h"

/* Whether that border is a C method's, with no entry between it and the frames that are placed. */
static __always_inline bool is_c_method(const struct walk *walk, const struct native_walk *native,
					__u32 index)
{
	return index < walk->border_count &&
	       walk->borders[index % MAX_BORDERS].entries == native->entries_passed;
}

static __always_inline void pass_border(struct walk *walk, struct native_walk *native,
					const struct unwound_frame *frame)
{
	if (frame->role == ROLE_ENTRY && native->entries_passed < walk->entry_count) {
		native->is_misplaced |= is_c_method(walk, native, native->next_border++);
		native->entries_passed++;
	} else if (frame->role == ROLE_C_CALL) {
		/* Kernel#raise pops its own frame. */
		native->next_border += is_c_method(walk, native, native->next_border);
	} else if (frame->role == ROLE_JIT) {
		/* A C method that no function of the VM's is calling was called by this code. */
		native->next_border +=
			is_c_method(walk, native, native->next_border + frame->c_calls);
	}
}

static __always_inline void show(struct native_walk *native, __u64 address, __u64 depth)
{
	native->is_misplaced |= native->shown_count == MAX_NATIVE_DEPTH;
	native->shown[native->shown_count++ % MAX_NATIVE_DEPTH] =
		(struct shown_frame){ address, depth };
}

/*
 * Above the last Ruby frame everything is shown. Below it, the VM's functions only lead from one
 * Ruby frame to the next, so just the one that other code has called is kept.
 */
__noinline int place_frame(struct walk *walk, struct native_walk *native, __u32 step)
{
	const struct unwound_frame *frame;
	bool is_foreign, is_last;
	__u32 index;

	if (!walk || !native)
		return 1;
	index = native->count - 1 - step;
	frame = &native->frames[index % MAX_UNWOUND_FRAMES];
	is_last = native->next_border >= walk->border_count;
	is_foreign = !frame->is_in_vm && !frame->role && native->next_border;
	if (!index && !native->leaf_is_jit)
		show(native, frame->address, walk->stack.depth);
	else if (is_foreign || (native->caller_is_foreign && !frame->role) ||
		 (is_last && index < native->leaf_run))
		show(native, frame->address,
		     is_last ? walk->stack.depth
			     : walk->borders[native->next_border % MAX_BORDERS].depth);
	native->caller_is_foreign = is_foreign;
	native->has_foreign |= is_foreign;
	pass_border(walk, native, frame);
	return (int)native->is_misplaced;
}

NATIVE_LOOP(place_frames, place_frame)

/* musl has no tables, so there a stack ends short of its root. */
static __always_inline bool has_every_entry(const struct walk *walk,
					    const struct native_walk *native)
{
	if (!native->entries && walk->entry_count)
		return false;
	if (native->end == UNWINDING_AT_ROOT)
		return native->entries + 1 - walk->entry_count <= 2;
	return ruby_vm__is_on_musl(&walk->vm) && native->end == UNWINDING_LOST && native->entries &&
	       native->entries - walk->entry_count <= 1;
}

/* Returns whether each frame that is to be shown has its place. */
__noinline int place_from(struct walk *walk, struct native_walk *native, __u32 border,
			  __u32 entries_passed)
{
	if (!walk || !native)
		return false;
	native->next_border = border;
	native->entries_passed = entries_passed;
	native->shown_count = 0;
	native->caller_is_foreign = native->has_foreign = native->is_misplaced = false;
	place_frames(walk, native, native->count);
	return !native->is_misplaced;
}

/* Whether the innermost control frame may be one whose vm_exec has yet to be called. */
static __always_inline bool may_be_entering(struct walk *walk, const struct native_walk *native)
{
	const struct ruby_layout *layout = &walk->vm.layout;

	if (!walk->leaf_is_entry || walk->current.jit_return || !native->leaf_run)
		return false;
	return native->frames[(native->count - 1) % MAX_UNWOUND_FRAMES].c_calls ||
	       walk->current.pc ==
		       peek_word(walk, peek_word(walk, walk->current.iseq + layout->iseq_body) +
					       layout->body_encoded);
}

/* An extension that has no frame there is outside a vm_exec that is returning. */
__noinline int place_last_entry(struct walk *walk, struct native_walk *native)
{
	return walk && native && !may_be_entering(walk, native) &&
	       place_from(walk, native, walk->last_entry, walk->entry_count - 1) &&
	       (native->has_foreign || !walk->has_extension);
}

/* Linux 6.1 has no frame left for this: see platform.h. */
static __always_inline bool unwind_and_place(struct walk *walk, struct native_walk *native)
{
	bool has_borders = walk->border_count <= MAX_BORDERS;

	unwind_stack(walk, native, !has_borders || (walk->entry_count && !walk->has_callback));
	if (!has_borders)
		return false;
	if (native->end == UNWINDING_AT_ENTRY) {
		if (place_last_entry(walk, native))
			return true;
		unwind_stack(walk, native, false);
	}
	return has_every_entry(walk, native) && place_from(walk, native, 0, 0);
}

__noinline int place_in_leaf_run(struct walk *walk, struct native_walk *native, __u32 step)
{
	if (walk && native)
		show(native,
		     native->frames[(native->count - 1 - step) % MAX_UNWOUND_FRAMES].address,
		     walk->stack.depth);
	return 0;
}

NATIVE_LOOP(place_leaf_run, place_in_leaf_run)

/* A table may be wrong, so callers are believed only if they have led somewhere. */
static __always_inline void place_what_is_sure(struct walk *walk, struct native_walk *native)
{
	bool is_sure = native->leaf_run < native->count || native->end == UNWINDING_GOES_ON;
	__u32 count = is_sure && native->leaf_run ? native->leaf_run : 1;

	walk_push(walk, MARKER_NATIVE_MISSING);
	native->shown_count = 0;
	native->count = count < MAX_NATIVE_DEPTH ? count : MAX_NATIVE_DEPTH;
	if (!native->leaf_is_jit)
		place_leaf_run(walk, native, native->count);
}

static __always_inline void move_entered_frames(struct walk *walk, __u32 from, __u32 to)
{
	for (int i = 0; i < KEPT_ENTERED_FRAMES; i++)
		if (walk->entered[i].depth == from)
			walk->entered[i].depth = to;
}

/* Fills the innermost entry that is left, with a native frame or with one that makes room. */
__noinline int insert_entry(struct walk *walk, struct native_walk *native,
			    __u32 step __attribute__((unused)))
{
	const struct shown_frame *frame;
	__u64 from, to;

	if (!walk || !native || !native->shown_count)
		return 1;
	frame = &native->shown[(native->shown_count - 1) % MAX_NATIVE_DEPTH];
	from = native->unmoved - 1;
	to = native->unmoved + native->shown_count - 1;
	WALK_BOUND(from);
	WALK_BOUND(to);
	if (to >= MAX_STACK_ENTRIES)
		return 1;
	if (frame->depth >= native->unmoved) {
		walk->stack.entries[to] = frame->address;
		walk->hash = mix(mix(walk->hash, frame->address), to);
		native->shown_count--;
	} else if (from < MAX_STACK_ENTRIES) {
		walk->stack.entries[to] = walk->stack.entries[from];
		move_entered_frames(walk, from + 1, to + 1);
		native->unmoved--;
	}
	return 0;
}

NATIVE_LOOP(insert_entries, insert_entry)

static __always_inline void insert_shown(struct walk *walk, struct native_walk *native)
{
	/* An address means something only within its process. */
	if (native->shown_count)
		walk->hash = mix(walk->hash, walk->process);
	native->unmoved = walk->stack.depth;
	walk->stack.depth += native->shown_count;
	insert_entries(walk, native, walk->stack.depth);
}

__noinline int add_user_frames(struct walk *walk, const struct process_entry *process,
			       int leaf_is_jit)
{
	struct native_walk *native;

	if (!walk || !process)
		return 0;
	native = bpf_map_lookup_elem(&native_walks, &(__u32){ walk->unique % MAX_WALK_SLOTS });
	if (!native)
		return 0;
	native->binary = process->binary;
	native->jit_code = process->jit_code;
	native->leaf_is_jit = leaf_is_jit;
	if (!unwind_and_place(walk, native))
		place_what_is_sure(walk, native);
	if (!leaf_is_jit && !native->frames[0].is_in_vm)
		report_new_leaf(walk->process, native->frames[0].address);
	insert_shown(walk, native);
	return 0;
}

__noinline int push_kernel_frames(struct walk *walk, __u64 count)
{
	if (!walk)
		return 0;
	/* In `walk`, the verifier does not follow each count by itself. */
	walk->cursor = count < MAX_KERNEL_DEPTH ? count : MAX_KERNEL_DEPTH;
	for (int i = 0; i < MAX_KERNEL_DEPTH && walk->cursor--; i++)
		walk_push(walk, ((__u64 *)walk->frames)[walk->cursor % MAX_KERNEL_DEPTH]);
	return 0;
}
