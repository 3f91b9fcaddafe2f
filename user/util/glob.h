/* Globs on names. Only * and ? are special: brackets are in the names of `[]` and `[]=`. */
#pragma once

#include <stdbool.h>

bool glob__matches(const char *pattern, const char *text);
