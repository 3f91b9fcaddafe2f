#include "analysis/exits/site_cause.h"

#include "analysis/exits/side_exits.h"

struct exit_causes exit_causes__of(const struct profile *profile,
				   const struct process_list *processes)
{
	struct exit_count total = side_exits__count(profile, processes);
	struct exit_causes causes = { .profile = profile };

	FOR_EACH_COUNT(count, processes, COUNTED_EXITS) {
		struct tally_row site = side_exits__site(profile, &total, count);

		if (count->key.kind != EXIT_KIND_SIDE)
			continue;
		site_index__add(&causes.by_operands, &site, count->key.operands);
		site_index__add(&causes.by_rule, &site, exit_rules__match(profile, &count->key));
	}
	tally__merge(&causes.by_operands);
	tally__merge(&causes.by_rule);
	return causes;
}

void exit_causes__free(struct exit_causes *causes)
{
	tally__free(&causes->by_operands);
	tally__free(&causes->by_rule);
}

/* Empty if the detail is 0, for unknown, in all of the site's exits. */
static struct tally known_details(const struct tally *index, const struct tally_row *site)
{
	struct tally details = site_index__details(index, site);

	if (details.count == 1 && !details.rows[0].key[0])
		tally__free(&details);
	return details;
}

struct site_cause site_cause__of(const struct exit_causes *causes, const struct tally_row *site)
{
	__cleanup(tally__free) struct tally rules = known_details(&causes->by_rule, site);
	struct site_cause cause = { .operands = known_details(&causes->by_operands, site) };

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
	tally__free(&cause->operands);
}
