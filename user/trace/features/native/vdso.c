#include "trace/features/native/vdso.h"

#include <elf.h>
#include <sys/auxv.h>

#include "util/files/descriptors.h"

/* Its section headers come last. */
int vdso__copy(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return -1;
	return descriptors__of_bytes(
		"vdso", header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
}
