/* A site is an instruction, or a call, on one line of one method. It is the key of a tally's row.
 */
#pragma once

#include "profile/model.h"
#include "profile/tally.h"

/* The parts of a site's key. The line is an int64_t, and the others are names. */
enum {
	SITE_INSN,
	SITE_LABEL,
	SITE_PATH,
	SITE_LINE
};

/* At the site of a call, the name that is called takes the instruction's place. */
#define SITE_CALL SITE_INSN

/* The site at the top of a count's stack. `what` is the name of its instruction or call. */
struct tally_row site__of(const struct profile *profile, const struct count *count, uint32_t what,
			  uint64_t amount);
/* As names__location. */
char *site__location(const struct profile *profile, const struct tally_row *site);

/* An index is a tally by site and by one detail. Merge it before asking for details. */
void site_index__add(struct tally *index, const struct tally_row *site, uint64_t detail);
/* Ranks the details (key) that it has for a site. */
struct tally site_index__details(const struct tally *index, const struct tally_row *site);
