#include "event/recording/scanner.h"

#include <errno.h>
#include <inttypes.h>

#include "event/recording/weight.h"

#define CHUNK_SIZE 16384

static void slide_window(struct reading *reading)
{
	struct buffer *window = &reading->window;

	/* Waiting until half is consumed keeps the copying linear in the input. */
	if (reading->used <= window->length / 2)
		return;
	memmove(window->bytes, window->bytes + reading->used, window->length - reading->used);
	buffer__truncate(window, window->length - reading->used);
	reading->used = 0;
}

struct text reading__peek(struct reading *reading, size_t wanted)
{
	struct buffer *window = &reading->window;

	while (window->length - reading->used < wanted && !reading->failure &&
	       !feof(reading->stream)) {
		char chunk[CHUNK_SIZE];
		size_t length = fread(chunk, 1, sizeof(chunk), reading->stream);

		if (ferror(reading->stream))
			reading->failure = errno ? -errno : -EIO;
		slide_window(reading);
		buffer__append(window, chunk, length);
	}
	return (struct text){ buffer__string(window) + reading->used,
			      window->length - reading->used };
}

void reading__consume(struct reading *reading, size_t length)
{
	reading->used += length;
	reading->offset += length;
}

/* `detail` may be `text` itself. */
static void put_position(const struct reading *reading, const char *detail, char *text, size_t size)
{
	__cleanup(cleanup_free) char *description = xasprintf(
		"%s %" PRIu64 "%s%s", reading->line ? "line" : "byte",
		reading->line ? reading->line : reading->offset, *detail ? ": " : "", detail);

	snprintf(text, size, "%s", description);
}

void reading__note(const struct reading *reading, struct finding *finding, uint64_t count,
		   const char *detail)
{
	if (!finding->first[0])
		put_position(reading, detail, finding->first, sizeof(finding->first));
	finding->count += count;
}

int reading__locate(const struct reading *reading, int code, struct error *error)
{
	put_position(reading, error->what, error->what, sizeof(error->what));
	return code;
}

int reading__deliver(struct reading *reading, enum decoded decoded, const struct event *event,
		     const char *detail, uint64_t end, struct error *error)
{
	struct recording_status *status = reading->status;

	if (decoded == DECODED_UNKNOWN_KIND) {
		reading__note(reading, &status->unknown_events, 1, detail);
		return 0;
	}
	reading->weight += weight__of(event->kind);
	if (end < weight__least_size(reading->weight)) {
		error__set(error, -EFBIG,
			   "it defines too much for its size: %" PRIu64 " events in %" PRIu64
			   " bytes",
			   status->events + 1, end);
		error__cure(error,
			    "rbloupe writes no such file, and reading on could use up memory.");
		return -EFBIG;
	}
	if (decoded == DECODED_EXTRA_FIELDS)
		reading__note(reading, &status->unknown_fields, 1, detail);
	if (event->kind == EVENT_end) {
		reading->ended = true;
		if (status->damage.count)
			return 0;
	}
	status->has_start |= event->kind == EVENT_start;
	status->has_end |= event->kind == EVENT_end;
	status->events++;
	listeners__emit(reading->listeners, event);
	return 0;
}
