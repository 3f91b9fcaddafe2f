#include "ruby/jit_counters.h"

#include <stdlib.h>
#include <string.h>

#include "ruby/machine.h"

#define MAX_COUNTER_NAME 96

/* Counters that lie side by side. */
struct counter_block {
	uint64_t address;
	size_t first, count;
	bool essential;
};

struct counter {
	char *name;
	bool needs_flag;
};

struct jit_counters {
	uint64_t yjit_enabled, zjit_entry, yjit_stats_flag;
	struct counter *items;
	size_t count, capacity;
	struct counter_block blocks[MAX_LAST_RANGES - 2];
	size_t block_count;
};

/* The counters that YJIT's own code increments. The rest need code that only --yjit-stats adds. */
static const char *const always_kept[] = {
	"code_gc_count",
	"cold_iseq_entry",
	"compilation_failure",
	"compile_time_ns",
	"compiled_block_count",
	"compiled_blockid_count",
	"compiled_branch_count",
	"compiled_iseq_count",
	"compiled_iseq_entry",
	"context_cache_hits",
	"deleted_defer_block_count",
	"exceptional_entry_escaped_env",
	"inline_block_count",
	"invalidate_bop_redefined",
	"invalidate_constant_ic_fill",
	"invalidate_constant_state_bump",
	"invalidate_ep_escape",
	"invalidate_everything",
	"invalidate_method_lookup",
	"invalidate_no_singleton_class",
	"invalidate_ractor_spawn",
	"invalidation_count",
	"max_inline_versions",
	"num_contexts_encoded",
};

const char *jit__name(enum jit jit)
{
	return jit == JIT_YJIT ? "yjit" : jit == JIT_ZJIT ? "zjit" : "";
}

static bool is_always_kept(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(always_kept); i++)
		if (strcmp(always_kept[i], name) == 0)
			return true;
	return false;
}

static void begin_block(struct jit_counters *counters, uint64_t address, bool essential)
{
	counters->blocks[counters->block_count++] =
		(struct counter_block){ address, counters->count, 0, essential };
}

/* Takes over `name`. */
static void add_counter(struct jit_counters *counters, char *name, bool needs_flag)
{
	ARRAY_PUSH(counters->items, counters->count, counters->capacity,
		   (struct counter){ name, needs_flag });
	counters->blocks[counters->block_count - 1].count++;
}

/* A Rust &str is a pointer and a length. NULL unless it is a counter's name. */
static const char *name_at(const struct image *image, uint64_t address, size_t *length)
{
	const char *text;

	*length = image__word(image, address + 8);
	text = image__at(image, image__word(image, address), *length);
	if (!text || *length == 0 || *length > MAX_COUNTER_NAME)
		return NULL;
	for (size_t i = 0; i < *length; i++)
		if (!text[i] || !strchr("abcdefghijklmnopqrstuvwxyz0123456789_", text[i]))
			return NULL;
	return text;
}

/* COUNTER_NAMES is an array of `count` names in the order of the struct's fields. */
static uint64_t find_names(const struct image *image, size_t count)
{
	static const char first[] = "yjit_insns_count";

	for (uint64_t at = (image->span.start + 7) & ~7ULL; at < image->span.end; at += 8) {
		size_t length, valid = 0;
		const char *name;

		if (image__word(image, at + 8) != strlen(first))
			continue;
		name = name_at(image, at, &length);
		if (!name || memcmp(name, first, length) != 0)
			continue;
		while (valid < count && name_at(image, at + valid * 16, &length))
			valid++;
		if (valid == count)
			return at;
	}
	return 0;
}

static void add_named_counters(struct jit_counters *counters, const struct image *image,
			       struct address_range range)
{
	size_t count = (range.end - range.start) / 8, length;
	uint64_t names = count <= MAX_LAST_RANGE_BYTES / 8 ? find_names(image, count) : 0;

	if (!names)
		return;
	begin_block(counters, range.start, true);
	for (size_t i = 0; i < count; i++) {
		const char *text = name_at(image, names + i * 16, &length);
		char *name = xstrndup(text, length);

		add_counter(counters, name, !is_always_kept(name));
	}
}

static void find_yjit(struct jit_counters *counters, const struct image *image,
		      const struct vm_instructions *instructions)
{
	uint64_t reset = elf_file__symbol(image->file, "rb_yjit_reset_stats_bang"), executed;
	struct address_range cleared[2];

	counters->yjit_stats_flag = machine__first_global(
		image, elf_file__symbol(image->file, "rb_yjit_stats_enabled_p"));
	/* It clears the exits by opcode, and then the struct of counters. */
	if (machine__cleared_ranges(image, reset, cleared, 2) != 2 ||
	    cleared[0].end - cleared[0].start != instructions->count * 8 || !instructions->count ||
	    !counters->yjit_stats_flag)
		return;
	add_named_counters(counters, image, cleared[1]);
	if (!counters->count)
		return;
	begin_block(counters, cleared[0].start, false);
	for (size_t i = 0; i < instructions->count; i++)
		add_counter(counters, xasprintf("exit_%s", instructions->items[i].name), true);
	/* In the builds that count instructions, each handler starts by doing so. */
	executed = machine__incremented_global(image, instructions->items[0].handler);
	if (executed) {
		begin_block(counters, executed, false);
		add_counter(counters, xstrdup("vm_insns_count"), false);
	}
}

struct jit_counters *jit_counters__find(const struct image *image, const struct ruby_vm *vm,
					const struct vm_instructions *instructions)
{
	struct jit_counters *counters = xcalloc(1, sizeof(*counters));

	counters->yjit_enabled = vm->yjit_enabled;
	counters->zjit_entry = vm->zjit_entry;
	if (vm->yjit_enabled)
		find_yjit(counters, image, instructions);
	return counters;
}

void jit_counters__free(struct jit_counters *counters)
{
	for (size_t i = 0; counters && i < counters->count; i++)
		free(counters->items[i].name);
	if (counters)
		free(counters->items);
	free(counters);
}

void jit_counters__last_ranges(const struct jit_counters *counters,
			       struct last_range ranges[MAX_LAST_RANGES])
{
	size_t count = 0;

	if (!counters->count)
		return;
	ranges[count++] = (struct last_range){ counters->yjit_enabled, 1, false };
	ranges[count++] = (struct last_range){ counters->yjit_stats_flag, 1, false };
	for (size_t i = 0; i < counters->block_count; i++)
		ranges[count++] = (struct last_range){ counters->blocks[i].address,
						       counters->blocks[i].count * 8, false };
}

bool jit_counters__read_state(const struct jit_counters *counters, const struct memory *memory,
			      uint64_t bias, struct jit_state *state)
{
	uint8_t yjit = 0, stats = 0;
	uint64_t zjit = 0;

	if (counters->yjit_enabled &&
	    !memory__read(memory, bias + counters->yjit_enabled, &yjit, 1))
		return false;
	if (!yjit && counters->zjit_entry &&
	    !memory__read(memory, bias + counters->zjit_entry, &zjit, sizeof(zjit)))
		return false;
	if (yjit && counters->yjit_stats_flag &&
	    !memory__read(memory, bias + counters->yjit_stats_flag, &stats, 1))
		return false;
	*state = (struct jit_state){ yjit ? JIT_YJIT : zjit ? JIT_ZJIT : JIT_NONE, stats };
	return true;
}

size_t jit_counters__count(const struct jit_counters *counters)
{
	return counters->count;
}

const char *jit_counters__name(const struct jit_counters *counters, size_t number)
{
	return counters->items[number].name;
}

bool jit_counters__read(const struct jit_counters *counters, const struct memory *memory,
			uint64_t bias, struct jit_state state, uint64_t *values)
{
	if (state.jit != JIT_YJIT || !counters->count)
		return false;
	for (size_t i = 0; i < counters->block_count; i++) {
		const struct counter_block *block = &counters->blocks[i];
		bool read = memory__read(memory, bias + block->address, values + block->first,
					 block->count * 8);

		if (!read && block->essential)
			return false;
		for (size_t j = block->first; j < block->first + block->count; j++)
			if (!read || (counters->items[j].needs_flag && !state.full_stats))
				values[j] = COUNTER_NOT_KEPT;
	}
	return true;
}
