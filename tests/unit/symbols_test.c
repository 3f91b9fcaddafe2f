/* Symbols by address, and the names of Rust and C++. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "host/symbols.h"
#include "trace/features/native/symbol_name.h"

#include <cmocka.h>

static const char *const names[][2] = {
	{ "_ZN4yjit4core9gen_block17h0123456789abcdefE.llvm.12", "yjit::core::gen_block" },
	{ "_ZN30_$LT$a..B$u20$as$u20$c..D$GT$x3fmt17h0123456789abcdefE", "<a::B as c::D>x::fmt" },
	{ "_RNvNtCs1a_4core3fmt5write", "core::fmt::write" },
	{ "_RNvMs_NtCs1a_5alloc3vecINtB4_3VechE4push", "alloc::vec::Vec::push" },
	{ "_RNCNvCs1a_4zjit3gen0B3_", "zjit::gen::{closure}" },
	{ "_ZN3foo3barEv", "foo::bar" },
	{ "_ZNSt6vectorIiSaIiEE9push_backERKi",
	  "std::vector<int, std::allocator<int> >::push_back" },
	{ "_ZN3foo", "_ZN3foo" },
	{ "_RNvB_3foo", "_RNvB_3foo" },
	{ "rb_ary_push", "rb_ary_push" },
};

static void names_lose_their_hash_and_their_parameters(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		__cleanup(buffer__free) struct buffer name = { 0 };

		symbol_name__append(&name, names[i][0]);
		assert_string_equal(buffer__string(&name), names[i][1]);
	}
}

static void a_damaged_name_never_vanishes(void **state)
{
	unsigned int seed = 1;

	(void)state;
	for (size_t i = 0; i < 20000; i++) {
		__cleanup(cleanup_free) char *symbol = xstrdup(names[i % ARRAY_SIZE(names)][0]);
		__cleanup(buffer__free) struct buffer name = { 0 };

		symbol[1 + rand_r(&seed) % (strlen(symbol) - 1)] = (char)(rand_r(&seed) % 128);
		symbol_name__append(&name, symbol);
		assert_true(name.length > 0);
	}
}

static void stays_as_it_is(const char *symbol)
{
	__cleanup(buffer__free) struct buffer name = { 0 };

	symbol_name__append(&name, symbol);
	assert_string_equal(buffer__string(&name), symbol);
}

static void a_name_that_would_never_end_stays_mangled(void **state)
{
	__cleanup(buffer__free) struct buffer pairs = { 0 };
	static const char digits[] =
		"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	const int depth = 50, start = strlen("INvC1a1b");

	(void)state;
	/* Each tuple holds the next one, and then a back reference to that. */
	buffer__add(&pairs, "_RINvC1a1b");
	for (int i = 0; i < depth; i++)
		buffer__add(&pairs, "T");
	buffer__add(&pairs, "u");
	for (int i = depth; i > 0; i--)
		buffer__printf(&pairs, "B%c_E", digits[start + i - 1]);
	buffer__add(&pairs, "E");
	stays_as_it_is(pairs.bytes);
	/* A function type with 62^10 lifetimes, in a path that is not shown. */
	stays_as_it_is("_RNvMINtC1a1bFGzzzzzzzzzz_EuEu1f");
}

/* Each template's arguments are the one before it, twice. */
static void a_cxx_name_that_would_never_end_stays_mangled(void **state)
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	__cleanup(buffer__free) struct buffer nested = { 0 };
	__cleanup(cleanup_free) char *written = NULL, *searched = NULL;
	const int depth = 34;

	(void)state;
	buffer__add(&nested, "1aI");
	for (int i = 0; i < depth; i++)
		buffer__add(&nested, "S0_I");
	buffer__add(&nested, "iE");
	for (int i = 1; i <= depth; i++)
		buffer__printf(&nested, "S%c_E", digits[i]);
	written = xasprintf("_Z1fI%sEvv", nested.bytes);
	searched = xasprintf("_Z1fIDp%sEvv", nested.bytes);
	stays_as_it_is(written);
	stays_as_it_is(searched);
}

static void a_kernel_function_ends_at_the_next_symbol(void **state)
{
	static char list[] = "ffff2000 t in_module\t[m]\nffff1000 T __alias\nffff1000 T read\n"
			     "ffff1100 D data\n00000000 T hidden\nbroken\n";
	__cleanup(cleanup_file) FILE *file = fmemopen(list, strlen(list), "r");
	__cleanup(symbols__free) struct symbols symbols = { 0 };

	(void)state;
	symbols__read_kernel(&symbols, file);
	assert_string_equal(symbols__find(&symbols, 0xffff10ff), "read");
	assert_string_equal(symbols__find(&symbols, 0xffff2000), "in_module");
	assert_null(symbols__find(&symbols, 0xffff1100));
	assert_null(symbols__find(&symbols, 0x10));
	assert_null(symbols__find(&symbols, 0x1ffff2000));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_lose_their_hash_and_their_parameters),
		cmocka_unit_test(a_damaged_name_never_vanishes),
		cmocka_unit_test(a_name_that_would_never_end_stays_mangled),
		cmocka_unit_test(a_cxx_name_that_would_never_end_stays_mangled),
		cmocka_unit_test(a_kernel_function_ends_at_the_next_symbol),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
