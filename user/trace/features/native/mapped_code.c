#include "trace/features/native/mapped_code.h"

#include <stdlib.h>

#include "walker/hash.h"

#define MAX_REGIONS 4096

void mapped_code__inherit(struct mapped_code *map, const struct mapped_code *parent)
{
	for (size_t i = 0; i < parent->count; i++) {
		ARRAY_PUSH(map->regions, map->count, map->capacity, parent->regions[i]);
		native_file__hold(parent->regions[i].file);
	}
}

void mapped_code__free(struct mapped_code *map)
{
	while (map->count)
		native_file__release(map->regions[--map->count].file);
	free(map->regions);
}

const struct code_region *mapped_code__at(const struct mapped_code *map, uint64_t address)
{
	for (size_t i = map->count; i-- > 0;)
		if (range__has(map->regions[i].range, address))
			return &map->regions[i];
	return NULL;
}

static void add_region(struct mapped_code *map, const struct mapping *mapping)
{
	struct code_region region = { { mapping->start, mapping->end },
				      mapping->offset,
				      mapping->inode,
				      native_files__hold(map->files, map->process->pid, mapping) };
	size_t kept = 0;

	for (size_t i = 0; i < map->count; i++) {
		const struct code_region *old = &map->regions[i];

		if (old->range.start >= mapping->start && old->range.end <= mapping->end)
			native_file__release(old->file);
		else
			map->regions[kept++] = *old;
	}
	map->count = kept;
	if (region.file && map->count < MAX_REGIONS)
		ARRAY_PUSH(map->regions, map->count, map->capacity, region);
	else
		native_file__release(region.file);
}

static bool is_known(const struct mapped_code *map, const struct mapping *mapping, uint64_t address)
{
	const struct code_region *region = mapped_code__at(map, address);

	return region && region->inode == mapping->inode &&
	       (!mapping->inode ||
		region->range.start - region->offset == mapping->start - mapping->offset);
}

static bool add_if_new(const struct mapping *mapping, void *context)
{
	struct mapped_code *map = context;

	if (!mapping->executable ||
	    (is_known(map, mapping, mapping->start) && is_known(map, mapping, mapping->end - 1)))
		return false;
	/* Without its VM, the pid is now another program's. */
	if (!process__has_vm(map->process))
		return true;
	add_region(map, mapping);
	return false;
}

void mapped_code__scan(struct mapped_code *map)
{
	if (!map->process->ended)
		proc__each_mapping(map->process->pid, add_if_new, map);
}

/* A file of which a part has been mapped over has been unloaded. */
static bool is_current(const struct mapped_code *map, size_t index)
{
	struct address_range range = map->regions[index].range;

	while (++index < map->count)
		if (map->regions[index].range.start < range.end &&
		    map->regions[index].range.end > range.start)
			return false;
	return true;
}

static void describe_region(const struct code_region *region, struct unwind_regions *regions)
{
	const struct file_table *table = native_file__table(region->file);
	uint64_t size = region->range.end - region->range.start;

	if (region->offset > UINT32_MAX || size > UINT32_MAX)
		return;
	regions->items[regions->count++] =
		(struct unwind_region){ region->range.start, size, region->offset, table->first_row,
					table->rows };
	regions->version = mix(mix(regions->version, region->range.start), size);
	regions->version = mix(mix(regions->version, region->offset << 32 | table->rows),
			       native_file__serial(region->file));
}

void mapped_code__describe(const struct mapped_code *map, uint64_t seed,
			   struct unwind_regions *regions)
{
	*regions = (struct unwind_regions){ .version = seed };
	for (size_t i = 0; i < map->count && regions->count < MAX_UNWOUND_REGIONS; i++)
		if (!native_file__is_anonymous(map->regions[i].file) && is_current(map, i))
			describe_region(&map->regions[i], regions);
	SORT(regions->items, regions->count, by_leading_key);
}
