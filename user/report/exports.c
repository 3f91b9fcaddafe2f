#include "report/exports.h"

#include <stdlib.h>

#include "profile/names.h"
#include "report/cells.h"
#include "util/escape.h"

/* Frees `raw`. */
static char *printable(char *raw)
{
	char *text = escape__printable_copy(raw, strlen(raw));

	free(raw);
	return text;
}

/* `eval` can give code a negative line, which callgrind would read as a relative one. */
static int32_t line_or_unknown(int64_t line)
{
	return line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
}

struct export_frame export_frame__of(const struct profile *profile, struct stack_label label)
{
	const struct frame *frame = label.frame;

	if (!frame)
		return (struct export_frame){ .name = xstrdup(label.text), .path = xstrdup("") };
	if (frame->kind != FRAME_RUBY)
		return (struct export_frame){ .name = printable(names__method(profile, frame)),
					      .path = xstrdup("") };
	return (struct export_frame){
		.name = printable(names__method(profile, frame)),
		.path = printable(xstrdup(profile__name(profile, frame->path))),
		.line = line_or_unknown(frame->line),
		.first_line = line_or_unknown(frame->first_line),
	};
}

void export_frame__free(struct export_frame *frame)
{
	free(frame->name);
	free(frame->path);
}

static char *subject_of(const struct profile *profile, enum measure_id source,
			const struct exit_count *exits)
{
	static const char *const subjects[MEASURE_COUNT] = {
		[MEASURE_CPU] = "CPU samples",
		[MEASURE_WALL] = "Wall-clock samples",
		[MEASURE_SIDE_EXITS] = "Side exits",
	};
	const char *doubts[2];
	struct buffer subject = { 0 };
	size_t count = 0;

	if (source == MEASURE_SIDE_EXITS && !exits->exact)
		doubts[count++] = exits->scaled ? "estimates" : "lower bounds";
	if (!profile__is_complete(profile))
		doubts[count++] = "incomplete recording";
	buffer__add(&subject, subjects[source]);
	for (size_t i = 0; i < count; i++)
		buffer__printf(&subject, "%s%s", i ? ", " : " (", doubts[i]);
	buffer__add(&subject, count ? ")" : "");
	return buffer__take(&subject);
}

struct export_notes export_notes__of(const struct profile *profile, enum measure_id source)
{
	__cleanup(process_list__free) struct process_list all = profile__processes(profile);
	struct exit_count exits = side_exits__count(profile, &all);
	__cleanup(cleanup_free) char *recording = names__recording(profile);
	struct export_notes notes = { .subject = subject_of(profile, source, &exits) };
	struct caveats caveats = caveats__of(profile);

	notes.title = printable(xasprintf("%s of %s", notes.subject, recording));
	if (source == MEASURE_SIDE_EXITS)
		notes.lines[notes.count++] = printable(cells__exit_count(&exits));
	for (size_t i = 0; i < caveats.count; i++)
		notes.lines[notes.count++] = printable(xstrdup(caveats.lines[i]));
	return notes;
}

void export_notes__free(struct export_notes *notes)
{
	free(notes->subject);
	free(notes->title);
	for (size_t i = 0; i < notes->count; i++)
		free(notes->lines[i]);
}
