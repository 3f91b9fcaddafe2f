#include "cmd/replay_failures.h"

#include <errno.h>

#include "report/sections/failures.h"
#include "util/text.h"

static size_t count_of(const struct reproductions *reproductions, enum reproduction_verdict verdict)
{
	size_t count = 0;

	for (size_t i = 0; i < reproductions->count; i++)
		count += reproductions->items[i].verdict == verdict;
	return count;
}

int replay_failures__check(const struct reproductions *reproductions, const char *path,
			   struct error *error)
{
	uint64_t count = count_of(reproductions, REPRODUCTION_IMPOSSIBLE) + reproductions->skipped;

	if (!count)
		return 0;
	return error__set(error, -EBADMSG, "%s: %s cannot be run again", path,
			  words__count(count, "kept failure", "kept failures").text);
}

bool replay_failures__differ(const struct reproductions *reproductions)
{
	return count_of(reproductions, REPRODUCTION_DIFFERENT);
}

static void write_reproduction(const struct reproduction *reproduction, FILE *out)
{
	static const char *const verdicts[] = {
		[REPRODUCTION_SAME] = "reaches the same error",
		[REPRODUCTION_DIFFERENT] = "has another result",
		[REPRODUCTION_IMPOSSIBLE] = "cannot be run again",
	};

	text__line(out, "  %s of %s %s", failure_report__kind(reproduction->kind),
		   reproduction->binary, verdicts[reproduction->verdict]);
	text__line(out, "    recorded: %s", reproduction->recorded.what);
	if (reproduction->verdict != REPRODUCTION_SAME)
		text__line(out, "    %s %s",
			   reproduction->verdict == REPRODUCTION_DIFFERENT ? "replayed:"
									   : "because: ",
			   reproduction->outcome.what);
}

void replay_failures__write(const struct reproductions *reproductions, FILE *out)
{
	for (size_t i = 0; i < reproductions->count; i++)
		write_reproduction(&reproductions->items[i], out);
	if (reproductions->skipped)
		text__line(out, "  %s past what a recording can have, and not run",
			   words__count(reproductions->skipped, "failure is", "failures are").text);
}
