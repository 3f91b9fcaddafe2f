/* The line of a position in an iseq, as rb_iseq_line_no finds it. */
#pragma once

#include "walker/memory.h"

/* struct succ_dict_block: the rank before it, those of its eight words, and the words. */
#define RANK_BLOCK_SMALL_RANKS 8
#define RANK_BLOCK_BITS 16
#define RANK_BLOCK_SIZE (RANK_BLOCK_BITS + RUBY_RANK_BLOCK_POSITIONS / 8)
#define RANK_BLOCKS (RUBY_RANK_IMMEDIATE_POSITIONS / RUBY_RANK_IMMEDIATE_PER_WORD * 8)

WALK_INLINE __u64 low_bits(__u64 value, __u64 count)
{
	return value & ((1ULL << count) - 1);
}

/* How many line entries start at or before `position`. */
WALK_INLINE __u64 rank_of(struct walk *walk, __u64 table, __u64 position)
{
	__u64 block, word, rank, bits;

	if (position < RUBY_RANK_IMMEDIATE_POSITIONS) {
		bits = read_word(walk, table + position / RUBY_RANK_IMMEDIATE_PER_WORD * 8);
		bits >>= position % RUBY_RANK_IMMEDIATE_PER_WORD * RUBY_RANK_IMMEDIATE_BITS;
		return low_bits(bits, RUBY_RANK_IMMEDIATE_BITS);
	}
	position -= RUBY_RANK_IMMEDIATE_POSITIONS;
	block = table + RANK_BLOCKS + position / RUBY_RANK_BLOCK_POSITIONS * RANK_BLOCK_SIZE;
	word = position % RUBY_RANK_BLOCK_POSITIONS / 64;
	rank = read_int(walk, block);
	if (word) {
		bits = read_word(walk, block + RANK_BLOCK_SMALL_RANKS);
		rank += low_bits(bits >> (word - 1) * RUBY_RANK_SMALL_BITS, RUBY_RANK_SMALL_BITS);
	}
	bits = read_word(walk, block + RANK_BLOCK_BITS + word * 8);
	return rank + __builtin_popcountll(bits << (63 - position % 64));
}

/* The same for Ruby 2.5, whose entries hold their positions in order. */
WALK_FUNCTION __u64 walk_search_rank(struct walk *walk, __u64 entries, __u64 count, __u64 position)
{
	if (!walk)
		return 0;
	/* In `walk`, the verifier need not follow each outcome of the search. */
	walk->cursor = 0;
	for (int bit = 23; bit >= 0; bit--) {
		__u64 index = walk->cursor | 1ULL << bit;
		__u64 entry = entries + index * walk->vm.layout.line_entry_size;

		if (index < count &&
		    read_int(walk, entry + walk->vm.layout.line_entry_position) <= position)
			walk->cursor |= 1ULL << bit;
	}
	return walk->cursor + 1;
}

/* The address of a position's struct iseq_insn_info_entry, or 0. */
WALK_FUNCTION __u64 walk_line_entry(struct walk *walk, __u64 body, __u64 position)
{
	const struct ruby_layout *layout;
	__u64 entries, count, rank = 1;

	if (!walk)
		return 0;
	layout = &walk->vm.layout;
	entries = read_word(walk, body + layout->body_lines);
	count = read_int(walk, body + layout->body_line_count);
	if (count == 0)
		return 0;
	if (layout->body_line_ranks == LAYOUT_ABSENT)
		rank = walk_search_rank(walk, entries, count, position);
	else if (count > 1)
		rank = rank_of(walk, read_word(walk, body + layout->body_line_ranks), position);
	if (rank == 0 || rank > count)
		return fail(walk, WALK_ERROR_BAD_LINES);
	return entries + (rank - 1) * layout->line_entry_size;
}

/* Gives 0 when the position has no line. */
WALK_INLINE int line_at(struct walk *walk, __u64 body, __u64 position)
{
	__u64 entry = walk_line_entry(walk, body, position);

	return entry ? (int)read_int(walk, entry + walk->vm.layout.line_entry_line) : 0;
}
