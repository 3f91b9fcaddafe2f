/* Any bytes, as a Ruby binary, give an error or an analysis. `make fuzz-seeds` gives it seeds. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ruby/jit/compile_sites.h"

/* A header can ask for half a gigabyte of zeros, which is allowed and only slow. */
#define MAX_SPAN (1 << 20)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool is_slow(int fd)
{
	struct elf_file file;
	struct error error;
	bool slow = false;

	if (elf_file__open(&file, fd, &error))
		return false;
	for (const Elf64_Phdr *at = file.segments; at < file.segments + file.segment_count; at++)
		slow |= at->p_vaddr <= UINT32_MAX && at->p_filesz <= MAX_IMAGE_BYTES &&
			at->p_vaddr + at->p_filesz > MAX_SPAN &&
			at->p_vaddr + at->p_filesz < MAX_IMAGE_BYTES;
	elf_file__close(&file);
	return slow;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup(cleanup_fd) int fd = memfd_create("binary", MFD_CLOEXEC);
	struct ruby_binary *binary;
	struct error error;
	uint64_t number;

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	ruby_binary__is_or_links_ruby(fd);
	if (is_slow(fd) || ruby_binary__analyse(&binary, fd, &error))
		return 0;
	if (!binary->exit_sites.choices->count == !binary->no_exits_reason[0])
		abort();
	ruby_binary__file_offset(binary, binary->version_address, &number);
	segments__bias(binary->segments, binary->segment_count, 0, 0, &number);
	compile_sites__free(compile_sites__find(binary, fd, true));
	ruby_binary__free(binary);
	return 0;
}
