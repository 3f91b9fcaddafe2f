#include "ruby/vm/instructions.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

#define MAX_INSTRUCTIONS 1024
#define MAX_NAME_LENGTH 64
#define MAX_ODD_HANDLERS 8
/* The first few are too common to be shared, or moved to a cold part of the function. */
#define COMMON_INSTRUCTIONS 3

/* The names are one run of strings: the instructions, their trace_ twins, then ZJIT's variants. */
static void read_names(struct vm_instructions *instructions, const struct image *image)
{
	static const char first_names[] = "nop\0getlocal\0setlocal";
	uint64_t address = image__find(image, 0, first_names, sizeof(first_names));
	bool past_plain = false;
	size_t capacity = 0;

	while (address && instructions->count < MAX_INSTRUCTIONS) {
		const char *name = image__string(image, address, MAX_NAME_LENGTH);
		bool variant = name && vm_instructions__plain_name(name) != name;

		if (!name || !name[0] || (past_plain && !variant))
			break;
		past_plain = variant;
		ARRAY_PUSH(instructions->items, instructions->count, capacity,
			   (struct vm_instruction){ .name = xstrdup(name) });
		address += strlen(name) + 1;
	}
}

/*
 * Handlers are labels. Unlike function pointers they are inside a function, and unlike the cases of
 * a switch they differ, but for a few that the compiler has found to do the same.
 */
static bool read_handlers(struct vm_instructions *instructions, const struct image *image,
			  uint64_t table)
{
	size_t odd = 0;

	for (size_t i = 0; i < instructions->count; i++) {
		uint64_t handler = image__word(image, table + i * sizeof(handler));
		const struct function *function = image__function_at(image, handler);
		struct vm_instructions earlier = { instructions->items, i };

		if (!function)
			return false;
		if (handler == function->range.start || vm_instructions__name(&earlier, handler))
			odd++;
		if (odd > MAX_ODD_HANDLERS)
			return false;
		if (i < COMMON_INSTRUCTIONS &&
		    (odd || function != image__function_at(image, image__word(image, table))))
			return false;
		instructions->items[i].handler = handler;
	}
	return true;
}

bool vm_instructions__find(struct vm_instructions *instructions, const struct image *image)
{
	size_t run = 0;

	*instructions = (struct vm_instructions){ 0 };
	read_names(instructions, image);
	/* Look for a run of pointers to code that has one for each name. */
	for (uint64_t at = (image->span.start + 7) & ~7ULL;
	     instructions->count >= COMMON_INSTRUCTIONS && at < image->span.end; at += 8) {
		uint64_t word = image__scanned_word(image, at);

		run = word && range__has(image->code, word) ? run + 1 : 0;
		if (run >= instructions->count &&
		    read_handlers(instructions, image, at - (instructions->count - 1) * 8))
			return true;
	}
	vm_instructions__free(instructions);
	return false;
}

void vm_instructions__free(struct vm_instructions *instructions)
{
	for (size_t i = 0; i < instructions->count; i++)
		free(instructions->items[i].name);
	free(instructions->items);
	*instructions = (struct vm_instructions){ 0 };
}

const char *vm_instructions__name(const struct vm_instructions *instructions, uint64_t handler)
{
	for (size_t i = 0; i < instructions->count; i++)
		if (instructions->items[i].handler == handler)
			return instructions->items[i].name;
	return NULL;
}

const char *vm_instructions__plain_name(const char *name)
{
	return text__after(name, "trace_") ?: text__after(name, "zjit_") ?: name;
}
