/* Turns an untrusted file's .eh_frame into rows for the kernel side, a little at a time. */
#pragma once

#include "ruby/elf/elf_file.h"
#include "unwinding.h"

#define MAX_ROWS_OF_FILE (1 << 19)

struct unwind_reader;

/* NULL if the file has no such section, or too large a one. It does not keep `file`. */
struct unwind_reader *unwind_reader__open(const struct elf_file *file);
/* Accepts NULL. */
void unwind_reader__close(struct unwind_reader *reader);

/* Reads one more row, which takes microseconds and at worst milliseconds. False at the end. */
bool unwind_reader__step(struct unwind_reader *reader);

/* The rows that have been read, in order. They are the reader's, which takes no further step. */
const struct unwind_row *unwind_reader__finish(struct unwind_reader *reader, size_t *count);
