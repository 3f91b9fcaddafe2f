#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "ruby/gc/heap_growth.h"

#define READINGS 7

/* Of one class, whose old objects are given in tens. */
static struct class_growth growth_of(const uint64_t *old, const uint64_t *majors, uint64_t gcs,
				     bool *is_between_major_gcs)
{
	struct heap_history history = { 0 };
	struct class_growth found = { .change = INT64_MIN };
	struct heap_growth growth;

	for (size_t i = 0; i < READINGS; i++) {
		struct heap_classes classes = {
			.items = COPY_OF((struct heap_class){ xstrdup("Cart"), 10 * old[i],
							      .old = 10 * old[i] }),
			.count = 1,
			.gc_count = i * gcs,
			.major_gc_count = majors[i],
		};

		heap_history__add(&history, (struct heap_reading){ classes, i });
	}
	growth = heap_growth__of(&history);
	if (growth.count)
		found = growth.items[0];
	*is_between_major_gcs = growth.is_between_major_gcs;
	free(growth.items);
	heap_history__free(&history);
	return found;
}

#define SERIES(...) ((const uint64_t[READINGS]){ __VA_ARGS__ })

static void a_leak_grows_and_a_cache_that_fills_does_not(void **state)
{
	bool between;

	(void)state;
	assert_true(growth_of(SERIES(0, 50, 100, 150, 200, 250, 300), SERIES(0), 9, &between)
			    .is_steady);
	assert_false(between);
	assert_false(growth_of(SERIES(0, 800, 900, 950, 970, 980, 985), SERIES(0), 9, &between)
			     .is_steady);
	assert_false(growth_of(SERIES(0, 0, 0, 0, 0, 900, 900), SERIES(0), 9, &between).is_steady);
}

static void garbage_that_each_major_gc_frees_is_no_growth(void **state)
{
	bool between;
	struct class_growth growth = growth_of(SERIES(500, 10, 900, 10, 900, 10, 1800),
					       SERIES(0, 1, 1, 2, 2, 3, 3), 9, &between);

	(void)state;
	assert_true(between);
	assert_int_equal(growth.change, 0);
}

static void garbage_since_each_major_gc_that_rises_by_chance_is_no_leak(void **state)
{
	const uint64_t *majors = SERIES(0, 1, 1, 2, 2, 3, 3);
	bool between;

	(void)state;
	assert_true(growth_of(SERIES(500, 10, 400, 50, 450, 90, 480), majors, 9, &between)
			    .may_be_garbage);
	assert_true(
		growth_of(SERIES(0, 100, 200, 300, 400, 500, 600), majors, 9, &between).is_steady);
	assert_true(between);
}

static void one_jump_between_major_gcs_is_no_growth(void **state)
{
	bool between;

	(void)state;
	assert_false(growth_of(SERIES(0, 10, 10, 11, 11, 5000, 5000), SERIES(0, 1, 1, 2, 2, 3, 3),
			       9, &between)
			     .is_steady);
}

static void growth_that_the_next_major_gc_frees_is_no_leak(void **state)
{
	const uint64_t *majors = SERIES(0, 0, 0, 0, 0, 1, 1);
	bool between;

	(void)state;
	assert_false(growth_of(SERIES(0, 100, 200, 300, 400, 9, 9), majors, 9, &between).is_steady);
	assert_true(
		growth_of(SERIES(0, 100, 200, 300, 400, 500, 600), majors, 9, &between).is_steady);
}

static void a_leak_shows_though_few_steps_have_a_gc(void **state)
{
	struct heap_history history = { 0 };
	struct heap_growth growth;

	(void)state;
	for (uint64_t i = 0; i < 13; i++) {
		struct heap_class cart = { xstrdup("Cart"), 1000 * i, .old = 3000 * (i / 3) };

		heap_history__add(
			&history,
			(struct heap_reading){
				{ .items = COPY_OF(cart), .count = 1, .gc_count = i / 3 }, i });
	}
	growth = heap_growth__of(&history);
	assert_true(growth.items[0].is_steady);
	free(growth.items);
	heap_history__free(&history);
}

static void early_major_gcs_do_not_hide_a_leak(void **state)
{
	bool between;
	struct class_growth growth = growth_of(SERIES(9000, 200, 200, 300, 400, 500, 600),
					       SERIES(0, 1, 2, 2, 2, 2, 2), 9, &between);

	(void)state;
	assert_true(growth.is_steady);
	assert_int_equal(growth.change, 4000);
}

static void without_gcs_nothing_is_known(void **state)
{
	bool between;

	(void)state;
	assert_true(growth_of(SERIES(0), SERIES(0), 0, &between).change == INT64_MIN);
}

/* As the clean shop's Strings went, until a major GC freed them. */
static void garbage_that_grows_old_in_bursts_is_no_growth(void **state)
{
	bool between;
	struct class_growth growth =
		growth_of(SERIES(0, 2, 3, 40, 41, 95, 181), SERIES(0), 80, &between);

	(void)state;
	assert_false(growth.is_steady);
	assert_false(growth.may_be_garbage);
}

/* Each step has 10 GCs and 100 requests, of which `long_ones` outlast three. */
static struct heap_classes heap_of_requests(uint64_t step, uint64_t long_ones, bool leaks)
{
	struct heap_classes classes = { .gc_count = 10 * step };
	uint64_t held = step * long_ones, young = 5 + long_ones / 5, kept = leaks ? 100 * step : 0;

	for (int i = 0; i < 40; i++)
		ARRAY_PUSH(
			classes.items, classes.count, classes.capacity,
			(struct heap_class){ xasprintf("Part%d", i), held + young, .old = held });
	ARRAY_PUSH(classes.items, classes.count, classes.capacity,
		   (struct heap_class){ xstrdup("String"), 100 * held + 5000, .old = 100 * held });
	ARRAY_PUSH(classes.items, classes.count, classes.capacity,
		   (struct heap_class){ xstrdup("Visit"), kept + 25, .old = kept });
	return classes;
}

static void check_verdicts(uint64_t long_ones, bool leaks, const char *first, bool is_steady)
{
	struct heap_history history = { 0 };
	struct heap_growth growth;

	for (size_t i = 0; i < READINGS; i++)
		heap_history__add(&history, (struct heap_reading){
						    heap_of_requests(i, long_ones, leaks), i });
	growth = heap_growth__of(&history);
	assert_string_equal(growth.items[0].name, first);
	assert_int_equal(growth.items[0].is_steady, is_steady);
	assert_int_equal(growth.items[0].may_be_garbage, !is_steady);
	assert_false(growth.items[1].is_steady);
	free(growth.items);
	heap_history__free(&history);
}

static void the_garbage_of_long_requests_is_no_leak_and_hides_no_class_that_stays(void **state)
{
	(void)state;
	check_verdicts(5, false, "String", false);
	check_verdicts(5, true, "Visit", true);
	check_verdicts(100, true, "String", false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_leak_grows_and_a_cache_that_fills_does_not),
		cmocka_unit_test(garbage_that_each_major_gc_frees_is_no_growth),
		cmocka_unit_test(garbage_since_each_major_gc_that_rises_by_chance_is_no_leak),
		cmocka_unit_test(one_jump_between_major_gcs_is_no_growth),
		cmocka_unit_test(growth_that_the_next_major_gc_frees_is_no_leak),
		cmocka_unit_test(a_leak_shows_though_few_steps_have_a_gc),
		cmocka_unit_test(early_major_gcs_do_not_hide_a_leak),
		cmocka_unit_test(without_gcs_nothing_is_known),
		cmocka_unit_test(garbage_that_grows_old_in_bursts_is_no_growth),
		cmocka_unit_test(
			the_garbage_of_long_requests_is_no_leak_and_hides_no_class_that_stays),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
