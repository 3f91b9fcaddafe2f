/* Reads how a function's code reaches a thread-local variable. */
#pragma once

#include "ruby/elf/image.h"

/* For the first one that it uses. Leaves dtv_entry_size alone. */
bool thread_locals__first(const struct image *image, uint64_t function, struct vm_context *context);
