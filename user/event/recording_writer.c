#include "event/recording_writer.h"

#include <errno.h>
#include <stdlib.h>

#include "event/block.h"
#include "event/codec.h"
#include "event/schema.h"
#include "event/weight.h"
#include "util/output_file.h"
#include "util/privacy.h"

/* A busy second is split into blocks of about this size. */
#define FULL_BLOCK (MAX_BLOCK_SIZE / 4)

struct recording_writer {
	struct output_file *file;
	enum recording_encoding encoding;
	struct buffer pending; /* encoded events */
	uint32_t blocks;
	uint64_t size, weight; /* of the file, and of its events with the pending ones */
	int failure;
	struct error error; /* describes `failure` */
};

enum recording_encoding recording_encoding__of(const char *path)
{
	static const char *const extensions[] = { ".jsonl", ".ndjson", ".json" };
	const char *extension = strrchr(path, '.');

	for (size_t i = 0; extension && i < ARRAY_SIZE(extensions); i++) {
		if (strcasecmp(extension, extensions[i]) == 0)
			return ENCODING_JSON_LINES;
	}
	return ENCODING_BINARY;
}

int recording_writer__open(struct recording_writer **writer, const char *path,
			   enum recording_encoding encoding, enum recording_mode mode,
			   struct error *error)
{
	unsigned int flags = OUTPUT_FILE_PRIVATE | (mode == RECORDING_LIVE ? OUTPUT_FILE_LIVE : 0);
	struct output_file *file;
	int result = output_file__open(&file, path, flags, error);

	*writer = NULL;
	if (result)
		return result;
	privacy__restrict();
	*writer = xcalloc(1, sizeof(**writer));
	(*writer)->file = file;
	(*writer)->encoding = encoding;
	return 0;
}

static int write_out(struct recording_writer *writer, const struct buffer *bytes)
{
	fwrite(bytes->bytes, 1, bytes->length, output_file__stream(writer->file));
	return output_file__flush(writer->file, &writer->error);
}

static int write_block(struct recording_writer *writer)
{
	struct text records = { writer->pending.bytes, writer->pending.length };
	__cleanup(buffer__free) struct buffer block = { 0 };
	uint64_t least = weight__least_size(writer->weight);
	int result;

	if (writer->blocks == 0)
		file_header__encode(&block);
	result = block__encode(writer->blocks++, records,
			       least > writer->size ? least - writer->size : 0, &block,
			       &writer->error);
	writer->size += block.length;
	return result ? result : write_out(writer, &block);
}

static void write_pending(struct recording_writer *writer)
{
	if (writer->failure || writer->pending.length == 0)
		return;
	writer->failure = writer->encoding == ENCODING_BINARY ? write_block(writer)
							      : write_out(writer, &writer->pending);
	buffer__truncate(&writer->pending, 0);
}

static void on_event(void *context, const struct event *event)
{
	struct recording_writer *writer = context;
	bool too_large = binary_event__size(event) > MAX_EVENT_SIZE;

	if (event->kind == EVENT_clock || too_large)
		write_pending(writer);
	if (writer->failure)
		return;
	if (too_large) {
		writer->failure = error__set(
			&writer->error, -EFBIG, "cannot record a %s event of more than %zu KiB",
			event_schema__by_number(event->kind)->name, MAX_EVENT_SIZE / 1024);
		return;
	}
	writer->weight += weight__of(event->kind);
	if (writer->encoding == ENCODING_BINARY)
		binary_event__encode(event, &writer->pending);
	else
		json_event__encode(event, &writer->pending);
	if (event->kind == EVENT_start || writer->pending.length >= FULL_BLOCK)
		write_pending(writer);
}

struct listener recording_writer__listener(struct recording_writer *writer)
{
	static const struct listener_handlers handlers = { .on_event = on_event };

	return (struct listener){ &handlers, writer };
}

void recording_writer__hold(struct recording_writer *writer, bool held)
{
	output_file__hold(writer->file, held);
	if (!held && !writer->failure)
		writer->failure = output_file__flush(writer->file, &writer->error);
}

int recording_writer__flush(struct recording_writer *writer, struct error *error)
{
	write_pending(writer);
	if (writer->failure)
		*error = writer->error;
	return writer->failure;
}

int recording_writer__close(struct recording_writer *writer, struct error *error)
{
	int result = recording_writer__flush(writer, error);

	if (result == 0) {
		result = output_file__commit(writer->file, error);
		writer->file = NULL;
	}
	recording_writer__discard(writer);
	return result;
}

void recording_writer__discard(struct recording_writer *writer)
{
	if (!writer)
		return;
	output_file__discard(writer->file);
	buffer__free(&writer->pending);
	free(writer);
}
