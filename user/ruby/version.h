/* The version of a Ruby. */
#pragma once

#include <stdbool.h>

struct ruby_version {
	unsigned int major, minor, patch;
};

static inline bool ruby_version__same_series(struct ruby_version a, struct ruby_version b)
{
	return a.major == b.major && a.minor == b.minor;
}
