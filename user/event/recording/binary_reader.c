/* Reads the blocks of a binary recording, and finds its way past those that are damaged. */
#include <endian.h>
#include <errno.h>

#include "event/recording/block.h"
#include "event/recording/scanner.h"

struct block_reader {
	struct reading *reading;
	char *records;
	uint32_t next_sequence;
	bool searching;		/* bytes were skipped since the last good block */
	bool cut;		/* the search began at a block that the input ends in */
	uint64_t checked_until; /* the end of the last payload that failed its checksum */
	struct finding gap;	/* where the search began */
};

static void skip(struct block_reader *reader, size_t length, bool cut)
{
	if (!reader->searching) {
		reader->searching = true;
		reader->cut = cut;
		reading__note(reader->reading, &reader->gap, 0, "");
	}
	reading__consume(reader->reading, length);
}

static void count_damage(struct block_reader *reader, uint64_t blocks)
{
	struct finding *damage = &reader->reading->status->damage;

	if (!damage->count && reader->searching)
		*damage = reader->gap;
	reading__note(reader->reading, damage, blocks, "");
}

static int deliver_records(struct reading *reading, struct text records, uint64_t end,
			   struct error *error)
{
	while (records.length && !reading->ended) {
		struct event event;
		enum decoded decoded = binary_event__decode(&records, &event);

		if (decoded == DECODED_INVALID)
			return error__set(error, -EBADMSG,
					  "a block holds an event with an impossible length");
		if (reading__deliver(reading, decoded, &event, "", end, error))
			return -EFBIG;
	}
	if (records.length)
		reading__note(reading, &reading->status->surplus, 1, "");
	return 0;
}

/* Its checksums are right, so a fault in it was written, not suffered, and is refused. */
static int use_block(struct block_reader *reader, const struct block_header *header,
		     const char *payload, struct error *error)
{
	int result = block__decompress(header, payload, reader->records, error);

	if (header->sequence > reader->next_sequence)
		count_damage(reader, header->sequence - reader->next_sequence);
	reader->next_sequence = header->sequence + 1;
	reader->searching = false;
	reader->gap = (struct finding){ 0 };
	if (result)
		return result;
	return deliver_records(reader->reading, (struct text){ reader->records, header->raw_size },
			       reader->reading->offset + sizeof(*header) + header->stored_size,
			       error);
}

/*
 * Bytes may be missing from a bad payload, so the search goes on inside it. Inside one that was
 * already searched it does not, or nested headers would make the checksums quadratic.
 */
static void skip_bad_payload(struct block_reader *reader, size_t block_size)
{
	uint64_t offset = reader->reading->offset;

	skip(reader, offset < reader->checked_until ? block_size : 1, false);
	if (offset >= reader->checked_until)
		reader->checked_until = offset + block_size;
}

static int read_block(struct block_reader *reader, const struct block_header *header,
		      struct error *error)
{
	size_t size = sizeof(*header) + header->stored_size;
	int result = block_header__check(header, error);
	struct text ahead;

	if (result)
		return result;
	ahead = reading__peek(reader->reading, size);
	if (ahead.length < size) {
		skip(reader, 1, true);
	} else if (block__checksum(ahead.bytes + sizeof(*header), header->stored_size) !=
		   header->payload_crc) {
		skip_bad_payload(reader, size);
	} else {
		result = use_block(reader, header, ahead.bytes + sizeof(*header), error);
		if (result == 0)
			reading__consume(reader->reading, size);
	}
	return result;
}

static int read_blocks(struct block_reader *reader, struct error *error)
{
	struct reading *reading = reader->reading;
	struct block_header header;
	int result = 0;

	while (result == 0 && reading__peek(reading, 1).length) {
		struct text ahead = reading__peek(reading, sizeof(header));
		bool whole = ahead.length >= sizeof(header);
		bool found = whole && block_header__decode(ahead.bytes, &header);

		/* A number that goes back begins another recording, whose ids mean other things. */
		if (reading->ended || (found && header.sequence < reader->next_sequence)) {
			reading__note(reading, &reading->status->surplus, 1, "");
			break;
		}
		if (found)
			result = read_block(reader, &header, error);
		else
			skip(reader, 1, !whole);
	}
	return result ? reading__locate(reading, result, error) : 0;
}

int reading__binary(struct reading *reading, struct error *error)
{
	__cleanup(cleanup_free) char *records = xcalloc(MAX_BLOCK_SIZE, 1);
	struct block_reader reader = { .reading = reading, .records = records };
	struct text ahead = reading__peek(reading, sizeof(struct file_header));
	struct file_header header;
	int result;

	if (ahead.length < sizeof(header)) {
		reading->status->cut = true;
		return 0;
	}
	memcpy(&header, ahead.bytes, sizeof(header));
	reading__consume(reading, sizeof(header));
	result = recording_version__check(le32toh(header.version), error);
	if (result == 0)
		result = read_blocks(&reader, error);
	reading->status->cut = reader.searching && reader.cut;
	if (reader.searching && !reader.cut)
		count_damage(&reader, 1);
	return result;
}
