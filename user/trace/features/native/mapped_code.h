/* The code that one process has mapped, as far as it has been seen. */
#pragma once

#include "trace/features/native/native_files.h"
#include "trace/processes/process.h"
#include "unwinding.h"

struct code_region {
	struct address_range range;
	uint64_t offset, inode;
	struct native_file *file;
};

/* It starts with the first two set, and holds the files of its regions. */
struct mapped_code {
	struct ruby_process *process;
	struct native_files *files;
	struct code_region *regions; /* where two overlap, the later one holds */
	size_t count, capacity;
	uint64_t missed_ns; /* when a scan last failed to find an address */
	uint64_t version;   /* that the kernel side has */
};

void mapped_code__inherit(struct mapped_code *map, const struct mapped_code *parent);
void mapped_code__free(struct mapped_code *map);

/* Adds what the process has mapped since the last time. */
void mapped_code__scan(struct mapped_code *map);

/* NULL if there is none. */
const struct code_region *mapped_code__at(const struct mapped_code *map, uint64_t address);

/* The regions as the kernel side wants them. Two processes that have the same get one version. */
void mapped_code__describe(const struct mapped_code *map, uint64_t seed,
			   struct unwind_regions *regions);
