/* What each of a Ruby's C functions is for, going by its name. */
#pragma once

#include "map_entries.h"
#include "ruby/elf/image.h"

/* The code of functions that have no name, or that only run the VM, has the kind 0. */
struct function_kinds {
	struct function_page *pages; /* from the start of the code; free them */
	size_t count;
	bool is_stripped;
};

struct function_kinds function_kinds__find(const struct image *image);

/* An enum native_kind, or 0. */
uint8_t function_kinds__of_name(const char *name);
