#include "event/recording/block.h"

#include <endian.h>
#include <errno.h>
#include <sys/param.h>
#include <zlib.h>
#include <zstd.h>

#include "event/binary_codec.h"

#define CHECKED_SIZE offsetof(struct block_header, header_crc)

uint32_t block__checksum(const void *bytes, size_t length)
{
	return (uint32_t)crc32_z(0, bytes, length);
}

void file_header__encode(struct buffer *out)
{
	uint32_t version = htole32(RECORDING_FORMAT_VERSION);

	buffer__append(out, RECORDING_MAGIC, RECORDING_MAGIC_SIZE);
	buffer__append(out, &version, sizeof(version));
}

/* To the file's order or back: the swap is its own inverse. */
static void swap_order(struct block_header *header)
{
	header->sequence = htole32(header->sequence);
	header->stored_size = htole32(header->stored_size);
	header->raw_size = htole32(header->raw_size);
	header->payload_crc = htole32(header->payload_crc);
}

void block_header__encode(struct block_header header, struct buffer *out)
{
	memcpy(header.marker, BLOCK_MARKER, sizeof(header.marker));
	swap_order(&header);
	header.header_crc = htole32(block__checksum(&header, CHECKED_SIZE));
	buffer__append(out, &header, sizeof(header));
}

bool block_header__decode(const char *bytes, struct block_header *header)
{
	if (memcmp(bytes, BLOCK_MARKER, sizeof(header->marker)) != 0)
		return false;
	memcpy(header, bytes, sizeof(*header));
	swap_order(header);
	return le32toh(header->header_crc) == block__checksum(bytes, CHECKED_SIZE);
}

int block_header__check(const struct block_header *header, struct error *error)
{
	uint32_t size = MAX(header->stored_size, header->raw_size);

	if (size > MAX_BLOCK_SIZE)
		return error__set(error, -EFBIG, "a block claims %u bytes, and the limit is %zu",
				  size, MAX_BLOCK_SIZE);
	if (header->raw_size > header->stored_size * MAX_BLOCK_RATIO)
		return error__set(error, -EFBIG,
				  "a block of %u bytes claims to expand to %u, more than %d times",
				  header->stored_size, header->raw_size, MAX_BLOCK_RATIO);
	return 0;
}

int block__encode(uint32_t sequence, struct text records, size_t least, struct buffer *out,
		  struct error *error)
{
	size_t capacity = MAX(ZSTD_compressBound(records.length), least);
	__cleanup(cleanup_free) char *payload = xcalloc(capacity, 1);
	size_t used = ZSTD_compress(payload, capacity, records.bytes, records.length,
				    ZSTD_CLEVEL_DEFAULT);
	struct block_header header = { .sequence = sequence, .raw_size = (uint32_t)records.length };

	if (ZSTD_isError(used))
		return error__set(error, -EIO, "cannot compress: %s", ZSTD_getErrorName(used));
	/* Records that shrink too well are padded with zeros, or they would pass for a bomb. */
	least = MAX(least, howmany(records.length, MAX_BLOCK_RATIO));
	header.stored_size = (uint32_t)MAX(used, least);
	memset(payload + used, 0, header.stored_size - used);
	header.payload_crc = block__checksum(payload, header.stored_size);
	block_header__encode(header, out);
	buffer__append(out, payload, header.stored_size);
	return 0;
}

int block__decompress(const struct block_header *header, const char *payload, char *records,
		      struct error *error)
{
	size_t size = ZSTD_findFrameCompressedSize(payload, header->stored_size);

	if (!ZSTD_isError(size))
		size = ZSTD_decompress(records, header->raw_size, payload, size);
	if (size == header->raw_size)
		return 0;
	return error__set(error, -EBADMSG, "a block does not expand to the %u bytes that it claims",
			  header->raw_size);
}
