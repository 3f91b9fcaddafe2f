/*
 * Reads a process's memory without making the kernel fetch a page from a file server. That could
 * block for ever, with a lock held that the process needs too.
 */
#pragma once

#include "trace/binaries/catalog.h"

#define KEPT_PAGES 64

struct remote_pages {
	pid_t pid;
	const struct known_binary *binary;
	int pagemap; /* -1 until it is needed. The owner closes it. */
	/* Pages that were loaded a moment ago, by their numbers. */
	uint64_t loaded[KEPT_PAGES], forgotten_ns;
};

/*
 * `memory` is its /proc/PID/mem. A remote page that the process has not loaded comes from the copy
 * of its Ruby's file, and cannot be read if it is another file's.
 */
bool remote_pages__read(struct remote_pages *pages, int memory, uint64_t address, void *to,
			size_t size);
