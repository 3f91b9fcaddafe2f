#include "ruby/arch/generated_code.h"

#include <string.h>

const uint32_t generated_code__longest_branch = 32;

bool generated_code__is_exit(const char *code, size_t length)
{
	static const char load_qundef[] = { '\xb8', 0x24, 0, 0, 0 }; /* mov eax, Qundef */

	return length >= sizeof(load_qundef) && memcmp(code, load_qundef, sizeof(load_qundef)) == 0;
}
