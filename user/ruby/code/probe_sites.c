#include "ruby/code/probe_sites.h"

#include <errno.h>

bool probe_sites__has(const struct probe_sites *sites, uint64_t address)
{
	for (size_t i = 0; i < sites->count; i++)
		if (sites->sites[i].address == address)
			return true;
	return false;
}

bool probe_sites__add(struct probe_sites *sites, struct probe_site site)
{
	if (probe_sites__has(sites, site.address))
		return true;
	if (sites->count == MAX_EXIT_PROBES)
		return false;
	sites->sites[sites->count++] = site;
	return true;
}

int probe_sites__add_or_fail(struct probe_sites *sites, struct probe_site site, struct error *error)
{
	return probe_sites__add(sites, site)
		       ? 0
		       : error__set(error, -E2BIG, "there are too many probe sites");
}
