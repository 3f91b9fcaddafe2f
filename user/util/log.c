#include "util/log.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "util/escape.h"

static enum log_level current_level = LOG_NORMAL;
static struct log_sink current_sink;

void log__set_level(enum log_level level)
{
	current_level = level;
}

enum log_level log__level(void)
{
	return current_level;
}

void log__divert(struct log_sink sink)
{
	current_sink = sink;
}

/* One write for each line, so that a traced command's own stderr cannot split it. */
static void print_line(const char *prefix, const char *message)
{
	__cleanup(buffer__free) struct buffer line = { 0 };

	buffer__add(&line, prefix);
	escape__printable(&line, message, strlen(message));
	buffer__add(&line, "\n");
	if (current_sink.take)
		current_sink.take(current_sink.context, buffer__string(&line));
	else
		fputs(buffer__string(&line), stderr);
}

__printf(3, 0) static void print_at(enum log_level level, const char *prefix, const char *format,
				    va_list arguments)
{
	char *message;

	if (level > current_level || vasprintf(&message, format, arguments) < 0)
		return;
	print_line(prefix, message);
	free(message);
}

void log__error(const struct error *error)
{
	print_line("rbloupe: ", error->what);
	if (error->cure[0])
		print_line("  ", error->cure);
}

#define DEFINE_LOG(function, level, prefix)                 \
	void function(const char *format, ...)              \
	{                                                   \
		va_list arguments;                          \
                                                            \
		va_start(arguments, format);                \
		print_at(level, prefix, format, arguments); \
		va_end(arguments);                          \
	}

DEFINE_LOG(log__warning, LOG_QUIET, "rbloupe: warning: ")
DEFINE_LOG(log__always, LOG_QUIET, "")
DEFINE_LOG(log__info, LOG_NORMAL, "")
DEFINE_LOG(log__debug, LOG_DEBUG, "rbloupe: debug: ")
