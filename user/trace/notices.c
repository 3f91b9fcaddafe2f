#include "trace/notices.h"

#include <stdarg.h>

#include "util/error.h"

void notices__add(struct notices *notices, const char *format, ...)
{
	char text[sizeof(struct error) + 64];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	sentences__add(&notices->waiting, "%s", text);
}
