/* What `replay --verbose` prints about a recording. */
#pragma once

#include "profile/profile.h"

/* Prints "  label:" and then the text, escaped and in a column. */
void details__line(FILE *out, const char *label, const char *format, ...) __printf(3, 4);

void details__write(const struct profile *profile, FILE *out);
