/* The maps of --native, and the state of one unwinding. */
#pragma once

#include "core/walking.h"
#include "frame_step.h"

struct unwound_frame {
	__u64 address; /* in the leaf's instruction, or in a caller's call */
	__u16 role;
	__u16 is_in_vm;
	__u32 c_calls; /* the frames of ROLE_C_CALL between it and the next ROLE_ENTRY inward */
};

struct shown_frame {
	__u64 address;
	__u64 depth; /* how many entries of the Ruby stack are its callers */
};

enum unwinding_end {
	UNWINDING_GOES_ON, /* or has run out of room */
	UNWINDING_AT_ENTRY,
	UNWINDING_AT_ROOT,
	UNWINDING_LOST,
};

struct native_walk {
	/* Set by the caller. */
	__u32 binary;
	__u32 leaf_is_jit;
	struct address_range jit_code;

	/* Found by unwind_stack. */
	__u32 end;
	__u32 count;
	__u32 entries;	/* frames of ROLE_ENTRY */
	__u32 leaf_run; /* frames inside the innermost that has a role */

	/* Working space. */
	struct frame_registers registers;
	__u64 version;
	__u64 wanted;
	__u32 owner; /* of the regions */
	__u32 low, high;
	__u32 c_calls;
	__u32 stops_at_entry;
	__u32 has_yjit, has_zjit;
	__u32 next_border, entries_passed, caller_is_foreign, has_foreign, is_misplaced;
	__u32 shown_count, unmoved;
	struct shown_frame shown[MAX_NATIVE_DEPTH];	 /* root first */
	struct unwound_frame frames[MAX_UNWOUND_FRAMES]; /* leaf first */
};

/* User space sizes these under --native. */
DEFINE_MAP(native_walks, ARRAY, 1, __u32, struct native_walk, 0); /* one a walk */
DEFINE_MAP(unwind_rows, ARRAY, 1, __u32, struct unwind_row, BPF_F_MMAPABLE);
DEFINE_MAP(code_regions, HASH, 1, __u32, struct unwind_regions, BPF_F_NO_PREALLOC);
DEFINE_MAP(vm_roles, ARRAY, 1, __u32, struct vm_roles, 0);
DEFINE_MAP(rule_cache, ARRAY, 1, __u32, struct cached_frame, BPF_F_MMAPABLE);

struct native_loop {
	struct walk *walk;
	struct native_walk *native;
};

/* As WALK_LOOP, for step(walk, native, i). */
#define NATIVE_LOOP(name, step)                                                         \
	static __always_inline long name##_turn(__u32 index, struct native_loop *loop)  \
	{                                                                               \
		return step(loop->walk, loop->native, index) ? 1 : 0;                   \
	}                                                                               \
	DEFINE_LOOP(name##_turn)                                                        \
	static __always_inline void name(struct walk *walk, struct native_walk *native, \
					 __u32 count)                                   \
	{                                                                               \
		struct native_loop loop = { walk, native };                             \
                                                                                        \
		RUN_LOOP(count, name##_turn, &loop);                                    \
	}
