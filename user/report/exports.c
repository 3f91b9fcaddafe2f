#include "report/exports.h"

#include <stdlib.h>

#include "analysis/caveats.h"
#include "profile/names.h"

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
		return (struct export_frame){ .name = text__take_printable(
						      names__method(profile, frame)),
					      .path = xstrdup("") };
	return (struct export_frame){
		.name = text__take_printable(names__method(profile, frame)),
		.path = text__take_printable(xstrdup(profile__name(profile, frame->path))),
		.line = line_or_unknown(frame->line),
		.first_line = line_or_unknown(frame->first_line),
	};
}

void export_frame__free(struct export_frame *frame)
{
	free(frame->name);
	free(frame->path);
}

static char *subject_of(const struct measurement *measurement)
{
	const char *subject = measurement->measure->subject, *doubt = measurement->doubt;

	if (!profile__is_complete(measurement->profile))
		return xasprintf("%s (%s%sincomplete recording)", subject, doubt ?: "",
				 doubt ? ", " : "");
	return doubt ? xasprintf("%s (%s)", subject, doubt) : xstrdup(subject);
}

struct export_notes export_notes__of(const struct profile *profile, enum measure_id source)
{
	__cleanup(process_list__free) struct process_list processes = profile__processes(profile);
	__cleanup(measurement__free) struct measurement all =
		measurement__of(source, profile, &processes);
	__cleanup(sentences__free) struct sentences caveats = caveats__of(profile);
	__cleanup(cleanup_free) char *recording = names__recording(profile);
	struct export_notes notes = { .subject = subject_of(&all) };

	notes.title = text__take_printable(xasprintf("%s of %s", notes.subject, recording));
	if (all.sentence) {
		all.sentence = text__take_printable(all.sentence);
		sentences__add(&notes.remarks, "%s", all.sentence);
	}
	for (size_t i = 0; i < caveats.count; i++)
		sentences__add(&notes.remarks, "%s", caveats.lines[i]);
	return notes;
}

void export_notes__free(struct export_notes *notes)
{
	free(notes->subject);
	free(notes->title);
	sentences__free(&notes->remarks);
}
