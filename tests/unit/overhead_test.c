#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "trace/kernel/own_cost.h"
#include "util/clock.h"

#define BUDGET 0.01

/* The probes' part, in percent, after `seconds` in each of which that much was traced and spent. */
static int part_after(struct overhead *overhead, int seconds, uint64_t traced_ms, uint64_t spent_ms)
{
	double part = 0;

	if (!overhead->last.wall_ns)
		overhead__update(overhead, (struct overhead_clocks){ NS_PER_S, NS_PER_S, 0 },
				 BUDGET);
	while (seconds--) {
		struct overhead_clocks now = overhead->last;

		now.wall_ns += NS_PER_S;
		now.spent_ns += spent_ms * NS_PER_MS;
		now.traced_ns += traced_ms * NS_PER_MS;
		part = overhead__update(overhead, now, BUDGET);
	}
	return (int)lround(part * 100);
}

static void the_probes_get_what_is_left_and_start_up_is_not_counted(void **state)
{
	(void)state;
	assert_int_equal(part_after(&(struct overhead){ 0 }, 30, 1000, 7), 30);
	assert_int_equal(part_after(&(struct overhead){ 0 }, 5, 4000, 8), 80);
}

static void the_dear_first_seconds_do_not_starve_them(void **state)
{
	(void)state;
	assert_in_range(part_after(&(struct overhead){ 0 }, 2, 1000, 10), 20, 35);
	assert_int_equal(part_after(&(struct overhead){ 0 }, 10, 1000, 10), 5);
}

static void with_nothing_traced_they_keep_their_first_part(void **state)
{
	(void)state;
	assert_int_equal(part_after(&(struct overhead){ 0 }, 5, 0, 2), 35);
}

static void their_least_part_is_larger_on_a_quiet_host(void **state)
{
	(void)state;
	assert_int_equal(part_after(&(struct overhead){ 0 }, 5, 4000, 80), 5);
	assert_int_equal(part_after(&(struct overhead){ 0 }, 5, 1000, 20), 5);
	assert_int_equal(part_after(&(struct overhead){ 0 }, 5, 500, 20), 10);
	assert_int_equal(part_after(&(struct overhead){ 0 }, 5, 10, 20), 15);
}

static void a_dear_spell_fades(void **state)
{
	struct overhead overhead = { 0 };

	(void)state;
	assert_int_equal(part_after(&overhead, 10, 1000, 30), 5);
	assert_int_equal(part_after(&overhead, 2, 1000, 4), 5);
	assert_int_equal(part_after(&overhead, 60, 1000, 4), 60);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_probes_get_what_is_left_and_start_up_is_not_counted),
		cmocka_unit_test(the_dear_first_seconds_do_not_starve_them),
		cmocka_unit_test(with_nothing_traced_they_keep_their_first_part),
		cmocka_unit_test(their_least_part_is_larger_on_a_quiet_host),
		cmocka_unit_test(a_dear_spell_fades),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
