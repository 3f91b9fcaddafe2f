#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "map_entries.h"
#include "trace/features/waits/switch_load.h"
#include "util/common.h"

#define CPUS 64

struct host {
	struct switch_load load;
	uint64_t switches[CPUS], now;
};

/* The hook rests, and then sees the first `busy` CPUs switch `rate` times a second each. */
static unsigned int watch(struct host *host, uint64_t rest_ms, uint64_t on_ms, size_t busy,
			  uint64_t rate)
{
	uint64_t on_ns = host->now + rest_ms * NS_PER_MS;

	host->now = on_ns + on_ms * NS_PER_MS;
	for (size_t i = 0; i < busy; i++)
		host->switches[i] += rate * on_ms / 1000;
	return switch_load__update(&host->load, host->switches, CPUS, on_ns, host->now);
}

static void many_busy_cpus_and_short_bursts_leave_the_hook_on(void **state)
{
	struct host host = { .load.budget = 0.01 };

	(void)state;
	for (int i = 0; i < 100; i++)
		assert_int_equal(watch(&host, 0, 100, CPUS, 39000), 1);
	for (int i = 0; i < 100; i++)
		assert_int_equal(watch(&host, 0, 100, 1, i % 10 ? 1000 : 150000), 1);
}

static void one_cpu_in_a_storm_has_it_rest_until_that_is_over(void **state)
{
	struct host host = { .load.budget = 0.01 };

	(void)state;
	assert_int_equal(watch(&host, 0, 100, 1, 290000), 15);
	for (int i = 0; i < 100; i++)
		assert_int_equal(watch(&host, 140, 20, 1, 290000), 15);
	assert_int_equal(watch(&host, 140, 20, 1, 0), 8);
	assert_int_equal(watch(&host, 140, 20, 1, 0), 4);
	assert_int_equal(watch(&host, 60, 20, 1, 0), 1);
	assert_int_equal(watch(&host, 0, 100, 1, 50000), 1);
}

static void a_larger_budget_pays_for_more_switches(void **state)
{
	struct host host = { .load.budget = 0.1 };

	(void)state;
	for (int i = 0; i < 100; i++)
		assert_int_equal(watch(&host, 0, 100, 1, 300000), 1);
}

static void a_window_that_ends_late_stands_for_no_more_than_its_rest(void **state)
{
	const struct wait_window window = { .from_ns = 700, .until_ns = 800, .unwatched = 7 };

	(void)state;
	assert_int_equal(weighted_wait_ns(&window, 0, 700), 0);
	assert_int_equal(weighted_wait_ns(&window, 0, 800), 800);
	assert_int_equal(weighted_wait_ns(&window, 0, 5000), 5000);
	assert_int_equal(weighted_wait_ns(&window, 790, 810), 90);
	assert_int_equal(weighted_wait_ns(&(struct wait_window){ 0 }, 30, 50), 20);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(many_busy_cpus_and_short_bursts_leave_the_hook_on),
		cmocka_unit_test(one_cpu_in_a_storm_has_it_rest_until_that_is_over),
		cmocka_unit_test(a_larger_budget_pays_for_more_switches),
		cmocka_unit_test(a_window_that_ends_late_stands_for_no_more_than_its_rest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
