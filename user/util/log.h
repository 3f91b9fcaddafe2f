/*
 * Messages on stderr. Control characters and invalid UTF-8 in them are escaped, so a message may
 * quote a name from a traced process.
 */
#pragma once

#include "util/error.h"

enum log_level {
	LOG_QUIET, /* errors and warnings */
	LOG_NORMAL,
	LOG_DEBUG,
};

void log__set_level(enum log_level level);
enum log_level log__level(void);

/* Takes whole lines in stderr's place, while something else is drawn on the terminal. */
struct log_sink {
	void (*take)(void *context, const char *line);
	void *context;
};

/* A zeroed sink sends them to stderr again. */
void log__divert(struct log_sink sink);

/* "rbloupe: WHAT", then the cure on an indented line. */
void log__error(const struct error *error);
/* "rbloupe: warning: ..." */
void log__warning(const char *format, ...) __printf(1, 2);
/* A line as it is, at every level. */
void log__always(const char *format, ...) __printf(1, 2);
/* A line as it is, unless quiet. */
void log__info(const char *format, ...) __printf(1, 2);
void log__debug(const char *format, ...) __printf(1, 2);
