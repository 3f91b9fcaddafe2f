#include "trace/notices.h"

#include <stdarg.h>
#include <stdlib.h>

#include "util/error.h"
#include "util/log.h"

struct notices {
	const struct listeners *listeners;
	char **texts;
	size_t count, capacity;
};

struct notices *notices__new(const struct listeners *listeners)
{
	return COPY_OF((struct notices){ .listeners = listeners });
}

void notices__free(struct notices *notices)
{
	while (notices->count)
		free(notices->texts[--notices->count]);
	free(notices->texts);
	free(notices);
}

void notices__add(struct notices *notices, const char *format, ...)
{
	char text[sizeof(struct error) + 64];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	ARRAY_PUSH(notices->texts, notices->count, notices->capacity, xstrdup(text));
}

void notices__emit(struct notices *notices, bool log)
{
	for (size_t i = 0; i < notices->count; i++) {
		if (log)
			log__warning("%s", notices->texts[i]);
		listeners__emit(notices->listeners,
				EVENT(notice, .message = text__of(notices->texts[i])));
		free(notices->texts[i]);
	}
	notices->count = 0;
}
