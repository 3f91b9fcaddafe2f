#include "ruby/jit/yjit_counters.h"

#include <string.h>

#include "ruby/code/globals.h"
#include "util/text.h"

#define MAX_NAMED_COUNTERS 1024
#define RUST_STR_BYTES 16

/* Enough that each flag and each order of the fields' values comes up. */
#define RUNS 16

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
	NULL,
};

static void add_global(struct counter_table *table, const char *name, uint64_t address,
		       bool needs_flag)
{
	counter_table__add(table, name,
			   (struct counter_source){
				   .needs_flag = needs_flag,
				   .location = { .address = address, .size = sizeof(uint64_t) } });
}

/* A Rust &str is a pointer and a length. NULL unless it is a counter's name. */
static const char *name_at(const struct image *image, uint64_t address, size_t *length)
{
	const char *text;

	*length = image__word(image, address + 8);
	text = image__at(image, image__word(image, address), *length);
	return text && is_counter_name(text, *length) ? text : NULL;
}

/* COUNTER_NAMES is an array of `count` names in the order of the struct's fields. */
static uint64_t find_names(const struct image *image, size_t count)
{
	static const char first[] = "yjit_insns_count";

	for (uint64_t at = (image->span.start + 7) & ~7ULL; at < image->span.end; at += 8) {
		size_t length, valid = 0;
		const char *name;

		if (image__scanned_word(image, at + 8) != strlen(first))
			continue;
		name = name_at(image, at, &length);
		if (!name || memcmp(name, first, length) != 0)
			continue;
		while (valid < count && name_at(image, at + valid * RUST_STR_BYTES, &length))
			valid++;
		if (valid == count)
			return at;
	}
	return 0;
}

static void add_named_counters(struct counter_table *table, const struct image *image,
			       struct address_range range)
{
	size_t count = (range.end - range.start) / 8, length;
	uint64_t names = count <= MAX_NAMED_COUNTERS ? find_names(image, count) : 0;

	for (size_t i = 0; names && i < count; i++) {
		const char *text = name_at(image, names + i * RUST_STR_BYTES, &length);
		__cleanup(cleanup_free) char *name = xstrndup(text, length);

		add_global(table, name, range.start + i * 8, !text__is_among(name, always_kept));
	}
}

static void add_exits(struct counter_table *table, const struct counter_search *search,
		      uint64_t address)
{
	struct counter_source sum = { .kind = SOURCE_SUM, .needs_flag = true };

	sum.terms[0] = (struct counter_term){ table->count, search->instructions->count, false };
	for (size_t i = 0; i < search->instructions->count; i++) {
		__cleanup(cleanup_free) char *name =
			xasprintf("exit_%s", search->instructions->items[i].name);

		add_global(table, name, address + i * 8, true);
	}
	/* Ruby 3.3 adds up every key that starts with exit_. */
	if (search->version.major == 3 && search->version.minor <= 3)
		sum.terms[1] = counter_table__term(table, "exit_from_branch_stub");
	counter_table__add(table, "side_exit_count", sum);
}

/* Adds a counter that is the sum of two others, less a third unless that is NULL. */
static void add_sum(struct counter_table *table, const char *name, const char *first,
		    const char *second, const char *less)
{
	struct counter_source sum = { .kind = SOURCE_SUM,
				      .terms = { counter_table__term(table, first),
						 counter_table__term(table, second) } };

	if (less)
		sum.terms[2] = counter_table__term(table, less);
	sum.terms[2].subtracted = true;
	if (sum.terms[0].count && sum.terms[1].count)
		counter_table__add(table, name, sum);
}

/* Whether a source gives what every run gave. It is a constant, or a number of bits. */
static bool agrees(const struct counter_source *source, const struct stats_run *runs,
		   const char *name)
{
	for (const struct stats_run *at = runs; at < runs + RUNS; at++) {
		const struct variable *bits = emulated_memory__at(&at->memory, source->location);
		const struct emulated_stat *stat = stats_run__find(at, name);

		if (!stat || !stat->value ||
		    stat->value != (bits ? (bits->value + 7) / 8 : source->constant))
			return false;
	}
	return true;
}

static void add_context_sizes(struct counter_table *table, const struct stats_run *runs)
{
	const struct emulated_stat *cache = stats_run__find(runs, "context_cache_bytes");
	const struct emulated_stat *data = stats_run__find(runs, "context_data_bytes");
	struct counter_source source = { .kind = SOURCE_CONSTANT,
					 .constant = cache ? cache->value : 0 };

	if (cache && agrees(&source, runs, cache->name))
		counter_table__add(table, cache->name, source);
	for (size_t i = 0; data && i < data->variables_read; i++) {
		source = (struct counter_source){ .kind = SOURCE_BITS,
						  .location = runs->memory.variables[i].location };
		if (agrees(&source, runs, data->name)) {
			counter_table__add(table, data->name, source);
			return;
		}
	}
}

/* What runtime_stats gives before it comes to the struct of counters. */
static void add_emulated(struct counter_table *table, struct yjit_code *code,
			 const struct counter_search *search)
{
	static const char *const variables[] = { "yjit_alloc_size", "live_iseq_count",
						 "iseq_alloc_count", "object_shape_count" };
	struct stats_plan plan = {
		.search = search,
		.function = "rb_yjit_get_stats",
		.flags = { { search->vm->yjit_enabled, true }, { table->stats_flag, false } },
		.last_stat = "code_gc_count",
		.builtin = "object_shape_count",
	};
	struct stats_run runs[RUNS];
	struct counter_source source = { .kind = SOURCE_VARIABLE };

	for (size_t i = 0; i < RUNS; i++)
		stats_run__emulate(&runs[i], &plan, i);
	yjit_code__find(code, table, runs, RUNS);
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		if (stats_runs__locate(runs, RUNS, variables[i], &source.location))
			counter_table__add(table, variables[i], source);
	add_context_sizes(table, runs);
	for (size_t i = 0; i < RUNS; i++)
		stats_run__free(&runs[i]);
}

void yjit_counters__find(struct counter_table *table, struct yjit_code *code,
			 const struct counter_search *search)
{
	const struct image *image = search->image;
	uint64_t reset = elf_file__symbol(image->file, "rb_yjit_reset_stats_bang");
	size_t opcodes = search->instructions->count;
	struct address_range cleared[2];

	table->stats_flag =
		globals__first(image, elf_file__symbol(image->file, "rb_yjit_stats_enabled_p"));
	/* It clears the exits by opcode, and then the struct of counters. */
	if (globals__cleared_ranges(image, reset, cleared, 2) != 2 || !opcodes ||
	    cleared[0].end - cleared[0].start != opcodes * 8 || !table->stats_flag)
		return;
	add_named_counters(table, image, cleared[1]);
	if (!table->count)
		return;
	add_exits(table, search, cleared[0].start);
	if (search->executed_insns)
		add_global(table, "vm_insns_count", search->executed_insns, false);
	add_sum(table, "total_exit_count", "side_exit_count", "leave_interp_return", NULL);
	add_sum(table, "total_insns_count", "yjit_insns_count", "vm_insns_count",
		"side_exit_count");
	add_emulated(table, code, search);
}
