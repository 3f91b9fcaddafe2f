#include "util/error.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

__printf(3, 0) static void describe(struct error *error, int code, const char *format,
				    va_list arguments)
{
	/* The arguments may point into the error itself, to wrap an earlier message. */
	char what[sizeof(error->what)];

	vsnprintf(what, sizeof(what), format, arguments);
	memcpy(error->what, what, sizeof(what));
	error->code = code;
	error->cure[0] = '\0';
}

int error__set(struct error *error, int code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	describe(error, code, format, arguments);
	va_end(arguments);
	return code;
}

int error__system(struct error *error, int code, const char *format, ...)
{
	const char *cause = strerror(-code);
	va_list arguments;
	size_t length;

	va_start(arguments, format);
	describe(error, code, format, arguments);
	va_end(arguments);
	length = strlen(error->what);
	snprintf(error->what + length, sizeof(error->what) - length, ": %c%s",
		 tolower((unsigned char)cause[0]), cause + 1);
	return code;
}

int error__cure(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->cure, sizeof(error->cure), format, arguments);
	va_end(arguments);
	return error->code;
}

int error__blame(struct error *error, const char *source)
{
	struct error cause = *error;

	error__set(error, cause.code, "%s: %s", source, cause.what);
	return error__cure(error, "%s", cause.cure);
}
