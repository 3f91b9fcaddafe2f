/* The part of the `json` format that the HTML report shares. */
#pragma once

#include <jansson.h>

#include "profile/model.h"

/* A new object with the keys that come before `processes`. */
json_t *json_report__recording(const struct profile *profile);
