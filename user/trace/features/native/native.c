/*
 * Gives the kernel side the tables by which --native unwinds, and names the addresses that it puts
 * on stacks. They arrive up to a second late, so each process's files are opened as it maps them,
 * and their symbols are read when first needed.
 */
#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "host/symbols.h"
#include "map_entries.h"
#include "rbloupe.skel.h"
#include "ruby/code/native_roles.h"
#include "trace/features/native/mapped_code.h"
#include "trace/features/native/symbol_name.h"
#include "trace/features/native/unwind_tables.h"
#include "trace/kernel/programs.h"
#include "trace/processes/process_table.h"
#include "util/clock.h"
#include "util/text.h"

#define RESCAN_INTERVAL_NS (100 * NS_PER_MS)
/* Tables are read for this long before sampling starts, and then for this long at a time. */
#define FIRST_READING_NS (2 * NS_PER_S)
#define SLICE_NS (2 * NS_PER_MS)
/* rbloupe runs at a high priority, and may share a CPU with a traced process. */
#define REST_PER_SLICE 2
#define ROWS_BYTES (MAX_UNWIND_ROWS * sizeof(struct unwind_row))
#define UNKNOWN "unknown"

struct native {
	const struct trace *trace;
	size_t slot;
	struct native_files files;
	struct unwind_tables tables;
	struct native_file *coming_ruby; /* held so that its table is there for its first process */
	uint64_t next_slice_ns;
	bool said_full;
	struct symbols kernel;
	struct buffer name;
};

/* NULL for a process that is not traced. */
static struct mapped_code *find_map(const struct native *native, uint32_t id)
{
	const struct ruby_process *process = process_table__find(native->trace->processes, id);

	return process ? process__state(process, native->slot) : NULL;
}

static void publish(const struct native *native, struct mapped_code *map)
{
	const struct trace *trace = native->trace;
	struct unwind_regions regions;

	mapped_code__describe(map, programs__settings(trace->programs)->seed, &regions);
	if (regions.version != map->version &&
	    bpf_map_update_elem(bpf_map__fd(trace->bpf->maps.code_regions), &map->process->id,
				&regions, BPF_ANY) == 0)
		map->version = regions.version;
}

static void scan(const struct native *native, struct mapped_code *map)
{
	uint64_t version = map->version;

	mapped_code__scan(map);
	publish(native, map);
	if (map->version != version)
		dictionary__forget_addresses(native->trace->dictionary);
}

static void read_tables(struct native *native, uint64_t for_ns)
{
	if (unwind_tables__work(&native->tables, clock__now() + for_ns)) {
		FOR_EACH_TRACED(process, native->trace)
			publish(native, process__state(process, native->slot));
	}
	if (native->tables.was_full && !native->said_full)
		sentences__add(native->trace->notices,
			       "there is no room for the unwind tables of more libraries, so some "
			       "stacks have [native frames missing]");
	native->said_full = native->tables.was_full;
}

static void starting(void *state)
{
	__cleanup(cleanup_file) FILE *list = fopen("/proc/kallsyms", "re");
	struct native *native = state;

	if (list)
		symbols__read_kernel(&native->kernel, list);
	read_tables(native, FIRST_READING_NS);
}

static void limit_sleep(void *state, uint64_t *until_ns)
{
	const struct native *native = state;

	if (unwind_tables__have_work(&native->tables))
		*until_ns = clock__earlier(*until_ns, native->next_slice_ns);
}

static void update(void *state)
{
	struct native *native = state;
	uint64_t began_ns = clock__now(), now;

	if (began_ns < native->next_slice_ns)
		return;
	read_tables(native, SLICE_NS);
	now = clock__now();
	native->next_slice_ns = now + (now - began_ns) * REST_PER_SLICE;
}

static void find_roles(const struct known_binary *binary, struct vm_roles *roles)
{
	struct elf_file file;
	struct error ignored;
	struct image image;

	if (elf_file__open(&file, binary->contents, &ignored))
		return;
	if (image__load(&image, &file, &ignored) == 0)
		native_roles__find(roles, &image, &binary->ruby->vm);
	image__free(&image);
	elf_file__close(&file);
}

static void binary_added(void *state, struct known_binary *binary)
{
	struct native *native = state;
	struct vm_roles roles = { 0 };

	find_roles(binary, &roles);
	bpf_map_update_elem(bpf_map__fd(native->trace->bpf->maps.vm_roles), &binary->id, &roles,
			    BPF_ANY);
	native_file__release(native->coming_ruby);
	native->coming_ruby = native_files__hold_open(&native->files, binary->fd, binary->path);
}

static void process_added(void *state, struct ruby_process *process)
{
	struct native *native = state;
	const struct mapped_code *inherited = find_map(native, process->parent);
	struct mapped_code *map = process__state(process, native->slot);

	*map = (struct mapped_code){ .process = process, .files = &native->files };
	if (inherited)
		mapped_code__inherit(map, inherited);
	else
		mapped_code__scan(map);
	publish(native, map);
}

static void take_record(void *state, struct ruby_process *process, const void *record, size_t size)
{
	const struct new_code_record *code = record;
	struct mapped_code *map = find_map(state, process->id);
	const struct code_region *region;

	(void)size;
	if (code->type != RECORD_NEW_CODE)
		return;
	region = mapped_code__at(map, code->address);
	if (!region || !code->inode || region->inode != code->inode)
		scan(state, map);
}

static void process_gone(void *state, struct ruby_process *process)
{
	const struct native *native = state;

	bpf_map_delete_elem(bpf_map__fd(native->trace->bpf->maps.code_regions), &process->id);
	mapped_code__free(process__state(process, native->slot));
}

static struct native_frame name_in_file(struct native *native, struct native_file *file,
					uint64_t offset)
{
	const char *symbol = file ? native_file__symbol(file, offset) : NULL;

	buffer__truncate(&native->name, 0);
	symbol_name__append(&native->name, symbol ?: UNKNOWN);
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
		return (struct native_frame){ symbols__find(&native->kernel, address) ?: UNKNOWN,
					      NULL };
	if (!map)
		return name_in_file(native, NULL, 0);
	region = mapped_code__at(map, address);
	if (!region && clock__now() - map->missed_ns > RESCAN_INTERVAL_NS) {
		scan(native, map);
		region = mapped_code__at(map, address);
		map->missed_ns = region ? 0 : clock__now();
	}
	if (!region)
		return name_in_ruby(native, map->process, address);
	return name_in_file(native, region->file, address - region->range.start + region->offset);
}

static void configure(struct program_setup *setup, const struct tracer_options *options)
{
	struct rbloupe_bpf *bpf = setup->bpf;

	setup->settings->native = options->native;
	if (!options->native)
		return;
	bpf_map__set_max_entries(bpf->maps.native_walks, setup->settings->walk_slots);
	bpf_map__set_max_entries(bpf->maps.unwind_rows, MAX_UNWIND_ROWS);
	bpf_map__set_max_entries(bpf->maps.code_regions, options->limits.processes);
	bpf_map__set_max_entries(bpf->maps.vm_roles, MAX_BINARIES);
	bpf_map__set_max_entries(bpf->maps.rule_cache, RULE_CACHE_SLOTS);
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
	native->tables.files = &native->files;
	native->slot = process_table__reserve(trace->processes, sizeof(struct mapped_code));
	dictionary__set_namer(trace->dictionary, name_address, native);
	return native;
}

static int map_rows(void *state, struct error *error)
{
	struct native *native = state;
	void *rows = mmap(NULL, ROWS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
			  bpf_map__fd(native->trace->bpf->maps.unwind_rows), 0);

	if (rows == MAP_FAILED)
		return error__system(error, -errno, "cannot map the unwind tables of --native");
	native->tables.rows = rows;
	native->tables.capacity = MAX_UNWIND_ROWS;
	return 0;
}

static void close_native(void *state)
{
	struct native *native = state;

	FOR_EACH_TRACED(process, native->trace)
		process_gone(native, process);
	unwind_tables__close(&native->tables);
	if (native->tables.rows)
		munmap(native->tables.rows, ROWS_BYTES);
	native_files__free(&native->files);
	symbols__free(&native->kernel);
	buffer__free(&native->name);
}

const struct feature native_feature = {
	.configure = configure,
	.describe_options = describe_options,
	.open = open_native,
	.attach = map_rows,
	.starting = starting,
	.close = close_native,
	.limit_sleep = limit_sleep,
	.record = take_record,
	.update = update,
	.binary_added = binary_added,
	.process_added = process_added,
	.process_gone = process_gone,
};
