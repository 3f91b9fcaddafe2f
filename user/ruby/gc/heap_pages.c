#include "ruby/gc/heap_pages.h"

#include <stdlib.h>

#include "ruby_constants.h"

#define MAX_PAGES (1 << 22)
#define SLOT_UNIT 40 /* each has a bit in a page's bitmaps */
#define BITMAP_WORDS 26
/* In words. From 3.4, `body` comes before `start`. */
#define FIRST_START 4
#define MARKS_AFTER_START (4 + BITMAP_WORDS)

/* The start of struct heap_page. */
union page_record {
	struct {
		uint16_t slot_bytes, slots, other_counts[4];
		uint32_t is_unswept : 1;
	};
	uint64_t words[FIRST_START + 1 + MARKS_AFTER_START + 2 * BITMAP_WORDS];
};

/* The number of pages follows the pointer to their list, or from 3.4 begins the list. */
bool heap_pages__list(struct heap_pages *pages, const struct gc_stats *stats,
		      const struct memory *memory, uint64_t bias)
{
	const struct gc_word *size = gc_stats__word_of(stats, GC_STAT_heap_allocated_pages);
	const struct gc_word *count = gc_stats__word_of(stats, GC_STAT_count);
	uint64_t at, list;

	*pages = (struct heap_pages){ 0 };
	if (!size || !count)
		return false;
	at = gc_stats__address_of(stats, size, memory, bias);
	list = size->holder == count->holder ? memory__word(memory, at - sizeof(uint64_t))
					     : at + RUBY_DARRAY_DATA;
	pages->count = memory__word(memory, at);
	if (!pages->count || pages->count > MAX_PAGES)
		return false;
	pages->items = xcalloc(pages->count, sizeof(*pages->items));
	return memory__read(memory, list, pages->items, pages->count * sizeof(*pages->items));
}

bool heap_pages__visit(const struct memory *memory, uint64_t page,
		       void (*visit)(const struct heap_object *object, void *context),
		       void *context)
{
	uint64_t body[HEAP_PAGE_BYTES / sizeof(uint64_t)], first, base;
	const uint64_t *start, *marks, *old;
	union page_record record;

	if (!memory__read(memory, page, &record, sizeof(record)))
		return false;
	if (!record.slots)
		return true;
	start = &record.words[FIRST_START + (record.words[FIRST_START] % HEAP_PAGE_BYTES == 0)];
	marks = start + MARKS_AFTER_START;
	old = marks + BITMAP_WORDS; /* uncollectible_bits */
	first = *start % HEAP_PAGE_BYTES;
	base = *start - first;
	/* A page's body begins with a pointer back to it. */
	if (!record.slot_bytes || record.slot_bytes % SLOT_UNIT || first % sizeof(uint64_t) ||
	    first + (uint64_t)record.slots * record.slot_bytes > HEAP_PAGE_BYTES ||
	    !memory__read(memory, base, body, sizeof(body)) || body[0] != page)
		return false;
	for (uint64_t slot = 0, at = first; slot < record.slots; slot++, at += record.slot_bytes) {
		const uint64_t *words = &body[at / sizeof(uint64_t)], bit = at / SLOT_UNIT;

		if ((words[0] & RUBY_T_MASK) &&
		    (!record.is_unswept || marks[bit / 64] >> bit % 64 & 1))
			visit(&(struct heap_object){ base + at, words[0], words[1],
						     record.slot_bytes,
						     old[bit / 64] >> bit % 64 & 1 },
			      context);
	}
	return true;
}
