/* Any bytes, as .eh_frame, give rows that are in order. As .gnu_debugdata they do no harm. */
#include <stdlib.h>

#include "ruby/elf/unwind_reader.h"
#include "trace/features/native/file_symbols.h"
#include "unwind_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_rows(struct elf_file *file)
{
	struct unwind_reader *reader = unwind_reader__open(file);
	const struct unwind_row *rows;
	size_t count;

	if (!reader)
		return;
	while (unwind_reader__step(reader))
		continue;
	rows = unwind_reader__finish(reader, &count);
	for (size_t i = 1; i < count; i++)
		if (rows[i - 1].offset >= rows[i].offset)
			abort();
	unwind_reader__close(reader);
}

static void read_symbols(struct elf_file *file)
{
	__cleanup(symbols__free) struct symbols symbols = { 0 };

	file_symbols__read(&symbols, file, &(struct file_home){ .root = -1, .path = "" });
}

static void read_as(const char *section, void (*read)(struct elf_file *file), const uint8_t *data,
		    size_t size)
{
	__cleanup(cleanup_fd) int fd = library_with(section, data, size);
	struct elf_file file;
	struct error error;

	if (elf_file__open(&file, fd, &error))
		abort();
	read(&file);
	elf_file__close(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint8_t xz[] = { 0xfd, '7', 'z' };

	if (size >= sizeof(xz) && memcmp(data, xz, sizeof(xz)) == 0)
		read_as(".gnu_debugdata", read_symbols, data, size);
	else
		read_as(".eh_frame", read_rows, data, size);
	return 0;
}
