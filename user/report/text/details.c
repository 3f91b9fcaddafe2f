#include "report/text/details.h"

#include <inttypes.h>

#include "analysis/caveats.h"
#include "profile/names.h"
#include "report/sections/compiles.h"
#include "report/sections/failures.h"
#include "util/text.h"

#define PPM_PER_PERCENT 10000.0

static const char *or_unknown(const char *text)
{
	return text[0] ? text : "n/a";
}

static void add_flag(struct buffer *options, bool given, const char *name)
{
	if (given)
		buffer__printf(options, " --%s", name);
}

/* As they would be typed. */
static void write_options(const struct profile *profile, FILE *out)
{
	__cleanup(buffer__free) struct buffer options = { 0 };

	if (profile->rate_hz)
		buffer__printf(&options, " --rate %" PRIu64, profile->rate_hz);
	if (profile->limit_ns)
		buffer__printf(&options, " --duration %.12gs",
			       (double)profile->limit_ns / NS_PER_S);
	if (profile->exits_mode[0])
		buffer__printf(&options, " --exits %s", profile->exits_mode);
	if (profile->budget_ppm)
		buffer__printf(&options, " --budget %g",
			       (double)profile->budget_ppm / PPM_PER_PERCENT);
	if (profile->compiles.filter)
		buffer__printf(&options, " --compiles '%s'", profile->compiles.filter);
	if (profile->compiles.event_names)
		buffer__printf(&options, " --event-names %s", profile->compiles.event_names);
#define ADD_OPTION(name) add_flag(&options, profile->name, #name);
	COUNTING_OPTIONS(ADD_OPTION)
	add_flag(&options, profile->subprocesses, "subprocesses");
	add_flag(&options, profile->keep_root, "no-drop-root");
	add_flag(&options, profile->no_titles, "no-titles");
	add_flag(&options, profile->diagnose, "diagnose");
	add_flag(&options, profile->for_replay, "for-replay");
	text__field(out, "options", "%s", options.length ? options.bytes + 1 : "n/a");
}

static void write_origin(const struct profile *profile, FILE *out)
{
	text__field(out, "made", "%s on %s, by rbloupe %s",
		    profile->started ? words__date(profile->unix_ns).text : "n/a",
		    or_unknown(profile->host), or_unknown(profile->version));
	text__field(out, "target", "%s", or_unknown(profile->target));
	write_options(profile, out);
	text__field(out, "kernel", "%s", or_unknown(profile->kernel));
}

static void write_rubies(const struct profile *profile, FILE *out)
{
	for (size_t i = UNKNOWN_PROCESS + 1; i < profile->process_count; i++) {
		const struct process *process = &profile->processes[i];
		__cleanup(cleanup_free) char *name = names__process(profile, process);

		text__field(out, "Ruby", "%s, JIT %s, %s: %s", or_unknown(process->ruby),
			    names__jit(process), or_unknown(process->binary), name);
		compiles__write_each(profile, process, out);
	}
}

static void write_notes(const struct profile *profile, FILE *out)
{
	__cleanup(sentences__free) struct sentences caveats = caveats__of(profile);

	for (size_t i = 0; i < caveats.count; i++)
		text__field(out, "note", "%s", caveats.lines[i]);
	for (size_t i = 0; i < profile->notice_count; i++) {
		const struct notice *notice = &profile->notices[i];
		__cleanup(cleanup_free) char *pid =
			names__pid(&profile->processes[notice->process]);

		if (notice->process == UNKNOWN_PROCESS)
			text__field(out, "notice", "%s", notice->message);
		else
			text__field(out, "notice", "%s: %s", pid, notice->message);
	}
	if (profile->notices_left_out)
		text__field(out, "notice", "and %s more",
			    words__number(profile->notices_left_out).text);
}

void details__write(const struct profile *profile, FILE *out)
{
	write_origin(profile, out);
	write_rubies(profile, out);
	failure_report__write_details(profile, out);
	write_notes(profile, out);
	if (profile->error)
		text__field(out, "error", "%s", profile->error);
	if (profile->error && profile->error_cure[0])
		text__field(out, "advice", "%s", profile->error_cure);
}
