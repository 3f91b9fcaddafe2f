/* What was lost, cut or unreadable, as sentences for the reports that people read. */
#pragma once

#include "profile/model.h"

#define MAX_CAVEAT_LENGTH 128

struct caveats {
	char lines[LOSS_COUNT + 4][MAX_CAVEAT_LENGTH];
	size_t count;
};

struct caveats caveats__of(const struct profile *profile);

/* Prints the caveats and the first few notices under a heading, if there are any. */
void caveats__write(const struct profile *profile, FILE *out);
