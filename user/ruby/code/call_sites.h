/*
 * Finds probe sites at the entries, returns and calls of functions. A function with no symbol is
 * found as the "namer" of a constant, such as a message, that no other function refers to.
 */
#pragma once

#include "ruby/code/probe_sites.h"
#include "ruby/elf/image.h"

#define MAX_ENTRY_POINTS INVALIDATION_KIND_COUNT

/* Whether a probe there is single-stepped. What does not decode is taken to be. */
bool call_sites__is_stepped(const struct image *image, uint64_t address);

/* Adds a site, if a function starts there. */
int call_sites__add_entry(const struct image *image, uint64_t function, enum probe_role role,
			  int detail, struct probe_sites *sites, struct error *error);

/* Adds the returns of the function that has `address` in it. */
int call_sites__add_returns(const struct image *image, uint64_t address, enum probe_role role,
			    struct probe_sites *sites, struct error *error);

/* Adds the returns of the one function in `range` that names the constant at `address`. */
int call_sites__add_namer_returns(const struct image *image, struct address_range range,
				  uint64_t address, enum probe_role role, struct probe_sites *sites,
				  struct error *error);

/* The same for the function that generated code calls, and that leads to that one. */
int call_sites__add_outer_returns(const struct image *image, struct address_range range,
				  uint64_t address, enum probe_role role, struct probe_sites *sites,
				  struct error *error);

struct call_search {
	struct address_range range; /* no call is followed out of it */
	uint64_t named; /* the calls wanted are of the functions that name this address */
	uint64_t entry_points[MAX_ENTRY_POINTS]; /* 0 for none; the index is the sites' detail */
	enum probe_role role;
};

/* Adds the calls that each entry point leads to. Fails if it has none, or shares one. */
int call_sites__add_calls(const struct image *image, const struct call_search *search,
			  struct probe_sites *sites, struct error *error);
