/*
 * Cuts out of a Ruby the instructions that each reader of machine code looks at, packs them
 * together, and mends the distances between them.
 */
#include <stdlib.h>
#include <string.h>

#include "../code_input.h"
#include "ruby/code/code.h"
#include "ruby/jit/compile_sites.h"
#include "seeds.h"
#include "util/number_map.h"

#define NEAR_BYTES 80
#define STAND_INS 128 /* a `ret` each, for the functions that are left out */
#define CONSTANT_BYTES 24
#define VARIABLES_ADDRESS 0x10000
#define RET 0xc3
#define INT3 0xcc

struct slice {
	const struct image *image;
	struct code_input input;
	uint64_t head_bytes;	 /* how much is kept of each function's start */
	struct number_map marks; /* the addresses around which instructions are kept */
	struct number_map tried; /* functions, with the depth to which they were searched */
	struct code code;	 /* of the functions that were taken */
	size_t function_count, stand_ins, relocation_count;
	struct number_map new_addresses;
	struct buffer bytes;
};

static void mark(struct slice *slice, uint64_t address)
{
	number_map__set(&slice->marks, address, 1);
}

static bool has_mark(const struct slice *slice, uint64_t start, uint64_t end)
{
	while (start < end && !number_map__get(&slice->marks, start))
		start++;
	return start < end;
}

static void mark_references(struct slice *slice, struct address_range range, uint64_t target)
{
	for (uint64_t at; target && (at = decoder__find_reference(slice->image, range, target));
	     range.start = at + 1)
		mark(slice, at);
}

/* Takes the function at `address` if it has a mark, or leads to one within `depth` calls. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool take(struct slice *slice, uint64_t address, uint32_t depth, bool takes_all)
{
	const struct function *function = image__function_at(slice->image, address);
	__cleanup(code__free) struct code code = { 0 };

	if (!function || number_map__get(&slice->tried, function->range.start) > depth)
		return function && code__at(&slice->code, function->range.start);
	number_map__set(&slice->tried, function->range.start, depth + 1);
	slice->image->file->decoded_bytes = 0;
	code__add_function(&code, slice->image, address);
	for (const struct instruction *at = code.instructions;
	     depth && at < code.instructions + code.count; at++) {
		uint64_t callee = instruction__destination(at, slice->image);

		if (takes_all && at->address - function->range.start > slice->head_bytes)
			break;
		if (!range__has(function->range, callee) &&
		    take(slice, callee, depth - 1, takes_all))
			mark(slice, at->address);
	}
	if (code__at(&slice->code, function->range.start))
		return true;
	/* The last places are kept for the callers. */
	if (!(takes_all || has_mark(slice, function->range.start, function->range.end)) ||
	    slice->function_count + 1 >= (depth ? INPUT_FUNCTIONS : INPUT_FUNCTIONS * 3 / 4))
		return false;
	slice->function_count++;
	return code__add_function(&slice->code, slice->image, address);
}

static bool is_near_mark(const struct slice *slice, uint64_t address)
{
	return has_mark(slice, address - NEAR_BYTES, address + NEAR_BYTES);
}

/* A path that leaves a marked place goes on elsewhere. */
static void mark_jump_targets(struct slice *slice)
{
	struct number_map marks = number_map__copy(&slice->marks);

	for (const struct instruction *at = slice->code.instructions;
	     at < slice->code.instructions + slice->code.count; at++)
		if (at->target && at->flow != FLOW_CALL &&
		    has_mark(slice, at->address - NEAR_BYTES / 2, at->address))
			number_map__set(&marks, at->target, 1);
	number_map__free(&slice->marks);
	slice->marks = marks;
}

/* Each run of instructions that is left out becomes one trap. */
static void pack(struct slice *slice)
{
	uint16_t *size = slice->input.sizes;
	bool was_kept = true;

	while (slice->bytes.length < STAND_INS)
		buffer__append(&slice->bytes, &(uint8_t){ RET }, 1);
	*size = STAND_INS;
	for (const struct instruction *at = slice->code.instructions;
	     at < slice->code.instructions + slice->code.count; at++) {
		uint64_t start = image__function_at(slice->image, at->address)->range.start;
		bool is_kept = at->address - start < slice->head_bytes ||
			       at->effect == EFFECT_RETURN || is_near_mark(slice, at->address);
		size_t before = slice->bytes.length;

		if (is_kept) {
			number_map__set(&slice->new_addresses, at->address, INPUT_ADDRESS + before);
			buffer__append(&slice->bytes,
				       image__at(slice->image, at->address, at->size), at->size);
		} else if (was_kept) {
			buffer__append(&slice->bytes, &(uint8_t){ INT3 }, 1);
		}
		was_kept = is_kept;
		size += at->address == start;
		*size += slice->bytes.length - before;
	}
}

/* Variables stay outside the input, and a constant or a slot of the GOT is copied to its end. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static uint32_t moved(struct slice *slice, uint64_t address)
{
	uint64_t variables = elf_file__section_named(slice->image->file, ".data")->sh_addr;
	uint32_t new = number_map__get(&slice->new_addresses, address);
	uint64_t bytes[CONSTANT_BYTES / sizeof(uint64_t)];

	if (new || !address)
		return new;
	if (address >= variables)
		return VARIABLES_ADDRESS + address - variables;
	new = INPUT_ADDRESS + (range__has(slice->image->code, address)
				       ? slice->stand_ins++ % STAND_INS
				       : slice->bytes.length);
	number_map__set(&slice->new_addresses, address, new);
	if (range__has(slice->image->code, address))
		return new;
	for (size_t i = 0; i < ARRAY_SIZE(bytes); i++)
		bytes[i] = image__word(slice->image, address + i * sizeof(bytes[0]));
	buffer__append(&slice->bytes, bytes, sizeof(bytes));
	if (image__relocation(slice->image, address) &&
	    slice->relocation_count < INPUT_RELOCATIONS) {
		slice->input.relocations[slice->relocation_count].address = new;
		slice->input.relocations[slice->relocation_count++].type =
			image__relocation(slice->image, address);
	}
	if (image__is_data(slice->image, address) && bytes[0] < UINT32_MAX) {
		bytes[0] = moved(slice, bytes[0]);
		memcpy(slice->bytes.bytes + new - INPUT_ADDRESS, bytes, sizeof(bytes[0]));
	}
	return new;
}

static void mend(struct slice *slice, const struct instruction *at, uint32_t new)
{
	uint64_t old = at->target ?: instruction__address(at);
	size_t width = at->target && at->size < 5 ? 1 : 4;
	int32_t distance = (int32_t)(old - at->address - at->size);
	const char *bytes = image__at(slice->image, at->address, at->size);
	const char *field =
		at->target ? bytes + at->size - width : memmem(bytes, at->size, &distance, width);
	uint32_t target;

	if (!old || !field)
		return;
	if (at->target && at->flow != FLOW_CALL)
		target = number_map__get(&slice->new_addresses, old) ?: new;
	else
		target = moved(slice, at->target ? instruction__destination(at, slice->image) ?: old
						 : old);
	distance = (int32_t)(target - new - at->size);
	memcpy(slice->bytes.bytes + new - INPUT_ADDRESS + (field - bytes), &distance, width);
}

/* Saves the slice for a reader that is given these two functions and two texts, and frees it. */
static void finish(struct slice *slice, const char *name, enum code_reader reader,
		   const uint64_t given[4])
{
	__cleanup(buffer__free) struct buffer seed = { 0 };
	__cleanup(number_map__free) struct number_map kept = { 0 };

	mark_jump_targets(slice);
	pack(slice);
	kept = number_map__copy(&slice->new_addresses);
	for (const struct instruction *at = slice->code.instructions;
	     at < slice->code.instructions + slice->code.count; at++)
		if (number_map__get(&kept, at->address))
			mend(slice, at, number_map__get(&kept, at->address));
	slice->input.reader = reader;
	for (size_t i = 0; i < 2; i++) {
		slice->input.functions[i] = moved(slice, given[i]);
		slice->input.texts[i] = moved(slice, given[2 + i]);
	}
	buffer__append(&seed, &slice->input, sizeof(slice->input));
	buffer__append(&seed, slice->bytes.bytes, slice->bytes.length);
	if (slice->function_count && seed.length < VARIABLES_ADDRESS - INPUT_ADDRESS)
		save_seed(name, &seed);
	number_map__free(&slice->marks);
	number_map__free(&slice->tried);
	number_map__free(&slice->new_addresses);
	code__free(&slice->code);
	buffer__free(&slice->bytes);
}

static void cut_function(const struct image *ruby, const char *name, enum code_reader reader)
{
	struct slice slice = { .image = ruby, .head_bytes = reader == READ_GLOBALS ? 160 : 1500 };
	uint64_t function = elf_file__symbol(ruby->file, name);

	take(&slice, function, reader == READ_GLOBALS ? 2 : 1, true);
	finish(&slice, name, reader, (uint64_t[4]){ function });
}

static void cut_exits(const struct image *ruby, const struct ruby_binary *binary)
{
	const struct exit_sites *exits = &binary->exit_sites;
	uint64_t small = elf_file__symbol(ruby->file, "rb_gc_count");
	struct slice slice = { .image = ruby, .head_bytes = 16 };

	for (size_t i = 0; i < MAX_JIT_CALLS; i++)
		mark(&slice, exits->jit_returns[i]);
	for (size_t i = 0; i < MAX_JIT_CALLS; i++)
		take(&slice, exits->jit_returns[i], 0, false);
	take(&slice, small, 0, true);
	mark_jump_targets(&slice);
	finish(&slice, "exits", READ_EXITS, (uint64_t[4]){ binary->vm.interpreter.start, small });
}

static void cut_invalidations(const struct image *ruby, const struct ruby_binary *binary,
			      const struct probe_sites *sites)
{
	uint64_t entry = elf_file__symbol(ruby->file, "rb_yjit_cme_invalidate");
	uint64_t named = image__find_text(ruby, "invalidation needs the entry_exit field");
	uint64_t expected = image__find_text(ruby, "can rewrite existing code");
	struct slice calls = { .image = ruby, .head_bytes = 16 }, patch = calls;

	mark_references(&calls, binary->vm.compiler, named);
	take(&calls, entry, 4, false);
	finish(&calls, "calls", READ_CALLS, (uint64_t[4]){ entry, 0, named });
	mark_references(&patch, binary->vm.compiler, named);
	mark_references(&patch, binary->vm.compiler, expected);
	for (const struct probe_site *site = sites->sites; site < sites->sites + sites->count;
	     site++) {
		if (site->role == PROBE_CODE_PATCH && !patch.function_count) {
			mark(&patch, site->address);
			take(&patch, site->address, 0, false);
		}
	}
	finish(&patch, "expected", READ_EXPECTED, (uint64_t[4]){ 0, 0, expected, named });
}

static void cut_stubs(const struct image *ruby, const struct ruby_binary *binary,
		      const struct probe_sites *sites)
{
	const uint32_t timing = NS_PER_S;
	uint64_t named = image__find_text(ruby, "Branches should not be null");
	struct address_range range = binary->vm.compiler;
	struct slice slice = { .image = ruby, .head_bytes = 64 };

	mark_references(&slice, range, named);
	for (uint64_t at = range.start;
	     range__has(range, at = image__find(ruby, at + 1, &timing, 4));)
		mark(&slice, at);
	for (size_t i = 0; i < sites->count; i++)
		mark(&slice, sites->sites[i].address);
	for (const struct probe_site *site = sites->sites; site < sites->sites + sites->count;
	     site++) {
		uint64_t taker = decoder__find_reference(ruby, range, site->address);

		if (site->role != PROBE_COMPILE_BEGIN)
			continue;
		mark(&slice, taker);
		take(&slice, taker, 0, false);
		take(&slice, site->address, site->detail == COMPILE_TRIGGER_ENTRY ? 0 : 3, false);
	}
	finish(&slice, "stubs", READ_STUBS,
	       (uint64_t[4]){ elf_file__symbol(ruby->file, "rb_yjit_iseq_gen_entry_point"),
			      elf_file__symbol(ruby->file, "rb_zjit_iseq_gen_entry_point"),
			      named });
}

void make_seeds(const struct image *ruby)
{
	static const char *const getters[] = { "rb_during_gc", "rb_profile_frames", "rb_id2str",
					       "rb_yjit_reset_stats_bang" };
	struct compile_sites *compiles;
	struct ruby_binary *binary;
	struct error error;

	if (ruby_binary__analyse_file(&binary, ruby->file, &error))
		return;
	compiles = compile_sites__find(binary, ruby->file->fd, false);
	for (size_t i = 0; i < ARRAY_SIZE(getters); i++)
		cut_function(ruby, getters[i], READ_GLOBALS);
	cut_function(ruby, "rb_yjit_get_stats", READ_BY_EMULATOR);
	cut_function(ruby, "rb_zjit_stats", READ_BY_EMULATOR);
	if (!binary->no_exits_reason[0])
		cut_exits(ruby, binary);
	if (!compiles->reason[0]) {
		cut_invalidations(ruby, binary, &compiles->sites);
		cut_stubs(ruby, binary, &compiles->sites);
	}
	compile_sites__free(compiles);
	ruby_binary__free(binary);
}
