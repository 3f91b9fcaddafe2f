/* How much machine code YJIT has written, and whether there is room for more. */
#pragma once

#include "ruby/jit/counter_table.h"
#include "ruby/jit/stats_run.h"

/* The fields of a CodeBlock that its code_size() reads. */
struct code_block {
	struct location write_pos, page_size, past_page_bytes, outlined;
};

struct yjit_code {
	bool found;
	struct code_block blocks[2]; /* inline, then outlined */
	struct location mapped_bytes;
	size_t first_counter;
};

/* CodeBlock::code_size, from those fields. */
uint64_t yjit_code__size(uint64_t write_pos, uint64_t page_size, uint64_t past_page_bytes,
			 bool outlined);

/* Adds the counters to `table`, if the runs leave no doubt about any field. */
void yjit_code__find(struct yjit_code *code, struct counter_table *table,
		     const struct stats_run *runs, size_t count);

/* Fills in those counters of the table, unless the fields contradict each other. */
void yjit_code__read(const struct yjit_code *code, const struct variable_values *variables,
		     uint64_t *values);
