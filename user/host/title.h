/* Reduces a command line, or a title that a program has set, to the words that name the process. */
#pragma once

#include "util/common.h"

/*
 * Takes words that end in NUL, as /proc/PID/cmdline has them. The caller frees the result.
 *
 * `*arguments` starts as NULL, and the caller keeps it for the process's life and then frees it. It
 * gets what was left out of the first command line, so that no later title can bring that back.
 */
char *title__reduce(const char *bytes, size_t length, char **arguments);

/*
 * What to call the first word of a command that may not run, since it can be a whole line in quotes
 * or an assignment. The caller frees it.
 */
char *title__of_program(const char *word);
