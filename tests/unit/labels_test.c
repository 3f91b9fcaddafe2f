/* Filtering and exporting by labels. */
#include "profile/label_filter.h"

#include <errno.h>

#include "pprof_support.h"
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

/* The samples of the endpoints that have this label. */
static int64_t samples_labelled(const char *endpoint, bool for_scraper)
{
	__cleanup(buffer__free) struct buffer bytes = { 0 };
	const char *packed = REPORT("pprof", .for_scraper = for_scraper);
	Pprof__Profile *file;
	int64_t samples = 0;

	assert_true(gunzip(&bytes, packed, rig.length));
	file = pprof__profile__unpack(NULL, bytes.length, (uint8_t *)bytes.bytes);
	for (size_t i = 0; i < file->n_samples; i++)
		for (size_t j = 0; j < file->samples[i]->n_labels; j++)
			if (strcmp(file->strings[file->samples[i]->labels[j]->text], endpoint) == 0)
				samples += file->samples[i]->values[0];
	pprof__profile__free_unpacked(file, NULL);
	return samples;
}

static void a_scraper_gets_the_largest_endpoints_and_one_label_for_the_rest(void **state)
{
	uint64_t process, stack;

	(void)state;
	begin(false);
	process = add_process("web", NULL);
	stack = STACK(ruby("Cart#total", 4));
	for (uint64_t i = 1; i <= 54; i++) {
		__cleanup(cleanup_free) char *name = xasprintf("Job%d", (int)i);

		EMIT(thread, .id = 100 + i, .process = process, .endpoint = text__of(name));
		add_samples(100 + i, stack, PLACE_JIT, i);
	}
	finish();
	assert_int_equal(samples_labelled("(other)", true), 1 + 2 + 3 + 4);
	assert_int_equal(samples_labelled("Job4", true), 0);
	assert_int_equal(samples_labelled("Job5", true), 5);
	assert_int_equal(samples_labelled("Job4", false), 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_label_must_match_one_of_its_patterns),
		cmocka_unit_test(a_pid_on_another_host_is_neither_found_nor_suggested),
		REPORT_TEST(a_tag_of_combining_marks_is_cut_between_characters),
		REPORT_TEST(a_scraper_gets_the_largest_endpoints_and_one_label_for_the_rest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
