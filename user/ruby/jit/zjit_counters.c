#include "ruby/jit/zjit_counters.h"

#include <string.h>

#include "ruby/jit/stats_run.h"

/* Two runs of the full set, which must agree. */
#define RUNS 2

/* The table so far, and the value that each of its counters had in each run. */
struct table_draft {
	struct counter_table *table;
	uint64_t values[RUNS][MAX_EMULATED_STATS];
};

static uint64_t find_stats_flag(struct stats_plan plan)
{
	__cleanup(stats_run__free) struct stats_run run = { 0 };

	plan.function = "rb_zjit_stats_enabled_p";
	stats_run__emulate(&run, &plan, 0);
	for (size_t i = run.memory.count; i-- > 0;) {
		const struct location *location = &run.memory.variables[i].location;

		if (location->size == sizeof(bool) && !location->indirect)
			return location->address;
	}
	return 0;
}

static bool adds_up(const struct table_draft *draft, const struct counter_source *sum)
{
	for (size_t i = 0; i < RUNS; i++)
		if (counter_source__sum(sum, draft->values[i]) !=
		    draft->values[i][draft->table->count])
			return false;
	return true;
}

/* A total is of the counters just before it, or of the last one and one other. */
static bool find_terms(const struct table_draft *draft, struct counter_source *sum)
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

static void add_stat(struct table_draft *draft, const struct stats_run *full, size_t number,
		     bool needs_flag)
{
	struct counter_source source = { .needs_flag = needs_flag };
	const char *name = full->stats[number].name;

	for (size_t i = 0; i < RUNS; i++) {
		if (number >= full[i].count || strcmp(full[i].stats[number].name, name) != 0)
			return;
		draft->values[i][draft->table->count] = full[i].stats[number].value;
	}
	/* The total of a group of one is that variable too. */
	if (stats_runs__locate(full, RUNS, name, &source.location) || find_terms(draft, &source))
		counter_table__add(draft->table, name, source);
}

static void add_stats(struct counter_table *table, const struct counter_search *search,
		      const struct stats_run *plain, const struct stats_run *full)
{
	__cleanup(cleanup_free) struct table_draft *draft = xcalloc(1, sizeof(*draft));
	/* Reports add up exit_*, so a run that ended among them is of no use. */
	size_t count = stats_run__find(full, "side_exit_count") ? full->count : plain->count;

	draft->table = table;
	for (size_t i = 0; i < count && i < full->count; i++)
		if (search->executed_insns || strcmp(full->stats[i].name, "vm_insn_count") != 0)
			add_stat(draft, full, i, !stats_run__find(plain, full->stats[i].name));
}

void zjit_counters__find(struct counter_table *table, const struct counter_search *search)
{
	struct stats_plan plan = { .search = search,
				   .function = "rb_zjit_stats",
				   .last_stat = "total_insn_count" };
	__cleanup(stats_run__free) struct stats_run plain = { 0 };
	struct stats_run full[RUNS];

	plan.flags[0].address = find_stats_flag(plan);
	stats_run__emulate(&plain, &plan, 0);
	plan.flags[0].value = true;
	for (size_t i = 0; i < RUNS; i++)
		stats_run__emulate(&full[i], &plan, i);
	/* That it gives more when the flag is set proves that this is the flag. */
	if (plan.flags[0].address && full->count > plain.count) {
		table->stats_flag = plan.flags[0].address;
		add_stats(table, search, &plain, full);
	}
	for (size_t i = 0; i < RUNS; i++)
		stats_run__free(&full[i]);
}
