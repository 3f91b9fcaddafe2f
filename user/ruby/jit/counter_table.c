#include "ruby/jit/counter_table.h"

#include <stdlib.h>
#include <string.h>

void counter_table__add(struct counter_table *table, const char *name, struct counter_source source)
{
	source.name = xstrdup(name);
	if (source.kind == SOURCE_VARIABLE || source.kind == SOURCE_BITS)
		variable_set__add(&table->variables, source.location);
	ARRAY_PUSH(table->items, table->count, table->capacity, source);
}

void counter_table__free(struct counter_table *table)
{
	while (table->count)
		free(table->items[--table->count].name);
	free(table->items);
}

struct counter_term counter_table__term(const struct counter_table *table, const char *name)
{
	for (size_t i = 0; i < table->count; i++)
		if (strcmp(table->items[i].name, name) == 0)
			return (struct counter_term){ i, 1, false };
	return (struct counter_term){ 0 };
}

uint64_t counter_source__sum(const struct counter_source *source, const uint64_t *values)
{
	const struct counter_term *terms = source->terms;
	__int128 sum = 0;

	for (const struct counter_term *term = terms; term < terms + MAX_TERMS; term++) {
		for (size_t i = term->first; i < term->first + term->count; i++) {
			if (values[i] == COUNTER_NOT_KEPT)
				return COUNTER_NOT_KEPT;
			sum += term->subtracted ? -(__int128)values[i] : values[i];
		}
	}
	return sum >= 0 && sum < COUNTER_NOT_KEPT ? (uint64_t)sum : COUNTER_NOT_KEPT;
}

static uint64_t value_of(const struct counter_source *source,
			 const struct variable_values *variables, const uint64_t *earlier)
{
	uint64_t value;

	if (source->kind == SOURCE_CONSTANT)
		return source->constant;
	if (source->kind == SOURCE_SUM)
		return counter_source__sum(source, earlier);
	if (source->kind == SOURCE_CODE ||
	    !variable_values__get(variables, source->location, &value))
		return COUNTER_NOT_KEPT;
	return source->kind == SOURCE_BITS ? value / 8 + (value % 8 != 0) : value;
}

/* Reports add up exit_*, so those that need the flag are given all together or not at all. */
static bool can_read_full_set(const struct counter_table *table,
			      const struct variable_values *variables)
{
	uint64_t ignored;

	for (size_t i = 0; i < table->count; i++)
		if (table->items[i].needs_flag && table->items[i].kind == SOURCE_VARIABLE &&
		    !variable_values__get(variables, table->items[i].location, &ignored))
			return false;
	return true;
}

void counter_table__read(const struct counter_table *table, const struct variable_values *variables,
			 bool full_stats, uint64_t *values)
{
	full_stats = full_stats && can_read_full_set(table, variables);
	for (size_t i = 0; i < table->count; i++)
		values[i] = table->items[i].needs_flag && !full_stats
				    ? COUNTER_NOT_KEPT
				    : value_of(&table->items[i], variables, values);
}
