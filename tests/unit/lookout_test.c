#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "trace/lookout.h"

#define START_NS (1000 * NS_PER_S)

static struct shared_state shared;

static void without_an_exec_it_sleeps_until_one(void **state)
{
	struct lookout lookout = { .execs = shared.execs };

	(void)state;
	assert_int_equal(lookout__plan(&lookout, &shared, START_NS), UINT64_MAX);
	assert_true(shared.wake_at_exec);
}

static void after_an_exec_it_looks_soon_and_then_ever_more_slowly(void **state)
{
	struct lookout lookout = { .execs = shared.execs++ };
	uint64_t now = START_NS, next = lookout__plan(&lookout, &shared, now), step = 0;

	(void)state;
	assert_in_range(next - now, 1, 2 * NS_PER_MS);
	for (; next != UINT64_MAX; next = lookout__plan(&lookout, &shared, now)) {
		assert_true(next - now > step);
		step = next - now;
		now = next;
	}
	assert_in_range(now - START_NS, 200 * NS_PER_MS, NS_PER_S);
	assert_true(shared.wake_at_exec);
}

static void endless_execs_get_few_looks_and_none_waits_long(void **state)
{
	struct lookout lookout = { 0 };
	uint64_t now = START_NS, looks = 0;

	(void)state;
	for (; now < START_NS + 100 * NS_PER_S; looks++) {
		uint64_t next;

		shared.execs++;
		next = lookout__plan(&lookout, &shared, now);
		assert_in_range(next - now, 1, 25 * NS_PER_MS);
		assert_false(shared.wake_at_exec);
		now = next;
	}
	assert_in_range(looks, 4000, 4200);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(without_an_exec_it_sleeps_until_one),
		cmocka_unit_test(after_an_exec_it_looks_soon_and_then_ever_more_slowly),
		cmocka_unit_test(endless_execs_get_few_looks_and_none_waits_long),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
