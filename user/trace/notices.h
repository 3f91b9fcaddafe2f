/* Keeps warnings until the next drain, which gives them to the user and to the recording. */
#pragma once

#include "event/listener.h"
#include "util/text.h"

/* A zeroed struct is empty. */
struct notices {
	struct sentences waiting;
};

void notices__add(struct notices *notices, const char *format, ...) __printf(2, 3);
