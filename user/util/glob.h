/* The patterns by which users select things by name. */
#pragma once

#include <stdbool.h>

/* Only * and ? are special: brackets are in the names of `[]` and `[]=`. */
bool glob__matches(const char *pattern, const char *text);

/*
 * Whether `wanted` is the container's name, its pod's name with or without the namespace, its id,
 * or the first four or more digits of a hexadecimal id.
 */
bool glob__matches_container(const char *wanted, const char *id, const char *name, const char *pod);
