/*
 * Reads each string as an ingredient, and writes the scripts and the verdicts of their cases. A
 * script must have one line for each ingredient that it holds.
 */
#include <stdlib.h>

#include "recompile/script.h"
#include "recompile/verdicts.h"
#include "util/buffer.h"

#define STEP_START "{\"code\":{\"id\":1},\"result\":{\"outcome\":\"compiled\",\"inline_bytes\":1},"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Its first byte picks its process, and whether it is given the start of a compilation. */
static void put(struct cases *cases, const char *line, size_t length)
{
	__cleanup(buffer__free) struct buffer json = { 0 };

	buffer__add(&json, line[0] & 4 ? STEP_START : "");
	buffer__append(&json, line + 1, length - 1);
	ingredients__put(&cases->ingredients, cases->ingredients.count + 1, line[0] & 3,
			 (struct text){ json.bytes, json.length });
}

static void check(const struct batch *batch)
{
	size_t size, ingredients, lines = 0;
	struct rerun rerun = { .count = batch->cases->compilation_count };
	__cleanup(cleanup_free) char *text = NULL;
	FILE *out = open_memstream(&text, &size);

	ingredients = script__write(out, batch, NULL);
	fflush(out);
	for (const char *at = strstr(text, "\n__END__\n") + 1; (at = strchr(at, '\n')); at++)
		lines++;
	if (lines != ingredients + 3)
		abort();
	rerun.repeats = xcalloc(rerun.count, sizeof(*rerun.repeats));
	for (size_t i = 0; i < rerun.count; i++)
		rerun.repeats[i] =
			(struct repeat){ .has_result = i % 3,
					 .result = batch->cases->compilations[i / 2].recorded };
	verdicts__write(out, batch, &rerun);
	rerun__free(&rerun);
	fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup(cases__free) struct cases cases = { 0 };
	const char *end = (const char *)data + size;

	for (const char *line = (const char *)data, *next; line < end; line = next + 1) {
		next = memchr(line, '\0', end - line) ?: end;
		if (next > line)
			put(&cases, line, next - line);
	}
	cases__gather(&cases, NULL);
	for (size_t i = 0; i < cases.method_count;) {
		struct batch batch = cases__batch(&cases, i);

		check(&batch);
		i += batch.count;
	}
	return 0;
}
