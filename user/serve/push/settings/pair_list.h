/* The lists in OpenTelemetry's variables: "key=value,key=value", with percent signs for escapes. */
#pragma once

#include "util/error.h"

typedef int pair_taker(void *context, const char *key, const char *value, struct error *error);

/* Gives each pair to `take`, decoded. Its own errors quote nothing, since a value may be secret. */
int pair_list__parse(const char *list, pair_taker *take, void *context, struct error *error);
