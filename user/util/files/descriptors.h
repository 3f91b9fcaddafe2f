/* The descriptors that this process has open. */
#pragma once

#include <stddef.h>

/* Closes each from `first` on that is not among `kept`, where a negative number stands for none. */
void descriptors__close_others(int first, const int *kept, size_t count);
