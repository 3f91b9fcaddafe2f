/* Recognises the machine code that YJIT and ZJIT write. */
#pragma once

#include "util/common.h"

/* Whether the code leaves for the interpreter, by returning Qundef. */
bool generated_code__is_exit(const char *code, size_t length);
/* The most bytes that one of YJIT's branches to a stub takes. */
extern const uint32_t generated_code__longest_branch;
