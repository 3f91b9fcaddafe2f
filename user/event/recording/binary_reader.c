#include "event/recording/binary_reader.h"

#include <endian.h>
#include <errno.h>

#include "event/recording/block.h"

struct block_reader {
	struct scanner *scanner;
	char *records;
	uint32_t next_sequence;
	bool searching;		/* bytes were skipped since the last good block */
	bool cut;		/* the search began at a block that the input ends in */
	uint64_t checked_until; /* the end of the last payload that failed its checksum */
	struct occurrences gap; /* where the search began */
};

static void skip(struct block_reader *reader, size_t length, bool cut)
{
	if (!reader->searching) {
		reader->searching = true;
		reader->cut = cut;
		scanner__note(reader->scanner, &reader->gap, 0, "");
	}
	scanner__consume(reader->scanner, length);
}

static void count_damage(struct block_reader *reader, uint64_t blocks)
{
	struct occurrences *damage = &reader->scanner->status->damage;

	if (!damage->count && reader->searching)
		*damage = reader->gap;
	scanner__note(reader->scanner, damage, blocks, "");
}

static int deliver_records(struct scanner *scanner, struct text records, uint64_t end,
			   struct error *error)
{
	while (records.length && !scanner->ended) {
		struct event event;
		enum decoded decoded = binary_event__decode(&records, &event);

		if (decoded == DECODED_INVALID)
			return error__set(error, -EBADMSG,
					  "a block holds an event with an impossible length");
		if (scanner__deliver(scanner, decoded, &event, "", end, error))
			return -EFBIG;
	}
	if (records.length)
		scanner__note(scanner, &scanner->status->surplus, 1, "");
	return 0;
}

/* Its checksums are right, so any fault in it is the writer's and not damage, and is an error. */
static int use_block(struct block_reader *reader, const struct block_header *header,
		     const char *payload, struct error *error)
{
	int result = block__decompress(header, payload, reader->records, error);

	if (header->sequence > reader->next_sequence)
		count_damage(reader, header->sequence - reader->next_sequence);
	reader->next_sequence = header->sequence + 1;
	reader->searching = false;
	reader->gap = (struct occurrences){ 0 };
	if (result)
		return result;
	return deliver_records(reader->scanner, (struct text){ reader->records, header->raw_size },
			       reader->scanner->offset + sizeof(*header) + header->stored_size,
			       error);
}

/*
 * Bytes may be missing from a bad payload, so the search goes on inside it. Inside one that was
 * already searched it does not, or nested headers would make the checksums quadratic.
 */
static void skip_bad_payload(struct block_reader *reader, size_t block_size)
{
	uint64_t offset = reader->scanner->offset;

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
	ahead = scanner__peek(reader->scanner, size);
	if (ahead.length < size) {
		skip(reader, 1, true);
	} else if (block__checksum(ahead.bytes + sizeof(*header), header->stored_size) !=
		   header->payload_crc) {
		skip_bad_payload(reader, size);
	} else {
		result = use_block(reader, header, ahead.bytes + sizeof(*header), error);
		if (result == 0)
			scanner__consume(reader->scanner, size);
	}
	return result;
}

static int read_blocks(struct block_reader *reader, struct error *error)
{
	struct scanner *scanner = reader->scanner;
	struct block_header header;
	int result = 0;

	while (result == 0 && scanner__peek(scanner, 1).length) {
		struct text ahead = scanner__peek(scanner, sizeof(header));
		bool whole = ahead.length >= sizeof(header);
		bool found = whole && block_header__decode(ahead.bytes, &header);

		/* A number that goes back begins another recording, whose ids mean other things. */
		if (scanner->ended || (found && header.sequence < reader->next_sequence)) {
			scanner__note(scanner, &scanner->status->surplus, 1, "");
			break;
		}
		if (found)
			result = read_block(reader, &header, error);
		else
			skip(reader, 1, !whole);
	}
	return result ? scanner__locate(scanner, result, error) : 0;
}

int binary_reader__read(struct scanner *scanner, struct error *error)
{
	__cleanup(cleanup_free) char *records = xcalloc(MAX_BLOCK_SIZE, 1);
	struct block_reader reader = { .scanner = scanner, .records = records };
	struct text ahead = scanner__peek(scanner, sizeof(struct file_header));
	struct file_header header;
	int result;

	if (ahead.length < sizeof(header)) {
		scanner->status->cut = true;
		return 0;
	}
	memcpy(&header, ahead.bytes, sizeof(header));
	scanner__consume(scanner, sizeof(header));
	result = recording_version__check(le32toh(header.version), error);
	if (result == 0)
		result = read_blocks(&reader, error);
	scanner->status->cut = reader.searching && reader.cut;
	if (reader.searching && !reader.cut)
		count_damage(&reader, 1);
	return result;
}
