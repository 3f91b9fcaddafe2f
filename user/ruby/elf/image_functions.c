/* The bounds of an image's functions, from its .eh_frame section. */
#include <stdlib.h>
#include <string.h>

#include "ruby/elf/image.h"

/*
 * An entry starts with its length and, unless it is a CIE, the distance back to its CIE. An FDE
 * goes on with the function's start, relative to that field, and its size.
 */
#define ENTRY_CIE_AT 4
#define FDE_START_AT 8
#define FDE_SIZE_AT 12
#define CIE_AUGMENTATION_AT 9
#define MAX_AUGMENTATION 8

static uint32_t int_at(const struct image *image, uint64_t address)
{
	return (uint32_t)image__word(image, address);
}

static int by_start(const void *left, const void *right)
{
	uint64_t a = ((const struct function *)left)->range.start;
	uint64_t b = ((const struct function *)right)->range.start;

	return (a > b) - (a < b);
}

static struct function read_function(const struct image *image, uint64_t entry)
{
	uint64_t cie = entry + ENTRY_CIE_AT - int_at(image, entry + ENTRY_CIE_AT);
	uint64_t start = entry + FDE_START_AT + (int32_t)int_at(image, entry + FDE_START_AT);
	const char *augmentation =
		image__string(image, cie + CIE_AUGMENTATION_AT, MAX_AUGMENTATION);

	return (struct function){ { start, start + int_at(image, entry + FDE_SIZE_AT) },
				  augmentation && strchr(augmentation, 'P') };
}

void image__read_functions(struct image *image)
{
	const Elf64_Shdr *section = elf_file__section_named(image->file, ".eh_frame");
	size_t capacity = 0;
	uint64_t length;

	if (!section || !image__at(image, section->sh_addr, section->sh_size))
		return;
	for (uint64_t entry = section->sh_addr;
	     entry < section->sh_addr + section->sh_size && (length = int_at(image, entry));
	     entry += ENTRY_CIE_AT + length) {
		struct function function;

		if (length < FDE_SIZE_AT || !int_at(image, entry + ENTRY_CIE_AT))
			continue;
		function = read_function(image, entry);
		if (range__has(image->code, function.range.start) &&
		    function.range.end <= image->code.end)
			ARRAY_PUSH(image->functions, image->function_count, capacity, function);
	}
	if (image->functions)
		qsort(image->functions, image->function_count, sizeof(*image->functions), by_start);
}

static int by_containment(const void *key, const void *item)
{
	const struct address_range *range = &((const struct function *)item)->range;
	uint64_t address = *(const uint64_t *)key;

	return (address >= range->end) - (address < range->start);
}

const struct function *image__function_at(const struct image *image, uint64_t address)
{
	if (!image->functions)
		return NULL;
	return bsearch(&address, image->functions, image->function_count, sizeof(*image->functions),
		       by_containment);
}
