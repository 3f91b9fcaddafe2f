#include "history/series.h"

#include "event_support.h"
#include "history/series_writer.h"

static void test_a_date_is_a_real_day_with_its_year_first(void **state)
{
	static const char *const wrong[] = { "",	   "2026122",	  "20260230", "25-12-2026",
					     "2026-12/25", "2026-12-25x", "2026-12" };

	(void)state;
	assert_int_equal(history_date__parse("2028-2-29"), 20280229);
	assert_int_equal(history_date__parse("2026/12/25"), 20261225);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_int_equal(history_date__parse(wrong[i]), 0);
}

static void test_aliases_cannot_stand_for_without_end(void **state)
{
	__cleanup(series__free) struct series series = { 0 };
	__cleanup(buffer__free) struct buffer text = { 0 };
	struct error error;

	(void)state;
	buffer__add(&text, "20261201:\n  k0: &a0 [1, 1]\n");
	for (int i = 1; i < 40; i++)
		buffer__printf(&text, "  k%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
	assert_true(series__parse(&series, text.bytes, text.length, "f", &error) < 0);
	assert_non_null(strstr(error.what, "aliases stand for over"));
}

/* Entries for some odd days, each written in any of several ways. Returns how many. */
static size_t random_file(struct buffer *text, unsigned short seed[3])
{
	static const char *const forms[] = {
		"202612%02d: {\"a\":1}", "2026-12-%02d:\n  a: é # ü\n  b:\n    - 1",
		"# 日本\n'202612%02d': {a: 1,\n  b: 2} # x",
		"202612%02d:\n  a: 1\n  b:", "202612%02d:\n  a: |\n    text\n"
	};
	size_t count = 0;

	for (int day = 1; day < 10; day += 2) {
		const char *form = forms[nrand48(seed) % ARRAY_SIZE(forms)],
			   *number = strchr(form, '%');

		if (nrand48(seed) % 3 == 0)
			continue;
		buffer__printf(text, "%.*s%02d%s%s", (int)(number - form), form, day,
			       number + strlen("%02d"), nrand48(seed) % 2 ? "\n" : "\n\n# end\n\n");
		count++;
	}
	return count;
}

static void test_a_new_entry_goes_into_any_file_without_changing_the_rest(void **state)
{
	json_auto_t *metrics = json_pack("{si}", "new", 7);
	unsigned short seed[3] = { 7 };

	(void)state;
	for (int i = 0; i < 2000; i++) {
		__cleanup(series__free) struct series series = { 0 };
		__cleanup(buffer__free) struct buffer text = { 0 }, out = { 0 };
		size_t count = random_file(&text, seed);
		history_date date = 20261202 + 2 * (nrand48(seed) % 5);
		__cleanup(cleanup_free) char *line = xasprintf("%u: {\"new\":7}\n", date);
		struct error error;
		char *at;

		assert_int_equal(
			series__parse(&series, buffer__string(&text), text.length, "f", &error), 0);
		assert_int_equal(series.count, count);
		assert_int_equal(series__with(&series, date, metrics, "f", &out, &error), 0);
		at = strstr(out.bytes, line);
		assert_non_null(at);
		memmove(at, at + strlen(line), strlen(at + strlen(line)) + 1);
		assert_string_equal(out.bytes, buffer__string(&text));
		buffer__truncate(&out, 0);
		assert_int_equal(series__with(&series, date - 1, metrics, "f", &out, &error), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_date_is_a_real_day_with_its_year_first),
		cmocka_unit_test(test_aliases_cannot_stand_for_without_end),
		cmocka_unit_test(test_a_new_entry_goes_into_any_file_without_changing_the_rest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
