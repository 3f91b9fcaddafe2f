#include "ruby/gc/gc_stats.h"

#include <string.h>
#include <sys/param.h>

#include "ruby_constants.h"

uint64_t gc_stats__sum(const struct gc_stats *stats, enum gc_stat stat, const uint64_t *words)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < stats->word_count; i++)
		sum += stats->words[i].factors[stat] * words[i];
	return sum / (stats->divisors[stat] ?: 1);
}

/* One read for the whole struct, so that its counters are all of one moment. */
static bool read_struct(const struct gc_stats *stats, const struct memory *memory, uint32_t holder,
			uint64_t *words)
{
	uint64_t from = MAX_GC_STRUCT_BYTES, until = 0;
	uint8_t bytes[MAX_GC_STRUCT_BYTES];

	for (size_t i = holder; i < stats->word_count; i++) {
		const struct gc_word *word = &stats->words[i];

		if (word->holder == holder && word->is_needed) {
			from = MIN(from, word->offset);
			until = MAX(until, word->offset + word->size);
		}
	}
	if (!until || !words[holder - 1])
		return true;
	if (!memory__read(memory, words[holder - 1] + from, bytes + from, until - from))
		return false;
	for (size_t i = holder; i < stats->word_count; i++)
		if (stats->words[i].holder == holder && stats->words[i].is_needed)
			memcpy(&words[i], bytes + stats->words[i].offset, stats->words[i].size);
	return true;
}

static bool read_all(const struct gc_stats *stats, const struct memory *memory, uint64_t bias,
		     uint64_t *words, uint64_t *values)
{
	uint64_t bits = 0;

	for (size_t i = 0; i < stats->word_count; i++) {
		const struct gc_word *word = &stats->words[i];

		if (!word->is_needed)
			continue;
		if ((!word->holder &&
		     !memory__read(memory, bias + word->offset, &words[i], word->size)) ||
		    !read_struct(stats, memory, i + 1, words))
			return false;
	}
	for (enum gc_stat stat = 0; stat < GC_STAT_COUNT; stat++)
		bits |= values[stat] =
			stats->known >> stat & 1 ? gc_stats__sum(stats, stat, words) : 0;
	/* A VM that is ending has freed its heap, and what is left of it adds up to anything. */
	return values[GC_STAT_heap_live_slots] && bits < MAX_GC_STAT &&
	       values[GC_STAT_heap_live_slots] <= values[GC_STAT_total_allocated_objects] &&
	       values[GC_STAT_major_gc_count] <= values[GC_STAT_count] + 1;
}

bool gc_stats__read(const struct gc_stats *stats, const struct memory *memory, uint64_t bias,
		    uint64_t *values)
{
	return read_all(stats, memory, bias, (uint64_t[MAX_GC_WORDS]){ 0 }, values);
}

bool gc_stats__read_terms(const struct gc_stats *stats, enum gc_stat stat,
			  const struct memory *memory, uint64_t bias, uint64_t *terms, size_t most)
{
	uint64_t words[MAX_GC_WORDS] = { 0 }, values[GC_STAT_COUNT];

	if (!read_all(stats, memory, bias, words, values))
		return false;
	for (size_t i = 0; i < stats->word_count; i++) {
		size_t earlier = 0;

		for (size_t other = 0; other < stats->word_count; other++)
			earlier += stats->words[other].factors[stat] &&
				   stats->words[other].holder == stats->words[i].holder &&
				   stats->words[other].offset < stats->words[i].offset;
		if (stats->words[i].factors[stat] && earlier < most)
			terms[earlier] += words[i];
	}
	return true;
}

bool gc_stats__is_marking(const struct live_vm *vm)
{
	return (memory__word(&vm->memory, live_vm__objspace(vm) + vm->vm->gc.flags) &
		RUBY_GC_MODE_MASK) == RUBY_GC_MODE_MARKING;
}

const struct gc_word *gc_stats__word_of(const struct gc_stats *stats, enum gc_stat stat)
{
	for (size_t i = 0; i < stats->word_count; i++)
		if (stats->words[i].factors[stat])
			return &stats->words[i];
	return NULL;
}

uint64_t gc_stats__address_of(const struct gc_stats *stats, const struct gc_word *word,
			      const struct memory *memory, uint64_t bias)
{
	uint64_t offsets[MAX_GC_WORDS], address;
	size_t depth = 0;

	for (; word->holder; word = &stats->words[word->holder - 1])
		offsets[depth++] = word->offset;
	for (address = bias + word->offset; depth; depth--)
		address = memory__word(memory, address) + offsets[depth - 1];
	return address;
}
