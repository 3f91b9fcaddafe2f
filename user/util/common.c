#include "util/common.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void (*on_failed_allocation)(void) __attribute__((noreturn)) = abort;

static void *checked(void *memory)
{
	if (!memory)
		on_failed_allocation();
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, count ? count : 1, size ? size : 1));
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *xvasprintf(const char *format, va_list arguments)
{
	char *text;

	return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = xvasprintf(format, arguments);
	va_end(arguments);
	return text;
}

void *xgrow(void *items, size_t *capacity, size_t count, size_t size)
{
	if (items && count < *capacity)
		return items;
	*capacity = count < 2 ? 4 : count * 2;
	return xreallocarray(items, *capacity, size);
}

void xsort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count)
		qsort(items, count, size, compare);
}

int by_leading_key(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

size_t count_up_to_key(const void *items, size_t count, size_t size, uint64_t key)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (by_leading_key((const char *)items + middle * size, &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void cleanup_free(void *pointer_variable)
{
	free(*(void **)pointer_variable);
}

void cleanup_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

void cleanup_file(FILE **file)
{
	if (*file)
		fclose(*file);
}
