#include "event_support.h"
#include "trace/features/exits/site_choice.h"

#define SELDOM_WATCHED 0.01

static bool learn(struct site_chooser *chooser, enum window_kind kind, double ns_per_exit)
{
	return site_chooser__learn(chooser, (struct window_traps){ kind, 100 * ns_per_exit, 100 },
				   SELDOM_WATCHED);
}

static void emulated_sites_are_kept_only_while_they_are_clearly_cheaper(void **state)
{
	struct site_chooser chooser = { 0 };

	(void)state;
	assert_true(learn(&chooser, WINDOW_SAMPLE, 5000));
	assert_int_equal(site_chooser__for(&chooser, WINDOW_TRIAL), SITES_EMULATED);
	learn(&chooser, WINDOW_TRIAL, 4500);
	assert_int_equal(site_chooser__for(&chooser, WINDOW_SAMPLE), SITES_RARELY_HIT);
	learn(&chooser, WINDOW_TRIAL, 1200);
	assert_int_equal(site_chooser__for(&chooser, WINDOW_SAMPLE), SITES_EMULATED);
	learn(&chooser, WINDOW_SAMPLE, 50000);
	assert_int_equal(site_chooser__for(&chooser, WINDOW_SAMPLE), SITES_RARELY_HIT);
}

static void trials_are_rare_and_only_where_windows_are_short(void **state)
{
	struct site_chooser chooser = { 0 };
	int trials = 0;

	(void)state;
	assert_false(site_chooser__learn(&chooser, (struct window_traps){ WINDOW_SAMPLE, 5e5, 100 },
					 0.2));
	assert_false(site_chooser__learn(&chooser, (struct window_traps){ WINDOW_SAMPLE, 5e5, 1 },
					 SELDOM_WATCHED));
	for (int i = 0; i < 160; i++)
		trials += learn(&chooser, WINDOW_SAMPLE, 5000);
	assert_int_equal(trials, 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(emulated_sites_are_kept_only_while_they_are_clearly_cheaper),
		cmocka_unit_test(trials_are_rare_and_only_where_windows_are_short),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
