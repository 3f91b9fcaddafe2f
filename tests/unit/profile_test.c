/* What a profile makes of events that are missing, absurd or hostile. */
#include "pprof_support.h"
#include "profile/model.h"
#include "report_support.h"

static void test_missing_ids_get_placeholders_and_keep_their_samples(void **state)
{
	(void)state;
	begin(false);
	add_process("app", NULL);
	EMIT(stack, .id = 50, .caller = 49, .frame = ruby("f", 1));
	EMIT(frame, .id = 60, .label = 999);
	EMIT(stack, .id = 51, .frame = 60);
	add_samples(1, 50, PLACE_JIT, 1);
	add_samples(1, 51, PLACE_JIT, 2);
	add_samples(77, 88, PLACE_JIT, 4);
	finish();
	assert_string_equal(REPORT("collapsed", 0),
			    "[app (pid 101)];[missing from the recording] 2\n"
			    "[app (pid 101)];[missing from the recording];f - /a.rb:1 1\n"
			    "[unknown process];[missing from the recording] 4\n");
	assert_json("complete", "false");
	assert_json("inconsistencies", "4");
	assert_json("unreadable_samples", "7");
	assert_json("processes.1.pid", "null");
	assert_json("processes.1.samples", "4");
}

static void test_a_huge_id_works_and_costs_no_memory(void **state)
{
	(void)state;
	begin(false);
	EMIT(stack, .id = UINT64_MAX, .frame = ruby("f", 1));
	EMIT(stack, .id = 1, .caller = UINT64_MAX, .frame = ruby("g", 2));
	add_samples(add_process("app", NULL), 1, PLACE_JIT, 1);
	assert_string_equal(REPORT("collapsed", 0), "f - /a.rb:1;g - /a.rb:2 1\n");
	assert_in_range(rig.profile->stack_ids.near_capacity, 0, 100);
}

static void test_a_stack_cannot_call_itself_or_be_redefined(void **state)
{
	(void)state;
	begin(false);
	EMIT(stack, .id = 1, .caller = 1, .frame = ruby("f", 1));
	EMIT(stack, .id = 1, .caller = 1, .frame = ruby("g", 1));
	add_samples(add_process("app", NULL), 1, PLACE_JIT, 1);
	assert_string_equal(REPORT("collapsed", 0), "[missing from the recording];f - /a.rb:1 1\n");
}

static size_t count_of(const char *text, char character)
{
	size_t count = 0;

	for (; *text; text++)
		count += *text == character;
	return count;
}

static void test_a_deep_stack_is_whole_and_an_absurd_one_is_cut(void **state)
{
	uint64_t frame;

	(void)state;
	begin(false);
	frame = ruby("f", 1);
	for (uint64_t id = 1; id <= 100000; id++)
		EMIT(stack, .id = id, .caller = id - 1, .frame = frame);
	add_samples(add_process("app", NULL), 4200, PLACE_JIT, 1);
	assert_int_equal(count_of(REPORT("collapsed", 0), ';'), 4199);
	add_samples(1, 100000, PLACE_JIT, 3);
	add_exits(1, 100000, "leave", 1);
	assert_int_equal(count_of(REPORT("collapsed", 0), ';'), 4199 + MAX_PROFILE_DEPTH - 1);
	assert_contains(rig.output, ";[stack cut] 3\n");
	assert_contains(
		REPORT("flamegraph", .source = MEASURE_SIDE_EXITS, .group_by = LABEL_THREAD),
		"data-box=\"8194 0 1 ");
}

static void test_a_count_that_would_overflow_is_refused_and_counted(void **state)
{
	(void)state;
	begin(false);
	add_samples(add_process("app", NULL), STACK(ruby("f", 1)), PLACE_JIT, 5);
	add_samples(1, 1, PLACE_JIT, UINT64_MAX - 2);
	EMIT(samples, .thread = 1, .stack = 1, .place = 1ULL << 32, .count = 1);
	assert_json("processes.0.samples", "5");
	assert_json("inconsistencies", "2");
}

static void add_second(uint64_t second)
{
	__cleanup(cleanup_free) char *title = xasprintf("sidekiq [%d busy]", (int)second);

	EMIT(clock, .elapsed_ns = second * NS_PER_S);
	EMIT(title, .process = 1, .title = text__of(title));
	EMIT(notice, .message = TEXT("again"));
	EMIT(stats_reading, .process = 1);
	EMIT(stat, .process = 1, .name = 1, .value = second);
	add_samples(1, 1, PLACE_JIT, 99);
}

static size_t entry_count(const struct profile *profile)
{
	const struct process *process = &profile->processes[1];

	return profile->names.count + profile->notice_count + profile->count_slots.count +
	       profile->counter_slots.count + process->count_count +
	       process->readings.counter_count;
}

static void test_a_steady_workload_does_not_grow_the_profile(void **state)
{
	size_t entries;

	(void)state;
	begin(false);
	add_process("app", NULL);
	STACK(ruby("f", 1));
	add_second(1);
	entries = entry_count(rig.profile);
	for (uint64_t second = 2; second <= 1000; second++)
		add_second(second);
	assert_int_equal(entry_count(rig.profile), entries);
	assert_json("processes.0.samples", "99000");
	assert_json("processes.0.title", "'sidekiq [1000 busy]'");
}

/* The text lives until the next report. */
static const char *render_as_text(const struct report_format *format, enum label_id group_by)
{
	char *text;

	REPORT(format->name, .group_by = group_by);
	if (!format->is_binary)
		return rig.output;
	text = pprof_as_text(rig.output, rig.length);
	assert_non_null(text);
	free(rig.output);
	return rig.output = text;
}

static void test_hostile_names_stay_text_in_every_format(void **state)
{
	static const char name[] = "<b>&\";\n\x1b[2J\x7f\xc2\x9b\xff]]>";
	uint64_t frame;

	(void)state;
	begin(false);
	frame = add_frame(FRAME_RUBY, name, name, 1);
	add_samples(add_process(name, name), STACK(frame), PLACE_INTERPRETER, 3);
	add_exits(1, STACK(frame, frame), name, 2);
	EMIT(notice, .process = 1, .message = TEXT(name));
	EMIT(stats_reading, .process = 1);
	add_stat(1, name, 1);
	for (size_t i = 0; i < report_format_count; i++) {
		render_as_text(&report_formats[i], LABEL_PROCESS);
		assert_null(strpbrk(rig.output, "\x1b\x7f\x9b\xff"));
		assert_lacks(rig.output, ";\n\\");
		assert_contains(rig.output, "[2J");
	}
	assert_string_equal(REPORT("collapsed", 0),
			    "<b>&\"\\x3B\\n\\x1B[2J\\x7F\\u009B\\xFF]]> - "
			    "<b>&\"\\x3B\\n\\x1B[2J\\x7F\\u009B\\xFF]]>:1 3\n");
	assert_lacks(REPORT("flamegraph", .group_by = LABEL_CONTAINER), "<b>");
	assert_contains(rig.output, "&lt;b&gt;&amp;&quot;;\\n\\x1B[2J\\x7F\\u009B\\xFF]]&gt;");
	assert_contains(REPORT("stats", 0),
			"  title: \"<b>&\\\";\\n\\x1B[2J\\x7F\\u009B\\\\xFF]]>\"\n");
	assert_json("processes.0.title", "'<b>&\\';\\n\\u001B[2J\x7f\xc2\x9b\\\\xFF]]>'");
}

static void test_random_events_render_alike_twice(void **state)
{
	unsigned short seed[3] = { 7, 8, 9 };
	size_t kinds = 1;

	(void)state;
	while (event_schema__at(kinds))
		kinds++;
	for (int round = 0; round < 30; round++) {
		begin(round % 2);
		for (int i = 0; i < 600; i++) {
			const struct event_schema *schema =
				event_schema__at((size_t)nrand48(seed) % kinds);
			struct event event = random_event(schema, seed);

			/* Mostly small numbers, so that ids meet their definitions. */
			for (const struct field_schema *field = schema->fields; field->name;
			     field++)
				if (field->type == FIELD_uint && nrand48(seed) % 8)
					EVENT_FIELD(event_uint, &event, field) =
						(uint64_t)nrand48(seed) % 6;
			listeners__emit(&rig.listeners, &event);
		}
		for (size_t i = 0; i < report_format_count; i++) {
			__cleanup(cleanup_free) char *first =
				xstrdup(render_as_text(&report_formats[i], LABEL_DEFAULT));

			assert_null(strpbrk(first, "\x1b\r\xff"));
			assert_string_equal(render_as_text(&report_formats[i], LABEL_DEFAULT),
					    first);
		}
		assert_json("complete", "false");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		REPORT_TEST(test_missing_ids_get_placeholders_and_keep_their_samples),
		REPORT_TEST(test_a_huge_id_works_and_costs_no_memory),
		REPORT_TEST(test_a_stack_cannot_call_itself_or_be_redefined),
		REPORT_TEST(test_a_deep_stack_is_whole_and_an_absurd_one_is_cut),
		REPORT_TEST(test_a_count_that_would_overflow_is_refused_and_counted),
		REPORT_TEST(test_a_steady_workload_does_not_grow_the_profile),
		REPORT_TEST(test_hostile_names_stay_text_in_every_format),
		REPORT_TEST(test_random_events_render_alike_twice),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
