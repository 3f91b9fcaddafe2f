#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "recompile/script.h"
#include "recompile/verdicts.h"

#define GRAPH_SIZE 200
#define COMPILED(bytes) "{\"outcome\":\"compiled\",\"inline_bytes\":" #bytes "}"
#define STEP(code, method, result)                                                           \
	"{\"step\":\"entry\",\"compile\":7,\"code\":{\"id\":" #code "},\"method\":\"" method \
	"\",\"result\":" result "}"

static void put(struct cases *cases, uint64_t number, uint32_t process, const char *json)
{
	struct listeners listeners = { 0 };

	listeners__add(&listeners, cases__listener(cases));
	listeners__emit(&listeners, EVENT(ingredient, .number = number, .process = process,
					  .json = text__of(json)));
}

static void take_reaches_just_what_the_references_do(void **state)
{
	unsigned short random[3] = { 10, 20, 30 };

	(void)state;
	for (int round = 0; round < 50; round++) {
		__cleanup(ingredients__free) struct ingredients ingredients = { 0 };
		__cleanup(numbers__free) struct numbers taken = { 0 };
		bool is_needed[GRAPH_SIZE + 1] = { [GRAPH_SIZE] = true };
		size_t needed = 0;

		for (long number = GRAPH_SIZE; number > 0; number--) {
			long first = nrand48(random) % number, second = nrand48(random) % number;
			__cleanup(cleanup_free) char *json =
				xasprintf("{\"a\":{\"id\":%ld},\"id2\":1,\"name\":\"id\",\"text\":"
					  "\"\\\"id\\\":2\","
					  "\"b\":[{ \"id\" : %ld }]}",
					  first, second);

			assert_true(ingredients__put(&ingredients, number, 0, text__of(json)));
			is_needed[first] |= is_needed[number];
			is_needed[second] |= is_needed[number];
			needed += is_needed[number];
		}
		ingredients__take(&ingredients, GRAPH_SIZE, &taken);
		assert_int_equal(taken.count, needed);
		for (size_t i = 0; i < taken.count; i++)
			assert_true(is_needed[taken.items[i]]);
	}
}

static void cases_are_by_process_and_code_and_keep_what_is_malformed(void **state)
{
	__cleanup(cases__free) struct cases cases = { 0 };

	(void)state;
	put(&cases, 1, 0, "{\"path\":\"a.rb\",\"line\":3}");
	put(&cases, 2, 9, STEP(1, "A#a", COMPILED(5)));
	put(&cases, 3, 4, STEP(1, "A#a", COMPILED(6)));
	put(&cases, 4, 9, STEP(1, "A#a", COMPILED(7)));
	put(&cases, 4, 9, STEP(1, "twice", COMPILED(8)));
	put(&cases, 5, 9, "{\"step\":");
	put(&cases, 6, 9, "{\"step\":\"entry\"}");
	put(&cases, 7, 9, STEP(1, "A#a", COMPILED(7.5)));
	cases__gather(&cases, NULL);
	assert_int_equal(cases.malformed, 4);
	assert_int_equal(cases.method_count, 4);
	assert_string_equal(cases.methods[2].label, "(ingredient 5)");
	assert_int_equal(cases.methods[0].process, 4);
	assert_int_equal(cases.methods[1].count, 3);
	assert_string_equal(cases.methods[1].path, "a.rb");
	assert_int_equal(cases__batch(&cases, 0).count, 1);
}

static void no_ingredient_can_add_a_line_to_a_script(void **state)
{
	__cleanup(cases__free) struct cases cases = { 0 };
	__cleanup(cleanup_free) char *script = NULL;
	struct batch batch;
	size_t size;
	FILE *out;

	(void)state;
	put(&cases, 1, 0, "{\n\"a\":\r\n1}");
	put(&cases, 2, 0, "{}]\nsystem('x')\n[");
	put(&cases, 3, 1, "{\"x\":[{\"id\":2}],\"code\":{\"id\":1},\"result\":" COMPILED(1) "}");
	cases__gather(&cases, NULL);
	batch = cases__batch(&cases, 0);
	out = open_memstream(&script, &size);
	assert_int_equal(script__write(out, &batch, NULL), 3);
	fclose(out);
	assert_non_null(
		strstr(script, "__END__\nyjit\n{\"compare\":[3]}\n[1,{\"a\":1}]\n[2,null]\n[3,"));
}

static void only_a_whole_and_equal_result_matches_and_names_stay_text(void **state)
{
	const struct result five = { "compiled",
				     { [RESULT_INLINE_BYTES] = true },
				     { [RESULT_INLINE_BYTES] = 5 } };
	struct repeat repeats[] = { { .has_result = true, .result = five },
				    { .has_result = true, .result = five },
				    { .has_result = true, .result = five },
				    { .obstacle = "no stub" },
				    { .has_result = true, .result = five } };
	struct rerun rerun = { .repeats = repeats, .count = ARRAY_SIZE(repeats) };
	__cleanup(cases__free) struct cases cases = { 0 };
	__cleanup(cleanup_free) char *text = NULL;
	size_t size, counts[VERDICT_COUNT] = { 0 };
	FILE *out = open_memstream(&text, &size);
	struct batch batch;

	(void)state;
	put(&cases, 1, 1, STEP(11, "same", COMPILED(5)));
	put(&cases, 2, 1, STEP(12, "other\\u001b[2J", COMPILED(6)));
	put(&cases, 3, 1, STEP(13, "unsized", "{\"outcome\":\"compiled\"}"));
	put(&cases, 4, 1, STEP(14, "stuck", COMPILED(5)));
	put(&cases, 5, 1, STEP(15, "garbled", COMPILED(true)));
	cases__gather(&cases, NULL);
	batch = cases__batch(&cases, 0);
	verdicts__write(out, &batch, &rerun);
	verdicts__count(&batch, &rerun, 1, counts);
	fclose(out);
	assert_int_equal(counts[VERDICT_MATCHES], 1);
	assert_int_equal(counts[VERDICT_DIFFERS], 1);
	assert_int_equal(counts[VERDICT_UNREPLAYABLE], 3);
	assert_non_null(strstr(text, "the recording does not have its inline bytes\n"));
	assert_non_null(strstr(text, "  garbled\n    Ingredient 5 cannot be read\n"));
	assert_non_null(strstr(text, "#7, entry at 0000: inline bytes 5, recorded 6\n"));
	assert_non_null(strstr(text, "#7, entry at 0000: no stub\n"));
	assert_null(strchr(text, '\x1b'));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(take_reaches_just_what_the_references_do),
		cmocka_unit_test(cases_are_by_process_and_code_and_keep_what_is_malformed),
		cmocka_unit_test(no_ingredient_can_add_a_line_to_a_script),
		cmocka_unit_test(only_a_whole_and_equal_result_matches_and_names_stay_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
