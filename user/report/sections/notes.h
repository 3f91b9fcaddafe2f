/* The notes that end a text report: the caveats, and the first few notices. */
#pragma once

#include "profile/model.h"

/* Prints nothing if there are none. */
void notes__write(const struct profile *profile, FILE *out);
