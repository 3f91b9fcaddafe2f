/*
 * Reads the input as events, most with small numbers so that ids meet their definitions, and
 * renders every format. Each must be printable, and agree with the profile's totals. Its
 * canonical result must equal its own stored copy.
 */
#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>

#include "../unit/pprof_support.h"
#include "event/schema.h"
#include "profile/canonical.h"
#include "profile/model.h"
#include "report/export/diff_json.h"
#include "report/flamegraph/diff_flamegraph.h"
#include "report/report.h"
#include "report/text/details.h"
#include "report/text/diff_text.h"
#include "report/text/top.h"
#include "util/escape.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct text take(struct text *input, size_t length)
{
	struct text part = { input->bytes, length < input->length ? length : input->length };

	input->bytes += part.length;
	input->length -= part.length;
	return part;
}

static uint64_t take_bytes(struct text *input, size_t length)
{
	struct text part = take(input, length);
	uint64_t number = 0;

	memcpy(&number, part.bytes, part.length);
	return number;
}

static uint64_t take_number(struct text *input)
{
	uint64_t byte = take_bytes(input, 1);

	if (byte < 0xE0)
		return byte % 6;
	return byte < 0xF0 ? take_bytes(input, 8) : UINT64_MAX >> (byte & 0xF);
}

static struct text take_text(struct text *input)
{
	static const char *const known[] = {
		"yjit",
		"off",
		"samples",
		"exit_a",
		"yjit_insns_count",
		"vm_insns_count",
		"leave_interp_return",
		"invalidation_count",
		"compiled_block_count",
		"compile_time_ns",
		"block in A::B#c",
	};
	uint64_t byte = take_bytes(input, 1);

	return byte < 0x80 ? text__of(known[byte % ARRAY_SIZE(known)]) : take(input, byte - 0x80);
}

static const struct event_schema *take_schema(struct text *input)
{
	size_t kinds = 1;

	while (event_schema__at(kinds))
		kinds++;
	return event_schema__at(take_bytes(input, 1) % kinds);
}

static struct event take_event(struct text *input)
{
	const struct event_schema *schema = take_schema(input);
	struct event event = { .kind = schema->kind };

	for (const struct field_schema *field = schema->fields; field->name; field++) {
		if (field->type == FIELD_text)
			EVENT_FIELD(event_text, &event, field) = take_text(input);
		else if (field->type == FIELD_flag)
			EVENT_FIELD(event_flag, &event, field) = take_bytes(input, 1) & 1;
		else
			EVENT_FIELD(event_uint, &event, field) = take_number(input);
	}
	return event;
}

static void require(bool condition)
{
	if (!condition)
		abort();
}

/* Returns the sum of the numbers that end the lines. */
static uint64_t check_lines(char *text)
{
	uint64_t sum = 0;

	for (char *line; (line = strsep(&text, "\n\t"));) {
		__cleanup(cleanup_free) char *printable =
			escape__printable_copy(line, strlen(line));
		const char *space = strrchr(line, ' ');

		require(strcmp(printable, line) == 0);
		sum += space ? strtoull(space, NULL, 10) : 0;
	}
	return sum;
}

static uint64_t check_speedscope(const char *text)
{
	json_t *file = json_loads(text, JSON_REJECT_DUPLICATES, NULL), *frames, *samples, *weights;
	json_int_t end;
	uint64_t sum = 0;

	require(json_unpack(file, "{s{so}s[{sososI}!]}", "shared", "frames", &frames, "profiles",
			    "samples", &samples, "weights", &weights, "endValue", &end) == 0);
	require(json_array_size(samples) == json_array_size(weights));
	for (size_t i = 0; i < json_array_size(samples); i++) {
		json_t *stack = json_array_get(samples, i);

		for (size_t at = 0; at < json_array_size(stack); at++)
			require(json_array_get(frames,
					       json_integer_value(json_array_get(stack, at))));
		sum += json_integer_value(json_array_get(weights, i));
	}
	require(sum == (uint64_t)end);
	json_decref(file);
	return sum;
}

/* Returns the sum of the costs that are not those of calls. */
static uint64_t check_callgrind(const char *text)
{
	const char *line = strstr(text, "\nsummary: ");
	bool is_call = false;
	uint64_t sum = 0, summary;

	require(line);
	summary = strtoull(strchr(line, ' '), NULL, 10);
	for (; *++line; line = strchr(line, '\n')) {
		if (isdigit(*line) && !is_call)
			sum += strtoull(strchr(line, ' '), NULL, 10);
		is_call = strncmp(line, "calls=", strlen("calls=")) == 0;
	}
	require(sum == summary);
	return sum;
}

/* Returns the sum of a stack format's counts, or `otherwise` for one that is not added up. */
static uint64_t check_text(const char *format, char *text, uint64_t otherwise)
{
	uint64_t sum = otherwise, line_sum;

	if (strcmp(format, "json") == 0) {
		json_t *json = json_loads(text, JSON_REJECT_DUPLICATES, NULL);

		require(json);
		json_decref(json);
	} else if (strcmp(format, "speedscope") == 0) {
		sum = check_speedscope(text);
	} else if (strcmp(format, "callgrind") == 0) {
		sum = check_callgrind(text);
	}
	line_sum = check_lines(text);
	return strcmp(format, "collapsed") == 0 || strcmp(format, "pprof") == 0 ? line_sum : sum;
}

static void check(const struct profile *profile, const struct report_format *format,
		  const struct report_options *options)
{
	__cleanup(cleanup_free) char *text = NULL;
	struct error error;
	size_t length;
	FILE *out = open_memstream(&text, &length);
	uint64_t samples = profile->totals[COUNTED_SAMPLES], sum;
	int result = report__write(profile, format, options, out, &error);

	fclose(out);
	if (result) {
		require(!length);
		return;
	}
	if (format->is_binary) {
		__cleanup(cleanup_free) char *bytes = text;

		text = pprof_as_text(bytes, length);
		require(text);
	} else {
		require(strlen(text) == length);
	}
	sum = check_text(format->name, text, samples);
	require(options->source != MEASURE_CPU || sum == samples);
}

static void write_details(const struct profile *profile, const struct report_options *options,
			  FILE *out)
{
	(void)options;
	details__write(profile, out);
}

static const struct report_format details = { .name = "details", .write = write_details };

static void check_result(const struct profile *profile, struct canonical *claimed)
{
	__cleanup(canonical__free) struct canonical result = canonical__of(profile), stored = { 0 };
	struct canonical_comparison comparison;
	struct listeners listeners = { 0 };

	listeners__add(&listeners, canonical__listener(&stored));
	canonical__emit(&result, &listeners);
	comparison = canonical__compare(&stored, &result);
	require(comparison.compared == result.count && !comparison.differences);
	comparison = canonical__compare(claimed, &result);
	require(!comparison.differences || comparison.recorded || comparison.replayed);
}

/* `early` has the profile's first events. */
static void check_diff(const struct profile *early, const struct profile *profile)
{
	__cleanup(comparison__free) struct comparison same = comparison__of(profile, profile);
	__cleanup(comparison__free) struct comparison pair = comparison__of(early, profile);
	__cleanup(cleanup_free) char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	require(!comparison__changes(&same));
	diff_text__write(&pair, out);
	diff_json__write(&pair, out);
	if (early->totals[COUNTED_SAMPLES])
		diff_flamegraph__write(&pair, out);
	fclose(out);
	check_lines(text);
}

static void check_top(struct recent *recent)
{
	struct top_state state = { 0 };

	for (int opened = 0; opened < 2; opened++) {
		__cleanup(top_frame__free) struct top_frame frame =
			top__frame(&state, recent, 80, 24);

		for (size_t i = 0; i < frame.count; i++)
			check_lines(frame.items[i].text);
		top_list__press(&state, recent, TOP_KEY_ENTER);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup(canonical__free) struct canonical claimed = { 0 };
	__cleanup(cleanup_profile) struct profile *profile = profile__new();
	__cleanup(cleanup_profile) struct profile *early = profile__new();
	struct recent *recent = recent__new(2);
	struct text input = { (const char *)data, size };
	struct report_options options = { 0 };
	struct listeners listeners = { 0 }, first_half = { 0 };

	options.source = take_bytes(&input, 1) % MEASURE_COUNT;
	options.group_by = take_bytes(&input, 1) % LABEL_COUNT;
	report_format__prepare(report_format__by_name("html"), profile);
	listeners__add(&listeners, profile__listener(profile));
	listeners__add(&listeners, canonical__listener(&claimed));
	listeners__add(&listeners, recent__listener(recent));
	listeners__add(&first_half, profile__listener(early));
	while (input.length) {
		struct event event = take_event(&input);

		listeners__emit(&listeners, &event);
		if (input.length > size / 2)
			listeners__emit(&first_half, &event);
	}
	for (size_t i = 0; i < report_format_count; i++)
		check(profile, &report_formats[i], &options);
	check_result(profile, &claimed);
	check(profile, &details, &options);
	check_diff(early, profile);
	check_top(recent);
	recent__free(recent);
	return 0;
}
