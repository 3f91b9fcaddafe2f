/* The classes that were seen at exit sites, and the call sites that use dynamic dispatch. */
#pragma once

#include "analysis/exits/side_exits.h"

/* An index of side exits by site and by a detail of each count, for causes__at_exit_site. */
struct tally
causes__index_exits(const struct process_list *processes, const struct profile *profile,
		    uint32_t (*detail)(const struct profile *, const struct count_key *));
/* Ranks a site's exits by their detail (key). Empty if that is 0 for all. */
struct tally causes__at_exit_site(const struct tally *index, const struct tally_row *site);

/* A site is a call of one method name at a label, path and line. The name takes SITE_INSN's place.
 */
#define SITE_CALL SITE_INSN

struct dispatch_site {
	struct tally_row row;	/* counts the samples in which it was the innermost such call */
	uint64_t self;		/* those in which its callee was the innermost Ruby frame */
	struct tally receivers; /* ranked; key: the name of a class */
};

struct dispatch_sites {
	struct dispatch_site *items; /* by `self`, then by samples */
	size_t count;
	size_t ranked; /* the first so many have enough samples for their order to mean something */
};

struct dispatch_sites causes__dispatch_sites(const struct profile *profile,
					     const struct process_list *processes);
/* It suits __cleanup(). */
void dispatch_sites__free(struct dispatch_sites *sites);
