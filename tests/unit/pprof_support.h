/* Turns the `pprof` format into text, so that checks of every format can read it too. */
#pragma once

#include <inttypes.h>
#include <pprof.pb-c.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "util/buffer.h"

static inline bool gunzip(struct buffer *out, const char *bytes, size_t length)
{
	z_stream stream = { .next_in = (const Bytef *)bytes, .avail_in = (uInt)length };
	int result = inflateInit2(&stream, MAX_WBITS + 16);

	while (result == Z_OK) {
		Bytef chunk[4096];

		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		result = inflate(&stream, Z_NO_FLUSH);
		buffer__append(out, chunk, sizeof(chunk) - stream.avail_out);
	}
	inflateEnd(&stream);
	return result == Z_STREAM_END && !stream.avail_in;
}

static inline bool add_pprof_frame(struct buffer *text, const Pprof__Profile *file, uint64_t id)
{
	for (size_t i = 0; i < file->n_locations; i++) {
		const Pprof__Line *line = file->locations[i]->lines[0];

		if (file->locations[i]->id != id)
			continue;
		if (line->function - 1 >= file->n_functions)
			return false;
		buffer__printf(text, "%s:%" PRId64 ";",
			       file->strings[file->functions[line->function - 1]->name],
			       line->number);
		return true;
	}
	return false;
}

static inline bool add_pprof_lines(struct buffer *text, const Pprof__Profile *file)
{
	if (!file->n_strings || file->strings[0][0])
		return false;
	for (size_t i = 0; i < file->n_strings; i++) {
		if (strpbrk(file->strings[i], "\n\t"))
			return false;
		buffer__printf(text, "%s (string)\n", file->strings[i]);
	}
	for (size_t i = 0; i < file->n_samples; i++) {
		const Pprof__Sample *sample = file->samples[i];

		if (sample->n_values != file->n_measures || !sample->n_locations)
			return false;
		for (size_t at = 0; at < sample->n_locations; at++)
			if (!add_pprof_frame(text, file, sample->locations[at]))
				return false;
		buffer__printf(text, " %" PRId64 "\n", sample->values[0]);
	}
	return true;
}

/* A line for each string, then one for each sample, which ends in its count. NULL if not valid. */
static inline char *pprof_as_text(const char *bytes, size_t length)
{
	__cleanup(buffer__free) struct buffer packed = { 0 }, text = { 0 };
	Pprof__Profile *file;
	bool valid;

	if (!gunzip(&packed, bytes, length))
		return NULL;
	file = pprof__profile__unpack(NULL, packed.length, (const uint8_t *)packed.bytes);
	valid = file && add_pprof_lines(&text, file);
	pprof__profile__free_unpacked(file, NULL);
	return valid ? buffer__take(&text) : NULL;
}
