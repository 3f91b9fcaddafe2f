#include "report/sections/caveats.h"

#include "analysis/place_share.h"
#include "profile/names.h"
#include "profile/tally.h"
#include "util/text.h"

#define SHOWN_NOTICES 8

#define ADD(caveats, ...) \
	snprintf((caveats).lines[(caveats).count++], MAX_CAVEAT_LENGTH, __VA_ARGS__)

struct caveats caveats__of(const struct profile *profile)
{
	static const char *const losses[LOSS_COUNT][2] = {
		[LOSS_SAMPLES] = { "sample was lost", "samples were lost" },
		[LOSS_EXITS] = { "exit was lost", "exits were lost" },
		[LOSS_WAITS] = { "wait was lost", "waits were lost" },
		[LOSS_INVALIDATIONS] = { "invalidation was lost", "invalidations were lost" },
		[LOSS_COMPILES] = { "record of a compilation was lost",
				    "records of compilations were lost" },
		[LOSS_PROCESSES] = { "Ruby process could not be followed",
				     "Ruby processes could not be followed" },
	};
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);
	const char *no_gc = place_share__why_unknown_in(&all, PLACE_GC);
	struct caveats caveats = { 0 };

	if (!profile__is_complete(profile))
		ADD(caveats, "The recording is incomplete: it was cut short or damaged.");
	if (profile->inconsistencies)
		ADD(caveats, "%s missing or impossible.",
		    words__count(profile->inconsistencies, "id or value in it is",
				 "ids or values in it are")
			    .text);
	for (size_t i = 0; i < LOSS_COUNT; i++)
		if (profile->lost[i])
			ADD(caveats, "%s.",
			    words__count(profile->lost[i], losses[i][0], losses[i][1]).text);
	if (profile->unreadable_samples)
		ADD(caveats, "%s a cut or unreadable stack (%.8s).",
		    words__count(profile->unreadable_samples, "sample has", "samples have").text,
		    words__percent((double)profile->unreadable_samples,
				   (double)profile->totals[COUNTED_SAMPLES], 1)
			    .text);
	if (no_gc)
		ADD(caveats, "GC time is n/a: %s.", no_gc);
	return caveats;
}

/* Says a notice once, however many processes it is about. */
static void write_notice(const struct profile *profile, const struct notice *notice, uint64_t times,
			 FILE *out)
{
	__cleanup(cleanup_free) char *pid = names__pid(&profile->processes[notice->process]);

	if (notice->process == UNKNOWN_PROCESS)
		text__wrapped(out, 2, "%s", notice->message);
	else if (times == 1)
		text__wrapped(out, 2, "%s: %s", pid, notice->message);
	else
		text__wrapped(out, 2, "%s and %s: %s", pid,
			      words__count(times - 1, "other", "others").text, notice->message);
}

static void write_notices(const struct profile *profile, FILE *out)
{
	__cleanup(tally__free) struct tally notices = { 0 };
	uint64_t more = profile->notices_left_out;

	for (size_t i = 0; i < profile->notice_count; i++) {
		size_t first = 0;

		/* Equal messages are one string, and there are few. */
		while (profile->notices[first].message != profile->notices[i].message)
			first++;
		TALLY_ADD(&notices, 1, first);
	}
	tally__merge(&notices);
	for (size_t i = 0; i < notices.count; i++) {
		if (i < SHOWN_NOTICES)
			write_notice(profile, &profile->notices[notices.rows[i].key[0]],
				     notices.rows[i].count, out);
		else
			more += notices.rows[i].count;
	}
	if (more)
		text__line(out, "  and %s (see --format json)",
			   words__count(more, "more notice", "more notices").text);
}

void caveats__write(const struct profile *profile, FILE *out)
{
	struct caveats caveats = caveats__of(profile);

	if (!caveats.count && !profile->notice_count)
		return;
	fputs("\nNotes\n", out);
	for (size_t i = 0; i < caveats.count; i++)
		text__line(out, "  %s", caveats.lines[i]);
	write_notices(profile, out);
}
