/* serve --dir keeps within its size, whatever else happens in the folder. */
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "event/recording/rotation.h"
#include "util/clock.h"

#define EMIT(...) listeners__emit(&to, EVENT(__VA_ARGS__))
#define BLOCK 4096

static struct listeners to;
static struct rotation *rotation;
static char *folder;

static void open_rotation(uint64_t most_bytes)
{
	struct error error;

	folder = xasprintf("%s/rbloupe-rotation-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	assert_non_null(mkdtemp(folder));
	assert_int_equal(rotation__open(&rotation, folder, most_bytes, &error), 0);
	to = (struct listeners){ 0 };
	listeners__add(&to, rotation__listener(rotation));
}

/* Returns how many there were. */
static size_t remove_oldest(size_t most)
{
	__cleanup(cleanup_free) char *pattern = xasprintf("%s/*", folder);
	glob_t found = { 0 };
	size_t count = glob(pattern, 0, NULL, &found) ? 0 : found.gl_pathc;

	for (size_t i = 0; i < count && i < most; i++)
		unlink(found.gl_pathv[i]);
	globfree(&found);
	return count;
}

static int tear_down(void **state)
{
	(void)state;
	rotation__close(rotation);
	remove_oldest(SIZE_MAX);
	rmdir(folder);
	free(folder);
	return 0;
}

static void begin_part(uint64_t minute)
{
	EMIT(start, .unix_ns = minute * 60 * NS_PER_S, .rate_hz = 19, .host = text__of("web"));
}

/* Bytes that do not compress. */
static void add_noise(size_t length)
{
	__cleanup(cleanup_free) char *bytes = xcalloc(length, 1);

	for (size_t i = 0; i < length; i++)
		bytes[i] = (char)random();
	EMIT(string, 1, { bytes, length });
	EMIT(cost, 0);
}

static void a_part_goes_on_when_the_older_ones_were_moved_away(void **state)
{
	(void)state;
	open_rotation(8 * BLOCK);
	begin_part(0);
	add_noise(5 * BLOCK);
	EMIT(end, 0);
	begin_part(1);
	assert_int_equal(remove_oldest(1), 2);
	add_noise(5 * BLOCK);
	EMIT(end, 0);
	assert_int_equal(rotation__unsaved(rotation), 0);
}

static void a_small_part_counts_as_the_block_that_it_takes(void **state)
{
	(void)state;
	open_rotation(4 * BLOCK + 2000);
	for (uint64_t minute = 0; minute < 10; minute++) {
		begin_part(minute);
		EMIT(end, 0);
	}
	assert_int_equal(remove_oldest(0), 4);
	assert_int_equal(rotation__unsaved(rotation), 0);
}

static void a_folder_that_is_too_large_to_read_for_each_part_keeps_its_size(void **state)
{
	const size_t most = 2100, spare = most / 64;

	(void)state;
	open_rotation(most * BLOCK);
	for (size_t i = 0; i < most - 5; i++) {
		__cleanup(cleanup_free) char *path =
			xasprintf("%s/rbloupe-serve-19690101T000000Z-%zu.rbl", folder, i);
		__cleanup(cleanup_file) FILE *file = fopen(path, "we");

		assert_int_equal(ftruncate(fileno(file), 1), 0);
	}
	for (uint64_t minute = 0; minute < 20; minute++) {
		begin_part(minute);
		EMIT(end, 0);
		assert_in_range(remove_oldest(0), most - spare - 1, most);
	}
	assert_int_equal(rotation__unsaved(rotation), 0);
}

#define TEST(name) cmocka_unit_test_teardown(name, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_part_goes_on_when_the_older_ones_were_moved_away),
		TEST(a_small_part_counts_as_the_block_that_it_takes),
		TEST(a_folder_that_is_too_large_to_read_for_each_part_keeps_its_size),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
