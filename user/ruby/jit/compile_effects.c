#include "ruby/jit/compile_effects.h"

#include <string.h>

#define WORD_BYTES sizeof(uint64_t)
#define PAGE_BYTES (WATCHED_RANGE_WORDS * WORD_BYTES)
#define NO_WORD UINT64_MAX
/* ZJIT's code block is in the same struct as its counters, on one side of them or the other. */
#define ZJIT_MARGIN_BYTES 768
/* A branch to the new code is shortened or dropped, so that starts before the old position. */
#define MAX_BRANCH_BYTES 16

static uint64_t word_at(const struct compile_watch *watch, uint64_t address)
{
	for (size_t i = 0; i < WATCHED_RANGES && address % WORD_BYTES == 0; i++)
		if ((address - watch->ranges[i].address) / WORD_BYTES < watch->ranges[i].count)
			return watch->ranges[i].first +
			       (address - watch->ranges[i].address) / WORD_BYTES;
	return NO_WORD;
}

static void set_bit(__u64 *bits, uint64_t word)
{
	if (word != NO_WORD)
		bits[word / 64] |= 1ULL << word % 64;
}

/* As far as there is room. */
static void watch_span(struct compile_watch *watch, uint64_t start, uint64_t end)
{
	start -= start % WORD_BYTES;
	for (size_t i = 0; i < WATCHED_RANGES && start < end; i++) {
		uint64_t page_end = start - start % PAGE_BYTES + PAGE_BYTES;
		uint64_t count =
			((end < page_end ? end : page_end) - start + WORD_BYTES - 1) / WORD_BYTES;

		if (watch->ranges[i].count || count > WATCHED_WORDS - watch->word_count)
			continue;
		watch->ranges[i] = (struct watched_range){ start, watch->word_count, count };
		watch->word_count += count;
		start += count * WORD_BYTES;
	}
}

static bool is_word(const struct counter_source *source)
{
	return source->kind == SOURCE_VARIABLE && !source->location.indirect &&
	       source->location.size == WORD_BYTES;
}

/* The counters that lie in one struct with this one. */
static struct address_range span_around(const struct counter_table *table, uint64_t address)
{
	struct address_range span = { address, address + WORD_BYTES };

	for (size_t i = 0; i < table->count; i++) {
		uint64_t other = table->items[i].location.address;

		if (!is_word(&table->items[i]) || other + 2 * PAGE_BYTES - address > 4 * PAGE_BYTES)
			continue;
		span.start = other < span.start ? other : span.start;
		span.end = other + WORD_BYTES > span.end ? other + WORD_BYTES : span.end;
	}
	return span;
}

static void watch_yjit(struct compile_effects *effects, const struct counter_table *table,
		       const struct yjit_code *code)
{
	struct counter_term code_gc = counter_table__term(table, "code_gc_count");
	struct compile_watch *watch = &effects->watch;

	for (size_t i = 0; i < table->variables.count; i++) {
		const struct last_range *range = &table->variables.ranges[i];

		if (!range->indirect)
			watch_span(watch, range->address + range->offset,
				   range->address + range->offset + range->size);
	}
	if (code_gc.count && is_word(&table->items[code_gc.first])) {
		effects->code_gc_address = table->items[code_gc.first].location.address;
		set_bit(watch->always_sent, word_at(watch, effects->code_gc_address));
	}
	if (!code->found)
		return;
	effects->code = code;
	watch->position_address = code->blocks[0].write_pos.address;
	watch->outlined_address = code->blocks[1].write_pos.address;
	for (size_t i = 0; i < ARRAY_SIZE(code->blocks); i++) {
		set_bit(watch->always_sent, word_at(watch, code->blocks[i].write_pos.address));
		set_bit(watch->always_sent, word_at(watch, code->blocks[i].page_size.address));
		set_bit(watch->always_sent,
			word_at(watch, code->blocks[i].past_page_bytes.address));
	}
}

bool compile_effects__prepare(struct compile_effects *effects, const struct jit_counters *counters,
			      enum watched_jit jit)
{
	const struct counter_table *table =
		jit_counters__table(counters, jit == WATCHED_YJIT ? JIT_YJIT : JIT_ZJIT);
	struct counter_term time = counter_table__term(table, "compile_time_ns");
	struct compile_watch *watch = &effects->watch;
	struct address_range span;
	uint64_t time_word;

	if (!time.count || !is_word(&table->items[time.first]))
		return false;
	span = span_around(table, table->items[time.first].location.address);
	if (jit == WATCHED_YJIT)
		watch_yjit(effects, table, &counters->yjit_code);
	else
		watch_span(watch, span.start - ZJIT_MARGIN_BYTES, span.end + ZJIT_MARGIN_BYTES);
	/* The total of a group of one is that variable too, and comes after it. */
	for (size_t i = table->count; i-- > 0;) {
		uint64_t word = is_word(&table->items[i])
					? word_at(watch, table->items[i].location.address)
					: NO_WORD;

		set_bit(watch->counters, word);
		if (word != NO_WORD)
			effects->counters[word] = &table->items[i];
	}
	time_word = word_at(watch, table->items[time.first].location.address);
	watch->time_word = time_word;
	return time_word != NO_WORD;
}

static const struct word_change *change_at(const struct compile_effects *effects,
					   const struct compile_results_record *results,
					   uint64_t address)
{
	uint64_t word = word_at(&effects->watch, address);

	for (size_t i = 0; i < results->change_count; i++)
		if (results->changes[i].word == word)
			return &results->changes[i];
	return NULL;
}

static int64_t growth_of(const struct compile_effects *effects,
			 const struct compile_results_record *results, const char *name)
{
	for (size_t i = 0; i < results->change_count; i++) {
		const struct word_change *change = &results->changes[i];
		const struct counter_source *counter =
			effects->counters[change->word % WATCHED_WORDS];

		if (counter && strcmp(counter->name, name) == 0)
			return (int64_t)(change->after - change->before);
	}
	return 0;
}

/* A branch that is shortened gives bytes back, so this can be a little below zero. */
static bool yjit_bytes(const struct compile_effects *effects,
		       const struct compile_results_record *results, bool outlined, int64_t *bytes)
{
	const struct code_block *block = &effects->code->blocks[outlined];
	const struct word_change *position = change_at(effects, results, block->write_pos.address);
	const struct word_change *page = change_at(effects, results, block->page_size.address);
	const struct word_change *code_gc = change_at(effects, results, effects->code_gc_address);
	const struct word_change *past =
		change_at(effects, results, block->past_page_bytes.address);

	if (!position || !page || !past || !page->after)
		return false;
	*bytes = (int64_t)(yjit_code__size(position->after, page->after, past->after, outlined) -
			   yjit_code__size(position->before, page->after, past->before, outlined));
	if (position->before / page->after == position->after / page->after ||
	    past->before != past->after ||
	    !yjit_code__size(position->before, page->after, 0, outlined))
		return true;
	/*
	 * YJIT has left a page and not added it to its size. It does so with one that outlined code
	 * filled to the last byte, and with any that it uses again after a code GC.
	 */
	*bytes += (int64_t)page->after / 2;
	return outlined && code_gc && !code_gc->after;
}

static enum compile_outcome outcome_of(const struct compile_effects *effects,
				       enum compile_trigger trigger,
				       const struct compile_results_record *results)
{
	bool failed = !results->result || (results->flags & RESULT_IS_STUB_EXIT);

	/* ZJIT's failures return code too, which exits. It compiles no exception handler. */
	if (results->jit == WATCHED_ZJIT && !growth_of(effects, results, "compiled_iseq_count"))
		failed |= trigger == COMPILE_TRIGGER_EXCEPTION ||
			  growth_of(effects, results, "failed_iseq_count") ||
			  !growth_of(effects, results, "compile_time_ns");
	return failed ? COMPILE_OUTCOME_FAILED : COMPILE_OUTCOME_COMPILED;
}

/*
 * The probes are outside the VM's lock, so a Ractor that waits for it sees the changes of the one
 * that holds it. Compile time never falls, which tells that they overlapped.
 */
static void separate(const struct compile_effects *effects, struct compile_results_record *results,
		     struct latest_words *latest)
{
	bool overlaps = false;

	for (size_t i = 0; i < results->change_count; i++)
		if (results->changes[i].word == effects->watch.time_word)
			overlaps = results->changes[i].before <
				   latest->words[effects->watch.time_word];
	for (size_t i = 0; i < results->change_count; i++) {
		struct word_change *change = &results->changes[i];
		uint64_t *reported = &latest->words[change->word % WATCHED_WORDS];

		if (overlaps && change->before <= change->after && change->after <= *reported) {
			change->before = change->after;
			continue;
		}
		if (overlaps && change->before < *reported && *reported < change->after)
			change->before = *reported;
		*reported = change->after;
	}
}

struct compile_measures compile_effects__measure(const struct compile_effects *effects,
						 enum compile_trigger trigger,
						 struct compile_results_record *results,
						 struct latest_words *latest)
{
	const struct word_change *position = change_at(effects, results, results->position_address);
	const struct word_change *code_gc = change_at(effects, results, effects->code_gc_address);
	struct compile_measures measures = { .outcome = outcome_of(effects, trigger, results) };
	int64_t time_ns;

	if (results->flags & RESULT_WORDS_UNKNOWN)
		return measures;
	measures.code_gc_before =
		code_gc && code_gc->before > latest->words[code_gc->word % WATCHED_WORDS];
	separate(effects, results, latest);
	measures.code_gc_during = code_gc && code_gc->after != code_gc->before;
	time_ns = growth_of(effects, results, "compile_time_ns") - (int64_t)results->probe_ns;
	measures.has_counters = true;
	measures.blocks = growth_of(effects, results, "compiled_block_count");
	measures.branches = growth_of(effects, results, "compiled_branch_count");
	measures.time_ns = time_ns > 0 ? time_ns : 0;
	/* The write positions have started again. */
	if (measures.code_gc_during)
		return measures;
	if (position) {
		uint64_t back = (position->before - results->result) % PAGE_BYTES;
		bool reuses_branch = measures.outcome == COMPILE_OUTCOME_COMPILED &&
				     trigger == COMPILE_TRIGGER_BRANCH &&
				     back <= MAX_BRANCH_BYTES &&
				     growth_of(effects, results, "compiled_block_count");

		measures.code =
			(struct address_range){ position->before - (reuses_branch ? back : 0),
						position->after };
	}
	if (results->jit == WATCHED_ZJIT) {
		measures.has_bytes = results->position_address;
		measures.inline_bytes = (int64_t)(measures.code.end - measures.code.start);
	} else {
		measures.has_bytes = effects->code &&
				     yjit_bytes(effects, results, false, &measures.inline_bytes) &&
				     yjit_bytes(effects, results, true, &measures.outlined_bytes);
		if (!measures.has_bytes)
			measures.inline_bytes = measures.outlined_bytes = 0;
	}
	return measures;
}
