/* What a box of a flamegraph may be called, as its width allows. */
#pragma once

#include "report/stacks.h"

#define CAPTION_COUNT 4

/* A frame's names, printable: in full, and then ever shorter captions for its box. */
struct captions {
	const char *full;
	char *texts[CAPTION_COUNT];
};

/* The caller frees the texts. */
struct captions captions__of(const struct profile *profile, struct stack_label label);
