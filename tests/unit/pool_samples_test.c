#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "trace/features/allocations/pool_samples.h"

#define MOST_SITES 1000
#define MOST_PAGES 45
#define OBJECTS 1e6

struct division {
	double of_site[MOST_SITES], variance[MOST_SITES], hidden, sum;
};

/*
 * A loop of `period` steps, with `run` in a row at each site, whose pages have these numbers of
 * slots, in turn. Half way through, something else allocates `strays` objects.
 */
static struct division divide_runs(uint64_t period, uint64_t run, const uint64_t *pages,
				   size_t page_count, uint64_t strays)
{
	struct pool_samples samples = { 0 };
	struct division division = { 0 };
	struct pool_parts parts;
	uint64_t number = 0;

	for (size_t i = 0; i < 500; i++) {
		number += pages[i % page_count];
		pool_samples__add(&samples, &(struct allocation_record){
						    .weight = pages[i % page_count],
						    .number = number + (i >= 250) * strays,
						    .key.stack = number % period / run });
	}
	parts = pool_samples__divide(&samples, OBJECTS);
	for (const struct pool_part *part = parts.items; part < parts.items + parts.count; part++) {
		division.sum += part->objects;
		division.hidden += part->is_hidden ? part->objects : 0;
		if (!part->sample)
			continue;
		division.of_site[part->sample->key.stack] += part->objects;
		division.variance[part->sample->key.stack] += part->variance;
	}
	free(parts.items);
	pool_samples__free(&samples);
	assert_float_equal(division.sum, OBJECTS, 1);
	return division;
}

static struct division divide_loop(uint64_t period, const uint64_t *pages, size_t page_count,
				   uint64_t strays)
{
	return divide_runs(period, 1, pages, page_count, strays);
}

/* Each GC comes at the same step of the loop, after `count` pages. */
static struct division divide_between_gcs(uint64_t run, size_t count)
{
	uint64_t period = 3 * run + 1, pages[MOST_PAGES];

	for (size_t i = 0; i < count; i++)
		pages[i] = 1637;
	pages[0] -= count * 1637 % period;
	return divide_runs(period, run, pages, count, 0);
}

static void a_long_loop_that_shows_few_steps_hides_the_others(void **state)
{
	(void)state;
	assert_float_equal(divide_between_gcs(50, 21).hidden, OBJECTS * (151 - 21) / 151, 1);
}

static void unseen_steps_among_many_seen_go_to_their_neighbours(void **state)
{
	struct division division = divide_between_gcs(20, 35);

	(void)state;
	for (size_t site = 0; site < 3; site++)
		assert_float_equal(division.of_site[site], OBJECTS * 20 / 61, OBJECTS * 1.5 / 61);
}

static void steps_that_are_seen_unevenly_get_equal_parts(void **state)
{
	/* Seven of nine pages begin at the same step. */
	static const uint64_t pages[] = { 1638, 1638, 1638, 1638, 1638, 1638, 1637, 1637, 1637 };
	struct division division = divide_loop(3, pages, ARRAY_SIZE(pages), 0);

	(void)state;
	for (size_t site = 0; site < 3; site++)
		assert_float_equal(division.of_site[site], OBJECTS / 3, 1);
}

static void stray_objects_do_not_swap_the_sites(void **state)
{
	static const uint64_t pages[] = { 1638, 1638, 1638, 1638, 1638, 1638, 1637, 1637, 1637 };
	struct division division = divide_loop(3, pages, ARRAY_SIZE(pages), 1);

	(void)state;
	for (size_t site = 0; site < 3; site++)
		assert_float_equal(division.of_site[site], OBJECTS / 3, 1);
}

static void a_step_that_is_never_seen_goes_to_no_site(void **state)
{
	static const uint64_t pages[] = { 1637, 1636 };
	struct division division = divide_loop(3, pages, ARRAY_SIZE(pages), 0);

	(void)state;
	assert_float_equal(division.hidden, OBJECTS / 3, 1);
	assert_float_equal(division.of_site[0], OBJECTS / 3, 1);
}

static void a_loop_that_always_shows_one_step_is_not_taken_for_that_step(void **state)
{
	static const uint64_t pages[] = { 102, 100 };
	struct division division = divide_loop(2, pages, ARRAY_SIZE(pages), 0);

	(void)state;
	assert_float_equal(division.of_site[0], OBJECTS / 2, 1);
	assert_float_equal(division.hidden, OBJECTS / 2, 1);
}

static void many_sites_keep_their_weights_and_hide_nothing(void **state)
{
	static const uint64_t pages[] = { 1637, 1000, 31 };
	struct division division = divide_loop(997, pages, ARRAY_SIZE(pages), 0);

	(void)state;
	assert_float_equal(division.hidden, 0, 0);
	assert_true(division.of_site[1637 % 997] > 20 * division.of_site[2668 % 997]);
	assert_true(division.variance[1637 % 997] > 0);
}

static void objects_without_any_sample_go_to_no_site(void **state)
{
	struct pool_samples samples = { 0 };
	struct pool_parts parts = pool_samples__divide(&samples, 70);

	(void)state;
	assert_int_equal(parts.count, 1);
	assert_null(parts.items[0].sample);
	assert_false(parts.items[0].is_hidden);
	assert_float_equal(parts.items[0].objects, 70, 0);
	free(parts.items);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(steps_that_are_seen_unevenly_get_equal_parts),
		cmocka_unit_test(a_long_loop_that_shows_few_steps_hides_the_others),
		cmocka_unit_test(unseen_steps_among_many_seen_go_to_their_neighbours),
		cmocka_unit_test(stray_objects_do_not_swap_the_sites),
		cmocka_unit_test(a_step_that_is_never_seen_goes_to_no_site),
		cmocka_unit_test(a_loop_that_always_shows_one_step_is_not_taken_for_that_step),
		cmocka_unit_test(many_sites_keep_their_weights_and_hide_nothing),
		cmocka_unit_test(objects_without_any_sample_go_to_no_site),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
