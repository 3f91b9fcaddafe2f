/*
 * LD_PRELOAD=libruby.so garbage SEED [unserved]
 *
 * Fills the library's variables, thread-local ones too, with small numbers and with pointers into
 * an arena of the same, so that every structure is garbage and every chain ends in a cycle. With
 * "unserved", a page fault in the arena waits for ever. It says "ready", and works until its input
 * ends.
 */
#include <fcntl.h>
#include <link.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ARENA_WORDS (1 << 13)
#define ARENA_BYTES (ARENA_WORDS * sizeof(uint64_t))
#define PAGE_BYTES 4096UL

static uint64_t *arena;
static unsigned int seed;

static void fill(uint64_t *words, size_t count, int percent_pointers)
{
	for (size_t i = 0; i < count; i++)
		words[i] = rand_r(&seed) % 100 < percent_pointers
				   ? (uintptr_t)&arena[rand_r(&seed) % (ARENA_WORDS / 2)]
				   : (uint64_t)rand_r(&seed) >> rand_r(&seed) % 31;
}

static int spoil(struct dl_phdr_info *library, size_t size, void *context)
{
	(void)size, (void)context;
	if (!strstr(library->dlpi_name, "libruby"))
		return 0;
	for (int i = 0; i < library->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &library->dlpi_phdr[i];
		uintptr_t start = library->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_TLS && library->dlpi_tls_data)
			fill(library->dlpi_tls_data, segment->p_memsz / sizeof(uint64_t), 100);
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;
		/* NOLINTBEGIN(*-int-to-ptr) */
		mprotect((void *)(start & -PAGE_BYTES), segment->p_memsz, PROT_READ | PROT_WRITE);
		fill((void *)start, segment->p_memsz / sizeof(uint64_t), 95);
		/* NOLINTEND(*-int-to-ptr) */
	}
	return 1;
}

static int leave_unserved(void)
{
	struct uffdio_register range = { { (uintptr_t)arena, ARENA_BYTES },
					 UFFDIO_REGISTER_MODE_MISSING,
					 0 };
	int faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);

	return ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }) ||
	       ioctl(faults, UFFDIO_REGISTER, &range);
}

int main(int count, char **words)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	seed = strtoul(words[1], NULL, 10);
	arena = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (count == 2)
		fill(arena, ARENA_WORDS, 80);
	else if (leave_unserved())
		return 1;
	if (!dl_iterate_phdr(spoil, NULL) || write(STDOUT_FILENO, "ready\n", 6) != 6)
		_exit(1);
	while (poll(&input, 1, 5) == 0)
		for (volatile int turn = 0; turn < 200000; turn++)
			;
	/* The library's destructors would jump into the arena. */
	_exit(0);
}
