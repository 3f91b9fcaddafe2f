/* The functions of a file or of the kernel, by address. */
#pragma once

#include "util/buffer.h"

struct symbol {
	uint64_t start;
	uint32_t size;
	uint32_t name; /* an offset in `names` */
};

/* A zeroed struct is empty. */
struct symbols {
	struct symbol *items;
	size_t count, capacity;
	struct buffer names;
};

/* Names past a few hundred bytes are cut, and symbols past a million are left out. */
void symbols__add(struct symbols *symbols, uint64_t start, uint64_t size, const char *name);
/* Call it once, after the last is added. Of two at one address, the plainer name is kept. */
void symbols__sort(struct symbols *symbols);
void symbols__free(struct symbols *symbols);

/* The name of the symbol whose size covers `address`, or NULL. */
const char *symbols__find(const struct symbols *symbols, uint64_t address);

/* Adds and sorts the lines of /proc/kallsyms. Addresses that the kernel hides give no symbols. */
void symbols__read_kernel(struct symbols *symbols, FILE *kallsyms);
