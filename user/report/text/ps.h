/* What `ps` prints, as a table or as a JSON array. It needs only process, title and jit events. */
#pragma once

#include "profile/profile.h"

void ps__write(const struct profile *profile, FILE *out);
void ps__write_json(const struct profile *profile, FILE *out);
