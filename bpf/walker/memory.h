/* Reading the process's memory, and sending each record once. */
#pragma once

#include "walker/hash.h"
#include "walker/log.h"

/* A failed read gives 0 and sets walk->failed, so a run of reads needs one check at its end. */
WALK_INLINE void read_bytes(struct walk *walk, void *to, __u64 size, __u64 address)
{
	__u64 failed = platform_read(walk, to, size, address);

	walk->failed |= failed;
	walk->missed |= failed;
}

WALK_INLINE __u64 read_word(struct walk *walk, __u64 address)
{
	return platform_read_number(walk, address, sizeof(__u64));
}

WALK_INLINE __u32 read_int(struct walk *walk, __u64 address)
{
	return platform_read_number(walk, address, sizeof(__u32));
}

WALK_INLINE __u8 read_byte(struct walk *walk, __u64 address)
{
	return platform_read_number(walk, address, sizeof(__u8));
}

/* Marks the walk as failed and gives 0. */
WALK_INLINE __u64 fail(struct walk *walk, enum walk_error error)
{
	log_error(walk, error);
	walk->failed = 1;
	return 0;
}

/* Sends a record unless the one with this id is known to have gone already. */
WALK_INLINE void send_once(struct walk *walk, __u64 id, void *record, __u64 size)
{
	__u64 *sent = platform_sent_slot(walk, (id >> 8) & (SENT_CACHE_SLOTS - 1));

	if (sent && *sent == (id ^ walk->era))
		return;
	if (platform_send(walk, record, size))
		walk->unsent = 1;
	else if (sent)
		*sent = id ^ walk->era;
}
