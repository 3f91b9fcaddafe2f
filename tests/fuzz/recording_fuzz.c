/*
 * Reads the input as a file, as the records of a block with right checksums, and as the keys of
 * an event in JSON. Every event that comes out must survive a trip through JSON.
 */
#include <stdlib.h>

#include "event/binary_codec.h"
#include "event/json_codec.h"
#include "event/recording/block.h"
#include "event/recording/reader.h"
#include "event/schema.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_round_trip(void *context, const struct event *event)
{
	__cleanup(buffer__free) struct buffer line = { 0 }, storage = { 0 };
	__cleanup(buffer__free) struct buffer before = { 0 }, after = { 0 };
	struct event copy;

	json_event__encode(event, &line);
	if (json_event__decode(text__of(line.bytes), &copy, &storage, context) != DECODED_EVENT)
		abort();
	binary_event__encode(event, &before);
	binary_event__encode(&copy, &after);
	if (before.length != after.length || memcmp(before.bytes, after.bytes, after.length) != 0)
		abort();
}

static void read_and_empty(struct buffer *file)
{
	static const struct listener_handlers handlers = { .on_event = check_round_trip };
	__cleanup(cleanup_file) FILE *stream = fmemopen(file->bytes, file->length, "r");
	struct listeners listeners = { 0 };
	struct recording_status status;
	struct error error;

	listeners__add(&listeners, (struct listener){ &handlers, &error });
	recording__read_stream(stream, "input", &listeners, &status, &error);
	buffer__truncate(file, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup(buffer__free) struct buffer file = { 0 };
	const struct event_schema *schema = size ? event_schema__at(data[0]) : NULL;
	struct error error;

	if (size == 0 || size > MAX_BLOCK_SIZE / 2)
		return 0;
	buffer__append(&file, data, size);
	read_and_empty(&file);

	file_header__encode(&file);
	block__encode(0, (struct text){ (const char *)data, size }, 0, &file, &error);
	buffer__append(&file, data, size);
	read_and_empty(&file);

	if (schema) {
		buffer__printf(&file, "{\"event\":\"%s\",\"%s\":", schema->name,
			       schema->fields->name);
		buffer__append(&file, data + 1, size - 1);
		buffer__add(&file, "}");
		read_and_empty(&file);
	}
	return 0;
}
