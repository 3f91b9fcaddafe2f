/* The framing of a binary recording: a file header, then compressed blocks of records. */
#pragma once

#include "event/event.h"
#include "util/buffer.h"
#include "util/error.h"

/* As in PNG, a copy that changed line ends or dropped the high bit no longer matches. */
#define RECORDING_MAGIC "\x89RBL\r\n\x1a\n"
#define RECORDING_MAGIC_SIZE (sizeof(RECORDING_MAGIC) - 1)
#define BLOCK_MARKER "\xb1RBK"

#define MAX_BLOCK_SIZE ((size_t)2 * 1024 * 1024) /* stored or raw */
#define MAX_BLOCK_RATIO 32			 /* raw to stored: it bounds what a file can cost */

/* Both headers are little-endian in the file. */
struct file_header {
	char magic[RECORDING_MAGIC_SIZE];
	uint32_t version;
};

struct block_header {
	char marker[sizeof(BLOCK_MARKER) - 1];
	uint32_t sequence; /* counts up from 0 */
	uint32_t stored_size;
	uint32_t raw_size;
	uint32_t payload_crc;
	uint32_t header_crc; /* of the fields above */
};

_Static_assert(sizeof(struct file_header) == 12, "the file header is part of the format");
_Static_assert(sizeof(struct block_header) == 24, "the block header is part of the format");

void file_header__encode(struct buffer *out);

/* Appends `header`, which is in host order, with its marker and its own checksum filled in. */
void block_header__encode(struct block_header header, struct buffer *out);
/* Whether `bytes` holds a header with a right marker and checksum. */
bool block_header__decode(const char *bytes, struct block_header *header);
/* Refuses sizes beyond the limits. */
int block_header__check(const struct block_header *header, struct error *error);

uint32_t block__checksum(const void *bytes, size_t length);

/*
 * Appends a header and payload for `records`, which is at most half of MAX_BLOCK_SIZE. The payload
 * is padded to `least` bytes, which is at most MAX_BLOCK_SIZE.
 */
int block__encode(uint32_t sequence, struct text records, size_t least, struct buffer *out,
		  struct error *error);
/* Fills `records`, which has room for the raw size of a header that passed the check. */
int block__decompress(const struct block_header *header, const char *payload, char *records,
		      struct error *error);
