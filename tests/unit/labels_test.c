/* Filtering and exporting by labels. */
#include "profile/label_filter.h"

#include <errno.h>

#include "report_support.h"

static bool picks(struct label_filter *filter, const char *host, uint64_t pid, const char *name)
{
	return label_filter__picks(filter, EVENT(process, .pid = pid, .host = text__of(host),
						 .container_name = text__of(name)));
}

static void every_label_must_match_one_of_its_patterns(void **state)
{
	__cleanup(label_filter__free) struct label_filter filter = { .separator = ", " };

	(void)state;
	label_filter__add(&filter, LABEL_PROCESS, "%d", 12);
	label_filter__add(&filter, LABEL_PROCESS, "%d", 13);
	label_filter__add(&filter, LABEL_CONTAINER, "web");
	assert_true(picks(&filter, "", 13, "web"));
	assert_false(picks(&filter, "", 12, "jobs"));
	assert_false(picks(&filter, "", 130, "web"));
	assert_string_equal(filter.words.bytes, "pid 12, pid 13, container web");
	assert_false(label_filter__divides_processes(&filter));
	label_filter__add(&filter, LABEL_THREAD, "main");
	assert_true(label_filter__divides_processes(&filter));
}

static void a_pid_on_another_host_is_neither_found_nor_suggested(void **state)
{
	__cleanup(label_filter__free) struct label_filter filter = { .separator = ", " };
	struct error error = { 0 };

	(void)state;
	label_filter__add(&filter, LABEL_HOST, "web-*");
	label_filter__add(&filter, LABEL_PROCESS, "%d", 12);
	assert_false(picks(&filter, "db-1", 12, ""));
	assert_false(picks(&filter, "web-1", 40, ""));
	assert_int_equal(label_filter__check(&filter, EVENT_process, &error), -ENOENT);
	assert_string_equal(error.what, "the recording has no pid 12");
	assert_string_equal(error.cure, "It has: 40.");
}

static void a_tag_of_combining_marks_is_cut_between_characters(void **state)
{
	__cleanup(buffer__free) struct buffer title = { 0 };
	__cleanup(tags__free) struct tags tags = { 0 };

	(void)state;
	buffer__add(&title, "e");
	while (title.length < 4000)
		buffer__add(&title, "\u0301");
	begin(false);
	tags = tags__of(rig.profile, &(struct counted){ .thread = add_process(title.bytes, NULL) },
			false);
	assert_string_equal(tags.items[0].key, "process");
	assert_int_equal(strlen(tags.items[0].text), 2047);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_label_must_match_one_of_its_patterns),
		cmocka_unit_test(a_pid_on_another_host_is_neither_found_nor_suggested),
		REPORT_TEST(a_tag_of_combining_marks_is_cut_between_characters),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
