/* Finds ZJIT's counters, all of them by rehearsing RubyVM::ZJIT.stats. */
#include <stdlib.h>
#include <string.h>

#include "ruby/jit/counter_table.h"

/* Two rehearsals of the full set, which must agree. */
#define REHEARSALS 2

/* The table so far, and the value that each of its counters had in each rehearsal. */
struct draft {
	struct counter_table *table;
	uint64_t values[REHEARSALS][MAX_REHEARSED_STATS];
};

static uint64_t find_stats_flag(struct rehearsal_plan plan)
{
	__cleanup(rehearsal__free) struct rehearsal rehearsal = { 0 };

	plan.function = "rb_zjit_stats_enabled_p";
	rehearsal__run(&rehearsal, &plan, 0);
	for (size_t i = rehearsal.memory.count; i-- > 0;) {
		const struct location *location = &rehearsal.memory.variables[i].location;

		if (location->size == sizeof(bool) && !location->indirect)
			return location->address;
	}
	return 0;
}

static bool adds_up(const struct draft *draft, const struct counter_source *sum)
{
	for (size_t i = 0; i < REHEARSALS; i++)
		if (counter_source__sum(sum, draft->values[i]) !=
		    draft->values[i][draft->table->count])
			return false;
	return true;
}

/* A total is of the counters just before it, or of the last one and one other. */
static bool find_terms(const struct draft *draft, struct counter_source *sum)
{
	size_t count = draft->table->count;

	sum->kind = SOURCE_SUM;
	for (size_t first = count; first-- > 0;) {
		sum->terms[0] = (struct counter_term){ first, count - first, false };
		sum->terms[1].count = 0;
		if (adds_up(draft, sum))
			return true;
		sum->terms[0].count = 1;
		sum->terms[1] = (struct counter_term){ count - 1, 1, false };
		if (adds_up(draft, sum))
			return true;
	}
	return false;
}

static void add_stat(struct draft *draft, const struct rehearsal *full, size_t number,
		     bool needs_flag)
{
	struct counter_source source = { .needs_flag = needs_flag };
	const char *name = full->stats[number].name;

	for (size_t i = 0; i < REHEARSALS; i++) {
		if (number >= full[i].count || strcmp(full[i].stats[number].name, name) != 0)
			return;
		draft->values[i][draft->table->count] = full[i].stats[number].value;
	}
	/* The total of a group of one is that variable too. */
	if (rehearsals__locate(full, REHEARSALS, name, &source.location) ||
	    find_terms(draft, &source))
		counter_table__add(draft->table, name, source);
}

static void add_stats(struct counter_table *table, const struct counter_search *search,
		      const struct rehearsal *plain, const struct rehearsal *full)
{
	__cleanup(cleanup_free) struct draft *draft = xcalloc(1, sizeof(*draft));
	/* Reports add up exit_*, so a rehearsal that ended among them is of no use. */
	size_t count = rehearsal__find(full, "side_exit_count") ? full->count : plain->count;

	draft->table = table;
	for (size_t i = 0; i < count && i < full->count; i++)
		if (search->executed_insns || strcmp(full->stats[i].name, "vm_insn_count") != 0)
			add_stat(draft, full, i, !rehearsal__find(plain, full->stats[i].name));
}

void counter_table__find_zjit(struct counter_table *table, const struct counter_search *search)
{
	struct rehearsal_plan plan = { .emulator = search->emulator,
				       .image = search->image,
				       .vm = search->vm,
				       .function = "rb_zjit_stats",
				       .last_stat = "total_insn_count" };
	__cleanup(rehearsal__free) struct rehearsal plain = { 0 };
	struct rehearsal full[REHEARSALS];

	plan.flags[0].address = find_stats_flag(plan);
	rehearsal__run(&plain, &plan, 0);
	plan.flags[0].value = true;
	for (size_t i = 0; i < REHEARSALS; i++)
		rehearsal__run(&full[i], &plan, i);
	/* That it gives more when the flag is set proves that this is the flag. */
	if (plan.flags[0].address && full->count > plain.count) {
		table->stats_flag = plan.flags[0].address;
		add_stats(table, search, &plain, full);
	}
	for (size_t i = 0; i < REHEARSALS; i++)
		rehearsal__free(&full[i]);
}
