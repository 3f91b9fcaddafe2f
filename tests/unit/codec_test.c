#include "event/json_codec.h"
#include "event_support.h"

#define ROUNDS 300

static void assert_same_event(const struct event *one, const struct event *other)
{
	assert_int_equal(one->kind, other->kind);
	for (const struct field_schema *field = event_schema__by_number(one->kind)->fields;
	     field->name; field++) {
		const void *a = (const char *)one + field->offset;
		const void *b = (const char *)other + field->offset;
		const struct text *first = a, *second = b;

		if (field->type != FIELD_text) {
			assert_memory_equal(a, b, field->type == FIELD_flag ? 1 : sizeof(uint64_t));
			continue;
		}
		assert_int_equal(first->length, second->length);
		assert_memory_equal(first->bytes, second->bytes, first->length);
	}
}

static void assert_round_trips(const struct event *event)
{
	__cleanup(buffer__free) struct buffer binary = { 0 }, json = { 0 }, storage = { 0 };
	struct event decoded;
	struct error error;
	struct text input;

	binary_event__encode(event, &binary);
	input = (struct text){ binary.bytes, binary.length };
	assert_int_equal(binary_event__decode(&input, &decoded), DECODED_EVENT);
	assert_int_equal(input.length, 0);
	assert_same_event(event, &decoded);

	json_event__encode(event, &json);
	assert_int_equal(json_event__decode(text__of(json.bytes), &decoded, &storage, &error),
			 DECODED_EVENT);
	assert_same_event(event, &decoded);
}

static void every_event_survives_both_codecs(void **state)
{
	unsigned short seed[3] = { 1, 2, 3 };

	(void)state;
	for (size_t i = 0; event_schema__at(i); i++) {
		for (int round = 0; round < ROUNDS; round++) {
			struct event event = random_event(event_schema__at(i), seed);

			assert_round_trips(&event);
		}
	}
	assert_round_trips(EVENT(end, .user_cpu_ns = UINT64_MAX, .bpf_cpu_ns = INT64_MIN));
	assert_round_trips(EVENT(end, .bpf_cpu_ns = INT64_MAX));
}

static void the_binary_form_is_as_specified(void **state)
{
	__cleanup(buffer__free) struct buffer out = { 0 };
	struct text expected = TEXT("\x06\x06\xac\x02\x02hi\x06\x02\x00\x01\x07\x09\x01");

	(void)state;
	binary_event__encode(EVENT(string, .id = 300, .bytes = TEXT("hi")), &out);
	binary_event__encode(
		EVENT(end, .bpf_cpu_ns = -1, .max_rss_bytes = 7, .trap_ns = 9, .has_traps = true),
		&out);
	assert_int_equal(out.length, expected.length);
	assert_memory_equal(out.bytes, expected.bytes, expected.length);
}

static void the_json_form_is_as_specified(void **state)
{
	__cleanup(buffer__free) struct buffer out = { 0 };

	(void)state;
	json_event__encode(EVENT(string, .id = (1ULL << 53) - 1, .bytes = TEXT("é\0")), &out);
	json_event__encode(EVENT(string, .id = 1ULL << 53, .bytes = TEXT("a\xff")), &out);
	assert_string_equal(
		out.bytes,
		"{\"event\":\"string\",\"id\":9007199254740991,\"bytes\":\"\\u00E9\\u0000\"}\n"
		"{\"event\":\"string\",\"id\":\"9007199254740992\",\"bytes\":{\"hex\":\"61ff\"}}"
		"\n");
}

static void records_of_other_versions_are_read(void **state)
{
	struct text input = TEXT("\x02\x06\x05"
				 "\x04\x03\x09\x01\x02"
				 "\x03\xe8\x07\x01");
	struct event event;

	(void)state;
	assert_int_equal(binary_event__decode(&input, &event), DECODED_EVENT);
	assert_same_event(&event, EVENT(string, .id = 5, .bytes = TEXT("")));
	assert_int_equal(binary_event__decode(&input, &event), DECODED_EXTRA_FIELDS);
	assert_same_event(&event, EVENT(clock, .elapsed_ns = 9));
	assert_int_equal(binary_event__decode(&input, &event), DECODED_UNKNOWN_KIND);
	assert_int_equal(input.length, 0);
}

static void impossible_records_are_invalid(void **state)
{
	struct text records[] = {
		TEXT("\x00"),
		TEXT("\x05\x03\x01"),
		TEXT("\x02\x03\x80"),
		TEXT("\x04\x06\x01\x7fz"),
		TEXT("\x0b\x03\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02"),
		TEXT("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x03"),
	};
	struct event event;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(records); i++)
		assert_int_equal(binary_event__decode(&records[i], &event), DECODED_INVALID);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_event_survives_both_codecs),
		cmocka_unit_test(the_binary_form_is_as_specified),
		cmocka_unit_test(the_json_form_is_as_specified),
		cmocka_unit_test(records_of_other_versions_are_read),
		cmocka_unit_test(impossible_records_are_invalid),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
