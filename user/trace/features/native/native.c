/*
 * Names the addresses that --native puts on stacks. They arrive up to a second late, so each
 * process's files are opened as it maps them, and their symbols are read when first needed.
 */
#include "map_entries.h"
#include "trace/features/native/native_files.h"
#include "trace/kernel/programs.h"
#include "trace/processes/process_table.h"
#include "util/clock.h"
#include "util/rust_name.h"

#define MAX_REGIONS 4096
#define RESCAN_INTERVAL_NS (100 * NS_PER_MS)
#define UNKNOWN "unknown"

/* Code in a process. */
struct code_region {
	struct address_range range;
	uint64_t offset, inode;
	struct native_file *file;
};

struct mapped_code {
	struct ruby_process *process;
	struct code_region *regions; /* where two overlap, the later one holds */
	size_t count, capacity;
	uint64_t missed_ns; /* when a scan last failed to find an address */
};

struct native {
	const struct trace *trace;
	size_t slot;
	struct native_files files;
	struct symbols kernel;
	bool kernel_read;
	struct buffer name;
};

/* NULL for a process that is not traced. */
static struct mapped_code *find_map(const struct native *native, uint32_t id)
{
	const struct ruby_process *process = process_table__find(native->trace->processes, id);

	return process ? process__state(process, native->slot) : NULL;
}

static const struct code_region *region_at(const struct mapped_code *map, uint64_t address)
{
	for (size_t i = map->count; i-- > 0;)
		if (range__has(map->regions[i].range, address))
			return &map->regions[i];
	return NULL;
}

static void add_region(struct native *native, struct mapped_code *map,
		       const struct mapping *mapping)
{
	struct code_region region = { { mapping->start, mapping->end },
				      mapping->offset,
				      mapping->inode,
				      native_files__hold(&native->files, map->process->pid,
							 mapping) };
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

struct mapping_scan {
	struct native *native;
	struct mapped_code *map;
};

static bool is_known(const struct mapped_code *map, const struct mapping *mapping, uint64_t address)
{
	const struct code_region *region = region_at(map, address);

	return region && region->inode == mapping->inode;
}

static bool add_if_new(const struct mapping *mapping, void *context)
{
	const struct mapping_scan *scan = context;

	if (!mapping->executable || (is_known(scan->map, mapping, mapping->start) &&
				     is_known(scan->map, mapping, mapping->end - 1)))
		return false;
	/* Without its VM, the pid is now another program's. */
	if (!process__has_vm(scan->map->process))
		return true;
	add_region(scan->native, scan->map, mapping);
	return false;
}

static void scan(struct native *native, struct mapped_code *map)
{
	if (!map->process->ended)
		proc__each_mapping(map->process->pid, add_if_new,
				   &(struct mapping_scan){ native, map });
}

static void process_added(void *state, struct ruby_process *process)
{
	const struct mapped_code *inherited = find_map(state, process->parent);
	struct mapped_code *map = find_map(state, process->id);

	map->process = process;
	for (size_t i = 0; inherited && i < inherited->count; i++) {
		ARRAY_PUSH(map->regions, map->count, map->capacity, inherited->regions[i]);
		native_file__hold(inherited->regions[i].file);
	}
	if (!inherited)
		scan(state, map);
}

static void take_record(void *state, struct ruby_process *process, const void *record, size_t size)
{
	(void)size;
	if (((const struct signal_record *)record)->type == RECORD_NEW_CODE)
		scan(state, find_map(state, process->id));
}

static void process_gone(void *state, struct ruby_process *process)
{
	struct mapped_code *map = find_map(state, process->id);

	while (map->count)
		native_file__release(map->regions[--map->count].file);
	free(map->regions);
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
static struct native_frame name_in_ruby(struct native *native, const struct ruby_process *process,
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

static struct native_frame name_address(uint32_t process, uint64_t address, void *context)
{
	struct native *native = context;
	struct mapped_code *map = find_map(native, process);
	const struct code_region *region;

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

static void configure(struct program_setup *setup, const struct tracer_options *options)
{
	setup->settings->native = options->native;
}

static void describe_options(struct event_start *start, const struct tracer_options *options)
{
	start->native = options->native;
}

static void *open_native(const struct trace *trace)
{
	struct native *native;

	if (!trace->options.native)
		return NULL;
	native = COPY_OF((struct native){ .trace = trace });
	native->slot = process_table__reserve(trace->processes, sizeof(struct mapped_code));
	dictionary__set_namer(trace->dictionary, name_address, native);
	return native;
}

static void close_native(void *state)
{
	struct native *native = state;

	FOR_EACH_TRACED(process, native->trace)
		process_gone(native, process);
	native_files__free(&native->files);
	symbols__free(&native->kernel);
	buffer__free(&native->name);
}

const struct feature native_feature = {
	.configure = configure,
	.describe_options = describe_options,
	.open = open_native,
	.close = close_native,
	.record = take_record,
	.process_added = process_added,
	.process_gone = process_gone,
};
