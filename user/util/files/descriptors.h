/* The descriptors that this process has open. */
#pragma once

#include <stddef.h>

/* Closes each from `first` on that is not among `kept`, where a negative number stands for none. */
void descriptors__close_others(int first, const int *kept, size_t count);

/* Raises the soft limit on open files to the hard one. Tracing takes some for each process. */
void descriptors__raise_limit(void);
