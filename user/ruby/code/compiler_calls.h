/* Finds the functions through which a JIT is asked to compile, and where it overwrites code. */
#pragma once

#include "ruby/code/probe_sites.h"
#include "ruby/elf/image.h"

/*
 * Adds the entry and the returns of each such function in `range`: the entry points, either of
 * which may be 0, and those that the stubs call.
 */
int compiler_calls__add_entries(const struct image *image, struct address_range range,
				uint64_t yjit_entry, uint64_t zjit_entry, struct probe_sites *sites,
				struct error *error);

/* Rust's `call().expect(message)`, in the functions in `range` that also name another address. */
struct expectation {
	struct address_range range;
	uint64_t message, also_named;
	enum probe_role role;
};

/* Adds those calls. */
int compiler_calls__add_expected(const struct image *image, const struct expectation *expectation,
				 struct probe_sites *sites, struct error *error);
