#include "native/rules.h"

#define MOST_HALVINGS 32

struct table_search {
	struct native_walk *native;
	const struct unwind_regions *regions;
};

/* Each search ends with `low` just past the last item that starts at or before `wanted`. */
static __always_inline long halve(struct native_walk *native, __u32 middle, __u64 start)
{
	if (start <= native->wanted)
		native->low = middle + 1;
	else
		native->high = middle;
	return native->low >= native->high ? 1 : 0;
}

static __always_inline long halve_regions(__u32 step __attribute__((unused)),
					  struct table_search *search)
{
	__u64 middle = (search->native->low + search->native->high) / 2;

	WALK_BOUND(middle);
	if (middle >= MAX_UNWOUND_REGIONS)
		return 1;
	return halve(search->native, middle, search->regions->items[middle].start);
}
DEFINE_LOOP(halve_regions)

static __always_inline long halve_rows(__u32 step __attribute__((unused)),
				       struct table_search *search)
{
	__u32 middle = (search->native->low + search->native->high) / 2;
	const struct unwind_row *row = bpf_map_lookup_elem(&unwind_rows, &(__u32){ middle });

	return row ? halve(search->native, middle, row->offset) : 1;
}
DEFINE_LOOP(halve_rows)

static __always_inline const struct unwind_region *region_at(struct native_walk *native,
							     __u64 address)
{
	struct table_search search = { native, bpf_map_lookup_elem(&code_regions,
								   &(__u32){ native->owner }) };
	const struct unwind_region *region;
	__u64 index;

	if (!search.regions || !search.regions->count)
		return NULL;
	native->wanted = address;
	native->low = 0;
	native->high = search.regions->count;
	RUN_LOOP(MOST_HALVINGS, halve_regions, &search);
	index = native->low - 1;
	WALK_BOUND(index);
	if (index >= MAX_UNWOUND_REGIONS)
		return NULL;
	region = &search.regions->items[index];
	return address - region->start < region->size ? region : NULL;
}

static __always_inline struct unwind_rule rule_at(struct native_walk *native,
						  const struct unwind_region *region, __u64 address)
{
	const struct unwind_row *row = NULL;

	native->wanted = address - region->start + region->offset;
	native->low = region->first_row;
	native->high = region->first_row + region->rows;
	if (region->rows)
		RUN_LOOP(MOST_HALVINGS, halve_rows, &(struct table_search){ .native = native });
	if (native->low > region->first_row)
		row = bpf_map_lookup_elem(&unwind_rows, &(__u32){ native->low - 1 });
	return row ? row->rule : (struct unwind_rule){ .base = BASE_UNKNOWN };
}

__noinline int role_in_vm(__u32 binary, __u64 address)
{
	const struct vm_roles *roles = bpf_map_lookup_elem(&vm_roles, &binary);

	for (int i = 0; roles && i < MAX_ROLE_RANGES && roles->ranges[i].role; i++)
		if (address >= roles->ranges[i].start && address < roles->ranges[i].end)
			return (int)roles->ranges[i].role;
	return ROLE_NONE;
}

__noinline __u64 look_up_facts(struct walk *walk, struct native_walk *native, __u64 address)
{
	union code_facts facts = { .bits = 0 };
	const struct unwind_region *region;

	if (!walk || !native)
		return 0;
	region = region_at(native, address);
	if (!region)
		return 0;
	facts.is_in_file = true;
	facts.rule = rule_at(native, region, address);
	facts.is_in_vm = in_range(&walk->vm.code, address - walk->bias);
	if (facts.is_in_vm)
		facts.role = role_in_vm(native->binary, address - walk->bias);
	return facts.bits;
}
