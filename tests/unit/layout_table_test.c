#include <setjmp.h>
#include <stdarg.h>

#include "ruby/layout/layout_table.h"

#include <cmocka.h>

static const struct ruby_layout *look_up(unsigned int major, unsigned int minor, unsigned int patch,
					 bool expect_seen)
{
	bool seen = !expect_seen;
	const struct ruby_layout *layout =
		layout_table__find((struct ruby_version){ major, minor, patch }, &seen);

	assert_int_equal(seen, expect_seen);
	return layout;
}

static void each_release_finds_its_own_row(void **state)
{
	size_t count;
	const struct layout_release *rows = known_layouts__list(&count);

	(void)state;
	for (const struct layout_release *row = rows; row < rows + count; row++)
		assert_ptr_equal(
			look_up(row->version.major, row->version.minor, row->version.patch, true),
			&row->layout);
}

static void no_patch_release_is_skipped(void **state)
{
	size_t count;
	const struct layout_release *rows = known_layouts__list(&count);

	(void)state;
	for (size_t i = 1; i < count; i++)
		assert_int_equal(rows[i].version.patch,
				 ruby_version__same_series(rows[i].version, rows[i - 1].version)
					 ? rows[i - 1].version.patch + 1
					 : 0);
}

static void an_unseen_patch_release_gets_the_last_row_of_its_series(void **state)
{
	(void)state;
	assert_ptr_equal(look_up(2, 7, 99, false), look_up(2, 7, 8, true));
}

static void a_patch_release_overrides_only_what_moved(void **state)
{
	const struct ruby_layout *before = look_up(4, 0, 5, true), *after = look_up(4, 0, 6, true);

	(void)state;
	assert_int_equal(after->thread_name, before->thread_name + 8);
	assert_int_equal(after->thread_ec, before->thread_ec);
}

static void an_unknown_series_has_no_layout(void **state)
{
	(void)state;
	assert_null(look_up(2, 4, 10, false));
	assert_null(look_up(3, 5, 0, false));
	assert_null(look_up(99, 0, 0, false));
	assert_string_equal(known_layouts__series(), "2.5 to 4.0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_release_finds_its_own_row),
		cmocka_unit_test(no_patch_release_is_skipped),
		cmocka_unit_test(an_unseen_patch_release_gets_the_last_row_of_its_series),
		cmocka_unit_test(a_patch_release_overrides_only_what_moved),
		cmocka_unit_test(an_unknown_series_has_no_layout),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
