/* Variables of a process that are read together, with one read for each page that has any. */
#pragma once

#include "ruby/vm/memory.h"
#include "ruby_vm.h"

#define MAX_SET_RANGES 12

/* A zeroed struct is empty. */
struct variable_set {
	struct last_range ranges[MAX_SET_RANGES];
	size_t count;
};

struct variable_values {
	const struct variable_set *set;
	bool read[MAX_SET_RANGES];
	uint8_t bytes[MAX_SET_RANGES][MAX_LAST_RANGE_BYTES];
};

/* A variable for which there is no room is never read. */
void variable_set__add(struct variable_set *set, struct location location);
void variable_set__read(const struct variable_set *set, const struct memory *memory, uint64_t bias,
			struct variable_values *values);

bool variable_values__get(const struct variable_values *values, struct location location,
			  uint64_t *value);
