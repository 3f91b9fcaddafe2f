/* Keeps warnings until the next drain, which gives them to the user and to the recording. */
#pragma once

#include "event/listener.h"

struct notices;

struct notices *notices__new(const struct listeners *listeners);
void notices__free(struct notices *notices);

void notices__add(struct notices *notices, const char *format, ...) __printf(2, 3);
/* Emits those that are waiting. With `log`, the user is warned too. */
void notices__emit(struct notices *notices, bool log);
