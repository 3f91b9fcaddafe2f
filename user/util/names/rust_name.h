/* Rust's symbol names, as their authors wrote them. */
#pragma once

#include "util/buffer.h"

/*
 * Appends "yjit::core::gen_block" for its symbol in either of rustc's manglings, without the hash
 * and without type arguments. Any other name, or one that cannot be read, is appended as it is.
 */
void rust_name__append(struct buffer *to, const char *symbol);
