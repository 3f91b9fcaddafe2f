#include "trace/features/native/file_symbols.h"

/* A debug file has the addresses of `file`, but not its offsets. */
static void add_functions(struct symbols *symbols, const struct symbol_table *table,
			  const struct elf_file *file)
{
	for (size_t i = 0; i < table->count; i++) {
		const Elf64_Sym *symbol = &table->symbols[i];
		const char *name = symbol_table__name(table, symbol);
		const Elf64_Phdr *segment =
			segments__find(file->segments, file->segment_count, symbol->st_value);

		if (segment && symbol->st_size && name[0] && symbol->st_shndx != SHN_UNDEF &&
		    ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
			symbols__add(symbols,
				     symbol->st_value - segment->p_vaddr + segment->p_offset,
				     symbol->st_size, name);
	}
}

/* Closes `fd`, which may be negative. Returns whether it had symbols. */
static bool add_from_debug_file(struct symbols *symbols, const struct elf_file *file, int fd)
{
	size_t count = symbols->count;
	struct elf_file debug;
	struct error ignored;

	if (fd >= 0 && elf_file__open(&debug, fd, &ignored) == 0) {
		add_functions(symbols, elf_file__symbols(&debug), file);
		elf_file__close(&debug);
	}
	cleanup_fd(&fd);
	return symbols->count > count;
}

void file_symbols__read(struct symbols *symbols, struct elf_file *file,
			const struct file_home *home)
{
	add_functions(symbols, elf_file__symbols(file), file);
	if (!file->full.count &&
	    !add_from_debug_file(symbols, file, debug_files__open_separate(file, home)))
		add_from_debug_file(symbols, file, debug_files__open_embedded(file));
	symbols__sort(symbols);
}
