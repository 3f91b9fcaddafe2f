/* Looks up what is known about an address of native code. */
#pragma once

#include "native/state.h"

union code_facts {
	struct {
		struct unwind_rule rule;
		__u16 role;
		__u8 is_in_vm;
		__u8 is_in_file; /* one that user space knows the process to have mapped */
	};
	__u64 bits;
};

/* Call it once for each sample, before facts_at. False if user space has not seen the process. */
static __always_inline bool find_regions(struct walk *walk, struct native_walk *native)
{
	const struct unwind_regions *regions;

	native->owner = walk->process;
	regions = bpf_map_lookup_elem(&code_regions, &(__u32){ native->owner });
	/* A new fork has the code of its ancestor. */
	if (!regions) {
		native->owner = walk->address_space;
		regions = bpf_map_lookup_elem(&code_regions, &(__u32){ native->owner });
	}
	native->version = regions ? regions->version : 0;
	return regions;
}

/* The bits of a union code_facts. */
__u64 look_up_facts(struct walk *walk, struct native_walk *native, __u64 address);

static __always_inline union code_facts facts_at(struct walk *walk, struct native_walk *native,
						 __u64 address)
{
	__u64 key = mix(native->version, address), bits;
	volatile struct cached_frame *slot =
		bpf_map_lookup_elem(&rule_cache, &(__u32){ key % RULE_CACHE_SLOTS });

	if (!slot)
		return (union code_facts){ .bits = 0 };
	bits = slot->frame;
	if ((slot->check ^ bits) != key) {
		bits = look_up_facts(walk, native, address);
		slot->check = key ^ bits;
		slot->frame = bits;
	}
	return (union code_facts){ .bits = bits };
}
