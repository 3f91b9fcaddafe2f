/*
 * An ELF file as a process would have it at address 0: its bytes, with its own pointers filled in,
 * and the bounds of its functions. Everything is checked against the file's size.
 */
#pragma once

#include "ruby/elf/elf_file.h"
#include "ruby_vm.h"

#define MAX_IMAGE_BYTES (512 << 20)

struct function {
	struct address_range range;
	bool has_cleanups; /* its unwinding has a personality routine: Rust or C++, not C */
};

struct image {
	struct elf_file *file; /* the caller's */
	uint8_t *bytes;
	struct address_range span; /* of `bytes` */
	struct address_range code;
	Elf64_Rela *relocations; /* but for the relative ones, which are only applied */
	size_t relocation_count;
	struct function *functions; /* in address order */
	size_t function_count;
};

static inline bool range__has(struct address_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

int image__load(struct image *image, struct elf_file *file, struct error *error);
void image__free(struct image *image);

/* NULL unless all `size` bytes are in the image. */
const void *image__at(const struct image *image, uint64_t address, uint64_t size);
/* These give 0, or NULL, outside the image. */
uint64_t image__word(const struct image *image, uint64_t address);
const char *image__string(const struct image *image, uint64_t address, size_t max_length);
/* As image__at and image__word, for a wide search: --diagnose does not keep these bytes. */
uint8_t *image__scanned_at(const struct image *image, uint64_t address, uint64_t size);
uint64_t image__scanned_word(const struct image *image, uint64_t address);

/* The first address at or after `from` with these bytes, or 0. */
uint64_t image__find(const struct image *image, uint64_t from, const void *bytes, size_t size);
uint64_t image__find_text(const struct image *image, const char *text);

/* The type of the relocation at `address`, or 0. */
uint32_t image__relocation(const struct image *image, uint64_t address);

/* Whether the file gives `address` an initial value that the program can change. */
bool image__is_data(const struct image *image, uint64_t address);

/* The function that contains `address`, or NULL. */
const struct function *image__function_at(const struct image *image, uint64_t address);
