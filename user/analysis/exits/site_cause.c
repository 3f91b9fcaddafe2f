#include "analysis/exits/site_cause.h"

#include "analysis/exits/causes.h"

struct tally site_cause__index(const struct profile *profile, const struct process_list *processes)
{
	return causes__index_exits(processes, profile, exit_rules__match);
}

struct site_cause site_cause__of(const struct tally *index, const struct tally_row *site)
{
	__cleanup(tally__free) struct tally rules = causes__at_exit_site(index, site);
	struct site_cause cause = { EXIT_CAUSE_UNKNOWN };

	for (size_t i = 0; i < rules.count; i++)
		TALLY_ADD(&cause.all, rules.rows[i].count,
			  exit_rules__cause((uint32_t)rules.rows[i].key[0]));
	if (!rules.count)
		TALLY_ADD(&cause.all, site->count, EXIT_CAUSE_UNKNOWN);
	tally__rank(&cause.all);
	if (cause.all.count)
		cause.commonest = (enum exit_cause)cause.all.rows[0].key[0];
	for (size_t i = 0; i < rules.count && !cause.advice; i++)
		if (exit_rules__cause((uint32_t)rules.rows[i].key[0]) == cause.commonest)
			cause.advice = exit_rules__advice((uint32_t)rules.rows[i].key[0]);
	return cause;
}

void site_cause__free(struct site_cause *cause)
{
	tally__free(&cause->all);
}
