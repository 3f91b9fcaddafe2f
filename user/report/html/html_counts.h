/* The counts of the HTML report, each with all that the page may filter or sum it by. */
#pragma once

#include "analysis/origins.h"

/* The members `counts` and `stacks` of an object. */
void html_counts__write(const struct profile *profile, const struct origins *origins, FILE *out);
