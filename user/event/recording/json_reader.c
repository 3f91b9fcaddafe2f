#include "event/recording/json_reader.h"

#include <errno.h>

#include "event/json_codec.h"

/* What editors leave around lines. Old DOS tools end a file with Ctrl-Z. */
#define BLANKS " \t\r\n\x1a"

static bool is_blank(char byte)
{
	return byte && strchr(BLANKS, byte);
}

/* Consumes blanks and counts their lines. Returns whether anything else follows. */
static bool find_content(struct scanner *scanner)
{
	for (struct text ahead; (ahead = scanner__peek(scanner, 2)).length;) {
		if (!is_blank(ahead.bytes[0]))
			return true;
		scanner->line += ahead.bytes[0] == '\n' ||
				 (ahead.bytes[0] == '\r' && ahead.bytes[1] != '\n');
		scanner__consume(scanner, 1);
	}
	return false;
}

/* The rest of the line without trailing blanks, or more than MAX_JSON_LINE bytes of it. */
static struct text peek_line(struct scanner *scanner)
{
	struct text ahead = scanner__peek(scanner, 1);
	size_t length = 0;

	while (length < ahead.length && ahead.bytes[length] != '\n' &&
	       ahead.bytes[length] != '\r') {
		if (++length > MAX_JSON_LINE)
			return (struct text){ ahead.bytes, length };
		if (length == ahead.length)
			ahead = scanner__peek(scanner, length + 1);
	}
	while (length > 0 && is_blank(ahead.bytes[length - 1]))
		length--;
	return (struct text){ ahead.bytes, length };
}

static int check_order(const struct scanner *scanner, const struct event *event,
		       struct error *error)
{
	if (scanner->ended)
		error__set(error, -EBADMSG, "an event follows the end event");
	else if (event->kind == EVENT_start && scanner->status->events)
		error__set(error, -EBADMSG, "a start event follows other events");
	else
		return 0;
	error__cure(error, "A file holds one recording, with start first and end last.");
	return -EBADMSG;
}

/* An unfinished line is a cut if it is the last, and otherwise the error that is already set. */
static int accept_cut(struct scanner *scanner, struct error *error)
{
	uint64_t line = scanner->line;

	scanner->status->cut = !find_content(scanner);
	scanner->line = line;
	if (scanner->status->cut)
		return 0;
	if (!error->cure[0])
		error__cure(error, "Each line must hold one whole event.");
	return -EBADMSG;
}

static int read_line(struct scanner *scanner, struct buffer *storage, struct error *error)
{
	struct text line = peek_line(scanner);
	enum decoded decoded;
	struct event event;

	if (line.length > MAX_JSON_LINE)
		return error__set(error, -EFBIG, "the line is longer than %zu KiB",
				  MAX_JSON_LINE / 1024);
	decoded = json_event__decode(line, &event, storage, error);
	scanner__consume(scanner, line.length);
	if (decoded == DECODED_INVALID)
		return -EBADMSG;
	if (decoded == DECODED_CUT)
		return accept_cut(scanner, error);
	if (decoded != DECODED_UNKNOWN_KIND && check_order(scanner, &event, error))
		return -EBADMSG;
	return scanner__deliver(scanner, decoded, &event, error->what, scanner->offset, error);
}

int json_reader__read(struct scanner *scanner, struct error *error)
{
	__cleanup(buffer__free) struct buffer storage = { 0 };
	int result = 0;

	scanner->line = 1;
	if (find_content(scanner) && scanner__peek(scanner, 1).bytes[0] != '{')
		return -ENOEXEC;
	while (result == 0 && find_content(scanner))
		result = read_line(scanner, &storage, error);
	return result ? scanner__locate(scanner, result, error) : 0;
}
