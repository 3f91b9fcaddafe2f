#include "ruby/arch/abi.h"

#include <elf.h>

#define WORD 8UL
/* glibc's `struct pthread` has the tid, and then an empty list of robust mutexes, within this. */
#define GLIBC_HEAD_BYTES 256
#define MUSL_TID 32

const char *abi__name(void)
{
	return "arm64";
}

uint16_t abi__elf_machine(void)
{
	return EM_AARCH64;
}

enum relocation_kind abi__relocation_kind(uint32_t type)
{
	if (type == R_AARCH64_GLOB_DAT || type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_ABS64)
		return RELOCATION_SYMBOL;
	return type == R_AARCH64_RELATIVE ? RELOCATION_RELATIVE : RELOCATION_OTHER;
}

/* Both `robust_prev` and the list's head point at that head. */
static uint32_t glibc_tid(const struct memory *memory, uint64_t pthread)
{
	uint64_t words[GLIBC_HEAD_BYTES / WORD];

	if (!memory__read(memory, pthread, words, sizeof(words)))
		return 0;
	for (size_t i = 2; i < ARRAY_SIZE(words); i++)
		if (words[i] == pthread + i * WORD && words[i - 1] == words[i])
			return words[i - 2] >> 32 ? 0 : words[i - 2];
	return 0;
}

/* musl's points at itself. So does an empty list, but in both its words. */
bool abi__is_pthread(const struct memory *memory, uint64_t pthread)
{
	if (pthread && memory__word(memory, pthread) == pthread)
		return memory__word(memory, pthread + WORD) != pthread ||
		       memory__word(memory, pthread + 2 * WORD) == pthread;
	return pthread && glibc_tid(memory, pthread);
}

uint32_t abi__tid_of(const struct memory *memory, uint64_t pthread, bool is_musl)
{
	return is_musl ? (uint32_t)memory__word(memory, pthread + MUSL_TID)
		       : glibc_tid(memory, pthread);
}

int32_t abi__mutex_bytes(bool is_musl)
{
	return is_musl ? 40 : 48;
}
