/* What `replay` makes of the failures that it has run again. */
#pragma once

#include "diagnose/reproductions.h"

/* Fails if one could not be run. */
int replay_failures__check(const struct reproductions *reproductions, const char *path,
			   struct error *error);
bool replay_failures__differ(const struct reproductions *reproductions);
void replay_failures__write(const struct reproductions *reproductions, FILE *out);
