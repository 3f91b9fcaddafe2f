#include "ruby/vm/addresses.h"

#include <errno.h>

#include "ruby/arch/thread_locals.h"
#include "ruby/code/globals.h"
#include "ruby_constants.h"

/* The symbol table's first serial number is just above those of the parser's tokens. */
#define MAX_FIRST_ID 1024
#define ID_TABLE_CALL_DEPTH 3
#define LEAST_FIBER_STATUS 256 /* an execution context comes first, with a jmp_buf in it */
#define MAX_GAP_IN_RUST_CODE (96 << 10)

static int find_context(struct ruby_vm *vm, const struct image *image, struct ruby_version version,
			struct error *error)
{
	struct elf_file *file = image->file;

	if (version.major < 3) {
		vm->context.access = CONTEXT_GLOBAL;
		vm->context.address = elf_file__symbol(file, "ruby_current_execution_context_ptr");
		if (vm->context.address)
			return 0;
	} else if (thread_locals__first(image, elf_file__symbol(file, "rb_profile_frames"),
					&vm->context)) {
		return 0;
	}
	return error__set(error, -ENOEXEC, "its execution context cannot be found");
}

/*
 * rb_during_gc gives a bit of vm->objspace->flags, and rb_gc_count a field of the same struct.
 * Where each Ractor has its own, they have several ways to it, and only their last step counts.
 */
static void find_gc(struct ruby_vm *vm, const struct image *image, struct ruby_version version)
{
	struct load_chain flag, count;
	bool one_old_bit = version.major * 100 + version.minor >= 303;

	if (!globals__returned_value(image, elf_file__symbol(image->file, "rb_during_gc"), &flag) ||
	    !globals__returned_value(image, elf_file__symbol(image->file, "rb_gc_count"), &count) ||
	    flag.count != 2 || count.count != 2 || flag.global != count.global ||
	    flag.offsets[0] != count.offsets[0] || __builtin_popcountll(flag.mask) != 1)
		return;
	if (vm->layout.ractor_objspace == LAYOUT_ABSENT)
		vm->vm_pointer = flag.global;
	else if (!vm->single_ractor)
		return;
	/* The code may load a whole word for it. */
	for (; flag.mask > UINT8_MAX; flag.mask >>= 8)
		flag.offsets[1]++;
	vm->gc = (struct vm_gc){ .known = true,
				 .objspace = flag.offsets[0],
				 .flags = flag.offsets[1],
				 .count = count.offsets[1],
				 .during_gc_mask = flag.mask,
				 .old_mask =
					 RUBY_FL_PROMOTED | (one_old_bit ? 0 : RUBY_FL_PROMOTED1) };
}

struct id_table_search {
	const struct image *image;
	struct ruby_vm *vm;
};

/* In the file, rb_symbols_t is the first free serial number and then zeros. */
static bool is_symbol_table(uint64_t address, void *context)
{
	const struct id_table_search *search = context;
	const struct ruby_layout *layout = &search->vm->layout;
	uint64_t first_id = image__word(search->image, address);

	if (!image__is_data(search->image, address) ||
	    first_id <= (uint64_t)layout->last_operator_id || first_id > MAX_FIRST_ID ||
	    image__word(search->image, address + layout->symbols_ids))
		return false;
	search->vm->id_table = address + layout->symbols_ids;
	return true;
}

static int find_id_table(struct ruby_vm *vm, const struct image *image, struct error *error)
{
	struct id_table_search search = { image, vm };

	if (globals__search(image, elf_file__symbol(image->file, "rb_id2str"), ID_TABLE_CALL_DEPTH,
			    is_symbol_table, &search) ||
	    is_symbol_table(elf_file__symbol(image->file, "ruby_global_symbols"), &search))
		return 0;
	return error__set(error, -ENOEXEC, "its table of method names cannot be found");
}

/* The JITs are one object file of Rust, in a program that is otherwise C. */
static void find_compiler(struct ruby_vm *vm, const struct image *image)
{
	uint64_t entry = elf_file__symbol(image->file, "rb_yjit_iseq_gen_entry_point")
				 ?: elf_file__symbol(image->file, "rb_zjit_iseq_gen_entry_point");
	const struct function *anchor = image__function_at(image, entry), *at;
	struct address_range *range = &vm->compiler;

	if (!anchor)
		return;
	*range = anchor->range;
	for (at = anchor + 1; at < image->functions + image->function_count &&
			      at->range.start - range->end <= MAX_GAP_IN_RUST_CODE;
	     at++)
		if (at->has_cleanups)
			range->end = at->range.end;
	for (at = anchor;
	     at > image->functions && range->start - at[-1].range.end <= MAX_GAP_IN_RUST_CODE; at--)
		if (at[-1].has_cleanups)
			range->start = at[-1].range.start;
}

/* Before 3.3, rb_yjit_enabled_p is a function that reads the flag, and 3.1 does not export it. */
static uint64_t find_yjit_flag(const struct image *image, struct ruby_version version)
{
	uint64_t enabled = elf_file__symbol(image->file, "rb_yjit_enabled_p");

	if (version.major == 3 && version.minor == 1)
		return globals__flag_read_by_callee(image,
						    elf_file__symbol(image->file, "rb_vm_exec"));
	return image__function_at(image, enabled) ? globals__first(image, enabled) : enabled;
}

struct ractor_search {
	uint64_t standard_input, found;
};

static bool is_not_standard_input(uint64_t address, void *context)
{
	struct ractor_search *search = context;

	search->found = address == search->standard_input ? 0 : address;
	return search->found;
}

/* rb_ractor_stdin tests it, in rb_ractor_main_p, and then returns rb_stdin. */
static uint64_t find_single_ractor(const struct image *image)
{
	struct ractor_search search = { elf_file__symbol(image->file, "rb_stdin"),
					elf_file__symbol(image->file, "ruby_single_main_ractor") };

	if (!search.found)
		globals__search(image, elf_file__symbol(image->file, "rb_ractor_stdin"), 1,
				is_not_standard_input, &search);
	return search.found;
}

/* Before 3.3 the threshold is behind a function, and the calls are counted in another way. */
static void find_jit_state(struct ruby_vm *vm, const struct image *image,
			   struct ruby_version version)
{
	vm->yjit_enabled = find_yjit_flag(image, version);
	vm->zjit_entry = elf_file__symbol(image->file, "rb_zjit_entry");
	if (version.major * 100 + version.minor < 303 || (vm->unverified & VM_REASONS))
		return;
	vm->call_thresholds[0] = elf_file__symbol(image->file, "rb_zjit_call_threshold");
	vm->call_thresholds[1] = elf_file__symbol(image->file, "rb_yjit_call_threshold");
	/* It follows a pointer to the iseq's own hooks, and from 4.0 a count of them. */
	vm->iseq_trace_events =
		vm->layout.iseq_body +
		(version.major < 4 ? 2 * RUBY_VALUE_SIZE : RUBY_TRACE_EVENTS_AFTER_BODY);
}

/*
 * rb_fiber_alive_p reads a fiber's status, whose place differs from build to build. `prev` is just
 * before it, or from 3.0 before `resuming_fiber`.
 */
static uint64_t find_fiber_resumer(const struct image *image, struct ruby_version version)
{
	uint64_t status = globals__far_field(
		image, elf_file__symbol(image->file, "rb_fiber_alive_p"), LEAST_FIBER_STATUS);

	return status ? status - (version.major < 3 ? 1UL : 2UL) * RUBY_VALUE_SIZE : 0;
}

int addresses__find(struct ruby_vm *vm, const struct vm_instructions *instructions,
		    const struct image *image, struct ruby_version version, struct error *error)
{
	bool is_on_musl = elf_file__find_dynamic(image->file, DT_NEEDED, "libc.so") ||
			  elf_file__find_dynamic(image->file, DT_NEEDED, "libc.musl*");

	vm->code = image->code;
	if (instructions->count)
		vm->interpreter = image__function_at(image, instructions->items[0].handler)->range;
	vm->vm_pointer = elf_file__symbol(image->file, "ruby_current_vm_ptr");
	find_jit_state(vm, image, version);
	vm->single_ractor = find_single_ractor(image);
	if (!(vm->unverified & VM_FIBERS))
		vm->fiber_resumer = find_fiber_resumer(image, version);
	find_gc(vm, image, version);
	find_compiler(vm, image);
	if (!vm->vm_pointer)
		return error__set(error, -ENOEXEC, "its VM cannot be found");
	if (find_context(vm, image, version, error))
		return -ENOEXEC;
	vm->context.dtv_entry_size = is_on_musl ? 8 : 16;
	return find_id_table(vm, image, error);
}
