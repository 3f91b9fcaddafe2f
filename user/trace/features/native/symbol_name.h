/* The name of a function as its source has it, from a symbol of C, C++ or Rust. */
#pragma once

#include "util/buffer.h"

/* A C++ name has no parameters. A symbol that cannot be demangled is appended as it is. */
void symbol_name__append(struct buffer *to, const char *symbol);
