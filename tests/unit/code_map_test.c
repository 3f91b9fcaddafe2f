#include "trace/features/compiles/code_map.h"

#include "event_support.h"

static void test_later_code_takes_the_end_of_what_came_before(void **state)
{
	struct code_map *map = code_map__new(NULL);

	(void)state;
	code_map__add(map, (struct address_range){ 100, 200 }, 1);
	code_map__add(map, (struct address_range){ 195, 300 }, 0);
	code_map__add(map, (struct address_range){ 300, 400 }, 2);
	assert_int_equal(code_map__find(map, 99), 0);
	assert_int_equal(code_map__find(map, 194), 1);
	assert_int_equal(code_map__find(map, 195), 0);
	assert_int_equal(code_map__find(map, 300), 2);
	assert_int_equal(code_map__find(map, 400), 0);
	code_map__release(map);
}

static void test_a_fork_has_only_what_its_parent_had_and_outlives_it(void **state)
{
	struct code_map *parent = code_map__new(NULL), *child;

	(void)state;
	code_map__add(parent, (struct address_range){ 100, 200 }, 1);
	child = code_map__new(parent);
	code_map__add(parent, (struct address_range){ 200, 400 }, 2);
	code_map__add(child, (struct address_range){ 300, 350 }, 3);
	code_map__release(parent);
	assert_int_equal(code_map__find(child, 150), 1);
	assert_int_equal(code_map__find(child, 250), 0);
	assert_int_equal(code_map__find(child, 320), 3);
	code_map__release(child);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_later_code_takes_the_end_of_what_came_before),
		cmocka_unit_test(test_a_fork_has_only_what_its_parent_had_and_outlives_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
