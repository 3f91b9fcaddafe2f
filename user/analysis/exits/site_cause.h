/* What explains an exit site: the classes that were seen there, and the cause of most exits. */
#pragma once

#include "analysis/exits/exit_rules.h"
#include "profile/tally.h"

/* The evidence for all the exit sites of some processes. */
struct exit_causes {
	const struct profile *profile;
	struct tally by_operands, by_rule;
};

struct exit_causes exit_causes__of(const struct profile *profile,
				   const struct process_list *processes);
/* It suits __cleanup(). */
void exit_causes__free(struct exit_causes *causes);

struct site_cause {
	enum exit_cause commonest;
	const char *advice;    /* for that one: a static string, or NULL */
	struct tally all;      /* ranked; key: an enum exit_cause */
	struct tally operands; /* ranked; key: for profile__operands. Empty if none were read. */
};

/* It takes a row of side_exits__sites. */
struct site_cause site_cause__of(const struct exit_causes *causes, const struct tally_row *site);
/* It suits __cleanup(). */
void site_cause__free(struct site_cause *cause);
