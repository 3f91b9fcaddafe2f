#include "trace/features/native/native.h"

#include <stdlib.h>

#include "trace/features/native/native_files.h"
#include "util/clock.h"
#include "util/rust_name.h"

#define MAX_REGIONS 4096
#define RESCAN_INTERVAL_NS (100 * NS_PER_MS)
#define UNKNOWN "unknown"

/* Code in a process. */
struct region {
	struct address_range range;
	uint64_t offset, inode;
	struct native_file *file;
};

struct code_map {
	uint32_t id;
	struct process *process;
	struct region *regions; /* where two overlap, the later one holds */
	size_t count, capacity;
	uint64_t missed_ns; /* when a scan last failed to find an address */
	UT_hash_handle hh;
};

struct native {
	struct code_map *maps; /* a hash table, by id */
	struct native_files files;
	struct symbols kernel;
	bool kernel_read;
	struct buffer name;
};

struct native *native__new(void)
{
	return xcalloc(1, sizeof(struct native));
}

static struct code_map *find_map(const struct native *native, uint32_t id)
{
	struct code_map *map;

	HASH_FIND(hh, native->maps, &id, sizeof(id), map);
	return map;
}

static void clear_map(struct code_map *map)
{
	while (map->count)
		native_file__release(map->regions[--map->count].file);
	free(map->regions);
}

void native__free(struct native *native)
{
	struct code_map *map, *next;

	if (!native)
		return;
	map = native->maps;
	HASH_CLEAR(hh, native->maps);
	for (; map; map = next) {
		next = map->hh.next;
		clear_map(map);
		free(map);
	}
	native_files__free(&native->files);
	symbols__free(&native->kernel);
	buffer__free(&native->name);
	free(native);
}

static const struct region *region_at(const struct code_map *map, uint64_t address)
{
	for (size_t i = map->count; i-- > 0;)
		if (range__has(map->regions[i].range, address))
			return &map->regions[i];
	return NULL;
}

static void add_region(struct native *native, struct code_map *map, const struct mapping *mapping)
{
	struct region region = { { mapping->start, mapping->end },
				 mapping->offset,
				 mapping->inode,
				 native_files__hold(&native->files, map->process->pid, mapping) };
	size_t kept = 0;

	for (size_t i = 0; i < map->count; i++) {
		const struct region *old = &map->regions[i];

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

struct scan {
	struct native *native;
	struct code_map *map;
};

static bool is_known(const struct code_map *map, const struct mapping *mapping, uint64_t address)
{
	const struct region *region = region_at(map, address);

	return region && region->inode == mapping->inode;
}

static bool add_if_new(const struct mapping *mapping, void *context)
{
	const struct scan *scan = context;

	if (!mapping->executable || (is_known(scan->map, mapping, mapping->start) &&
				     is_known(scan->map, mapping, mapping->end - 1)))
		return false;
	/* Without its VM, the pid is now another program's. */
	if (!process__has_vm(scan->map->process))
		return true;
	add_region(scan->native, scan->map, mapping);
	return false;
}

static void scan(struct native *native, struct code_map *map)
{
	if (!map->process->ended)
		proc__each_mapping(map->process->pid, add_if_new, &(struct scan){ native, map });
}

void native__add_process(struct native *native, struct process *process,
			 const struct process *parent)
{
	const struct code_map *inherited = native && parent ? find_map(native, parent->id) : NULL;
	struct code_map *map;

	if (!native)
		return;
	map = xcalloc(1, sizeof(*map));
	map->id = process->id;
	map->process = process;
	HASH_ADD(hh, native->maps, id, sizeof(map->id), map);
	for (size_t i = 0; inherited && i < inherited->count; i++) {
		ARRAY_PUSH(map->regions, map->count, map->capacity, inherited->regions[i]);
		native_file__hold(inherited->regions[i].file);
	}
	if (!inherited)
		scan(native, map);
}

void native__read_mappings(struct native *native, const struct process *process)
{
	struct code_map *map = native ? find_map(native, process->id) : NULL;

	if (map)
		scan(native, map);
}

void native__remove_process(struct native *native, const struct process *process)
{
	struct code_map *map = native ? find_map(native, process->id) : NULL;

	if (!map)
		return;
	HASH_DEL(native->maps, map);
	clear_map(map);
	free(map);
}

static struct native_frame name_in_kernel(struct native *native, uint64_t address)
{
	__cleanup(cleanup_file) FILE *list =
		native->kernel_read ? NULL : fopen("/proc/kallsyms", "re");

	if (list)
		symbols__read_kernel(&native->kernel, list);
	native->kernel_read = true;
	return (struct native_frame){ symbols__find(&native->kernel, address) ?: UNKNOWN, NULL };
}

static struct native_frame name_in_file(struct native *native, struct native_file *file,
					uint64_t offset)
{
	const char *symbol = file ? native_file__symbol(file, offset) : NULL;

	buffer__truncate(&native->name, 0);
	rust_name__append(&native->name, symbol ?: UNKNOWN);
	return (struct native_frame){ buffer__string(&native->name),
				      file ? native_file__path(file) : "" };
}

/* The catalog has the Ruby's own file open, even if the process ended before it was looked at. */
static struct native_frame name_in_ruby(struct native *native, const struct process *process,
					uint64_t address)
{
	const struct known_binary *binary = process->binary;
	struct native_file *file = NULL;
	struct native_frame frame;
	uint64_t offset = 0;

	if (ruby_binary__file_offset(binary->ruby, address - process->bias, &offset))
		file = native_files__hold_open(&native->files, binary->fd, binary->path);
	frame = name_in_file(native, file, offset);
	native_file__release(file);
	return frame;
}

struct native_frame native__name(uint32_t process, uint64_t address, void *context)
{
	struct native *native = context;
	struct code_map *map = find_map(native, process);
	const struct region *region;

	if (address > INT64_MAX)
		return name_in_kernel(native, address);
	if (!map)
		return name_in_file(native, NULL, 0);
	region = region_at(map, address);
	if (!region && clock__now() - map->missed_ns > RESCAN_INTERVAL_NS) {
		scan(native, map);
		region = region_at(map, address);
		map->missed_ns = region ? 0 : clock__now();
	}
	if (!region)
		return name_in_ruby(native, map->process, address);
	return name_in_file(native, region->file, address - region->range.start + region->offset);
}
