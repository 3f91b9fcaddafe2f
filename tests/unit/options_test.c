#include <setjmp.h>
#include <stdarg.h>

#include "option_samples.h"

#include <cmocka.h>

static struct sample_parse parse;

static void every_spelling_of_an_option_gives_its_value(void **state)
{
	static const char *const lines[] = { "--output a", "--output=a", "--file a", "-o a",
					     "-oa",	   "-o=a",	 "-so a",    "-o b -o a" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		assert_int_equal(parse_sample(&parse, lines[i]), 0);
		assert_string_equal(parse.settings.output, "a");
	}
}

static void operands_mix_with_options_and_a_command_is_untouched(void **state)
{
	(void)state;
	assert_int_equal(
		parse_sample(&parse, "a -p 1,2 --exits all_of - -p3 --budget 1.5% -- ruby --help"),
		0);
	assert_int_equal(parse.arguments.operand_count, 2);
	assert_string_equal(parse.arguments.operands[1], "-");
	assert_int_equal(parse.settings.pids.count, 3);
	assert_int_equal(parse.settings.pids.items[2], 3);
	assert_int_equal(parse.settings.exits, 1);
	assert_true(parse.settings.budget == 1.5);
	assert_false(parse.arguments.help);
	assert_string_equal(parse.arguments.command[1], "--help");
	assert_null(parse.arguments.command[2]);
}

static void an_option_counts_as_given_whatever_its_value(void **state)
{
	const struct sample_settings *settings = &parse.settings;

	(void)state;
	assert_int_equal(parse_sample(&parse, "--budget 0 --exits off -s"), 0);
	assert_true(arguments__gave(&parse.arguments, &settings->budget));
	assert_true(arguments__gave(&parse.arguments, &settings->exits));
	assert_true(arguments__gave(&parse.arguments, &settings->silent));
	assert_false(arguments__gave(&parse.arguments, &settings->rate));
}

static void durations_are_exact_in_every_unit(void **state)
{
	static const struct {
		const char *suffix;
		uint64_t ns;
	} units[] = { { "", NS_PER_S },
		      { "s", NS_PER_S },
		      { "ms", NS_PER_MS },
		      { "m", 60 * NS_PER_S },
		      { "h", 3600 * NS_PER_S } };
	unsigned short seed[3] = { 1, 2, 3 };

	(void)state;
	for (size_t i = 0; i < 1000; i++) {
		long hundredths = 1 + nrand48(seed) % 10000;
		size_t unit = i % ARRAY_SIZE(units);
		__cleanup(cleanup_free) char *line = xasprintf(
			"-d %ld.%02ld%s", hundredths / 100, hundredths % 100, units[unit].suffix);

		assert_int_equal(parse_sample(&parse, line), 0);
		assert_int_equal(parse.settings.duration_ns, units[unit].ns / 100 * hundredths);
	}
}

static void a_mistake_is_named_with_its_cure(void **state)
{
	static const char *const cases[][3] = {
		{ "--durtaion 1", "unknown option --durtaion", "Did you mean --duration?" },
		{ "--dur=1", "unknown option --dur", "Did you mean --duration?" },
		{ "-output a", "unknown option -output", "Did you mean --output?" },
		{ "--zebra", "unknown option --zebra", "" },
		{ "--silent=1", "--silent takes no value", "" },
		{ "-o --silent", "--output needs a value: --output FILE", "" },
		{ "--output=", "--output: FILE is empty", "" },
		{ "-r 0", "--rate: \"0\" is not a whole number from 1 to 1000", "" },
		{ "-p 1,", "--pid: \"\" is not a whole number from 1 to 99", "" },
		{ "--exits OF", "--exits: \"OF\" is not one of off, all-of", "Did you mean off?" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(parse_sample(&parse, cases[i][0]), ERROR_USAGE);
		assert_string_equal(parse.error.what, cases[i][1]);
		assert_string_equal(parse.error.cure, cases[i][2]);
	}
}

static void values_that_only_look_like_numbers_are_refused(void **state)
{
	static const char *const lines[] = {
		"-d 0",
		"-d -1",
		"-d nan",
		"-d 1e3",
		"-d 0x10",
		"-d 1,5",
		"-d 1.2.3",
		"-d 5x",
		"-d s",
		"-d 999999999999999999999h",
		"-r 1001",
		"-r 9.5",
		"-r 99999999999999999999",
		"--budget 101",
		"--budget -1",
		"--budget 1%%",
		"--budget inf",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		assert_int_equal(parse_sample(&parse, lines[i]), ERROR_USAGE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_spelling_of_an_option_gives_its_value),
		cmocka_unit_test(operands_mix_with_options_and_a_command_is_untouched),
		cmocka_unit_test(an_option_counts_as_given_whatever_its_value),
		cmocka_unit_test(durations_are_exact_in_every_unit),
		cmocka_unit_test(a_mistake_is_named_with_its_cure),
		cmocka_unit_test(values_that_only_look_like_numbers_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
