/*
 * A read of user memory takes about 0.1 us whatever its size, and a walk needs several fields of
 * most structs. So it reads whole lines, and keeps the latest. A line lies within one page.
 */
#include "core/platform.h"

#include "walker/memory.h"

static __always_inline bool read_through_lines(struct walk *walk, __u64 address, __u64 size,
					       __u64 *value)
{
	__u64 offset = address % LINE_BYTES, end = address | (LINE_BYTES - 1);
	__u64 slot = (address / LINE_BYTES ^ address / LINE_BYTES / KEPT_LINES) % KEPT_LINES;

	/* A read that faults takes far longer. */
	if (address < LOWEST_CODE)
		return false;
	if (offset + size > LINE_BYTES)
		return !bpf_probe_read_user(value, size, (void *)address);
	if (walk->line_ends[slot] != end) {
		walk->line_ends[slot] = 0;
		if (bpf_probe_read_user(walk->lines + slot * LINE_BYTES, LINE_BYTES,
					(void *)(address - offset)))
			return false;
		walk->line_ends[slot] = end;
	}
	*value = *(__u64 *)(walk->lines + slot * LINE_BYTES + offset);
	return true;
}

__noinline __u64 read_number(struct walk *walk, __u64 address, __u32 size)
{
	__u64 value = 0, bytes = size;

	WALK_BOUND(bytes);
	if (!walk || bytes > sizeof(value))
		return 0;
	if (!platform_takes_shortcuts(walk))
		read_bytes(walk, &value, bytes, address);
	else if (!read_through_lines(walk, address, bytes, &value))
		walk->failed = walk->missed = 1;
	return value;
}

__noinline __u64 peek_word(struct walk *walk, __u64 address)
{
	__u64 value = 0;

	if (walk)
		read_through_lines(walk, address, sizeof(value), &value);
	return value;
}
