/* Writes events to a recording, in the binary format or as JSON Lines. */
#pragma once

#include "event/listener.h"
#include "util/error.h"

enum recording_mode {
	RECORDING_LIVE,	  /* takes its name at the start event, and is readable while it grows */
	RECORDING_ATOMIC, /* takes its name when it is closed */
};

enum recording_encoding {
	ENCODING_BINARY,
	ENCODING_JSON_LINES,
};

struct recording_writer;

/* JSON Lines if the name ends in .jsonl, .ndjson or .json, else binary. */
enum recording_encoding recording_encoding__of(const char *path);

/* The file has mode 0600 and belongs to the invoking user. */
int recording_writer__open(struct recording_writer **writer, const char *path,
			   enum recording_encoding encoding, enum recording_mode mode,
			   struct error *error);

/*
 * Writes what it holds after the start event and before each clock, so that a clock shares its
 * block with the counts that it dates. An event above MAX_EVENT_SIZE (256 KiB) is a failure.
 */
struct listener recording_writer__listener(struct recording_writer *writer);

/* As output_file__hold(): keeps a recording that may come to nothing from taking its name. */
void recording_writer__hold(struct recording_writer *writer, bool held);

/* Writes what it holds now. Returns the first failure so far, after which nothing is written. */
int recording_writer__flush(struct recording_writer *writer, struct error *error);

/* Flushes, and frees the writer whatever the result. */
int recording_writer__close(struct recording_writer *writer, struct error *error);

/* Frees the writer, which may be NULL. A file that does not have its name yet is removed. */
void recording_writer__discard(struct recording_writer *writer);
