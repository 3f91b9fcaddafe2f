/*
 * For LD_PRELOAD into rbloupe. Allocation number $FAILING_ALLOCATION fails, whichever library makes
 * it. With $ALLOCATIONS_FILE, their number is written there at exit.
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

void *failing_malloc(size_t size) __asm__("__libc_malloc");
void *failing_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *failing_realloc(void *memory, size_t size) __asm__("__libc_realloc");

static long made;

static bool fails(void)
{
	const char *failing = getenv("FAILING_ALLOCATION");

	return __atomic_add_fetch(&made, 1, __ATOMIC_RELAXED) == strtol(failing ?: "0", NULL, 10);
}

void *failing_malloc(size_t size)
{
	static void *(*next)(size_t);

	if (!next)
		next = dlsym(RTLD_NEXT, "malloc");
	return fails() ? NULL : next(size);
}

void *failing_calloc(size_t count, size_t size)
{
	static void *(*next)(size_t, size_t);

	if (!next)
		next = dlsym(RTLD_NEXT, "calloc");
	return fails() ? NULL : next(count, size);
}

void *failing_realloc(void *memory, size_t size)
{
	static void *(*next)(void *, size_t);

	if (!next)
		next = dlsym(RTLD_NEXT, "realloc");
	return fails() ? NULL : next(memory, size);
}

__attribute__((destructor)) static void write_count(void)
{
	const char *path = getenv("ALLOCATIONS_FILE");
	long count = made;
	FILE *file = path ? fopen(path, "w") : NULL;

	if (!file)
		return;
	fprintf(file, "%ld\n", count);
	fclose(file);
}
