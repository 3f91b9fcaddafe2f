/* What `replay --verbose` prints about a recording. */
#pragma once

#include "profile/profile.h"

void details__write(const struct profile *profile, FILE *out);
