#include "trace/features/native/unwind_tables.h"

#include <stdlib.h>
#include <string.h>

#include "ruby/elf/unwind_reader.h"
#include "util/clock.h"

#define MOST_NS_FOR_FILE (10 * NS_PER_S)
#define STEPS_PER_LOOK 16 /* at the clock */

static void end_file(struct unwind_tables *tables)
{
	unwind_reader__close(tables->reader);
	native_file__release(tables->file);
	tables->reader = NULL;
	tables->file = NULL;
}

void unwind_tables__close(struct unwind_tables *tables)
{
	end_file(tables);
}

/* The smallest, so that an extension does not wait for the libraries that came with it. */
static struct native_file *next_file(const struct native_files *files)
{
	struct native_file *next = NULL;

	for (size_t i = 0; i < files->count; i++)
		if (native_file__wants_table(files->items[i]) &&
		    (!next || native_file__size(files->items[i]) < native_file__size(next)))
			next = files->items[i];
	return next;
}

bool unwind_tables__have_work(const struct unwind_tables *tables)
{
	return tables->file || next_file(tables->files);
}

static bool begin_file(struct unwind_tables *tables)
{
	struct opened_file opened;

	tables->file = next_file(tables->files);
	if (!tables->file)
		return false;
	native_file__hold(tables->file);
	native_file__table(tables->file)->is_tried = true;
	tables->spent_ns = 0;
	if (native_file__open(tables->file, &opened) == 0) {
		tables->reader = unwind_reader__open(&opened.elf);
		opened_file__close(&opened);
	}
	return true;
}

/* The first gap between the files' tables that is large enough. Some row past the end if none is.
 */
static uint64_t find_room(const struct unwind_tables *tables, size_t rows)
{
	const struct native_files *files = tables->files;
	__cleanup(cleanup_free) struct file_table *taken = xcalloc(files->count, sizeof(*taken));
	uint64_t first = 0;
	size_t count = 0;

	for (size_t i = 0; i < files->count; i++)
		if (native_file__table(files->items[i])->rows)
			taken[count++] = *native_file__table(files->items[i]);
	SORT(taken, count, by_leading_key);
	for (size_t i = 0; i < count && first + rows > taken[i].first_row; i++)
		first = taken[i].first_row + taken[i].rows;
	return first;
}

static bool store_rows(struct unwind_tables *tables)
{
	struct file_table *table = native_file__table(tables->file);
	size_t count;
	const struct unwind_row *rows = unwind_reader__finish(tables->reader, &count);
	uint64_t first = find_room(tables, count);

	while (first + count > tables->capacity && native_files__drop_spare(tables->files))
		first = find_room(tables, count);
	tables->was_full |= first + count > tables->capacity;
	if (!count || first + count > tables->capacity)
		return false;
	memcpy(tables->rows + first, rows, count * sizeof(*rows));
	table->first_row = first;
	table->rows = count;
	return true;
}

/* Returns whether the file has more to be read. */
static bool read_until(struct unwind_tables *tables, uint64_t until_ns)
{
	uint64_t began_ns = clock__now();
	bool has_more = true;

	for (size_t step = 1; has_more && (step % STEPS_PER_LOOK || clock__now() < until_ns);
	     step++)
		has_more = unwind_reader__step(tables->reader);
	tables->spent_ns += clock__now() - began_ns;
	return has_more && tables->spent_ns < MOST_NS_FOR_FILE;
}

bool unwind_tables__work(struct unwind_tables *tables, uint64_t until_ns)
{
	bool has_stored = false;

	while (clock__now() < until_ns && (tables->file || begin_file(tables))) {
		if (tables->reader && read_until(tables, until_ns))
			break;
		has_stored |= tables->reader && store_rows(tables);
		end_file(tables);
	}
	return has_stored;
}
