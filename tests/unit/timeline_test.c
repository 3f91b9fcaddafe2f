/* Counts over time. */
#include "profile/model.h"
#include "report_support.h"

static void test_counts_fall_in_the_span_before_their_clock(void **state)
{
	static const uint64_t clocks_ms[] = { 1000, 1100, 2000, 2000, 3000 };
	const struct timeline_track *track;
	uint64_t thread, stack;

	(void)state;
	begin(true);
	thread = add_process("app", NULL);
	stack = STACK(ruby("a", 1));
	for (size_t i = 0; i < ARRAY_SIZE(clocks_ms); i++) {
		EMIT(clock, .elapsed_ns = clocks_ms[i] * NS_PER_MS);
		add_samples(thread, stack, PLACE_GC, 1 << i);
		add_exits(thread, stack, "leave", 10);
		EMIT(exits, .thread = thread, .stack = stack, .kind = EXIT_KIND_STUB, .count = 7);
		EMIT(waits, .thread = thread, .stack = stack, .ns = 5);
	}
	track = &rig.profile->processes[thread].track;
	assert_int_equal(rig.profile->timeline.last, 2);
	assert_int_equal(rig.profile->timeline.ends_ns[1], 2 * NS_PER_S);
	assert_int_equal(track->count, 3);
	assert_int_equal(track->points[0].samples[PLACE_GC], 1);
	assert_int_equal(track->points[1].samples[PLACE_GC], 2 + 4 + 8);
	assert_int_equal(track->points[1].samples[PLACE_JIT], 0);
	assert_int_equal(track->points[1].exits, 30);
	assert_int_equal(track->points[2].samples[PLACE_GC], 16);
}

static void test_a_day_stays_bounded_and_keeps_every_sample_in_its_span(void **state)
{
	const uint64_t seconds = 86400, burst_s = 50000;
	const struct timeline *timeline;
	const struct timeline_track *steady, *brief;
	uint64_t stack;

	(void)state;
	begin(false);
	add_process("steady", NULL);
	add_process("brief", NULL);
	stack = STACK(ruby("a", 1));
	for (uint64_t second = 1; second <= seconds; second++) {
		EMIT(clock, .elapsed_ns = second * NS_PER_S);
		add_samples(1, stack, PLACE_JIT, 3);
		add_exits(2, stack, NULL, second == burst_s);
	}
	timeline = &rig.profile->timeline;
	steady = &rig.profile->processes[1].track;
	brief = &rig.profile->processes[2].track;
	assert_in_range(steady->count, MAX_SPANS / 2, MAX_SPANS);
	assert_int_equal(timeline->ends_ns[timeline->last], seconds * NS_PER_S);
	for (size_t i = 0; i < steady->count; i++) {
		uint64_t length_ns = timeline->ends_ns[i] - (i ? timeline->ends_ns[i - 1] : 0);

		assert_int_equal(steady->points[i].span, i);
		assert_int_equal(steady->points[i].samples[PLACE_JIT], 3 * length_ns / NS_PER_S);
		assert_true(length_ns < 3 * seconds * NS_PER_S / MAX_SPANS);
	}
	assert_int_equal(brief->count, 1);
	assert_in_range(burst_s * NS_PER_S, timeline->ends_ns[brief->points[0].span - 1] + 1,
			timeline->ends_ns[brief->points[0].span]);
}

static void test_counts_are_split_by_span_only_on_request_and_stay_bounded(void **state)
{
	const uint64_t seconds = 86400, burst_s = 50000;
	const struct timeline *timeline;
	struct span_counts *counts;
	uint64_t steady, brief;

	(void)state;
	for (int splits = 0; splits < 2; splits++) {
		begin(false);
		report_format__prepare(report_format__by_name(splits ? "html" : "json"),
				       rig.profile);
		add_process("app", NULL);
		steady = STACK(ruby("steady", 1));
		brief = STACK(ruby("brief", 1));
		for (uint64_t second = 1; second <= seconds; second++) {
			EMIT(clock, .elapsed_ns = second * NS_PER_S);
			add_samples(1, steady, PLACE_JIT, 3);
			add_samples(1, brief, PLACE_JIT, second == burst_s);
		}
		counts = &rig.profile->processes[1].span_counts;
		assert_in_range(counts->capacity, splits, splits * 4 * MAX_SPANS);
	}
	timeline = &rig.profile->timeline;
	span_counts__merge(counts);
	assert_int_equal(counts->count, timeline->last + 2);
	for (size_t i = 0; i <= timeline->last; i++) {
		uint64_t length_ns = timeline->ends_ns[i] - (i ? timeline->ends_ns[i - 1] : 0);

		assert_int_equal(counts->items[i].amount, 3 * length_ns / NS_PER_S);
	}
	assert_in_range(burst_s * NS_PER_S,
			timeline->ends_ns[counts->items[counts->count - 1].span - 1] + 1,
			timeline->ends_ns[counts->items[counts->count - 1].span]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		REPORT_TEST(test_counts_fall_in_the_span_before_their_clock),
		REPORT_TEST(test_a_day_stays_bounded_and_keeps_every_sample_in_its_span),
		REPORT_TEST(test_counts_are_split_by_span_only_on_request_and_stay_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
