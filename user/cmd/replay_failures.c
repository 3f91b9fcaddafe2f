#include "cmd/replay_failures.h"

#include <errno.h>

#include "report/sections/failures.h"
#include "util/text.h"

static size_t count_of(const struct retrials *retrials, enum retrial_verdict verdict)
{
	size_t count = 0;

	for (size_t i = 0; i < retrials->count; i++)
		count += retrials->items[i].verdict == verdict;
	return count;
}

int replay_failures__check(const struct retrials *retrials, const char *path, struct error *error)
{
	uint64_t count = count_of(retrials, RETRIAL_IMPOSSIBLE) + retrials->skipped;

	if (!count)
		return 0;
	return error__set(error, -EBADMSG, "%s: %s cannot be run again", path,
			  words__count(count, "kept failure", "kept failures").text);
}

bool replay_failures__differ(const struct retrials *retrials)
{
	return count_of(retrials, RETRIAL_DIFFERENT);
}

static void write_retrial(const struct retrial *retrial, FILE *out)
{
	static const char *const verdicts[] = {
		[RETRIAL_SAME] = "reaches the same error",
		[RETRIAL_DIFFERENT] = "has another result",
		[RETRIAL_IMPOSSIBLE] = "cannot be run again",
	};

	text__line(out, "  %s of %s %s", failure_report__kind(retrial->kind), retrial->binary,
		   verdicts[retrial->verdict]);
	text__line(out, "    recorded: %s", retrial->recorded.what);
	if (retrial->verdict != RETRIAL_SAME)
		text__line(out, "    %s %s",
			   retrial->verdict == RETRIAL_DIFFERENT ? "replayed:" : "because: ",
			   retrial->outcome.what);
}

void replay_failures__write(const struct retrials *retrials, FILE *out)
{
	for (size_t i = 0; i < retrials->count; i++)
		write_retrial(&retrials->items[i], out);
	if (retrials->skipped)
		text__line(out, "  %s past what a recording can have, and not run",
			   words__count(retrials->skipped, "failure is", "failures are").text);
}
