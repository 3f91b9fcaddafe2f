#include "ruby/arch/abi.h"

#include <elf.h>

/* Where `struct pthread` has the tid. */
#define GLIBC_TID 720
#define MUSL_TID 48

const char *abi__name(void)
{
	return "x86-64";
}

uint16_t abi__elf_machine(void)
{
	return EM_X86_64;
}

enum relocation_kind abi__relocation_kind(uint32_t type)
{
	if (type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT || type == R_X86_64_64)
		return RELOCATION_SYMBOL;
	return type == R_X86_64_RELATIVE ? RELOCATION_RELATIVE : RELOCATION_OTHER;
}

/* A pthread_t points at itself. So does an empty list, but in both its words. */
bool abi__is_pthread(const struct memory *memory, uint64_t pthread)
{
	return pthread && memory__word(memory, pthread) == pthread &&
	       memory__word(memory, pthread + sizeof(pthread)) != pthread;
}

uint32_t abi__tid_of(const struct memory *memory, uint64_t pthread, bool is_musl)
{
	return (uint32_t)memory__word(memory, pthread + (is_musl ? MUSL_TID : GLIBC_TID));
}

int32_t abi__mutex_bytes(bool is_musl)
{
	(void)is_musl;
	return 40;
}
