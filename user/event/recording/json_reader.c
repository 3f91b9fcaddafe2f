/* Reads a recording in JSON Lines, as rbloupe writes it or as an editor saves it. */
#include <errno.h>

#include "event/recording/scanner.h"

/* What editors leave around lines. Old DOS tools end a file with Ctrl-Z. */
#define BLANKS " \t\r\n\x1a"

static bool is_blank(char byte)
{
	return byte && strchr(BLANKS, byte);
}

/* Consumes blanks and counts their lines. Returns whether anything else follows. */
static bool find_content(struct reading *reading)
{
	for (struct text ahead; (ahead = reading__peek(reading, 2)).length;) {
		if (!is_blank(ahead.bytes[0]))
			return true;
		reading->line += ahead.bytes[0] == '\n' ||
				 (ahead.bytes[0] == '\r' && ahead.bytes[1] != '\n');
		reading__consume(reading, 1);
	}
	return false;
}

/* The rest of the line without trailing blanks, or more than MAX_JSON_LINE bytes of it. */
static struct text peek_line(struct reading *reading)
{
	struct text ahead = reading__peek(reading, 1);
	size_t length = 0;

	while (length < ahead.length && ahead.bytes[length] != '\n' &&
	       ahead.bytes[length] != '\r') {
		if (++length > MAX_JSON_LINE)
			return (struct text){ ahead.bytes, length };
		if (length == ahead.length)
			ahead = reading__peek(reading, length + 1);
	}
	while (length > 0 && is_blank(ahead.bytes[length - 1]))
		length--;
	return (struct text){ ahead.bytes, length };
}

static int check_order(const struct reading *reading, const struct event *event,
		       struct error *error)
{
	if (reading->ended)
		error__set(error, -EBADMSG, "an event follows the end event");
	else if (event->kind == EVENT_start && reading->status->events)
		error__set(error, -EBADMSG, "a start event follows other events");
	else
		return 0;
	error__cure(error, "A file holds one recording, with start first and end last.");
	return -EBADMSG;
}

/* An unfinished line is a cut if it is the last, and otherwise the error that is already set. */
static int accept_cut(struct reading *reading, struct error *error)
{
	uint64_t line = reading->line;

	reading->status->cut = !find_content(reading);
	reading->line = line;
	if (reading->status->cut)
		return 0;
	if (!error->cure[0])
		error__cure(error, "Each line must hold one whole event.");
	return -EBADMSG;
}

static int read_line(struct reading *reading, struct buffer *storage, struct error *error)
{
	struct text line = peek_line(reading);
	enum decoded decoded;
	struct event event;

	if (line.length > MAX_JSON_LINE)
		return error__set(error, -EFBIG, "the line is longer than %zu KiB",
				  MAX_JSON_LINE / 1024);
	decoded = json_event__decode(line, &event, storage, error);
	reading__consume(reading, line.length);
	if (decoded == DECODED_INVALID)
		return -EBADMSG;
	if (decoded == DECODED_CUT)
		return accept_cut(reading, error);
	if (decoded != DECODED_UNKNOWN_KIND && check_order(reading, &event, error))
		return -EBADMSG;
	return reading__deliver(reading, decoded, &event, error->what, reading->offset, error);
}

int reading__json_lines(struct reading *reading, struct error *error)
{
	__cleanup(buffer__free) struct buffer storage = { 0 };
	int result = 0;

	reading->line = 1;
	if (find_content(reading) && reading__peek(reading, 1).bytes[0] != '{')
		return -ENOEXEC;
	while (result == 0 && find_content(reading))
		result = read_line(reading, &storage, error);
	return result ? reading__locate(reading, result, error) : 0;
}
