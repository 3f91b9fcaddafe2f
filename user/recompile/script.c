#include "recompile/script.h"

#include <inttypes.h>
#include <string.h>

#include "ruby/layout/known_layouts.h"
#include "util/embed.h"

EMBED(driver_start, "user/recompile/driver/start.rb");
EMBED(driver_rest, RBLOUPE_GENERATED "/driver.rb");

/* Each layout from Ruby 3.4 on, under the first release that has it. */
static void write_layouts(FILE *out)
{
	size_t count;
	const struct layout_release *first = known_layouts__list(&count);

	fputs("\nRecompile::LAYOUTS = {\n", out);
	for (const struct layout_release *at = first; at < first + count; at++) {
		if (at->version.major * 100 + at->version.minor < 304 ||
		    (at > first && ruby_version__same_series(at->version, at[-1].version) &&
		     memcmp(&at->layout, &at[-1].layout, sizeof(at->layout)) == 0))
			continue;
		fprintf(out, "  [%u, %u, %u] => {\n", at->version.major, at->version.minor,
			at->version.patch);
#define WRITE_FIELD(name) fprintf(out, "    " #name ": %d,\n", at->layout.name);
		LAYOUT_FIELDS(WRITE_FIELD)
		fputs("  },\n", out);
	}
	fputs("}.freeze\n", out);
}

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
	fputs(driver_start, out);
	write_layouts(out);
	fprintf(out, "%s\nRecompile.main(DATA)\n\n__END__\n%s%s\n", driver_rest,
		batch->methods->is_zjit ? "zjit" : "yjit",
		batch->methods->has_stats ? " stats" : "");
	write_plan(out, &compared, plan);
	for (size_t i = 0; i < taken.count; i++)
		fprintf(out, "[%" PRIu64 ",%s]\n", taken.items[i],
			ingredients__get(ingredients, taken.items[i])->json);
	return taken.count;
}
