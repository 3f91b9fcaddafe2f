/* The loading of ELF files that no linker would write. */
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ruby/arch/abi.h"
#include "ruby/elf/image.h"

#include <cmocka.h>

#define ADDRESS 0x1000

struct small_file {
	Elf64_Ehdr header;
	Elf64_Phdr segments[2];
	uint64_t word;
};

static void an_empty_segment_below_the_others_is_passed_over(void **state)
{
	const struct small_file bytes = {
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_DYN,
			    .e_machine = abi__elf_machine(),
			    .e_phoff = offsetof(struct small_file, segments),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = 2 },
		.segments = { { .p_type = PT_LOAD },
			      { .p_type = PT_LOAD,
				.p_offset = offsetof(struct small_file, word),
				.p_vaddr = ADDRESS,
				.p_filesz = sizeof(uint64_t) } },
		.word = 42,
	};
	__cleanup(cleanup_fd) int fd = memfd_create("elf", MFD_CLOEXEC);
	struct elf_file file;
	struct image image;
	struct error error;

	(void)state;
	assert_int_equal(write(fd, &bytes, sizeof(bytes)), sizeof(bytes));
	assert_int_equal(elf_file__open(&file, fd, &error), 0);
	assert_int_equal(image__load(&image, &file, &error), 0);
	assert_int_equal(image__word(&image, ADDRESS), bytes.word);
	assert_null(image__at(&image, 0, 1));
	image__free(&image);
	elf_file__close(&file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_empty_segment_below_the_others_is_passed_over),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
