/* The findings, in text and in JSON. */
#pragma once

#include <jansson.h>

#include "analysis/findings/findings.h"

/* It writes nothing where there can be none. */
void findings__write(const struct profile *profile, const struct findings *findings, FILE *out);
/* Sets `findings`. */
void findings__put(json_t *object, const struct profile *profile, const struct findings *findings);
