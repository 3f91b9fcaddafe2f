/*
 * A real Ruby with a few bytes changed gives an error or an analysis. The input is the changes,
 * which go to the file's headers and to the bytes that its analysis reads. $FUZZ_RUBY names the
 * file; without it, that is a rig's or Debian's.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ruby/emulator/allocator.h"
#include "ruby/jit/compile_sites.h"

#define HEADER_BYTES 2048 /* at each end of the file */
#define MAX_CHANGES 256

struct change {
	uint8_t region, value;
	uint32_t place;
} __attribute__((packed));

static struct {
	int fd;
	uint8_t *bytes;
	size_t size;
	struct places {
		uint32_t *items;
		size_t count, capacity;
	} regions[3]; /* headers, data and code */
} ruby;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int open_original(void)
{
	__cleanup(cleanup_free) char *rig =
		xasprintf("%s/rubies/3.4.8-stripped/lib/libruby.so",
			  getenv("RBLOUPE_CACHE") ?: "/var/cache/rbloupe");
	const char *usual =
		access(rig, R_OK) ? "/usr/lib/x86_64-linux-gnu/libruby-3.1.so.3.1" : rig;

	return open(getenv("FUZZ_RUBY") ?: usual, O_RDONLY | O_CLOEXEC);
}

static struct places *region_of(const struct elf_file *file, size_t at)
{
	if (at < HEADER_BYTES || at >= ruby.size - HEADER_BYTES)
		return &ruby.regions[0];
	if (!file->reads[at])
		return NULL;
	for (size_t i = 0; i < file->segment_count; i++)
		if (at - file->segments[i].p_offset < file->segments[i].p_filesz &&
		    (file->segments[i].p_flags & PF_X))
			return &ruby.regions[2];
	return &ruby.regions[1];
}

static void find_allocator(struct elf_file *file)
{
	__cleanup(image__free) struct image image = { 0 };
	struct allocator allocator;
	struct probe_site site;
	struct error error;

	if (image__load(&image, file, &error) == 0 && !allocator__find(&allocator, &site, &image) &&
	    (!range__has(image.code, site.address) || allocator.caller_count > ALLOCATOR_CALLERS))
		abort();
}

/* Unchanged, the file must be a Ruby, or no input would get far. */
static void find_places(void)
{
	struct ruby_binary *binary;
	struct elf_file file;
	struct error error;

	if (elf_file__open(&file, ruby.fd, &error))
		abort();
	file.reads = xcalloc(file.reads_size = ruby.size, 1);
	if (ruby_binary__analyse_file(&binary, &file, &error))
		abort();
	find_allocator(&file);
	for (size_t at = 0; at < ruby.size; at++) {
		struct places *region = region_of(&file, at);

		if (region)
			ARRAY_PUSH(region->items, region->count, region->capacity, at);
	}
	ruby_binary__free(binary);
	free(file.reads);
	elf_file__close(&file);
}

static void load(void)
{
	__cleanup(cleanup_fd) int original = open_original();
	struct stat status;

	ruby.fd = memfd_create("ruby", MFD_CLOEXEC);
	if (original < 0 || fstat(original, &status) ||
	    sendfile(ruby.fd, original, NULL, status.st_size) != status.st_size) {
		fputs("there is no Ruby to change: run `make setup`, or set FUZZ_RUBY\n", stderr);
		abort();
	}
	ruby.size = status.st_size;
	ruby.bytes = mmap(NULL, ruby.size, PROT_READ | PROT_WRITE, MAP_SHARED, ruby.fd, 0);
	find_places();
}

/* A second time undoes it. */
static void toggle(const uint8_t *data, size_t size)
{
	for (size_t i = 0; i < size / sizeof(struct change) && i < MAX_CHANGES; i++) {
		const struct change *change = (const struct change *)data + i;
		const struct places *region = &ruby.regions[change->region % 3];

		ruby.bytes[region->items[change->place % region->count]] ^= change->value;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ruby_binary *binary;
	struct elf_file file;
	struct error error;

	if (!ruby.bytes)
		load();
	toggle(data, size);
	ruby_binary__is_ruby(ruby.fd);
	if (ruby_binary__analyse(&binary, ruby.fd, &error) == 0) {
		if (!binary->exit_sites.choices->count == !binary->no_exits_reason[0])
			abort();
		/* This takes many times as long as the rest. */
		if (size % 16 == 0)
			compile_sites__free(compile_sites__find(binary, ruby.fd, true));
		ruby_binary__free(binary);
		if (elf_file__open(&file, ruby.fd, &error) == 0)
			find_allocator(&file);
		elf_file__close(&file);
	}
	toggle(data, size);
	return 0;
}
