#include "report/sections/time_kinds.h"

#include <math.h>

#include "profile/names.h"
#include "report/cells.h"
#include "report/values.h"

const char *const native_kind_names[] = {
	[NATIVE_C_METHOD] = "Ruby's C methods",
	[NATIVE_EXTENSION] = "extensions and their libraries",
	[NATIVE_ALLOCATION] = "allocation",
	[NATIVE_CALL] = "calls that the JIT leaves to the VM",
	[NATIVE_LOOKUP] = "lookup of methods, constants and variables",
	[NATIVE_OTHER] = "other",
};

/* A row for each of the amounts that is not 0, the largest first. */
static void write_shares(const uint64_t *amounts, const char *const *names, size_t count,
			 uint64_t whole, FILE *out)
{
	__cleanup(tally__free) struct tally ranked = { 0 };
	struct table table = { .indent = 2 };

	for (size_t i = 0; i < count; i++)
		TALLY_ADD(&ranked, amounts[i], i);
	tally__rank(&ranked);
	table__column(&table, NULL, COLUMN_NUMBER);
	table__column(&table, NULL, COLUMN_TEXT);
	for (size_t i = 0; i < ranked.count && ranked.rows[i].count; i++) {
		cells__percent(&table, ranked.rows[i].count, whole);
		table__cell(&table, names[ranked.rows[i].key[0]]);
	}
	table__finish(&table, out);
}

void time_kinds__write_native(const struct process_list *processes, FILE *out)
{
	struct native_time time = native_time__of(processes);

	if (time.reason || !process_list__samples_in(processes, PLACE_NATIVE))
		return;
	fputs("\nNative time, as shares of all CPU time\n", out);
	write_shares(time.by_kind, native_kind_names, NATIVE_KIND_COUNT,
		     process_list__total(processes, COUNTED_SAMPLES), out);
	if (time.caveat)
		text__wrapped(out, 2, "%s", time.caveat);
}

void time_kinds__write_methods(const struct profile *profile, const struct interpreted *interpreted,
			       size_t limit, FILE *out)
{
	const struct tally *methods = &interpreted->methods;
	bool has_reasons = !interpreted->costs.reason;
	struct table table = { .indent = 2 };

	table__columns(&table, WORDS("SAMPLES", "OF ALL"), COLUMN_NUMBER);
	if (has_reasons)
		table__column(&table, "REASON", COLUMN_TEXT);
	cells__method_columns(&table);
	for (size_t i = 0; i < tally__top(methods, limit); i++) {
		const uint64_t *key = methods->rows[i].key;

		cells__share(&table, methods->rows[i].count, interpreted->costs.samples);
		if (has_reasons)
			table__cell(&table, reason_words[key[INTERPRETED_REASON]].word);
		cells__method(&table, profile, key[INTERPRETED_METHOD]);
	}
	table__finish(&table, out);
}

void time_kinds__write_interpreted(const struct interpreted *interpreted, FILE *out)
{
	const char *meanings[REASON_COUNT];

	if (interpreted->costs.reason || !interpreted->methods.count)
		return;
	for (size_t i = 0; i < REASON_COUNT; i++)
		meanings[i] = reason_words[i].meaning;
	fputs("\nInterpreted time, as shares of all CPU time\n", out);
	write_shares(interpreted->by_reason, meanings, REASON_COUNT, interpreted->costs.samples,
		     out);
}

char *time_kinds__reason(const struct profile *profile, const struct interpreted *interpreted,
			 const struct tally_row *row)
{
	const char *meaning = reason_words[row->key[INTERPRETED_REASON]].meaning;
	const struct tally_row *site = interpreted__site(interpreted, row);

	if (!site)
		return xstrdup(meaning);
	return xasprintf("%s at %s in %s", meaning, names__insn(profile, site->key[SITE_INSN]),
			 profile__name(profile, site->key[SITE_LABEL]));
}

struct words time_kinds__cost(const struct exit_costs *costs, const struct tally_row *site)
{
	return words__percent(exit_costs__of_site(costs, site),
			      costs->reason ? 0 : (double)costs->samples, 1);
}

/* Each is rounded with those before it, so that they add up. */
static void put_native(json_t *object, const struct process *process)
{
	static const char *const keys[] = { NATIVE_KINDS(AS_KEY) };
	struct native_time time = native_time__of(ALONE(process));
	uint64_t all = process->totals[COUNTED_SAMPLES], so_far = 0;
	long double shown = 0;
	json_t *kinds;

	if (time.reason || !all) {
		values__put_unknown(object, "native_time", time.reason ?: "there are no samples");
		return;
	}
	PUT(object, "native_time", kinds = json_object());
	for (size_t kind = NATIVE_NOT_RECORDED + 1; kind < NATIVE_KIND_COUNT; kind++) {
		long double before = shown;

		so_far += time.by_kind[kind];
		shown = roundl(10000.0L * so_far / all) / 100;
		PUT(kinds, keys[kind], values__real(shown - before, 2));
	}
	if (time.caveat)
		PUT(object, "native_time_caveat", json_string(time.caveat));
}

static json_t *site_of(const struct profile *profile, const struct tally_row *site)
{
	json_t *object =
		site ? json_pack("{so}", "insn", values__name(profile, site->key[SITE_INSN]))
		     : json_null();

	if (site)
		values__put_line(object, profile, site->key[SITE_LABEL], site->key[SITE_PATH],
				 (int64_t)site->key[SITE_LINE]);
	return object;
}

void time_kinds__put(json_t *object, const struct profile *profile, const struct process *process,
		     const struct interpreted *interpreted)
{
	json_t *rows = json_array();

	put_native(object, process);
	PUT(object, "interpreted", rows);
	for (size_t i = 0; i < interpreted->methods.count; i++) {
		const struct tally_row *row = &interpreted->methods.rows[i];
		const struct frame *method = &profile->frames[row->key[INTERPRETED_METHOD]];
		json_t *item = json_object();

		values__put_line(item, profile, method->label, method->path, method->first_line);
		PUT(item, "samples", values__count(row->count));
		PUT(item, "reason", json_string(reason_words[row->key[INTERPRETED_REASON]].word));
		PUT(item, "exit", site_of(profile, interpreted__site(interpreted, row)));
		json_array_append_new(rows, item);
	}
}

void time_kinds__put_cost(json_t *object, const struct exit_costs *costs,
			  const struct tally_row *site)
{
	if (costs->reason)
		values__put_unknown(object, "cost_percent", costs->reason);
	else
		PUT(object, "cost_percent",
		    values__real(100 * exit_costs__of_site(costs, site) / (double)costs->samples,
				 2));
}
