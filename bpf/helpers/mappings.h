/* What the current process has mapped at an address. */
#pragma once

#include "core/kernel.h"

struct mapped_area {
	__u64 start, end;
	__u64 inode; /* the address of the kernel's struct, or 0 */
	__u64 is_anonymous;
};

/*
 * Non-zero if there is none, and then `found` is junk. It may also fail while another thread
 * changes the mappings, and for the second call in one interrupt.
 */
int find_mapping(__u64 address, struct mapped_area *found);
