#include "event/recording/scanner.h"

#include <errno.h>
#include <inttypes.h>

#include "event/recording/weight.h"

#define CHUNK_SIZE 16384

static void slide_window(struct scanner *scanner)
{
	struct buffer *window = &scanner->window;

	/* Waiting until half is consumed keeps the copying linear in the input. */
	if (scanner->used <= window->length / 2)
		return;
	memmove(window->bytes, window->bytes + scanner->used, window->length - scanner->used);
	buffer__truncate(window, window->length - scanner->used);
	scanner->used = 0;
}

struct text scanner__peek(struct scanner *scanner, size_t wanted)
{
	struct buffer *window = &scanner->window;

	while (window->length - scanner->used < wanted && !scanner->failure &&
	       !feof(scanner->stream)) {
		char chunk[CHUNK_SIZE];
		size_t length = fread(chunk, 1, sizeof(chunk), scanner->stream);

		if (ferror(scanner->stream))
			scanner->failure = errno ? -errno : -EIO;
		slide_window(scanner);
		buffer__append(window, chunk, length);
	}
	return (struct text){ buffer__string(window) + scanner->used,
			      window->length - scanner->used };
}

void scanner__consume(struct scanner *scanner, size_t length)
{
	scanner->used += length;
	scanner->offset += length;
}

/* `detail` may be `text` itself. */
static void put_position(const struct scanner *scanner, const char *detail, char *text, size_t size)
{
	__cleanup(cleanup_free) char *description = xasprintf(
		"%s %" PRIu64 "%s%s", scanner->line ? "line" : "byte",
		scanner->line ? scanner->line : scanner->offset, *detail ? ": " : "", detail);

	snprintf(text, size, "%s", description);
}

void scanner__note(const struct scanner *scanner, struct occurrences *found, uint64_t count,
		   const char *detail)
{
	if (!found->first[0])
		put_position(scanner, detail, found->first, sizeof(found->first));
	found->count += count;
}

int scanner__locate(const struct scanner *scanner, int code, struct error *error)
{
	put_position(scanner, error->what, error->what, sizeof(error->what));
	return code;
}

int scanner__deliver(struct scanner *scanner, enum decoded decoded, const struct event *event,
		     const char *detail, uint64_t end, struct error *error)
{
	struct recording_status *status = scanner->status;

	if (decoded == DECODED_UNKNOWN_KIND) {
		scanner__note(scanner, &status->unknown_events, 1, detail);
		return 0;
	}
	scanner->weight += weight__of(event->kind);
	if (end < weight__least_size(scanner->weight)) {
		error__set(error, -EFBIG,
			   "it defines too much for its size: %" PRIu64 " events in %" PRIu64
			   " bytes",
			   status->events + 1, end);
		return error__cure(
			error, "rbloupe writes no such file, and reading on could use up memory.");
	}
	if (decoded == DECODED_EXTRA_FIELDS)
		scanner__note(scanner, &status->unknown_fields, 1, detail);
	if (event->kind == EVENT_end) {
		scanner->ended = true;
		if (status->damage.count)
			return 0;
	}
	status->has_start |= event->kind == EVENT_start;
	status->has_end |= event->kind == EVENT_end;
	status->events++;
	listeners__emit(scanner->listeners, event);
	return 0;
}
