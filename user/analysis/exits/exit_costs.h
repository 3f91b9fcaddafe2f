/*
 * What each exit site costs: the samples that found the interpreter finishing a frame that JIT code
 * had begun. An exit leaves its own frame to the interpreter, and the JIT frames that called it.
 */
#pragma once

#include "analysis/exits/side_exits.h"

struct exit_costs {
	const char *reason; /* why they are not known; else NULL */
	uint64_t samples;   /* all those of the processes */
	struct tally sites; /* by key, with thousandths of a sample */
	struct tally parts; /* of those, by method and the index of a site */
};

struct exit_costs exit_costs__of(const struct profile *profile,
				 const struct process_list *processes);
/* It suits __cleanup(). */
void exit_costs__free(struct exit_costs *costs);

/* Whether a sample in the interpreter may be there because of an exit. */
bool exit_costs__may_explain(const struct profile *profile, const struct count *samples);

/* In samples. It takes a row of side_exits__sites. */
double exit_costs__of_site(const struct exit_costs *costs, const struct tally_row *site);
/* The site that costs a method most, as a row of `sites`, or NULL. */
const struct tally_row *exit_costs__main_site(const struct exit_costs *costs, uint32_t method);

/* Moves the sites whose cost is beyond chance to the front, the costliest first. */
void exit_costs__rank(const struct exit_costs *costs, struct tally *sites);
/* As side_exits__order_shown, after that. */
size_t exit_costs__order_shown(const struct exit_costs *costs, const struct profile *profile,
			       const struct exit_count *total, struct tally *sites, size_t limit);
