#include "ruby/jit/yjit_code.h"

#define MAX_CANDIDATES 24
#define SYSTEM_PAGE_BYTES 4096
#define MAX_CODE_PAGE_BYTES 65536

enum {
	INLINE_SIZE,
	OUTLINED_SIZE,
	REGION_SIZE,
	FREED_PAGES,
	FREED_SIZE,
	LIVE_PAGES,
	OUT_OF_MEMORY,
};

static const char *const names[] = {
	[INLINE_SIZE] = "inline_code_size",	[OUTLINED_SIZE] = "outlined_code_size",
	[REGION_SIZE] = "code_region_size",	[FREED_PAGES] = "freed_page_count",
	[FREED_SIZE] = "freed_code_size",	[LIVE_PAGES] = "live_page_count",
	[OUT_OF_MEMORY] = "out_of_code_memory",
};

struct block_values {
	uint64_t write_pos, page_size, past_page_bytes, outlined, mem_size, dropped_bytes;
};

/* Inline code has the first half of each page, and outlined the second. */
uint64_t yjit_code__size(uint64_t write_pos, uint64_t page_size, uint64_t past_page_bytes,
			 bool outlined)
{
	uint64_t in_page = write_pos % page_size, start = outlined ? page_size / 2 : 0;

	return (in_page > start ? in_page - start : 0) + past_page_bytes;
}

static uint64_t code_size(const struct block_values *block)
{
	return yjit_code__size(block->write_pos, block->page_size, block->past_page_bytes,
			       block->outlined);
}

static bool explains(const struct code_block *block, const struct stats_run *run, uint64_t size)
{
	const struct emulated_memory *memory = &run->memory;
	const struct variable *position = emulated_memory__at(memory, block->write_pos);
	const struct variable *page = emulated_memory__at(memory, block->page_size);
	const struct variable *past = emulated_memory__at(memory, block->past_page_bytes);
	const struct variable *outlined = emulated_memory__at(memory, block->outlined);

	return position && page && past && outlined &&
	       yjit_code__size(position->value, page->value, past->value, outlined->value) == size;
}

static bool explains_all(const struct code_block *block, const struct stats_run *runs, size_t count,
			 const char *name)
{
	for (size_t i = 0; i < count; i++) {
		const struct emulated_stat *stat = stats_run__find(&runs[i], name);

		if (!stat || !explains(block, &runs[i], stat->value))
			return false;
	}
	return true;
}

struct candidates {
	struct location items[MAX_CANDIDATES];
	size_t count;
};

/* The last globals of a size that were read before a stat was known. */
static struct candidates read_before(const struct stats_run *run, const char *name, int size)
{
	const struct emulated_stat *stat = stats_run__find(run, name);
	struct candidates list = { 0 };

	for (size_t i = stat ? stat->variables_read : 0; i-- > 0 && list.count < MAX_CANDIDATES;) {
		struct location location = run->memory.variables[i].location;

		if (location.size == size && !location.indirect)
			list.items[list.count++] = location;
	}
	return list;
}

/* Exactly one choice of fields must give what the binary's own code gave, in every run. */
static bool find_block(struct code_block *found, const struct stats_run *runs, size_t count,
		       const char *name)
{
	struct candidates words = read_before(runs, name, sizeof(uint64_t));
	struct candidates flags = read_before(runs, name, sizeof(bool));
	size_t n = words.count, matches = 0;

	for (size_t i = 0; i < n * n * n * flags.count; i++) {
		struct code_block block = { words.items[i % n], words.items[i / n % n],
					    words.items[i / n / n % n],
					    flags.items[i / n / n / n] };

		if (explains_all(&block, runs, count, name)) {
			*found = block;
			matches++;
		}
	}
	return matches == 1;
}

/*
 * No stat shows mem_size or dropped_bytes. Each is declared after a field of its own size that one
 * does show, and rustc keeps such fields in order; can_tell_room checks it on the process.
 */
static struct location field_after(struct location location)
{
	location.address += location.size;
	return location;
}

void yjit_code__find(struct yjit_code *code, struct counter_table *table,
		     const struct stats_run *runs, size_t count)
{
	code->found = find_block(&code->blocks[0], runs, count, names[INLINE_SIZE]) &&
		      find_block(&code->blocks[1], runs, count, names[OUTLINED_SIZE]) &&
		      stats_runs__locate(runs, count, names[REGION_SIZE], &code->mapped_bytes);
	if (!code->found)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(code->blocks); i++) {
		const struct code_block *block = &code->blocks[i];
		struct location fields[] = { block->write_pos, block->past_page_bytes,
					     block->page_size, field_after(block->page_size),
					     block->outlined,  field_after(block->outlined) };

		for (size_t j = 0; j < ARRAY_SIZE(fields); j++)
			variable_set__add(&table->variables, fields[j]);
	}
	variable_set__add(&table->variables, code->mapped_bytes);
	code->first_counter = table->count;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		counter_table__add(table, names[i], (struct counter_source){ .kind = SOURCE_CODE });
}

static bool read_block(const struct code_block *block, const struct variable_values *from,
		       struct block_values *to)
{
	return variable_values__get(from, block->write_pos, &to->write_pos) &&
	       variable_values__get(from, block->page_size, &to->page_size) &&
	       variable_values__get(from, block->past_page_bytes, &to->past_page_bytes) &&
	       variable_values__get(from, block->outlined, &to->outlined) &&
	       variable_values__get(from, field_after(block->page_size), &to->mem_size) &&
	       variable_values__get(from, field_after(block->outlined), &to->dropped_bytes) &&
	       to->page_size >= SYSTEM_PAGE_BYTES && to->page_size <= MAX_CODE_PAGE_BYTES;
}

static bool can_tell_room(const struct block_values blocks[2], uint64_t mapped)
{
	return blocks[0].mem_size == blocks[1].mem_size && blocks[0].mem_size >= mapped &&
	       blocks[0].mem_size % blocks[0].page_size == 0 && blocks[0].dropped_bytes <= 1 &&
	       blocks[1].dropped_bytes <= 1;
}

/* Bytes are also dropped for a moment at the end of each page, but then another page follows. */
static bool is_full(const struct block_values *block, uint64_t mapped)
{
	return block->dropped_bytes && (block->write_pos >= mapped ||
					block->write_pos + block->page_size >= block->mem_size);
}

void yjit_code__read(const struct yjit_code *code, const struct variable_values *variables,
		     uint64_t *values)
{
	struct block_values blocks[2];
	uint64_t mapped, pages;

	if (!code->found || !read_block(&code->blocks[0], variables, &blocks[0]) ||
	    !read_block(&code->blocks[1], variables, &blocks[1]) ||
	    !variable_values__get(variables, code->mapped_bytes, &mapped))
		return;
	if (blocks[0].outlined != 0 || blocks[1].outlined != 1 || !mapped ||
	    blocks[0].page_size != blocks[1].page_size || mapped % SYSTEM_PAGE_BYTES ||
	    code_size(&blocks[0]) > mapped || code_size(&blocks[1]) > mapped)
		return;
	values += code->first_counter;
	values[INLINE_SIZE] = code_size(&blocks[0]);
	values[OUTLINED_SIZE] = code_size(&blocks[1]);
	values[REGION_SIZE] = mapped;
	if (can_tell_room(blocks, mapped))
		values[OUT_OF_MEMORY] = is_full(&blocks[0], mapped) || is_full(&blocks[1], mapped);
	/* A page counts as freed only while it lies past the write position. */
	pages = (mapped - 1) / blocks[0].page_size + 1;
	if (blocks[0].write_pos / blocks[0].page_size + 1 >= pages) {
		values[FREED_PAGES] = values[FREED_SIZE] = 0;
		values[LIVE_PAGES] = pages;
	}
}
