#include "ruby/jit/jit_counters.h"

#include <stdlib.h>
#include <string.h>

#include "ruby/code/globals.h"
#include "ruby/jit/yjit_counters.h"
#include "ruby/jit/zjit_counters.h"

const char *jit__name(enum jit jit)
{
	return jit == JIT_YJIT ? "yjit" : jit == JIT_ZJIT ? "zjit" : "";
}

static void add_stats_flag(struct counter_table *table)
{
	if (table->stats_flag)
		variable_set__add(&table->variables,
				  (struct location){ .address = table->stats_flag, .size = 1 });
}

struct jit_counters *jit_counters__find(const struct image *image, const struct ruby_vm *vm,
					const struct vm_instructions *instructions,
					struct ruby_version version)
{
	struct jit_counters *counters = xcalloc(1, sizeof(*counters));
	struct counter_search search = {
		image, vm, instructions, version, emulator__new(image), 0
	};

	counters->yjit_enabled = vm->yjit_enabled;
	counters->zjit_entry = vm->zjit_entry;
	/* In the builds that count instructions, each handler starts by doing so. */
	if (instructions->count && (vm->yjit_enabled || vm->zjit_entry))
		search.executed_insns = globals__incremented(image, instructions->items[0].handler);
	counters->interpreted_insns = search.executed_insns;
	if (vm->yjit_enabled)
		yjit_counters__find(&counters->yjit, &counters->yjit_code, &search);
	if (vm->zjit_entry)
		zjit_counters__find(&counters->zjit, &search);
	add_stats_flag(&counters->yjit);
	add_stats_flag(&counters->zjit);
	emulator__free(search.emulator);
	return counters;
}

uint64_t jit_counters__interpreted_insns(const struct jit_counters *counters)
{
	return counters->interpreted_insns;
}

void jit_counters__free(struct jit_counters *counters)
{
	if (!counters)
		return;
	counter_table__free(&counters->yjit);
	counter_table__free(&counters->zjit);
	free(counters);
}

const struct counter_table *jit_counters__table(const struct jit_counters *counters, enum jit jit)
{
	return jit == JIT_YJIT ? &counters->yjit : &counters->zjit;
}

static struct last_range *add_last_ranges(struct last_range *to, const struct variable_set *set,
					  enum last_range_use use)
{
	for (size_t i = 0; i < set->count; i++, to++) {
		*to = set->ranges[i];
		to->use = use;
	}
	return to;
}

void jit_counters__last_ranges(const struct jit_counters *counters,
			       struct last_range ranges[MAX_LAST_RANGES])
{
	_Static_assert(2 + 2 * MAX_SET_RANGES <= MAX_LAST_RANGES, "there is room for them all");

	if (counters->yjit_enabled)
		*ranges++ = (struct last_range){ .address = counters->yjit_enabled, .size = 1 };
	if (counters->zjit_entry)
		*ranges++ = (struct last_range){ .address = counters->zjit_entry,
						 .size = sizeof(uint64_t) };
	ranges = add_last_ranges(ranges, &counters->yjit.variables, LAST_RANGE_WITH_YJIT);
	add_last_ranges(ranges, &counters->zjit.variables, LAST_RANGE_WITH_ZJIT);
}

bool jit_counters__read_state(const struct jit_counters *counters, const struct memory *memory,
			      uint64_t bias, struct jit_state *state)
{
	uint8_t yjit = 0, stats = 0;
	uint64_t zjit = 0, flag;

	if (counters->yjit_enabled &&
	    !memory__read(memory, bias + counters->yjit_enabled, &yjit, 1))
		return false;
	if (yjit > 1)
		return false;
	if (!yjit && counters->zjit_entry &&
	    !memory__read(memory, bias + counters->zjit_entry, &zjit, sizeof(zjit)))
		return false;
	flag = yjit ? counters->yjit.stats_flag : zjit ? counters->zjit.stats_flag : 0;
	if (flag && !memory__read(memory, bias + flag, &stats, 1))
		return false;
	*state = (struct jit_state){ yjit ? JIT_YJIT : zjit ? JIT_ZJIT : JIT_NONE, stats == 1 };
	return true;
}

const char *jit_counters__name(const struct jit_counters *counters, size_t number)
{
	if (number < counters->yjit.count)
		return counters->yjit.items[number].name;
	return counters->zjit.items[number - counters->yjit.count].name;
}

static struct counter_values *new_values(size_t count)
{
	return xcalloc(1, sizeof(struct counter_values) + count * sizeof(struct counter_value));
}

/* `all` has a value for each counter from number `first` on. */
static struct counter_values *kept_of(const uint64_t *all, size_t count, size_t first)
{
	struct counter_values *values;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		kept += all[i] != COUNTER_NOT_KEPT;
	values = new_values(kept);
	for (size_t i = 0; i < count; i++)
		if (all[i] != COUNTER_NOT_KEPT)
			values->items[values->count++] =
				(struct counter_value){ first + i, all[i] };
	return values;
}

struct counter_values *jit_counters__read(const struct jit_counters *counters,
					  const struct memory *memory, uint64_t bias,
					  struct jit_state state)
{
	const struct counter_table *table = jit_counters__table(counters, state.jit);
	struct counter_term essential = counter_table__term(table, "compiled_iseq_count");
	__cleanup(cleanup_free) uint64_t *all = NULL;
	struct variable_values variables;

	if (!state.jit || !essential.count)
		return NULL;
	all = xcalloc(table->count, sizeof(*all));
	for (size_t i = 0; i < table->count; i++)
		all[i] = COUNTER_NOT_KEPT;
	variable_set__read(&table->variables, memory, bias, &variables);
	counter_table__read(table, &variables, state.full_stats, all);
	if (state.jit == JIT_YJIT)
		yjit_code__read(&counters->yjit_code, &variables, all);
	if (all[essential.first] == COUNTER_NOT_KEPT)
		return NULL;
	return kept_of(all, table->count, state.jit == JIT_ZJIT ? counters->yjit.count : 0);
}

struct counter_values *counter_values__copy(const struct counter_values *values)
{
	return memcpy(new_values(values->count), values,
		      sizeof(*values) + values->count * sizeof(*values->items));
}
