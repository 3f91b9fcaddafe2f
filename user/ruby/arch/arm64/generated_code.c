#include "ruby/arch/generated_code.h"

#include <string.h>

/* Each of its two jumps is padded to the length of one to any address. */
const uint32_t generated_code__longest_branch = 64;

bool generated_code__is_exit(const char *code, size_t length)
{
	static const uint32_t load_qundef = 0xd2800480; /* mov x0, Qundef */

	return length >= sizeof(load_qundef) &&
	       memcmp(code, &load_qundef, sizeof(load_qundef)) == 0;
}
