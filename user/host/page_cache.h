/*
 * Brings pages of a remote file into memory before the kernel needs them. To place a uprobe it
 * reads the page, and until it has it, no process on the host can fork.
 */
#pragma once

#include "util/common.h"

/* A mapping that is never read. It is empty for a local file. */
struct page_cache {
	unsigned char *start;
	size_t size;
	uint64_t device;
};

/* For a held target_file. These return 0, or a negative errno such as -ETIMEDOUT. */
int page_cache__open(struct page_cache *cache, int held);
int page_cache__fetch(const struct page_cache *cache, const uint64_t *offsets, size_t count);
void page_cache__close(struct page_cache *cache);
