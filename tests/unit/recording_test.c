#include <errno.h>
#include <zstd.h>

#include "event/json_codec.h"
#include "event/recording/block.h"
#include "event/recording/weight.h"
#include "event/recording/writer.h"
#include "event_support.h"
#include "scratch_folder.h"

#define BLOCKS 5

static struct read_back back;
static struct buffer file;
static struct error error;
static struct recording_writer *writer;

/* Where each block of the sample ends, in the file and in its events as JSON Lines. */
static size_t file_ends[BLOCKS], event_ends[BLOCKS];
static struct buffer written;

static void open_writer(const char *path)
{
	assert_int_equal(
		recording_writer__open(&writer, path, ENCODING_BINARY, RECORDING_LIVE, &error), 0);
	buffer__truncate(&written, 0);
}

static void emit(const struct event *event)
{
	struct listener listener = recording_writer__listener(writer);

	listener.handlers->on_event(listener.context, event);
}

static void emit_and_keep(const struct event *event)
{
	emit(event);
	json_event__encode(event, &written);
}

static void close_writer(void)
{
	assert_int_equal(recording_writer__close(writer, &error), 0);
	load_file("a.rbl", &file);
}

static void read_file(void)
{
	read_back(&back, buffer__string(&file), file.length);
}

static void write_sample(void)
{
	unsigned short seed[3] = { 4, 5, 6 };

	open_writer("a.rbl");
	emit_and_keep(EVENT(start, .rate_hz = 99));
	for (size_t block = 1; block < BLOCKS; block++) {
		event_ends[block - 1] = written.length;
		emit_and_keep(EVENT(clock, .elapsed_ns = block * NS_PER_S));
		load_file("a.rbl", &file);
		file_ends[block - 1] = file.length;
		for (int i = 0; i < 3; i++)
			emit_and_keep(EVENT(title, random_number(seed), random_text(seed)));
	}
	emit_and_keep(EVENT(end, 0));
	close_writer();
	event_ends[BLOCKS - 1] = written.length;
	file_ends[BLOCKS - 1] = file.length;
}

static void a_recording_reads_back_whole_and_is_private(void **state)
{
	struct stat status;

	(void)state;
	write_sample();
	read_file();
	assert_string_equal(back.events.bytes, written.bytes);
	assert_true(recording_status__is_complete(&back.status));
	assert_int_equal(stat("a.rbl", &status), 0);
	assert_int_equal(status.st_mode & ACCESSPERMS, 0600);
}

static void a_cut_at_any_byte_keeps_every_whole_block(void **state)
{
	size_t whole = 0;

	(void)state;
	write_sample();
	for (size_t length = 1; length < file.length; length++) {
		whole += length == file_ends[whole];
		read_back(&back, file.bytes, length);
		assert_int_equal(back.result, whole ? 0 : -ENODATA);
		assert_int_equal(back.events.length, whole ? event_ends[whole - 1] : 0);
		assert_memory_equal(buffer__string(&back.events), written.bytes,
				    back.events.length);
		assert_false(recording_status__is_complete(&back.status));
		assert_int_equal(back.status.damage.count, 0);
	}
}

static void assert_lost_only(size_t block)
{
	const char *end = strstr(written.bytes, "{\"event\":\"end\"");
	const char *after = written.bytes + event_ends[block];
	__cleanup(cleanup_free) char *expected =
		xasprintf("%.*s%.*s", block ? (int)event_ends[block - 1] : 0, written.bytes,
			  after < end ? (int)(end - after) : 0, after);

	assert_int_equal(back.result, 0);
	assert_string_equal(back.events.bytes, expected);
	assert_false(recording_status__is_complete(&back.status));
	assert_int_equal(back.status.damage.count + back.status.cut, 1);
}

static void a_changed_or_missing_byte_costs_only_its_block(void **state)
{
	__cleanup(buffer__free) struct buffer shorter = { 0 };
	size_t block = 0;

	(void)state;
	write_sample();
	for (size_t at = sizeof(struct file_header); at < file.length; at++) {
		block += at == file_ends[block];
		file.bytes[at] ^= 0x10;
		read_file();
		file.bytes[at] ^= 0x10;
		assert_lost_only(block);
		assert_int_equal(back.status.damage.count, 1);

		buffer__truncate(&shorter, 0);
		buffer__append(&shorter, file.bytes, at);
		buffer__append(&shorter, file.bytes + at + 1, file.length - at - 1);
		read_back(&back, shorter.bytes, shorter.length);
		assert_lost_only(block);
	}
}

static void a_second_recording_in_the_file_is_not_mixed_in(void **state)
{
	__cleanup(buffer__free) struct buffer joined = { 0 };

	(void)state;
	write_sample();
	for (size_t block = 0; block < BLOCKS; block++) {
		buffer__truncate(&joined, 0);
		buffer__append(&joined, file.bytes, file_ends[block]);
		buffer__append(&joined, file.bytes, file.length);
		read_back(&back, joined.bytes, joined.length);
		assert_int_equal(back.events.length, event_ends[block]);
		assert_int_equal(back.status.surplus.count, 1);
	}
}

static void assert_block_refused(struct block_header header, const char *payload, size_t size,
				 const char *message)
{
	buffer__truncate(&file, 0);
	file_header__encode(&file);
	header.payload_crc = block__checksum(payload, size);
	block_header__encode(header, &file);
	buffer__append(&file, payload, size);
	read_file();
	assert_true(back.result < 0);
	assert_contains(back.error.what, message);
}

static void bombs_and_absurd_lengths_are_refused(void **state)
{
	__cleanup(cleanup_free) char *zeros = xcalloc(MAX_BLOCK_SIZE, 1);
	char bomb[256];
	uint32_t size = (uint32_t)ZSTD_compress(bomb, sizeof(bomb), zeros, MAX_BLOCK_SIZE, 1);

	(void)state;
	assert_block_refused((struct block_header){ .stored_size = UINT32_MAX, .raw_size = 1 },
			     bomb, size, "byte 12: a block claims 4294967295 bytes");
	assert_block_refused((struct block_header){ .stored_size = size, .raw_size = UINT32_MAX },
			     bomb, size, "a block claims 4294967295 bytes");
	assert_block_refused(
		(struct block_header){ .stored_size = size, .raw_size = MAX_BLOCK_SIZE }, bomb,
		size, "more than 32 times");
	assert_block_refused((struct block_header){ .stored_size = size, .raw_size = 100 }, bomb,
			     size, "does not expand to the 100 bytes");
}

static void large_repetitive_events_are_not_taken_for_a_bomb(void **state)
{
	__cleanup(cleanup_free) char *zeros = xcalloc(MAX_EVENT_SIZE, 1);

	(void)state;
	open_writer("a.rbl");
	for (int i = 0; i < 10; i++)
		emit_and_keep(EVENT(string, 1, { zeros, MAX_EVENT_SIZE - 5 }));
	emit(EVENT(string, 1, { zeros, MAX_EVENT_SIZE - 4 }));
	assert_int_equal(recording_writer__close(writer, &error), -EFBIG);
	load_file("a.rbl", &file);
	read_file();
	assert_int_equal(back.result, 0);
	assert_int_equal(back.events.length, written.length);
}

static void a_newer_version_is_refused(void **state)
{
	(void)state;
	write_sample();
	file.bytes[RECORDING_MAGIC_SIZE]++;
	read_file();
	assert_int_equal(back.result, -ENOTSUP);
	assert_contains(back.error.what, "format version 2 is newer than version 1");
}

static void a_full_disk_is_remembered(void **state)
{
	(void)state;
	open_writer("/dev/full");
	emit(EVENT(start, 0));
	emit(EVENT(clock, 0));
	assert_int_equal(recording_writer__flush(writer, &error), -ENOSPC);
	assert_int_equal(recording_writer__close(writer, &error), -ENOSPC);
	assert_string_equal(error.what, "cannot write /dev/full: no space left on device");
}

/* As many events as ten minutes of Rails at 99 Hz, with ids that compress worse. */
static void ten_minutes_take_under_5_mb(void **state)
{
	unsigned short seed[3] = { 7, 8, 9 };
	uint64_t stacks = 0;

	(void)state;
	open_writer("a.rbl");
	for (uint64_t second = 1; second <= 600; second++) {
		emit(EVENT(clock, second * NS_PER_S));
		for (int i = 0; i < 500; i++) {
			stacks++;
			emit(EVENT(stack, stacks, nrand48(seed) % stacks,
				   1 + nrand48(seed) % 20000));
		}
		for (int i = 0; i < 100; i++)
			emit(EVENT(samples, 1 + nrand48(seed) % 16, 1 + nrand48(seed) % stacks,
				   nrand48(seed) % PLACE_COUNT, .count = 1));
	}
	close_writer();
	assert_in_range(file.length, 1000000, 3500000); /* the rest is for names */
}

static void a_recording_that_defines_much_in_few_bytes_is_padded_and_read(void **state)
{
	const size_t count = 3 * FREE_WEIGHT / weight__of(EVENT_process);

	(void)state;
	open_writer("a.rbl");
	for (size_t i = 0; i < count; i++)
		emit(EVENT(process, .id = 1));
	close_writer();
	read_file();
	assert_int_equal(back.result, 0);
	assert_int_equal(back.status.events, count);
	assert_in_range(file.length, FREE_WEIGHT, FREE_WEIGHT + 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(a_recording_reads_back_whole_and_is_private),
		SCRATCH_TEST(a_cut_at_any_byte_keeps_every_whole_block),
		SCRATCH_TEST(a_changed_or_missing_byte_costs_only_its_block),
		SCRATCH_TEST(a_second_recording_in_the_file_is_not_mixed_in),
		SCRATCH_TEST(bombs_and_absurd_lengths_are_refused),
		SCRATCH_TEST(large_repetitive_events_are_not_taken_for_a_bomb),
		SCRATCH_TEST(a_recording_that_defines_much_in_few_bytes_is_padded_and_read),
		SCRATCH_TEST(a_newer_version_is_refused),
		SCRATCH_TEST(a_full_disk_is_remembered),
		SCRATCH_TEST(ten_minutes_take_under_5_mb),
	};
	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	buffer__free(&back.events);
	buffer__free(&file);
	buffer__free(&written);
	return failures;
}
