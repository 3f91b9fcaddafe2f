/*
 * What the program and all its libraries call for malloc and its kin: see CHECKED in the Makefile.
 * On NULL, a library would exit, crash, blame its input, or leave something out in silence.
 */
#include <stdint.h>

#include "util/out_of_memory.h"

/* Only a damaged file asks for this much at once, and that is for its reader to refuse. */
#define ABSURD_BYTES ((size_t)UINT32_MAX)

void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *memory, size_t size) __asm__("__libc_realloc");

void *checked_malloc(size_t size) __asm__("__wrap_malloc");
void *checked_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *checked_realloc(void *memory, size_t size) __asm__("__wrap_realloc");

static void *checked(void *memory, size_t count, size_t size)
{
	if (!memory && count && size && count <= ABSURD_BYTES / size)
		out_of_memory__exit();
	return memory;
}

void *checked_malloc(size_t size)
{
	return checked(glibc_malloc(size), 1, size);
}

void *checked_calloc(size_t count, size_t size)
{
	return checked(glibc_calloc(count, size), count, size);
}

void *checked_realloc(void *memory, size_t size)
{
	return checked(glibc_realloc(memory, size), 1, size);
}
