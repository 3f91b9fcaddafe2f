/* The table of the profiles that are pushed. Queries in a store rely on these names. */
#pragma once

#include "analysis/measure.h"

#define PROFILE_TYPE_COUNT 6
#define PROFILE_TYPE_CPU 0

struct value_type {
	const char *name, *unit;
};

struct profile_type {
	const char *name; /* Pyroscope's __name__ */
	struct value_type value, period;
	enum measure_id measure;
	bool is_lower_bound; /* such counts are kept apart, so that no sum passes for a total */
};

extern const struct profile_type profile_types[PROFILE_TYPE_COUNT];
