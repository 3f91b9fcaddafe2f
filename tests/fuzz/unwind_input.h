/* A library that has nothing but these bytes as one section, and code at every offset. */
#pragma once

#include <string.h>

#include "ruby/arch/abi.h"
#include "ruby/elf/elf_file.h"
#include "util/buffer.h"
#include "util/files/descriptors.h"

#define CODE_BYTES (1 << 30)

struct lone_section {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	Elf64_Shdr sections[3];
	char names[32];
};

/* Gives a new descriptor. The section is in the middle of the code. */
static inline int library_with(const char *name, const void *bytes, size_t size)
{
	__cleanup(buffer__free) struct buffer file = { 0 };
	struct lone_section start = {
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_DYN,
			    .e_machine = abi__elf_machine(),
			    .e_version = EV_CURRENT,
			    .e_phoff = offsetof(struct lone_section, segment),
			    .e_shoff = offsetof(struct lone_section, sections),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = 1,
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = ARRAY_SIZE(start.sections),
			    .e_shstrndx = 2 },
		.segment = { .p_type = PT_LOAD, .p_flags = PF_X, .p_filesz = CODE_BYTES },
		.sections[1] = { .sh_name = 1,
				 .sh_type = SHT_PROGBITS,
				 .sh_addr = CODE_BYTES / 2,
				 .sh_offset = sizeof(start),
				 .sh_size = size },
		.sections[2] = { .sh_type = SHT_STRTAB,
				 .sh_offset = offsetof(struct lone_section, names),
				 .sh_size = sizeof(start.names) },
	};

	snprintf(start.names + 1, sizeof(start.names) - 1, "%s", name);
	buffer__append(&file, &start, sizeof(start));
	buffer__append(&file, bytes, size);
	return descriptors__of_bytes("library", file.bytes, file.length);
}
