#include "trace/binaries/catalog.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/file_system.h"
#include "host/target_file.h"
#include "util/clock.h"
#include "util/interner.h"
#include "util/log.h"

#define MAX_OTHER_FILES 16384

/* Its probes are gone, and its records read, by the time that an id is used again. */
#define ID_REST_NS (2 * NS_PER_S)
/* A file that is written to all the time would be analysed without end, and take every id. */
#define MAX_VERSIONS 4

struct catalog {
	struct known_binary *binaries[STAND_IN_ID];
	size_t count, limit;
	bool keeps_all;
	struct {
		struct known_binary *binary;
		uint64_t free_ns; /* from when it can be used again */
	} ids[STAND_IN_ID];
	struct known_binary surplus, restless, unread; /* each stands for all that are refused so */
	struct interner other_files;		       /* of struct file_key */
	inode_identifier *identify;
	void *context;
};

/* Inode numbers are reused, so the path counts too; only its hash is kept. */
struct file_key {
	uint64_t device, inode, path_hash;
};

struct catalog *catalog__new(size_t limit, inode_identifier *identify, void *context)
{
	struct catalog *catalog = xcalloc(1, sizeof(*catalog));

	catalog->limit = limit;
	catalog->identify = identify;
	catalog->context = context;
	catalog->surplus = (struct known_binary){
		.id = STAND_IN_ID, .fd = -1, .contents = -1, .refused = true
	};
	error__set(&catalog->surplus.refusal, -E2BIG, "more than %zu Ruby binaries are in use",
		   limit);
	error__cure(&catalog->surplus.refusal, "It is traced once another has ended: see --limit.");
	catalog->restless = catalog->unread = catalog->surplus;
	error__set(&catalog->restless.refusal, -EBUSY, "its file keeps being modified");
	return catalog;
}

void catalog__keep_all(struct catalog *catalog)
{
	catalog->keeps_all = true;
}

bool catalog__may_remove(const struct catalog *catalog)
{
	return !catalog->keeps_all;
}

void catalog__remove(struct catalog *catalog, size_t index)
{
	struct known_binary *binary = catalog->binaries[index];

	catalog->binaries[index] = catalog->binaries[--catalog->count];
	catalog->ids[binary->id].binary = NULL;
	catalog->ids[binary->id].free_ns = clock__now() + ID_REST_NS;
	ruby_binary__free(binary->ruby);
	cleanup_fd(&binary->fd);
	cleanup_fd(&binary->contents);
	page_cache__close(&binary->pages);
	free(binary->refusal_notice);
	free(binary->path);
	free(binary);
}

void catalog__free(struct catalog *catalog)
{
	if (!catalog)
		return;
	while (catalog->count)
		catalog__remove(catalog, 0);
	free(catalog->surplus.path);
	free(catalog->surplus.refusal_notice);
	free(catalog->restless.path);
	free(catalog->restless.refusal_notice);
	free(catalog->unread.path);
	free(catalog->unread.refusal_notice);
	interner__free(&catalog->other_files);
	free(catalog);
}

static uint64_t modified_ns(const struct stat *status)
{
	return status->st_mtim.tv_sec * NS_PER_S + status->st_mtim.tv_nsec;
}

bool known_binary__has_changed(const struct known_binary *binary)
{
	struct stat status;

	return file_system__status(binary->fd, &status) == 0 &&
	       ((uint64_t)status.st_size != binary->identity[2] ||
		modified_ns(&status) != binary->identity[3]);
}

uint64_t known_binary__inode(const struct known_binary *binary)
{
	return binary->identity[0] ? 0 : binary->identity[1];
}

struct known_binary *catalog__at(const struct catalog *catalog, size_t index)
{
	return index < catalog->count ? catalog->binaries[index] : NULL;
}

struct known_binary *catalog__by_id(const struct catalog *catalog, uint32_t id)
{
	return id < STAND_IN_ID ? catalog->ids[id].binary : NULL;
}

size_t catalog__room(const struct catalog *catalog)
{
	return catalog->limit - catalog->count;
}

static uint32_t free_id(const struct catalog *catalog)
{
	uint32_t id = catalog__room(catalog) ? 0 : STAND_IN_ID;

	while (id < STAND_IN_ID &&
	       (catalog->ids[id].binary || catalog->ids[id].free_ns > clock__now()))
		id++;
	return id;
}

static struct known_binary *stand_in(struct known_binary *binary, const char *path)
{
	free(binary->path);
	binary->path = xstrdup(path);
	return binary;
}

static struct known_binary *analyse(struct catalog *catalog, int fd, int contents, const char *path,
				    const uint64_t identity[4])
{
	uint32_t id = free_id(catalog);
	struct known_binary *binary;

	if (id == STAND_IN_ID)
		return stand_in(&catalog->surplus, path);
	binary = xcalloc(1, sizeof(*binary));
	binary->id = id;
	binary->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	binary->contents = fcntl(contents, F_DUPFD_CLOEXEC, 0);
	binary->path = xstrdup(path);
	binary->used_ns = clock__now();
	memcpy(binary->identity, identity, sizeof(binary->identity));
	catalog->binaries[catalog->count++] = catalog->ids[id].binary = binary;
	ruby_binary__analyse(&binary->ruby, contents, &binary->refusal);
	binary->refused = !binary->ruby;
	log__debug("analysed %s: %s", path, binary->ruby ? "usable" : binary->refusal.what);
	return binary;
}

static bool identify_file(const struct catalog *catalog, int fd, uint64_t identity[4])
{
	struct stat status;
	uint64_t inode;

	if (file_system__status(fd, &status))
		return false;
	inode = catalog->identify ? catalog->identify(fd, catalog->context) : 0;
	identity[0] = inode ? 0 : status.st_dev;
	identity[1] = inode ?: status.st_ino;
	identity[2] = status.st_size;
	identity[3] = modified_ns(&status);
	return true;
}

/* Counts the other versions of the file too. */
static struct known_binary *find(const struct catalog *catalog, const uint64_t identity[4],
				 size_t *versions)
{
	for (size_t i = 0; i < catalog->count; i++) {
		if (memcmp(catalog->binaries[i]->identity, identity, 4 * sizeof(*identity)) == 0) {
			catalog->binaries[i]->used_ns = clock__now();
			return catalog->binaries[i];
		}
		*versions += memcmp(catalog->binaries[i]->identity, identity,
				    2 * sizeof(*identity)) == 0;
	}
	return NULL;
}

/* Returns -ENOEXEC for a file that is not a Ruby, and another errno if that cannot be told. */
static int add(struct catalog *catalog, int fd, const char *path, struct known_binary **binary)
{
	__cleanup(cleanup_fd) int contents = -1;
	uint64_t identity[4];
	struct page_cache pages;
	size_t versions = 0;
	int status;

	if (!identify_file(catalog, fd, identity))
		return -ENOEXEC;
	*binary = find(catalog, identity, &versions);
	if (!*binary && versions >= MAX_VERSIONS)
		*binary = stand_in(&catalog->restless, path);
	if (*binary)
		return 0;
	contents = target_file__open(fd, path, ruby_binary__is_ruby);
	if (contents < 0)
		return contents;
	/* To read a remote file brings its status up to date. */
	if (target_file__is_remote(fd))
		identify_file(catalog, fd, identity);
	status = page_cache__open(&pages, fd);
	if (status)
		return status;
	*binary = analyse(catalog, fd, contents, path, identity);
	if ((*binary)->ruby)
		(*binary)->pages = pages;
	else
		page_cache__close(&pages);
	return 0;
}

struct known_binary *catalog__add(struct catalog *catalog, int fd, const char *path)
{
	struct known_binary *binary = NULL;

	add(catalog, fd, path, &binary);
	return binary;
}

static struct file_key key_of(const struct mapping *mapping)
{
	const uint64_t fnv_prime = 1099511628211ULL;
	struct file_key key = { mapping->device, mapping->inode, 0 };

	for (const char *at = mapping->path; *at; at++)
		key.path_hash = (key.path_hash ^ (unsigned char)*at) * fnv_prime;
	return key;
}

struct ruby_search {
	struct catalog *catalog;
	pid_t pid;
	struct known_binary *binary;
	uint64_t bias;
	int failure;
	struct known_binary *unread; /* if a file with a Ruby's name could not be read */
};

static struct known_binary *refuse_unread(struct catalog *catalog, const char *path, int cause)
{
	struct error *refusal = &catalog->unread.refusal;

	if (cause == -ETIMEDOUT) {
		error__set(refusal, cause, "its file system does not answer");
		error__cure(refusal, "It can be traced once that FUSE or NFS mount answers again.");
	} else {
		error__system(refusal, cause, "cannot copy it from its file system");
		error__cure(refusal, "Run a Ruby that is on a local disk.");
	}
	return stand_in(&catalog->unread, path);
}

static bool try_mapping(const struct mapping *mapping, void *context)
{
	struct ruby_search *search = context;
	struct catalog *catalog = search->catalog;
	__cleanup(cleanup_fd) int fd = -1;
	const struct ruby_binary *ruby;
	struct file_key key;
	uint32_t number;
	int status;

	if (!mapping->executable || !mapping->inode)
		return false;
	key = key_of(mapping);
	if (interner__find(&catalog->other_files, &key, sizeof(key), &number))
		return false;
	fd = target_file__hold_mapped(search->pid, mapping);
	status = fd < 0 ? fd : add(catalog, fd, mapping->path, &search->binary);
	if (status && status != -ENOEXEC) {
		search->failure = status;
		if ((status == -ETIMEDOUT || (target_file__is_remote(fd) && status != -EACCES)) &&
		    target_file__is_named_like_ruby(mapping->path))
			search->unread = refuse_unread(catalog, mapping->path, status);
		return false;
	}
	if (status) {
		if (catalog->other_files.count == MAX_OTHER_FILES)
			interner__free(&catalog->other_files);
		interner__add(&catalog->other_files, &key, sizeof(key));
		return false;
	}
	ruby = search->binary->ruby;
	return !ruby || segments__bias(ruby->segments, ruby->segment_count, mapping->start,
				       mapping->offset, &search->bias);
}

int catalog__find_in(struct catalog *catalog, pid_t pid, struct known_binary **binary,
		     uint64_t *bias)
{
	struct ruby_search search = { .catalog = catalog, .pid = pid };
	int found = proc__each_mapping(pid, try_mapping, &search);

	if (found == 0 && search.unread) {
		search.binary = search.unread;
		found = 1;
	}
	*binary = search.binary;
	*bias = search.bias;
	return found ?: search.failure;
}
