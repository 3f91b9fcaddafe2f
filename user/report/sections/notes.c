#include "report/sections/notes.h"

#include "analysis/caveats.h"
#include "profile/names.h"
#include "profile/tally.h"
#include "report/cells.h"

#define SHOWN_NOTICES 8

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
	cells__more(out, more, 0, "more notice", "more notices");
}

void notes__write(const struct profile *profile, FILE *out)
{
	__cleanup(sentences__free) struct sentences caveats = caveats__of(profile);

	if (!caveats.count && !profile->notice_count)
		return;
	fputs("\nNotes\n", out);
	for (size_t i = 0; i < caveats.count; i++)
		text__line(out, "  %s", caveats.lines[i]);
	write_notices(profile, out);
}
