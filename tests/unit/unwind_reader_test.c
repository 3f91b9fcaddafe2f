/* The rows that are made from .eh_frame, beside what readelf makes of it. */
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "../fuzz/unwind_input.h"
#include "ruby/elf/unwind_reader.h"

#include <cmocka.h>

#include "abi.h"
#define SAMPLE_BYTES 2048
#define MAX_COLUMNS 24

struct table {
	int fd;
	struct elf_file file;
	struct unwind_reader *reader;
	const struct unwind_row *rows;
	size_t count;
};

/* Takes over `fd`. */
static void read_table(struct table *table, int fd)
{
	struct error error;

	*table = (struct table){ .fd = fd };
	assert_int_equal(elf_file__open(&table->file, fd, &error), 0);
	table->reader = unwind_reader__open(&table->file);
	while (table->reader && unwind_reader__step(table->reader))
		continue;
	if (table->reader)
		table->rows = unwind_reader__finish(table->reader, &table->count);
}

static void free_table(struct table *table)
{
	unwind_reader__close(table->reader);
	elf_file__close(&table->file);
	close(table->fd);
}

static struct unwind_rule rule_at(const struct table *table, uint64_t address)
{
	const Elf64_Phdr *segment =
		segments__find(table->file.segments, table->file.segment_count, address);
	uint64_t offset = address - segment->p_vaddr + segment->p_offset;
	size_t low = 0, high = table->count;

	while (low < high)
		if (table->rows[(low + high) / 2].offset <= offset)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	return low ? table->rows[low - 1].rule : (struct unwind_rule){ 0 };
}

static int note_libc(struct dl_phdr_info *library, size_t size, void *path)
{
	(void)size;
	*(const char **)path = library->dlpi_name;
	return strstr(library->dlpi_name, "/libc.so") != NULL;
}

static const char *libc_path(void)
{
	const char *path = NULL;

	assert_true(dl_iterate_phdr(note_libc, &path));
	return path;
}

/* A register that is kept in another is two words, as in "r5 (rdi)". */
static size_t split(char *line, char **columns)
{
	size_t count = 0;

	for (char *word; count < MAX_COLUMNS && (word = strtok_r(line, " \n", &line));)
		if (word[0] != '(')
			columns[count++] = word;
	return count;
}

/* "0000000000026360 rsp+16 c-16 c-8". Returns whether it is a row of the usual kind. */
static bool check_row(const struct table *table, char **columns, size_t count, size_t fp_column)
{
	struct unwind_rule rule = rule_at(table, strtoull(columns[0], NULL, 16));
	const char *cfa = columns[1], *fp = fp_column ? columns[fp_column] : "u";

	if (strcmp(columns[count - 1], "u") == 0)
		assert_int_equal(rule.base, BASE_NONE);
	if (strcmp(columns[count - 1], "c-8") != 0 || strcmp(cfa, "exp") == 0)
		return false;
	if (strncmp(cfa, "rsp+", 4) != 0 && strncmp(cfa, "rbp+", 4) != 0) {
		assert_int_equal(rule.base, BASE_UNKNOWN);
		return false;
	}
	assert_int_equal(rule.base, cfa[1] == 's' ? BASE_SP : BASE_FP);
	assert_int_equal(rule.words * 8, strtol(cfa + 4, NULL, 10));
	if (strncmp(fp, "c-", 2) == 0)
		assert_int_equal(rule.saved * 8, strtol(fp + 2, NULL, 10));
	else
		assert_int_equal(rule.saved, fp[0] == 'u' ? FP_UNCHANGED : FP_LOST);
	return true;
}

static size_t check_listing(const struct table *table, FILE *listing)
{
	__cleanup(cleanup_free) char *line = NULL;
	size_t capacity = 0, fp_column = 0, checked = 0;
	uint64_t end = 0;

	while (getline(&line, &capacity, listing) > 0) {
		char *columns[MAX_COLUMNS];
		size_t count = split(line, columns);

		if (count > 3 && (!strcmp(columns[3], "FDE") || !strcmp(columns[3], "CIE"))) {
			const char *dots = strstr(columns[count - 1], "..");

			end = dots ? strtoull(dots + 2, NULL, 16) : 0;
		} else if (count > 2 && strcmp(columns[0], "LOC") == 0) {
			for (fp_column = count - 1;
			     fp_column && strcmp(columns[fp_column], "rbp") != 0;)
				fp_column--;
		} else if (count > 2 && strlen(columns[0]) == 16 &&
			   strtoull(columns[0], NULL, 16) < end) {
			checked += check_row(table, columns, count, fp_column);
		}
	}
	return checked;
}

static void every_row_of_libc_is_what_readelf_shows(void **state)
{
	__cleanup(cleanup_free) char *command =
		xasprintf("readelf -W --debug-dump=frames-interp,no-follow-links %s", libc_path());
	FILE *listing = popen(command, "r"); /* NOLINT(cert-env33-c) */
	struct table table;
	size_t signal_rows = 0, plt_rows = 0;

	(void)state;
	read_table(&table, open(libc_path(), O_RDONLY | O_CLOEXEC));
	assert_true(check_listing(&table, listing) > 10000);
	assert_int_equal(pclose(listing), 0);
	for (size_t i = 0; i < table.count; i++) {
		signal_rows += table.rows[i].rule.base == BASE_SIGNAL;
		plt_rows += table.rows[i].rule.base == BASE_PLT;
	}
	assert_true(signal_rows && plt_rows);
	assert_int_equal(table.rows[table.count - 1].rule.base, BASE_UNKNOWN);
	free_table(&table);
}

static void read_sample(uint8_t sample[SAMPLE_BYTES])
{
	__cleanup(cleanup_fd) int fd = open(libc_path(), O_RDONLY | O_CLOEXEC);
	struct elf_file file;
	struct error error;

	assert_int_equal(elf_file__open(&file, fd, &error), 0);
	assert_int_equal(pread(fd, sample, SAMPLE_BYTES,
			       (off_t)elf_file__section_named(&file, ".eh_frame")->sh_offset),
			 SAMPLE_BYTES);
	elf_file__close(&file);
}

static void a_damaged_table_gives_rows_in_order(void **state)
{
	uint8_t sample[SAMPLE_BYTES], damaged[SAMPLE_BYTES];
	unsigned int seed = 1;
	size_t rows = 0;

	(void)state;
	read_sample(sample);
	for (int round = 0; round < 1000; round++) {
		struct table table;

		memcpy(damaged, sample, sizeof(damaged));
		for (int i = rand_r(&seed) % 8; i >= 0; i--)
			damaged[rand_r(&seed) % SAMPLE_BYTES] = rand_r(&seed);
		read_table(&table, library_with(".eh_frame", damaged, sizeof(damaged)));
		for (size_t i = 1; i < table.count; i++)
			assert_true(table.rows[i - 1].offset < table.rows[i].offset);
		rows += table.count;
		free_table(&table);
	}
	assert_true(rows > 10000);
}

/* libc's first CIE, and then an entry for it of that many DW_CFA_remember_state. */
static size_t rows_with_entry_of(uint32_t length)
{
	const char remember_state = 0x0a;
	__cleanup(buffer__free) struct buffer section = { 0 };
	uint8_t sample[SAMPLE_BYTES];
	struct table table;
	uint32_t cie;

	read_sample(sample);
	memcpy(&cie, sample, sizeof(cie));
	buffer__append(&section, sample, cie + 4);
	buffer__append(&section, (uint32_t[]){ length + 16, cie + 8, 0, 100, 0 }, 20);
	while (length--)
		buffer__append(&section, &remember_state, 1);
	read_table(&table, library_with(".eh_frame", section.bytes, section.length));
	free_table(&table);
	return table.count;
}

static void an_entry_that_would_take_too_much_memory_is_not_read(void **state)
{
	(void)state;
	assert_int_equal(rows_with_entry_of(100), 2);
	assert_int_equal(rows_with_entry_of(100000), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_row_of_libc_is_what_readelf_shows),
		cmocka_unit_test(a_damaged_table_gives_rows_in_order),
		cmocka_unit_test(an_entry_that_would_take_too_much_memory_is_not_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
