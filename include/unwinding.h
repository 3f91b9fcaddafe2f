/* What the kernel side needs to unwind a native stack: the tables that user space fills. */
#pragma once

#include <linux/types.h>

#include "bounds.h"

/* How a frame's CFA is found: the stack pointer that its caller had before the call. */
enum frame_base {
	BASE_UNKNOWN,
	BASE_NONE,   /* it has no caller */
	BASE_SP,     /* `words` above the stack pointer */
	BASE_FP,     /* or the frame pointer */
	BASE_AT_SP,  /* a word above the address that is stored `words` above the stack pointer */
	BASE_AT_FP,  /* the address that is stored `words` above the frame pointer */
	BASE_PLT,    /* an entry of the PLT, which has pushed a word from its byte `words` on */
	BASE_SIGNAL, /* the kernel has stored the registers that a signal interrupted */
};

struct unwind_rule {
	__s16 words;
	__u8 base;
	__u8 saved; /* where the caller's registers are: see abi.h */
};

/* The value of the `unwind_rows` map. A file's rows are in order, and each holds until the next. */
struct unwind_row {
	__u32 offset; /* in the file */
	struct unwind_rule rule;
};

/* Code that a process has mapped from a file. */
struct unwind_region {
	__u64 start;
	__u32 size;
	__u32 offset;
	__u32 first_row;
	__u32 rows; /* 0 until the file has been read */
};

/* The value of the `code_regions` map. Its key is the process's id. */
struct unwind_regions {
	__u64 version; /* a hash of the rest, and of the files */
	__u64 count;
	struct unwind_region items[MAX_UNWOUND_REGIONS]; /* in order, and apart */
};

/* What a native frame does for the VM, and so where it stands among the control frames. */
enum native_role {
	ROLE_NONE,
	ROLE_ENTRY,    /* vm_exec, or its like: it runs a control frame that is marked FINISH */
	ROLE_C_CALL,   /* it is calling the function of a C method, whose frame it has pushed */
	ROLE_BYTECODE, /* vm_exec_core */
	ROLE_JIT,
};

/* The value of the `vm_roles` map. Its key is the binary's id, and its addresses the file's own. */
struct vm_roles {
	struct role_range {
		__u32 start, end;
		__u32 role; /* ROLE_NONE after the last */
	} ranges[MAX_ROLE_RANGES];
};

_Static_assert(sizeof(struct unwind_row) == 8, "no hidden padding");
_Static_assert(sizeof(struct unwind_region) == 24, "no hidden padding");
_Static_assert(sizeof(struct role_range) == 12, "no hidden padding");
