#include "history/archive.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define GZIP_WINDOW (15 + 16)
#define GZIP_HEADER_BYTES 10
#define DAYS_COMMENT "days"
/* As `head` puts it between files. */
#define HEADING "==> %u <==\n"
#define HEADING_BYTES (sizeof("==> 20261225 <==\n") - 1)

void archive__free(struct archive *month)
{
	for (size_t day = 0; day < ARCHIVE_DAYS; day++)
		buffer__free(&month->days[day]);
}

/* Packs, if given a comment, or unpacks. False if that failed, or would be too large. */
static bool convert(const struct buffer *from, struct buffer *to, char *comment)
{
	gz_header header = { .comment = (Bytef *)comment };
	bool pack = comment;
	z_stream stream = { .next_in = (Bytef *)buffer__string(from), .avail_in = from->length };
	int status = pack ? deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, 8,
					 Z_DEFAULT_STRATEGY)
			  : inflateInit2(&stream, GZIP_WINDOW);
	Bytef part[1 << 16];

	if (pack && status == Z_OK)
		status = deflateSetHeader(&stream, &header);
	while (status == Z_OK && to->length <= MAX_ARCHIVE_BYTES) {
		stream.next_out = part;
		stream.avail_out = sizeof(part);
		status = pack ? deflate(&stream, Z_FINISH) : inflate(&stream, Z_NO_FLUSH);
		buffer__append(to, part, sizeof(part) - stream.avail_out);
	}
	(pack ? deflateEnd : inflateEnd)(&stream);
	return status == Z_STREAM_END && !stream.avail_in;
}

/* The day of this month that a line is the heading of, or 0. */
static unsigned int heading_day(const char *line, size_t length, history_date first)
{
	history_date date = length == HEADING_BYTES ? strtoul(line + strlen("==> "), NULL, 10) : 0;
	char expected[32];

	snprintf(expected, sizeof(expected), HEADING, date);
	return date - first < ARCHIVE_DAYS && memcmp(line, expected, HEADING_BYTES) == 0
		       ? date - first
		       : 0;
}

int archive__read(const struct store *store, const char *inner, history_date first,
		  struct archive *month, struct error *error)
{
	__cleanup(buffer__free) struct buffer packed = { 0 }, text = { 0 };
	int status = store__read(store, inner, MAX_ARCHIVE_BYTES, &packed, error);
	unsigned int day = 0;

	if (status == 0 && packed.length && !convert(&packed, &text, NULL))
		return error__set(error, -EINVAL, "%s/%s is damaged, and has been left as it is",
				  store->path, inner);
	for (size_t at = 0, length; at < text.length; at += length) {
		const char *line = text.bytes + at, *end = memchr(line, '\n', text.length - at);
		unsigned int heading;

		length = end ? (size_t)(end + 1 - line) : text.length - at;
		heading = heading_day(line, length, first);
		if (heading)
			day = heading;
		else
			buffer__append(&month->days[day], line, length);
	}
	return status;
}

int archive__write(const struct store *store, const char *inner, history_date first,
		   const struct archive *month, struct error *error)
{
	__cleanup(buffer__free) struct buffer packed = { 0 }, text = { 0 }, days = { 0 };

	buffer__add(&days, DAYS_COMMENT);
	for (unsigned int day = 0; day < ARCHIVE_DAYS; day++) {
		const struct buffer *report = &month->days[day];

		if (!report->length)
			continue;
		buffer__printf(&days, " %u", day);
		if (day)
			buffer__printf(&text, HEADING, first + day);
		buffer__append(&text, report->bytes, report->length);
		buffer__add(&text, report->bytes[report->length - 1] == '\n' ? "" : "\n");
	}
	if (!text.length)
		return store__has(store, inner) ? store__remove(store, inner, error) : 0;
	if (!convert(&text, &packed, days.bytes))
		return error__set(error, -EFBIG, "cannot pack %s/%s", store->path, inner);
	return store__write(store, inner, packed.bytes, packed.length, error);
}

uint32_t archive__days(const struct store *store, const char *inner)
{
	__cleanup(buffer__free) struct buffer packed = { 0 };
	struct error ignored;
	uint32_t days = 0;
	char *at;

	if (store__read(store, inner, MAX_ARCHIVE_BYTES, &packed, &ignored) ||
	    packed.length < GZIP_HEADER_BYTES)
		return 0;
	at = packed.bytes + GZIP_HEADER_BYTES;
	/* One that somebody has packed again may have any. */
	if (strncmp(at, DAYS_COMMENT, strlen(DAYS_COMMENT)) != 0)
		return UINT32_MAX;
	for (at += strlen(DAYS_COMMENT); at[0] == ' ' && at[1] >= '0' && at[1] <= '9';)
		days |= 1U << strtoul(at, &at, 10) % ARCHIVE_DAYS;
	return days;
}
