#include "recompile/script.h"

#include <inttypes.h>

#include "util/embed.h"

EMBED(recompile_driver, RBLOUPE_GENERATED "/driver.rb");

static void write_numbers(FILE *out, const char *key, const struct numbers *numbers)
{
	fprintf(out, "\"%s\":[", key);
	for (size_t i = 0; i < numbers->count; i++)
		fprintf(out, "%s%" PRIu64, i ? "," : "", numbers->items[i]);
	fputc(']', out);
}

static void write_plan(FILE *out, const struct numbers *compared, const struct script_plan *plan)
{
	fputc('{', out);
	write_numbers(out, "compare", compared);
	if (plan) {
		fputc(',', out);
		write_numbers(out, "skip", plan->skipped);
		fputs(",\"for_rbloupe\":true,\"counters\":[", out);
		for (size_t i = 0; i < plan->counters; i++)
			fprintf(out, "%s%zu", i ? "," : "", plan->first_counter + i);
		fputc(']', out);
	}
	fputs("}\n", out);
}

size_t script__write(FILE *out, const struct batch *batch, const struct script_plan *plan)
{
	__cleanup(numbers__free) struct numbers compared = { 0 }, taken = { 0 };
	struct ingredients *ingredients = &batch->cases->ingredients;

	for (size_t i = 0; i < batch->count; i++)
		for (size_t j = 0; j < batch->methods[i].count; j++)
			ARRAY_PUSH(compared.items, compared.count, compared.capacity,
				   batch->cases->compilations[batch->methods[i].compilations[j]]
					   .number);
	for (size_t i = 0; i < compared.count; i++)
		ingredients__take(ingredients, compared.items[i], &taken);
	ingredients__put_back(ingredients, &taken);
	numbers__sort(&taken);
	fprintf(out, "%s\nRecompile.main(DATA)\n\n__END__\n%s%s\n", recompile_driver,
		batch->methods->is_zjit ? "zjit" : "yjit",
		batch->methods->has_stats ? " stats" : "");
	write_plan(out, &compared, plan);
	for (size_t i = 0; i < taken.count; i++)
		fprintf(out, "[%" PRIu64 ",%s]\n", taken.items[i],
			ingredients__get(ingredients, taken.items[i])->json);
	return taken.count;
}
