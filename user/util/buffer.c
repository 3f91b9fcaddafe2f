#include "util/buffer.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Makes room for `length` more bytes and a NUL, and returns where they go. */
static char *reserve(struct buffer *buffer, size_t length)
{
	buffer->bytes = xgrow(buffer->bytes, &buffer->capacity, buffer->length + length, 1);
	return buffer->bytes + buffer->length;
}

void buffer__append(struct buffer *buffer, const void *bytes, size_t length)
{
	char *end = reserve(buffer, length);

	if (length)
		memcpy(end, bytes, length);
	end[length] = '\0';
	buffer->length += length;
}

void buffer__add(struct buffer *buffer, const char *string)
{
	buffer__append(buffer, string, strlen(string));
}

void buffer__printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(NULL, 0, format, arguments);
	va_end(arguments);
	if (length <= 0)
		return;
	va_start(arguments, format);
	vsnprintf(reserve(buffer, (size_t)length), (size_t)length + 1, format, arguments);
	va_end(arguments);
	buffer->length += (size_t)length;
}

static ssize_t write_to_buffer(void *buffer, const char *bytes, size_t length)
{
	buffer__append(buffer, bytes, length);
	return (ssize_t)length;
}

FILE *buffer__open(struct buffer *buffer)
{
	FILE *stream =
		fopencookie(buffer, "w", (cookie_io_functions_t){ .write = write_to_buffer });

	if (!stream)
		on_failed_allocation();
	return stream;
}

void buffer__truncate(struct buffer *buffer, size_t length)
{
	if (length >= buffer->length)
		return;
	buffer->length = length;
	buffer->bytes[length] = '\0';
}

const char *buffer__string(const struct buffer *buffer)
{
	return buffer->bytes ? buffer->bytes : "";
}

char *buffer__take(struct buffer *buffer)
{
	char *string = buffer->bytes ? buffer->bytes : xstrdup("");

	*buffer = (struct buffer){ 0 };
	return string;
}

void buffer__free(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}
