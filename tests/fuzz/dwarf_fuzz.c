/* Any bytes, as an ELF file, give a layout within bounds or an error. See `make fuzz-seeds`. */
#include <stdlib.h>
#include <string.h>

#include "ruby/layout/layout_dwarf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup(cleanup_free) char *copy = memcpy(xcalloc(1, size + 1), data, size);
	struct ruby_layout layout;
	struct error error;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_memory(copy, size);
	if (elf && layout_dwarf__read(elf, &layout, &(uint64_t){ 0 }, &error) == 0 &&
	    (layout.frame_size <= 0 || layout.frame_size > UINT16_MAX))
		abort();
	elf_end(elf);
	return 0;
}
