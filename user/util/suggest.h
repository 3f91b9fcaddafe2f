/* Finds the known word that a mistyped one was most likely meant to be. */
#pragma once

#include "util/common.h"

/* Start with { .typed = WORD }, offer each known word, then read `nearest`. Owns nothing. */
struct suggestion {
	const char *typed;
	const char *nearest; /* NULL while no word is near enough */
	size_t distance;
};

void suggestion__offer(struct suggestion *suggestion, const char *known);
