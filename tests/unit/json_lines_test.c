#include "event/json_codec.h"
#include "event_support.h"

#define START "{\"event\":\"start\",\"rate_hz\":99}"
#define CLOCK "{\"event\":\"clock\",\"elapsed_ns\":1000}"
#define END "{\"event\":\"end\"}"

static struct read_back back;

static void read_string(const char *text)
{
	read_back(&back, text, strlen(text));
}

static void an_edited_file_reads_like_a_clean_one(void **state)
{
	static const char *const edited[] = {
		"\xef\xbb\xbf" START "\r\n" CLOCK "\r\n" END "\r\n",
		START "\r" CLOCK "\r" END "\r\x1a",
		"\n \n\t" START "  \n\n" CLOCK "\n" END,
		START "\n{ \"elapsed_ns\" : 1e3, \"event\" : \"clock\" }\n" END "\n\n",
		START "\n{\"event\":\"clock\",\"elapsed_ns\":\"1000\"}\n" END "\n",
		START "\n" CLOCK "\n{\"event\":\"end\",\"bpf_cpu_ns\":null}\n",
	};
	__cleanup(cleanup_free) char *clean = NULL;

	(void)state;
	read_string(START "\n" CLOCK "\n" END "\n");
	assert_int_equal(back.status.events, 3);
	clean = buffer__take(&back.events);
	for (size_t i = 0; i < ARRAY_SIZE(edited); i++) {
		read_string(edited[i]);
		assert_int_equal(back.result, 0);
		assert_true(recording_status__is_complete(&back.status));
		assert_string_equal(back.events.bytes, clean);
	}
}

static void a_last_line_cut_at_any_byte_is_left_out(void **state)
{
	static const char file[] =
		START "\n{\"event\":\"jit\",\"name\":\"}日😀\\uD83D\\uDE00\\n\",\"built_in\":false,"
		      "\"process\":-0.0e+0,\"full_stats\":null}";

	(void)state;
	for (int length = sizeof(START "\n"); length < (int)strlen(file); length++) {
		__cleanup(cleanup_free) char *saved = xasprintf("%.*s\r\n\n", length, file);

		for (size_t ending = 0; ending <= 3; ending += 3) {
			read_back(&back, saved, (size_t)length + ending);
			if (back.result)
				fail_msg("%s: %s", saved, back.error.what);
			assert_true(back.status.cut);
			assert_int_equal(back.status.events, 1);
		}
	}
}

static void an_error_names_the_line_and_the_cause(void **state)
{
	static const char *const cases[][2] = {
		{ "{\"event\":\"clock\",", "invalid JSON at column 17" },
		{ "{\"event\":\"clock\",}", "invalid JSON" },
		{ "{\"event\":\"clock\",\"event\":\"end\"}", "duplicate" },
		{ CLOCK CLOCK, "invalid JSON" },
		{ "[1]", "not an event" },
		{ "{\"event\":\"clock\",\"elapsed_ns\":-1}", "\"elapsed_ns\" of clock must be" },
		{ "{\"event\":\"clock\",\"elapsed_ns\":1.5}", "whole number" },
		{ "{\"event\":\"clock\",\"elapsed_ns\":1e18}", "whole number" },
		{ "{\"event\":\"clock\",\"elapsed_ns\":\"18446744073709551616\"}", "whole number" },
		{ "{\"event\":\"clock\",\"elapsed_ns\":\"\"}", "whole number" },
		{ "{\"event\":\"frame\",\"line\":\"9223372036854775808\"}", "fits 64 bits" },
		{ "{\"event\":\"jit\",\"built_in\":\"no\"}", "true or false" },
		{ "{\"event\":\"jit\",\"name\":{\"hex\":\"f\"}}", "hex digits" },
		{ "{\"event\":\"start\",\"format_version\":2}", "version 2 is newer" },
		{ START, "a start event follows" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		__cleanup(cleanup_free) char *file =
			xasprintf(START "\r\n\r\n%s\r\n" END, cases[i][0]);

		read_string(file);
		assert_true(back.result < 0);
		assert_contains(back.error.what, "line 3: ");
		assert_contains(back.error.what, cases[i][1]);
	}
	read_string(START "\n" END "\n" CLOCK);
	assert_contains(back.error.what, "line 3: an event follows the end event");
}

static void unknown_events_and_keys_are_counted(void **state)
{
	(void)state;
	read_string(START "\n{\"event\":\"future\"}\n{\"event\":\"clock\",\"elapsed\":1}\n" END);
	assert_int_equal(back.status.events, 3);
	assert_int_equal(back.status.unknown_events.count, 1);
	assert_string_equal(back.status.unknown_events.first, "line 2: \"future\"");
	assert_string_equal(back.status.unknown_fields.first, "line 3: \"elapsed\"");
}

static void an_events_name_may_have_capitals_and_spaces(void **state)
{
	(void)state;
	read_string("{\"event\":\" Clock \",\"elapsed_ns\":7}\n{\"event\":\"  \"}");
	assert_string_equal(back.events.bytes, "{\"event\":\"clock\",\"elapsed_ns\":7}\n");
	assert_int_equal(back.status.unknown_events.count, 1);
}

static void input_past_the_limits_is_refused(void **state)
{
	__cleanup(cleanup_free) char *large =
		xasprintf("{\"event\":\"title\",\"title\":\"%*s\"}", (int)MAX_EVENT_SIZE, "");
	__cleanup(cleanup_free) char *long_line = xasprintf("{%*s}", (int)MAX_JSON_LINE, "");

	(void)state;
	read_string(large);
	assert_contains(back.error.what, "line 1: the event is larger than 256 KiB");
	read_string(long_line);
	assert_contains(back.error.what, "line 1: the line is longer than 2048 KiB");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_edited_file_reads_like_a_clean_one),
		cmocka_unit_test(a_last_line_cut_at_any_byte_is_left_out),
		cmocka_unit_test(an_error_names_the_line_and_the_cause),
		cmocka_unit_test(unknown_events_and_keys_are_counted),
		cmocka_unit_test(an_events_name_may_have_capitals_and_spaces),
		cmocka_unit_test(input_past_the_limits_is_refused),
	};
	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	buffer__free(&back.events);
	return failures;
}
