#include "event/recording/writer.h"

#include <errno.h>
#include <stdlib.h>

#include "event/binary_codec.h"
#include "event/json_codec.h"
#include "event/recording/block.h"
#include "event/recording/weight.h"
#include "event/schema.h"
#include "util/files/output_file.h"
#include "util/files/privacy.h"
#include "util/out_of_memory.h"
#include "util/text.h"

/* A busy second is split into blocks of about this size. */
#define FULL_BLOCK (MAX_BLOCK_SIZE / 4)
/* Enough to compress and write the largest block. */
#define RESCUE_BYTES (3 * MAX_BLOCK_SIZE)

struct recording_writer {
	struct output_file *file;
	enum recording_encoding encoding;
	struct buffer pending; /* encoded events */
	size_t whole_bytes;    /* of those, without one that is being encoded */
	bool has_begun, has_ended;
	uint32_t blocks;
	uint64_t size, weight; /* of the file, and of its events with the pending ones */
	int failure;
	struct error error; /* describes `failure` */
	struct rescue rescue;
};

enum recording_encoding recording_encoding__of(const char *path)
{
	if (text__is_among_in_any_case(strrchr(path, '.') ?: "",
				       WORDS(".jsonl", ".ndjson", ".json")))
		return ENCODING_JSON_LINES;
	return ENCODING_BINARY;
}

static void save_pending(void *context);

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
	(*writer)->rescue = (struct rescue){ .save = save_pending, .context = *writer };
	if (mode == RECORDING_LIVE) {
		out_of_memory__set_aside(RESCUE_BYTES);
		rescue__add(&(*writer)->rescue);
	}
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
	result = block__encode(writer->blocks, records,
			       least > writer->size ? least - writer->size : 0, &block,
			       &writer->error);
	result = result ?: write_out(writer, &block);
	writer->blocks++;
	writer->size += block.length;
	return result;
}

static void write_pending(struct recording_writer *writer)
{
	if (writer->failure || writer->pending.length == 0)
		return;
	writer->failure = writer->encoding == ENCODING_BINARY ? write_block(writer)
							      : write_out(writer, &writer->pending);
	buffer__truncate(&writer->pending, 0);
	writer->whole_bytes = 0;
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
	writer->whole_bytes = writer->pending.length;
	writer->has_begun = true;
	writer->has_ended = event->kind == EVENT_end;
	if (event->kind == EVENT_start || writer->pending.length >= FULL_BLOCK)
		write_pending(writer);
}

static void save_pending(void *context)
{
	struct recording_writer *writer = context;
	struct error error;

	if (!writer->has_begun)
		return;
	if (output_file__name(writer->file))
		out_of_memory__name_recording(output_file__name(writer->file));
	out_of_memory__describe(&error);
	buffer__truncate(&writer->pending, writer->whole_bytes);
	write_pending(writer);
	if (!writer->has_ended)
		on_event(writer, EVENT(error, .message = text__of(error.what),
				       .cure = text__of(error.cure)));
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
	rescue__remove(&writer->rescue);
	output_file__discard(writer->file);
	buffer__free(&writer->pending);
	free(writer);
}
