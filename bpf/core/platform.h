/* What the walker's headers need from the kernel. walker/walk.h describes each. */
#pragma once

#include "core/maps.h"

/*
 * Global functions are verified once each, not once for each call. Linux 6.1 and 6.12 allow eight
 * nested frames, counting the program and a loop's callback, and naming a class uses them all.
 * They also share 512 bytes of stack, which is why working values are kept in `walk`.
 */
#define WALK_FUNCTION __noinline
#define WALK_BOUND(variable) asm volatile("" : "+r"(variable))
#define WALK_LOOP(name, step)                                                    \
	static __always_inline long name##_turn(__u32 index, struct walk **walk) \
	{                                                                        \
		return step(*walk, index) ? 1 : 0;                               \
	}                                                                        \
	DEFINE_LOOP(name##_turn)                                                 \
	static __always_inline void name(struct walk *walk, __u32 count)         \
	{                                                                        \
		RUN_LOOP(count, name##_turn, &walk);                             \
	}

/* walk->unique is the number of its slot, plus a multiple of MAX_WALK_SLOTS. */
static __always_inline struct walk_log *platform_log(const struct walk *walk)
{
	if (!settings.diagnose)
		return NULL;
	return bpf_map_lookup_elem(&walk_logs, &(__u32){ walk->unique % MAX_WALK_SLOTS });
}

/* It is inlined because no frame is left for a call. */
static __always_inline long read_and_log(struct walk *walk, void *to, __u64 size, __u64 address)
{
	long failed = bpf_probe_read_user(to, size, (void *)address);
	struct walk_log *log = platform_log(walk);
	struct logged_read *read;
	__u64 index;

	if (!log || log->stage != WALK_STAGE_NONE)
		return failed;
	index = log->count++;
	WALK_BOUND(index);
	if (index >= MAX_LOGGED_READS)
		return failed;
	read = &log->reads[index];
	read->address = address;
	read->size = size;
	read->failed = failed;
	bpf_probe_read_kernel(read->bytes, LOGGED_READ_BYTES, to);
	return failed;
}

/* The bytes beyond `size` are junk. */
__u64 read_number(struct walk *walk, __u64 address, __u32 size);
/* Gives 0 where it fails, which is no failure of the walk. */
__u64 peek_word(struct walk *walk, __u64 address);

#define platform_read(walk, to, size, address)                     \
	(settings.diagnose ? read_and_log(walk, to, size, address) \
			   : bpf_probe_read_user(to, size, (void *)(address)))
#define platform_read_number read_number
#define platform_copy(to, from, size) bpf_probe_read_kernel(to, size, from)
#define platform_frame_slot(walk, index) bpf_map_lookup_elem(&frame_cache, &(__u32){ index })
#define platform_last_slot(walk, index) bpf_map_lookup_elem(&last_frames, &(__u32){ index })
#define platform_takes_shortcuts(walk) (!settings.diagnose)
#define platform_keeps_borders(walk) (settings.native)
#define platform_endpoints(walk) (&settings.endpoints)
#define platform_sent_slot(walk, index) bpf_map_lookup_elem(&sent_cache, &(__u32){ index })

static __always_inline long platform_send(struct walk *walk, void *record, __u64 size)
{
	/* User space fetches an unread string from the process, so it must not wait. */
	bool wake = (walk && record == &walk->unread) ||
		    bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) >= settings.wake_bytes;

	return bpf_ringbuf_output(&records, record, size,
				  wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}
