/* Sampling allocations: what the kernel side knows of a Ruby's allocator, and what it sends. */
#pragma once

#include "map_entries.h"
#include "records/operand.h"

/* The heap has a pool of pages for each size of slot. Each size is twice the one before. */
#define HEAP_POOLS 5
#define SMALLEST_SLOT_BYTES 40
/* More objects than this between two hits show that the probe was out. */
#define MOST_PER_PAGE 2048

#define ALLOCATOR_CALLERS 16
#define ALLOCATOR_DEPTH 2
#define ALLOCATOR_STACK_WORDS 64
/* Where a value is at the probe: the number of a register, or this and a word of the stack. */
#define HELD_IN_STACK 32
#define HELD_NOWHERE 255

/* A word that each pool has, in a struct whose address a register holds. */
struct pool_word {
	__u8 base;
	__u8 padding;
	__u16 stride; /* 0 if there is no such word */
	__u32 offset;
};

/* One way into the allocator. It has its own places for the new object's class and flags. */
struct allocator_caller {
	__u32 returns[ALLOCATOR_DEPTH]; /* addresses in the binary, or 0 */
	__u8 returns_at[ALLOCATOR_DEPTH];
	__u8 class_at, flags_at;
};

/* The value of the `allocators` map, by binary. It holds at the probe: a pool needs a page. */
struct allocator {
	__u32 pool_register;
	__u32 caller_count;
	/* These add up to the pool's objects so far. The second is a Ractor's, from Ruby 4.0. */
	struct pool_word totals[2];
	struct pool_word last_page; /* NULL after a GC, which takes it away half full */
	struct allocator_caller callers[ALLOCATOR_CALLERS];
};

/* The value of the `allocation_states` map. Its key is the process's id. */
struct allocation_state {
	struct pool_state {
		__u64 total;	  /* at its last hit */
		__u64 last_total; /* at the process's last sample */
		__u64 hidden;	  /* objects between two GCs that came before a page was full */
		__u64 was_fair;	  /* its last hit was for a full page */
		__u32 unsampled;  /* objects that no walk stands for yet */
		__u32 due;	  /* how many the next is to stand for, in 256ths of the stride */
	} pools[HEAP_POOLS];
	__u64 totals_address, totals_stride;
};

/* RECORD_ALLOCATION: the object for which a pool needed a page. */
struct allocation_record {
	__u32 type;
	__u32 process;
	__u16 pool;
	__u16 is_for_class; /* it was walked as its class is rare, and stands only for its page */
	__u32 weight;	    /* how many objects it stands for */
	__u64 number;	    /* how many the pool had before it */
	struct operand_class class;
	struct count_key key;
};

_Static_assert(sizeof(struct allocator) == 32 + 12 * ALLOCATOR_CALLERS, "no hidden padding");
_Static_assert(sizeof(struct allocation_state) == 16 + 40 * HEAP_POOLS, "no hidden padding");
_Static_assert(sizeof(struct allocation_record) == 40 + sizeof(struct count_key),
	       "no hidden padding");
