#include "ruby/jit/variable_set.h"

#include <string.h>

/* The kernel side cannot read a page that was never touched, so no range has two. */
#define PAGE_BYTES MAX_LAST_RANGE_BYTES

static struct last_range range_of(struct location location)
{
	uint64_t in_page = location.indirect ? 0 : location.address % PAGE_BYTES;

	return (struct last_range){ .address = location.address - in_page,
				    .offset = location.offset + in_page,
				    .size = location.size,
				    .indirect = location.indirect };
}

static size_t index_of(const struct variable_set *set, struct last_range range)
{
	size_t i = 0;

	while (i < set->count && (set->ranges[i].address != range.address ||
				  set->ranges[i].indirect != range.indirect))
		i++;
	return i;
}

static void add_range(struct variable_set *set, struct last_range added)
{
	size_t index = index_of(set, added), end = added.offset + added.size;
	struct last_range *range = &set->ranges[index];

	if (index == MAX_SET_RANGES || end > PAGE_BYTES)
		return;
	if (index == set->count)
		set->ranges[set->count++] = added;
	if (end < (size_t)range->offset + range->size)
		end = range->offset + range->size;
	if (added.offset < range->offset)
		range->offset = added.offset;
	range->size = end - range->offset;
}

static struct location pointer_at(uint64_t address)
{
	return (struct location){ .address = address, .size = sizeof(uint64_t) };
}

void variable_set__add(struct variable_set *set, struct location location)
{
	if (location.indirect)
		add_range(set, range_of(pointer_at(location.address)));
	add_range(set, range_of(location));
}

/* A pointer's range comes before that of what it points to. */
void variable_set__read(const struct variable_set *set, const struct memory *memory, uint64_t bias,
			struct variable_values *values)
{
	values->set = set;
	memset(values->read, 0, sizeof(values->read));
	for (size_t i = 0; i < set->count; i++) {
		const struct last_range *range = &set->ranges[i];
		uint64_t base = bias + range->address;

		if (!range->indirect ||
		    variable_values__get(values, pointer_at(range->address), &base))
			values->read[i] = memory__read(memory, base + range->offset,
						       values->bytes[i], range->size);
	}
}

bool variable_values__get(const struct variable_values *values, struct location location,
			  uint64_t *value)
{
	struct last_range wanted = range_of(location);
	size_t index = index_of(values->set, wanted);
	const struct last_range *range = &values->set->ranges[index];

	if (index == values->set->count || !values->read[index] || wanted.offset < range->offset ||
	    wanted.offset + wanted.size > range->offset + range->size)
		return false;
	*value = 0;
	memcpy(value, values->bytes[index] + (wanted.offset - range->offset), location.size);
	return true;
}
