/* Bytes that grow at the end. A zeroed struct is an empty buffer. */
#pragma once

#include "util/common.h"

struct buffer {
	char *bytes; /* owned; NULL until the first append, and then followed by a NUL */
	size_t length;
	size_t capacity;
};

void buffer__append(struct buffer *buffer, const void *bytes, size_t length);
void buffer__add(struct buffer *buffer, const char *string);
void buffer__printf(struct buffer *buffer, const char *format, ...) __printf(2, 3);

/* A stream that appends to the buffer, which is whole once the stream is closed. */
FILE *buffer__open(struct buffer *buffer) __attribute__((returns_nonnull));

/* Keeps the first `length` bytes, and the memory. */
void buffer__truncate(struct buffer *buffer, size_t length);

/* The contents as a string, which lives until the next change. */
const char *buffer__string(const struct buffer *buffer) __attribute__((returns_nonnull));

/* Empties the buffer and returns its contents as a string, which the caller frees. */
char *buffer__take(struct buffer *buffer) __attribute__((returns_nonnull));

/* Frees the bytes and leaves the buffer empty. It suits __cleanup(). */
void buffer__free(struct buffer *buffer);
