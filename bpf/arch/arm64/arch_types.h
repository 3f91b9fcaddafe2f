/* The kernel's structs that differ on arm64. */
#pragma once

#include <linux/types.h>

/* The first four are part of the kernel's ABI, and all that a perf event's context has. */
struct pt_regs {
	__u64 regs[31], sp, pc, pstate;
	__u64 orig_x0;
	__s32 syscallno;
};

struct thread_struct {
	struct {
		unsigned long tp_value;
	} __attribute__((preserve_access_index)) uw;
} __attribute__((preserve_access_index));
