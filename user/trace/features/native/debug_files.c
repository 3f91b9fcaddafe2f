#include "trace/features/native/debug_files.h"

#include <limits.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "host/target_file.h"
#include "util/buffer.h"
#include "util/files/descriptors.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define MAX_NOTE_BYTES 128
#define MAX_CHECKSUMMED_BYTES (64 << 20)
#define MAX_PACKED_BYTES (2 << 20)
#define MAX_UNPACKED_BYTES (16 << 20)
#define MAX_UNPACKING_MEMORY (80 << 20) /* xz -9 asks for 65 MiB, and touches what it fills */
#define STEP_BYTES (64 << 10)

/* What a stripped file says about the one with its symbols. */
struct debug_link {
	struct buffer build_id; /* in hex */
	char name[NAME_MAX + 8];
	uint32_t checksum;
};

/* Gives its size, or 0 if it is missing or larger than `room`. */
static size_t read_section(const struct elf_file *file, const char *name, void *to, size_t room)
{
	const Elf64_Shdr *section = elf_file__section_named(file, name);

	if (!section || section->sh_type == SHT_NOBITS || section->sh_size > room ||
	    pread(file->fd, to, section->sh_size, (off_t)section->sh_offset) !=
		    (ssize_t)section->sh_size)
		return 0;
	return section->sh_size;
}

static void read_build_id(const struct elf_file *file, struct buffer *hex)
{
	uint8_t note[MAX_NOTE_BYTES];
	size_t size = read_section(file, ".note.gnu.build-id", note, sizeof(note));

	for (size_t i = sizeof(Elf64_Nhdr) + sizeof(ELF_NOTE_GNU); i < size; i++)
		buffer__printf(hex, "%02x", note[i]);
}

/* The section has a file's name, padding and a checksum. */
static void read_link(const struct elf_file *file, struct debug_link *link)
{
	size_t size = read_section(file, ".gnu_debuglink", link->name, sizeof(link->name));

	if (size <= sizeof(link->checksum) || !memchr(link->name, '\0', size) ||
	    strchr(link->name, '/'))
		link->name[0] = '\0';
	else
		memcpy(&link->checksum, link->name + size - sizeof(link->checksum),
		       sizeof(link->checksum));
}

static bool has_checksum(int fd, uint32_t wanted)
{
	__cleanup(cleanup_free) uint8_t *bytes = xcalloc(STEP_BYTES, 1);
	uLong checksum = 0;
	ssize_t length;

	for (off_t at = 0; (length = pread(fd, bytes, STEP_BYTES, at)) > 0; at += length) {
		if (at >= MAX_CHECKSUMMED_BYTES)
			return false;
		checksum = crc32(checksum, bytes, length);
	}
	return checksum == wanted;
}

/* One that is left from another build would give wrong names. */
static bool is_linked(int fd, const struct debug_link *link)
{
	__cleanup(buffer__free) struct buffer build_id = { 0 };
	struct elf_file file;
	struct error ignored;

	if (!link->build_id.length)
		return has_checksum(fd, link->checksum);
	if (elf_file__open(&file, fd, &ignored))
		return false;
	read_build_id(&file, &build_id);
	elf_file__close(&file);
	return strcmp(buffer__string(&build_id), link->build_id.bytes) == 0;
}

/* Frees `path`. */
static int open_if_linked(const struct file_home *home, const struct debug_link *link, char *path)
{
	__cleanup(cleanup_fd) int held = target_file__hold_in_root(home->pid, home->root, path);
	int fd = held < 0 ? held : target_file__open(held, path, NULL);

	free(path);
	if (fd >= 0 && !is_linked(fd, link))
		cleanup_fd(&fd);
	return fd;
}

/* These are the places that gdb looks in. */
static int open_by_name(const struct file_home *home, const struct debug_link *link)
{
	static const struct {
		const char *before, *after;
	} folders[] = { { "", "" }, { "", ".debug/" }, { DEBUG_FOLDER, "" } };
	int length = (int)(basename(home->path) - home->path), fd = -1;

	for (size_t i = 0; fd < 0 && i < ARRAY_SIZE(folders); i++)
		if (i || strcmp(link->name, basename(home->path)) != 0)
			fd = open_if_linked(home, link,
					    xasprintf("%s%.*s%s%s", folders[i].before, length,
						      home->path, folders[i].after, link->name));
	return fd;
}

int debug_files__open_separate(const struct elf_file *file, const struct file_home *home)
{
	struct debug_link link = { 0 };
	int fd = -1;

	if (home->root < 0)
		return -1;
	read_build_id(file, &link.build_id);
	read_link(file, &link);
	if (link.build_id.length)
		fd = open_if_linked(home, &link,
				    xasprintf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug",
					      link.build_id.bytes, link.build_id.bytes + 2));
	if (fd < 0 && link.name[0])
		fd = open_by_name(home, &link);
	buffer__free(&link.build_id);
	return fd;
}

int debug_files__open_embedded(const struct elf_file *file)
{
	__cleanup(cleanup_free) uint8_t *packed = NULL, *unpacked = NULL;
	size_t size, taken = 0, made = 0;

	if (!elf_file__section_named(file, ".gnu_debugdata"))
		return -1;
	packed = xreallocarray(NULL, MAX_PACKED_BYTES, 1);
	unpacked = xreallocarray(NULL, MAX_UNPACKED_BYTES, 1);
	size = read_section(file, ".gnu_debugdata", packed, MAX_PACKED_BYTES);
	if (lzma_stream_buffer_decode(&(uint64_t){ MAX_UNPACKING_MEMORY }, 0, NULL, packed, &taken,
				      size, unpacked, &made, MAX_UNPACKED_BYTES) != LZMA_OK)
		return -1;
	return descriptors__of_bytes("symbols", unpacked, made);
}
