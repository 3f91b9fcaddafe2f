/* What `replay` makes of the failures that it has run again. */
#pragma once

#include "diagnose/retrials.h"

/* Fails if one could not be run. */
int replay_failures__check(const struct retrials *retrials, const char *path, struct error *error);
bool replay_failures__differ(const struct retrials *retrials);
void replay_failures__write(const struct retrials *retrials, FILE *out);
