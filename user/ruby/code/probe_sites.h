/* The places in a binary where probes go. Addresses are the file's own. */
#pragma once

#include "map_entries.h"
#include "util/error.h"

/* The start of a reason for having no sites that is a failure to understand the code. */
#define NO_SAFE_PLACE "no safe place for the probes in this binary: "
#define MAX_EXIT_PROBES 64

struct probe_site {
	uint64_t address;
	enum probe_role role;
	int detail;
	bool stepped; /* the kernel cannot emulate its instruction, and has to single-step it */
};

struct probe_sites {
	struct probe_site sites[MAX_EXIT_PROBES];
	size_t count;
};

bool probe_sites__has(const struct probe_sites *sites, uint64_t address);

/* False, or an error, if there is no room. An address that is there already keeps its site. */
bool probe_sites__add(struct probe_sites *sites, struct probe_site site);
int probe_sites__add_or_fail(struct probe_sites *sites, struct probe_site site,
			     struct error *error);
