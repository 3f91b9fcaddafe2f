#include <fnmatch.h>

#include "event_support.h"
#include "host/perf_events.h"
#include "util/names/method_filter.h"

static bool picks(const char *text, const char *label, const char *path)
{
	__cleanup(method_filter__free) struct method_filter filter = { 0 };
	struct error error;

	assert_int_equal(method_filter__parse(&filter, text, &error), 0);
	return method_filter__matches(&filter, label, path, NULL);
}

static void test_a_glob_picks_by_name_or_by_the_end_of_a_path(void **state)
{
	(void)state;
	assert_true(picks("Cart#*", "block (2 levels) in Cart#total", "/app/cart.rb"));
	assert_true(picks("*#[]=", "Cart#[]=", ""));
	assert_true(picks("app/*.rb", "Cart#total", "/srv/app/cart.rb"));
	assert_false(picks("art.rb", "Cart#total", "/srv/app/cart.rb"));
	assert_false(picks("Cart#*", "Shop::Cart#total", "/app/cart.rb"));
}

static void test_an_exclusion_wins_wherever_it_stands_and_alone_leaves_the_rest(void **state)
{
	(void)state;
	assert_false(picks("~*#total, Cart#*,", "Cart#total", ""));
	assert_true(picks(" ~ *#total , Cart#* ", "Cart#price", ""));
	assert_true(picks("~*/gems/*", "Cart#price", "/app/cart.rb"));
	assert_false(picks("~*/gems/*", "Rack#call", "/usr/gems/rack.rb"));
}

static void random_word(char word[static 8], const char *letters, unsigned short seed[3])
{
	size_t length = 1 + nrand48(seed) % 6;

	for (size_t i = 0; i < length; i++)
		word[i] = letters[nrand48(seed) % strlen(letters)];
	word[length] = '\0';
}

static void test_random_globs_match_as_fnmatch_does(void **state)
{
	unsigned short seed[3] = { 5 };
	char glob[8], label[8];

	(void)state;
	for (int i = 0; i < 20000; i++) {
		random_word(glob, "ab*?", seed);
		random_word(label, "ab*", seed);
		assert_int_equal(picks(glob, label, label), fnmatch(glob, label, 0) == 0);
	}
}

static void test_events_are_named_in_any_case_once_each_and_up_to_a_limit(void **state)
{
	struct perf_event_list list = { 0 }, many = { 0 };
	struct error error;

	(void)state;
	assert_int_equal(
		perf_event_list__parse(&list, "papi_tot_ins, instructions,PAPI_TOT_INS,", &error),
		0);
	assert_int_equal(list.count, 2);
	assert_string_equal(list.events[0].name, "PAPI_TOT_INS");
	assert_int_equal(list.events[0].config, list.events[1].config);
	assert_true(
		perf_event_list__parse(&many,
				       "cs,faults,cycles,branches,ref-cycles,cpu-clock,task-clock,"
				       "minor-faults,major-faults",
				       &error) < 0);
	assert_string_equal(error.what, "there can be at most 8 events");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_glob_picks_by_name_or_by_the_end_of_a_path),
		cmocka_unit_test(
			test_an_exclusion_wins_wherever_it_stands_and_alone_leaves_the_rest),
		cmocka_unit_test(test_random_globs_match_as_fnmatch_does),
		cmocka_unit_test(test_events_are_named_in_any_case_once_each_and_up_to_a_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
