#include "trace/processes/remote_pages.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "host/file_system.h"
#include "host/target_file.h"
#include "util/clock.h"

/* The bits of an entry of /proc/PID/pagemap for a page in memory, and in swap. */
#define PAGE_IS_LOADED (3ULL << 62)
#define KEPT_NS (5 * NS_PER_MS)

struct source_search {
	struct remote_pages *pages;
	uint64_t address;
	int source; /* -1 if there is none */
	uint64_t offset;
};

static bool is_loaded(struct remote_pages *pages, uint64_t address)
{
	uint64_t page = address / getpagesize(), entry = 0, now = clock__now();

	if (now > pages->forgotten_ns + KEPT_NS) {
		memset(pages->loaded, 0, sizeof(pages->loaded));
		pages->forgotten_ns = now;
	}
	if (page && pages->loaded[page % KEPT_PAGES] == page)
		return true;
	if (pages->pagemap < 0)
		pages->pagemap = proc__open(pages->pid, "pagemap", O_RDONLY);
	if (pread(pages->pagemap, &entry, sizeof(entry), (off_t)(page * sizeof(entry))) !=
		    sizeof(entry) ||
	    !(entry & PAGE_IS_LOADED))
		return false;
	pages->loaded[page % KEPT_PAGES] = page;
	return true;
}

static bool is_same_file(int one, int other)
{
	struct stat first, second;

	return file_system__status(one, &first) == 0 && file_system__status(other, &second) == 0 &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool choose_source(const struct mapping *mapping, void *context)
{
	struct source_search *search = context;
	const struct known_binary *binary = search->pages->binary;
	__cleanup(cleanup_fd) int held = -1;

	if (search->address >= mapping->end)
		return false;
	if (search->address < mapping->start || !mapping->inode)
		return true;
	held = target_file__hold_mapped(search->pages->pid, mapping);
	if (held == -ETIMEDOUT || target_file__is_remote(held)) {
		search->source = is_same_file(held, binary->fd) ? binary->contents : -1;
		search->offset = mapping->offset + (search->address - mapping->start);
	}
	return true;
}

bool remote_pages__read(struct remote_pages *pages, int memory, uint64_t address, void *to,
			size_t size)
{
	const size_t page = getpagesize();

	for (size_t done = 0, part; done < size; done += part) {
		struct source_search search = { pages, address + done, memory, address + done };

		part = MIN(size - done, page - search.address % page);
		if (search.address > INT64_MAX ||
		    (!is_loaded(pages, search.address) &&
		     proc__each_mapping(pages->pid, choose_source, &search) != 1) ||
		    pread(search.source, (char *)to + done, part, (off_t)search.offset) !=
			    (ssize_t)part)
			return false;
	}
	return true;
}
