/* The choices of processes in the HTML report, each with the figures that cannot be added up. */
#pragma once

#include "analysis/origins.h"

/* An array: all processes together, and then the busiest hosts, containers and processes. */
void html_scopes__write(const struct profile *profile, const struct origins *origins, FILE *out);
