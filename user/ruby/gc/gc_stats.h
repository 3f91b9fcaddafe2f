/* GC.stat's counters, each as a sum of words in a process's memory, and the reading of them. */
#pragma once

#include "events.h"
#include "ruby/vm/threads.h"

#define MAX_GC_WORDS 256
#define MAX_GC_STRUCT_BYTES 8192

struct gc_word {
	uint32_t holder; /* 1 + the index of the earlier word that points to its struct; 0 for a
			    global */
	uint64_t offset; /* in that struct, or in the binary */
	uint8_t size;
	bool is_needed;
	int8_t factors[GC_STAT_COUNT];
};

struct gc_stats {
	uint64_t known; /* a bit for each counter */
	uint32_t divisors[GC_STAT_COUNT];
	struct gc_word words[MAX_GC_WORDS];
	size_t word_count;
	uint32_t page_bytes; /* of the heap */
};

/* `words` has a value for each of them. */
uint64_t gc_stats__sum(const struct gc_stats *stats, enum gc_stat stat, const uint64_t *words);

/* Fills `values`, by enum gc_stat. False if the process has no heap, or it cannot be read. */
bool gc_stats__read(const struct gc_stats *stats, const struct memory *memory, uint64_t bias,
		    uint64_t *values);

/* The first word of a counter, or NULL; and where a word is in a process. */
const struct gc_word *gc_stats__word_of(const struct gc_stats *stats, enum gc_stat stat);
uint64_t gc_stats__address_of(const struct gc_stats *stats, const struct gc_word *word,
			      const struct memory *memory, uint64_t bias);
/* Adds each pool's part of a counter to `terms`, which has room for `most`. */
bool gc_stats__read_terms(const struct gc_stats *stats, enum gc_stat stat,
			  const struct memory *memory, uint64_t bias, uint64_t *terms, size_t most);
/* While it is, a major GC has cleared its counts of old objects, and is making them anew. */
bool gc_stats__is_marking(const struct live_vm *vm);
