/* What `top` shows of made-up events, without a terminal. */
#include "report/text/top.h"

#include "report_support.h"
#include "util/text.h"

#define TOP_TEST(test) cmocka_unit_test_setup_teardown(test, start, stop)

static struct recent *recent;
static struct top_state view;
static uint64_t now_s, cart, tax;
static struct buffer screen;

static int start(void **state)
{
	(void)state;
	recent = recent__new(5);
	listeners__add(&rig.listeners, recent__listener(recent));
	EMIT(start, .rate_hz = 100, .target = TEXT("every Ruby"), .exits = TEXT("auto"));
	cart = STACK(ruby("<main>", 9), ruby("Cart#total", 4));
	tax = STACK(ruby("<main>", 9), ruby("Tax#rate", 7));
	view = (struct top_state){ 0 };
	now_s = 0;
	return 0;
}

static int stop(void **state)
{
	recent__free(recent);
	buffer__free(&screen);
	return reset_rig(state);
}

static void tick(void)
{
	EMIT(clock, .elapsed_ns = ++now_s * NS_PER_S);
}

static uint64_t add_counted(const char *title)
{
	uint64_t since_ns = now_s ? (now_s - 1) * NS_PER_S : 0;
	uint64_t id = add_described((struct event_process){ .since_ns = since_ns }, title);

	EMIT(exit_counting, .process = id, .counting = true, .at_ns = since_ns);
	return id;
}

/* With one space between words, and a * before the selected line. */
static const char *show(size_t width, size_t height)
{
	__cleanup(top_frame__free) struct top_frame frame =
		top__frame(&view, recent, width, height);

	buffer__truncate(&screen, 0);
	assert_true(!height || frame.count == height);
	for (size_t i = 0; i < frame.count; i++) {
		const char *text = frame.items[i].text;

		assert_true(text__columns(text) <= width);
		assert_int_equal(text__fitting(text, SIZE_MAX), strlen(text));
		buffer__add(&screen, frame.items[i].style == TOP_SELECTED ? "*" : "");
		for (text += strspn(text, " "); *text; text++) {
			assert_true((unsigned char)*text >= ' ');
			buffer__append(&screen, text, text[0] != ' ' || text[1] != ' ');
		}
		buffer__add(&screen, "\n");
	}
	return buffer__string(&screen);
}

static void press(int key)
{
	assert_true(top_list__press(&view, recent, key));
}

static void figures_are_of_the_last_seconds_only(void **state)
{
	uint64_t web = add_counted("web");

	(void)state;
	for (int second = 0; second < 10; second++) {
		tick();
		add_samples(web, cart, PLACE_JIT, second < 5 ? 100 : 30);
		add_samples(web, cart, PLACE_GC, second < 5 ? 0 : 10);
		add_exits(web, cart, "opt_plus", second < 5 ? 7 : 1200);
		EMIT(exits, .thread = web, .stack = cart, .kind = EXIT_KIND_STUB, .count = 99);
		if (second == 1)
			assert_contains(show(80, 0), "\n101 100.0% 100% 0% 7.0 3.4.8 yjit web\n");
	}
	assert_contains(show(80, 0), "1 process, the last 5.0 s of 10.0 s");
	assert_contains(show(80, 0), "\n101 40.0% 75% 25% 1,200 3.4.8 yjit web\n");
}

static void add_windows(uint64_t process, uint64_t counted_ms, uint64_t skipped_ms, bool heavy)
{
	EMIT(exit_windows, .process = process, .counted_cpu_ns = counted_ms * NS_PER_MS,
	     .skipped_cpu_ns = skipped_ms * NS_PER_MS, .windows = 4, .heavy_windows = heavy,
	     .pending_cpu_ns = (int64_t)((1000 - counted_ms - skipped_ms) * NS_PER_MS));
	add_samples(process, cart, PLACE_JIT, 100);
	add_exits(process, cart, "opt_plus", 50);
}

static void exit_rates_say_how_far_they_are_known(void **state)
{
	uint64_t fair = add_counted("fair"), heavy = add_counted("heavy");
	uint64_t untold = add_counted("untold"), unseen = add_counted("unseen");
	uint64_t off = add_counted("off");

	(void)state;
	add_counted("idle");
	EMIT(jit, .process = off, .built_in = true);
	for (uint64_t id = fair; id <= unseen; id++)
		EMIT(exit_counting, .process = id, .reason = TEXT("over budget"));
	for (int second = 0; second < 4; second++) {
		tick();
		add_windows(fair, 100, 900, false);
		add_windows(heavy, 100, 900, second == 0);
		add_windows(untold, 100, 0, false);
		add_samples(unseen, cart, PLACE_JIT, 100);
	}
	assert_contains(show(80, 0), " ~500 350 to 694 3.4.8 yjit fair\n");
	assert_contains(show(80, 0), " >=50 350 to 4,901,194 3.4.8 yjit heavy\n");
	assert_contains(show(80, 0), " >=50 50 to 4,919,945 3.4.8 yjit untold\n");
	assert_contains(show(80, 0), " n/a 3.4.8 yjit unseen\n");
	assert_contains(show(80, 0), " 0.0% n/a n/a n/a 3.4.8 off off\n");
	assert_contains(show(80, 0), " 0.0% n/a n/a 0 3.4.8 yjit idle\n");
	EMIT(lost, .what = LOSS_EXITS, .count = 3);
	assert_contains(show(80, 0), " >=50 3.4.8 yjit fair\n");
	assert_contains(show(80, 0), "Lost in this time: 0 samples, 3 exits");
	for (int second = 0; second < 5; second++) {
		tick();
		add_windows(heavy, 100, 900, false);
	}
	assert_contains(show(80, 0), " ~500 387 to 637 3.4.8 yjit heavy\n");
	assert_lacks(show(80, 0), "Lost");
}

static void keys_sort_and_the_selection_follows_its_process(void **state)
{
	uint64_t first = add_counted("first"), second = add_counted("second");

	(void)state;
	add_counted("idle");
	tick();
	add_samples(first, cart, PLACE_JIT, 10);
	add_samples(second, cart, PLACE_GC, 90);
	assert_contains(show(80, 24), "TITLE\n*102 ");
	press(TOP_KEY_DOWN);
	assert_contains(show(80, 24), "second\n*101 ");
	press('s');
	assert_contains(show(80, 24), "*JIT GC EXITS/S RUBY TITLE\n*101 ");
	press('r');
	assert_contains(show(80, 24), "second\n*101 10.0% 100% 0% 0 3.4.8 yjit first\n103 ");
	press(TOP_KEY_END);
	assert_contains(show(80, 4), "TITLE\n*103 ");
	assert_false(top_list__press(&view, recent, 'q'));
}

static void a_process_opens_to_its_own_methods_and_sites(void **state)
{
	uint64_t web = add_counted("web"), job = add_counted("job");

	(void)state;
	tick();
	add_samples(web, cart, PLACE_JIT, 60);
	add_samples(web, tax, PLACE_INTERPRETER, 20);
	add_exits(web, tax, "opt_div", 300);
	add_samples(job, STACK(ruby("Job#run", 2)), PLACE_JIT, 5);
	press(TOP_KEY_ENTER);
	assert_contains(show(80, 24), "\n75.0% 75.0% Cart#total /a.rb:1\n25.0% 25.0% Tax#rate");
	assert_contains(show(80, 24), "\n300 100.0% opt_div Tax#rate /a.rb:7\n");
	assert_contains(show(80, 24), "Exits are counted exactly.");
	assert_lacks(show(80, 24), "Job#run");
	press('s');
	assert_contains(show(80, 24), "LOCATION\n0.0% 100.0% <main>");
	EMIT(process_end, .process = web);
	for (int second = 0; second < 5; second++)
		tick();
	assert_contains(show(80, 24), "The process has ended.");
	press(TOP_KEY_BACK);
	assert_contains(show(80, 24), "*102 ");
}

/* Returns a new thread of the process. */
static uint64_t add_endpoint(uint64_t process, const char *name, enum endpoint_kind kind)
{
	static uint64_t id = 100000;

	EMIT(thread, .id = ++id, .process = process, .endpoint = text__of(name),
	     .endpoint_kind = kind);
	return id;
}

static void endpoints_are_summed_over_processes_and_each_process_has_its_own(void **state)
{
	uint64_t first = add_counted("first"), second = add_counted("second");
	uint64_t shown = add_endpoint(first, "Shop#show", ENDPOINT_REQUEST);

	(void)state;
	tick();
	add_samples(shown, cart, PLACE_JIT, 45);
	add_samples(shown, cart, PLACE_GC, 15);
	add_exits(shown, cart, "opt_plus", 300);
	add_samples(first, cart, PLACE_JIT, 15);
	add_samples(add_endpoint(second, "Shop#show", ENDPOINT_REQUEST), tax, PLACE_JIT, 20);
	add_samples(add_endpoint(second, "Mail", ENDPOINT_JOB), tax, PLACE_JIT, 5);
	assert_contains(show(80, 0), "second\nSHARE CPU GC EXITS/S ENDPOINT\n"
				     "80% 80.0% 19% 300 Shop#show\n5% 5.0% n/a 0 Mail (job)\n");
	assert_contains(show(80, 24), "second\n\nSHARE CPU GC EXITS/S ENDPOINT\n80% ");
	assert_contains(show(40, 24), "SHARE CPU ENDPOINT\n80% 80.0% Shop#show\n");
	press(TOP_KEY_ENTER);
	assert_contains(show(80, 24), "ENDPOINT\n80% 60.0% 25% 300 Shop#show\n\n");
	for (int second_s = 0; second_s < 5; second_s++)
		tick();
	assert_lacks(show(80, 24), "ENDPOINT");
}

static void an_endpoints_exits_say_how_far_they_are_known(void **state)
{
	uint64_t web = add_counted("web"), hot = add_endpoint(web, "Hot#a", ENDPOINT_REQUEST);
	uint64_t rare = add_endpoint(web, "Rare#a", ENDPOINT_REQUEST);
	uint64_t calm = add_endpoint(web, "Calm#a", ENDPOINT_REQUEST);

	(void)state;
	EMIT(exit_counting, .process = web, .reason = TEXT("over budget"));
	for (int second = 0; second < 4; second++) {
		tick();
		add_windows(web, 100, 900, false);
		add_exits(hot, cart, "opt_plus", 100);
		add_exits(rare, cart, "opt_plus", second == 0);
		add_samples(calm, cart, PLACE_JIT, 1);
	}
	assert_contains(show(80, 0), " ~1,000 ");
	assert_contains(show(80, 0), "95% INTERVAL ENDPOINT\n");
	assert_contains(show(80, 0), " >=0.2 Rare#a\n");
	assert_contains(show(80, 0), " n/a n/a Calm#a\n");
}

static void many_endpoints_leave_room_for_processes_and_take_no_memory_with_time(void **state)
{
	(void)state;
	for (int second = 0; second < 600; second++) {
		uint64_t id;

		tick();
		for (int i = 0; i < 6; i++) {
			__cleanup(cleanup_free) char *name = xasprintf("Job%d", second % 5 * 6 + i);

			id = add_counted("job");
			add_samples(add_endpoint(id, name, ENDPOINT_JOB), cart, PLACE_JIT, 1);
			EMIT(process_end, .process = id);
		}
	}
	assert_int_equal(recent__code(recent)->thread_count, 1 + 30);
	assert_contains(show(80, 24), "ENDPOINT (4 of 30)\n");
	assert_int_equal(view.page, 13);
	assert_contains(show(80, 0), "ENDPOINT (10 of 30)\n");
}

static void processes_that_ended_are_forgotten(void **state)
{
	size_t count;

	(void)state;
	for (int second = 0; second < 1000; second++) {
		uint64_t id;

		tick();
		id = add_counted("job");
		add_samples(id, cart, PLACE_JIT, 1);
		EMIT(process_end, .process = id);
	}
	free(recent_rows__of(recent, &count));
	assert_int_equal(count, 5);
	assert_contains(show(80, 0), "0 processes");
	assert_contains(show(80, 0), "\n1100 1.0% n/a n/a 0 3.4.8 yjit (ended) job\n");
}

static void hostile_names_stay_text_at_every_size(void **state)
{
	const char *name = "日本\x1b[2J\n\xff\xc2\x9b😀日本日本日本日本日本日本日本日本";
	uint64_t web = add_process(name, name), stack = STACK(add_frame(FRAME_RUBY, name, name, 1));

	(void)state;
	tick();
	add_samples(add_endpoint(web, name, ENDPOINT_JOB), stack, PLACE_JIT, 5);
	add_exits(web, stack, name, 5);
	view.message = "a warning";
	assert_contains(show(200, 24), "日本\\x1B[2J\\n\\xFF\\u009B😀");
	for (int opened = 0; opened < 2; opened++, press(TOP_KEY_ENTER))
		for (size_t width = 1; width < 100; width++)
			for (size_t height = 0; height < 18; height++)
				show(width, height);
}

static void any_events_and_keys_give_a_frame(void **state)
{
	unsigned short seed[3] = { 6 };

	(void)state;
	for (int round = 0; round < 300; round++) {
		tick();
		for (size_t i = 0; event_schema__at(i); i++) {
			const struct event_schema *schema = event_schema__at(i);
			struct event event = random_event(schema, seed);

			/* Small ids, so that events meet. */
			if (event.kind == EVENT_clock)
				continue;
			if (schema->fields[0].type == FIELD_uint)
				event.samples.thread = nrand48(seed) % (rig.processes + 1);
			listeners__emit(&rig.listeners, &event);
		}
		add_samples(add_counted("web"), cart, PLACE_JIT, nrand48(seed) % 100);
		press(round % 3 ? TOP_KEY_UP + (int)(nrand48(seed) % 10) : 's');
		show(1 + nrand48(seed) % 120, nrand48(seed) % 30);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TOP_TEST(figures_are_of_the_last_seconds_only),
		TOP_TEST(exit_rates_say_how_far_they_are_known),
		TOP_TEST(keys_sort_and_the_selection_follows_its_process),
		TOP_TEST(a_process_opens_to_its_own_methods_and_sites),
		TOP_TEST(endpoints_are_summed_over_processes_and_each_process_has_its_own),
		TOP_TEST(an_endpoints_exits_say_how_far_they_are_known),
		TOP_TEST(many_endpoints_leave_room_for_processes_and_take_no_memory_with_time),
		TOP_TEST(processes_that_ended_are_forgotten),
		TOP_TEST(hostile_names_stay_text_at_every_size),
		TOP_TEST(any_events_and_keys_give_a_frame),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
