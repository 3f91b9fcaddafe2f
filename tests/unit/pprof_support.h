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

static inline bool is_pprof_string(const Pprof__Profile *file, int64_t index)
{
	return (uint64_t)index < file->n_strings;
}

static inline bool is_pprof_measure(const Pprof__Profile *file, const Pprof__Measure *measure)
{
	return measure && is_pprof_string(file, measure->name) &&
	       is_pprof_string(file, measure->unit) && !strchr(file->strings[measure->name], '-');
}

/* Parca uses an id as a place in its table, and refuses a file in which that does not hold. */
static inline bool has_pprof_tables(const Pprof__Profile *file)
{
	bool valid = file->n_strings && !file->strings[0][0] && file->n_measures &&
		     is_pprof_measure(file, file->period_measure);

	for (size_t i = 0; i < file->n_measures; i++)
		valid &= is_pprof_measure(file, file->measures[i]);
	for (size_t i = 0; i < file->n_mappings; i++)
		valid &= file->mappings[i]->id == i + 1 &&
			 is_pprof_string(file, file->mappings[i]->file);
	for (size_t i = 0; i < file->n_functions; i++)
		valid &= file->functions[i]->id == i + 1 &&
			 is_pprof_string(file, file->functions[i]->name) &&
			 is_pprof_string(file, file->functions[i]->file);
	for (size_t i = 0; i < file->n_locations; i++) {
		const Pprof__Location *location = file->locations[i];

		valid &= location->id == i + 1 && location->mapping <= file->n_mappings &&
			 location->n_lines == 1 &&
			 location->lines[0]->function - 1 < file->n_functions;
	}
	return valid;
}

static inline bool is_pprof_label(const Pprof__Profile *file, const Pprof__Label *label)
{
	const size_t longest_for_pyroscope = 2048;

	return label->key && is_pprof_string(file, label->key) &&
	       is_pprof_string(file, label->text) && !label->text != !label->number &&
	       strlen(file->strings[label->text]) <= longest_for_pyroscope;
}

static inline bool add_pprof_frame(struct buffer *text, const Pprof__Profile *file, uint64_t id)
{
	const Pprof__Line *line;

	if (id - 1 >= file->n_locations)
		return false;
	line = file->locations[id - 1]->lines[0];
	buffer__printf(text, "%s:%" PRId64 ";",
		       file->strings[file->functions[line->function - 1]->name], line->number);
	return true;
}

static inline bool add_pprof_lines(struct buffer *text, const Pprof__Profile *file)
{
	if (!has_pprof_tables(file))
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
		for (size_t at = 0; at < sample->n_labels; at++)
			if (!is_pprof_label(file, sample->labels[at]))
				return false;
		for (size_t at = 0; at < sample->n_locations; at++)
			if (!add_pprof_frame(text, file, sample->locations[at]))
				return false;
		buffer__printf(text, " %" PRId64 "\n", sample->values[0]);
	}
	return true;
}

/*
 * A line for each string, then one for each sample, which ends in its count. NULL if pprof, Parca
 * or Pyroscope would refuse the file.
 */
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
