/* Seeds for unwind_fuzz: the start of a Ruby's .eh_frame. */
#include "seeds.h"

#define SEED_BYTES 2048

void make_seeds(const struct image *ruby)
{
	const Elf64_Shdr *section = elf_file__section_named(ruby->file, ".eh_frame");
	const void *bytes = section ? image__at(ruby, section->sh_addr, SEED_BYTES) : NULL;
	__cleanup(buffer__free) struct buffer seed = { 0 };

	if (!bytes)
		return;
	buffer__append(&seed, bytes, SEED_BYTES);
	save_seed("eh_frame", &seed);
}
