#include "event_support.h"
#include "util/escape.h"

typedef void (*escaper)(struct buffer *out, const char *bytes, size_t length);

static void check(escaper escape, struct text raw, const char *expected)
{
	__cleanup(buffer__free) struct buffer out = { 0 };

	escape(&out, raw.bytes, raw.length);
	assert_string_equal(buffer__string(&out), expected);
}

static void test_plain_text_in_any_script_stays_as_it_is(void **state)
{
	(void)state;
	check(escape__printable, TEXT("Cart#total é日本😀 \\ <\">"), "Cart#total é日本😀 \\ <\">");
}

static void test_controls_and_reordering_marks_become_visible(void **state)
{
	/* In parts, since compilers warn of a string that reorders text. */
	static const char override[] = { '\xe2', '\x80', '\xae' };

	(void)state;
	check(escape__printable, TEXT("a\n\t\r\0\x1b[2J\x7f"), "a\\n\\t\\r\\x00\\x1B[2J\\x7F");
	check(escape__printable, TEXT("\xc2\x9b\xe2\x80\xa8\xef\xbf\xbf"), "\\u009B\\u2028\\uFFFF");
	check(escape__printable, (struct text){ override, sizeof(override) }, "\\u202E");
}

static void test_overlong_surrogate_and_cut_sequences_are_escaped_by_byte(void **state)
{
	(void)state;
	check(escape__printable, TEXT("\xc0\x80\xed\xa0\x80"), "\\xC0\\x80\\xED\\xA0\\x80");
	check(escape__printable, TEXT("\xf4\x90\x80\x80\xe6\x97"),
	      "\\xF4\\x90\\x80\\x80\\xE6\\x97");
	check(escape__utf8, TEXT("\n\0\xff"), "\n\\x00\\xFF");
}

static void test_xml_and_yaml_quote_their_own_syntax(void **state)
{
	(void)state;
	check(escape__xml, TEXT("<a b='\"'>&\x1b"), "&lt;a b=&#39;&quot;&#39;&gt;&amp;\\x1B");
	check(escape__yaml, TEXT("\"\\\n\xff"), "\"\\\"\\\\\\n\\\\xFF\"");
}

static void test_random_bytes_become_utf8_that_needs_no_more_escaping(void **state)
{
	unsigned short seed[3] = { 1, 2, 3 };

	(void)state;
	for (int i = 0; i < 5000; i++) {
		uint64_t bytes = random_number(seed);
		struct text raw =
			i % 2 ? random_text(seed) : (struct text){ (char *)&bytes, sizeof(bytes) };
		__cleanup(cleanup_free) char *once = escape__printable_copy(raw.bytes, raw.length);

		for (const char *at = once; *at; at++)
			assert_true((unsigned char)*at >= ' ' && *at != '\x7f');
		check(escape__printable, text__of(once), once);
	}
}

static void test_wide_characters_take_two_columns_and_combining_marks_none(void **state)
{
	(void)state;
	assert_int_equal(utf8__columns('a'), 1);
	assert_int_equal(utf8__columns(0x6F22), 2); /* an ideograph */
	assert_int_equal(utf8__columns(0x2705), 2); /* an emoji among the dingbats */
	assert_int_equal(utf8__columns(0x0301), 0); /* an acute accent */
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_plain_text_in_any_script_stays_as_it_is),
		cmocka_unit_test(test_controls_and_reordering_marks_become_visible),
		cmocka_unit_test(test_overlong_surrogate_and_cut_sequences_are_escaped_by_byte),
		cmocka_unit_test(test_xml_and_yaml_quote_their_own_syntax),
		cmocka_unit_test(test_random_bytes_become_utf8_that_needs_no_more_escaping),
		cmocka_unit_test(test_wide_characters_take_two_columns_and_combining_marks_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
