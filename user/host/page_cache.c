#include "host/page_cache.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/file_system.h"
#include "host/target_file.h"
#include "host/timed_call.h"

/* An instruction may end on the page after the one that it starts on. */
#define PAGES_OF_SITE 2

struct pages {
	unsigned char *start;
	size_t size;
};

static int reopen(const struct timed_call *call)
{
	return proc__reopen_regular(call->fd);
}

int page_cache__open(struct page_cache *cache, int held)
{
	__cleanup(cleanup_fd) int fd = -1;
	struct stat status;
	void *start;

	*cache = (struct page_cache){ 0 };
	if (!target_file__is_remote(held))
		return 0;
	if (file_system__status(held, &status))
		return -errno;
	fd = timed_call__run(
		&(struct timed_call){ .work = reopen, .fd = held, .device = status.st_dev });
	if (fd < 0)
		return fd;
	/* The kernel puts no probe in a shared mapping. FUSE's direct mode allows none. */
	start = mmap(NULL, status.st_size, PROT_READ, MAP_SHARED, fd, 0);
	if (start == MAP_FAILED)
		return 0;
	*cache = (struct page_cache){ start, status.st_size, status.st_dev };
	return 0;
}

void page_cache__close(struct page_cache *cache)
{
	if (cache->start)
		munmap(cache->start, cache->size);
}

static int populate(const struct timed_call *call)
{
	const struct pages *pages = call->context;

	return madvise(pages->start, pages->size, MADV_POPULATE_READ) ? -errno : TIMED_CALL_DONE;
}

static int fetch_site(const struct page_cache *cache, uint64_t offset)
{
	const size_t page = getpagesize(), first = offset / page * page;
	unsigned char is_there[PAGES_OF_SITE] = { 1, 1 };
	struct pages pages = { cache->start + first, PAGES_OF_SITE * page };
	int status;

	if (offset >= cache->size)
		return -ERANGE;
	if (pages.size > cache->size - first)
		pages.size = cache->size - first;
	if (mincore(pages.start, pages.size, is_there) == 0 && (is_there[0] & is_there[1] & 1))
		return 0;
	status = timed_call__run(&(struct timed_call){
		.work = populate, .fd = -1, .context = &pages, .device = cache->device });
	return status == TIMED_CALL_DONE ? 0 : status;
}

int page_cache__fetch(const struct page_cache *cache, const uint64_t *offsets, size_t count)
{
	int status = 0;

	for (size_t i = 0; cache->start && i < count && status == 0; i++)
		status = fetch_site(cache, offsets[i]);
	return status;
}
