/* What `heap --watch` adds: the classes that grow, and the lines that allocate them. */
#pragma once

#include <jansson.h>

#include "live/heap_watch.h"

void growth_listing__write(const struct heap_watch *watch, pid_t pid, FILE *out);
/* Sets `watch`, gives each of the object's `classes` its change, and puts them in that order. */
void growth_listing__put(json_t *object, const struct heap_watch *watch, pid_t pid);
