/* The cause of an exit site: that of most of its exits. */
#pragma once

#include "analysis/exits/exit_rules.h"
#include "profile/tally.h"

struct site_cause {
	enum exit_cause commonest;
	const char *advice; /* for that one: a static string, or NULL */
	struct tally all;   /* ranked; key: an enum exit_cause */
};

/* The caller frees the index. */
struct tally site_cause__index(const struct profile *profile, const struct process_list *processes);
/* It takes a row of side_exits__sites. */
struct site_cause site_cause__of(const struct tally *index, const struct tally_row *site);
/* It suits __cleanup(). */
void site_cause__free(struct site_cause *cause);
