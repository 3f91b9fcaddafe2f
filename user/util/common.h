/* Small things that every module uses: attributes, array sizes, allocation and clean-up. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define __cleanup(function) __attribute__((cleanup(function)))
#define __printf(format_index, first_argument) \
	__attribute__((format(printf, format_index, first_argument)))

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

/* It is abort(), until out_of_memory__prepare() puts an orderly end in its place. */
extern void (*on_failed_allocation)(void) __attribute__((noreturn));

/* Allocation that never returns NULL. Bound a size that comes from outside before passing it. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t length) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) __printf(1, 2) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list arguments) __printf(1, 0)
	__attribute__((returns_nonnull));

/* A copy of a struct on the heap, as in COPY_OF((struct pair){ 1, 2 }). */
#define COPY_OF(...)                                                     \
	({                                                               \
		typeof(__VA_ARGS__) *copy_ = xcalloc(1, sizeof(*copy_)); \
		*copy_ = (__VA_ARGS__);                                  \
		copy_;                                                   \
	})

/* Makes room for item number `count` of a growing array, and returns the array. */
void *xgrow(void *items, size_t *capacity, size_t count, size_t size)
	__attribute__((returns_nonnull));

/* Appends to an array that is described by three lvalues. */
#define ARRAY_PUSH(items, count, capacity, ...)                                   \
	do {                                                                      \
		(items) = xgrow((items), &(capacity), (count), sizeof(*(items))); \
		(items)[(count)++] = (__VA_ARGS__);                               \
	} while (0)

/* Orders two numbers, as qsort wants. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* As qsort, but an empty array may be NULL. */
void xsort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
#define SORT(items, count, compare) xsort((items), (count), sizeof(*(items)), (compare))

/*
 * For arrays whose items each begin with a uint64_t key. The first is for qsort and bsearch. The
 * second takes a sorted array, and counts the items whose key is not above `key`.
 */
int by_leading_key(const void *left, const void *right);
size_t count_up_to_key(const void *items, size_t count, size_t size, uint64_t key);

/* For __cleanup(). Each accepts a variable that holds NULL or a negative descriptor. */
void cleanup_free(void *pointer_variable);
void cleanup_fd(int *fd);
void cleanup_file(FILE **file);
