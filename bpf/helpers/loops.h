/*
 * Loops that the verifier checks once, however long they run. Before Linux 5.17 there is no
 * bpf_loop, and a visit to the entries of an array takes its place. The verifier drops the way that
 * the kernel does not take.
 */
#pragma once

#include "bounds.h"
#include "core/kernel.h"

/* Only its keys matter. User space gives it MAX_LOOP_TURNS of them where it is used. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u8);
} loop_turns __weak SEC(".maps");

struct counted_loop {
	void *state;
	__u32 count;
};

/*
 * Lets RUN_LOOP use `long step(__u32 index, T *state)`, which gives 1 to stop and 0 to go on.
 * `step` must be __always_inline, or the loop takes two frames.
 */
#define DEFINE_LOOP(step)                                                                         \
	static long step##_by_loop(__u32 index, void *state)                                      \
	{                                                                                         \
		return step(index, state);                                                        \
	}                                                                                         \
	static long step##_by_map(void *map __attribute__((unused)), const __u32 *index,          \
				  void *value __attribute__((unused)), struct counted_loop *loop) \
	{                                                                                         \
		return *index < loop->count ? step(*index, loop->state) : 1;                      \
	}

/* Takes at most `count` turns, which is at most MAX_LOOP_TURNS. `state` is on the stack. */
#define RUN_LOOP(count, step, state)                                 \
	(kernel_has_helper(loop)                                     \
		 ? bpf_loop(count, step##_by_loop, state, 0)         \
		 : bpf_for_each_map_elem(&loop_turns, step##_by_map, \
					 &(struct counted_loop){ state, count }, 0))
