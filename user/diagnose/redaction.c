#include "diagnose/redaction.h"

#include <stdlib.h>

#include "diagnose/reproducer.h"

/* In cells read, over all runs. The tracer waits meanwhile. */
#define MAX_WORK (100 << 20)
#define WORK_OF_A_RUN 500
#define PAGE_SHIFT 12
#define ADDRESS_BITS 47
#define MAX_TESTED_BITS 16

/* In a path, in place of an address. Which address failed must not matter: it may be data. */
#define STEP_FAILED UINT64_MAX
#define STEP_EMPTY (UINT64_MAX - 1)

struct redaction {
	struct evidence *evidence;
	uint64_t work;

	/* Of the first run. */
	struct error outcome;
	uint64_t *path;
	size_t step_count, step_capacity;
	struct number_map pages;
	bool lacked; /* it read something that the failure itself had not */

	/* Of the current one. */
	size_t step;
	bool diverged;
};

static uint64_t take_step(struct redaction *redaction, uint64_t address, void *to, size_t size)
{
	bool known = sparse_memory__read(&redaction->evidence->memory, address, to, size);

	redaction->work += 1 + (known ? size / CELL_BYTES : 0);
	if (!size)
		return STEP_EMPTY;
	return known ? address : STEP_FAILED;
}

static bool read_first(void *context, uint64_t address, void *to, size_t size)
{
	struct redaction *redaction = context;
	uint64_t step = take_step(redaction, address, to, size);

	ARRAY_PUSH(redaction->path, redaction->step_count, redaction->step_capacity, step);
	if (step == address)
		number_map__set(&redaction->pages, address >> PAGE_SHIFT, 1);
	if (step == STEP_FAILED)
		redaction->lacked |=
			!sparse_memory__has_hole(&redaction->evidence->memory, address);
	return step != STEP_FAILED;
}

/* An empty read passes for any, so that a string can lose its length and its address. */
static bool read_again(void *context, uint64_t address, void *to, size_t size)
{
	struct redaction *redaction = context;
	uint64_t step;

	redaction->diverged |= redaction->step == redaction->step_count;
	if (redaction->diverged)
		return false;
	step = take_step(redaction, address, to, size);
	redaction->diverged = step != redaction->path[redaction->step++] && step != STEP_EMPTY;
	return step != STEP_FAILED;
}

static bool runs_the_same(struct redaction *redaction)
{
	struct error outcome;

	redaction->work += WORK_OF_A_RUN;
	if (redaction->work > MAX_WORK)
		return false;
	redaction->step = 0;
	redaction->diverged = false;
	reproducer__run(redaction->evidence, (struct memory){ read_again, redaction }, &outcome);
	return !redaction->diverged && redaction->step == redaction->step_count &&
	       strcmp(outcome.what, redaction->outcome.what) == 0;
}

static bool try_value(struct redaction *redaction, struct cell *cell, uint64_t value)
{
	uint64_t before = cell->value;

	cell->value = value;
	if (runs_the_same(redaction))
		return true;
	cell->value = before;
	return false;
}

static bool points_at_what_was_read(const struct redaction *redaction, uint64_t value)
{
	return number_map__get(&redaction->pages, value >> PAGE_SHIFT) ||
	       number_map__get(&redaction->pages, (value >> PAGE_SHIFT) + 1);
}

/* For a cell that cannot be zero. */
static void reduce_cell(struct redaction *redaction, struct cell *cell)
{
	if (points_at_what_was_read(redaction, cell->value) ||
	    (cell->known == UINT8_MAX && try_value(redaction, cell, DEAD_POINTER)))
		return;
	for (uint64_t bit = 1ULL << 63; bit; bit >>= 1)
		if (cell->value & bit)
			try_value(redaction, cell, cell->value & ~bit);
}

static bool try_zeros(struct redaction *redaction, struct cell *cells, size_t count)
{
	__cleanup(cleanup_free) uint64_t *before = xcalloc(count, sizeof(*before));
	uint64_t any = 0;

	for (size_t i = 0; i < count; i++) {
		any |= before[i] = cells[i].value;
		cells[i].value = 0;
	}
	if (!any || runs_the_same(redaction))
		return true;
	for (size_t i = 0; i < count; i++)
		cells[i].value = before[i];
	return false;
}

/* Long runs of cells decide nothing, so it tries more at once for as long as that works. */
static void reduce(struct redaction *redaction)
{
	struct sparse_memory *memory = &redaction->evidence->memory;

	for (size_t at = 0, count = 1; at < memory->cell_count && redaction->work <= MAX_WORK;) {
		if (count > memory->cell_count - at)
			count = memory->cell_count - at;
		if (try_zeros(redaction, &memory->cells[at], count)) {
			at += count;
			count *= 2;
		} else if (count > 1) {
			count = 1;
		} else {
			reduce_cell(redaction, &memory->cells[at++]);
		}
	}
}

/* Two words that are only compared with each other hold each other's bits in place. */
static bool may_be_data(uint64_t value)
{
	bool is_negative_offset = (int64_t)value < 0 && (int64_t)value >= INT32_MIN;

	return value >> ADDRESS_BITS && !is_negative_offset &&
	       __builtin_popcountll(value) > MAX_TESTED_BITS;
}

struct copier {
	struct sparse_memory *from, to;
	bool with_holes;
};

static bool read_and_copy(void *context, uint64_t address, void *to, size_t size)
{
	struct copier *copier = context;
	bool known = sparse_memory__read(copier->from, address, to, size);

	if (known)
		sparse_memory__add(&copier->to, address, to, size);
	else if (copier->with_holes)
		sparse_memory__add_hole(&copier->to, address);
	return known;
}

/* The holes are made anew too, since their addresses came from the values. */
static void keep_what_is_read(struct evidence *evidence, bool with_holes)
{
	struct copier copier = { .from = &evidence->memory, .with_holes = with_holes };
	struct error outcome;

	reproducer__run(evidence, (struct memory){ read_and_copy, &copier }, &outcome);
	sparse_memory__free(&evidence->memory);
	evidence->memory = copier.to;
}

bool redaction__apply(struct evidence *evidence)
{
	struct redaction redaction = { .evidence = evidence };
	struct sparse_memory *memory = &evidence->memory;

	reproducer__run(evidence, (struct memory){ read_first, &redaction }, &redaction.outcome);
	reduce(&redaction);
	free(redaction.path);
	number_map__free(&redaction.pages);
	if (redaction.work > MAX_WORK)
		return false;
	for (size_t i = 0; i < memory->cell_count; i++)
		if (may_be_data(memory->cells[i].value))
			memory->cells[i].value = 0;
	keep_what_is_read(evidence, !redaction.lacked);
	return true;
}
