#include "util/files/gzip.h"

#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#define WITH_GZIP_HEADER 16 /* zlib takes it added to the window's bits */
#define MEMORY_LEVEL 8	    /* zlib's default */

struct gzip {
	z_stream stream;
	FILE *out;
	Bytef chunk[16384];
};

static voidpf allocate(voidpf context, uInt count, uInt size)
{
	(void)context;
	return xcalloc(count, size);
}

struct gzip *gzip__open(FILE *out)
{
	struct gzip *gzip = xcalloc(1, sizeof(*gzip));

	gzip->out = out;
	gzip->stream.zalloc = allocate;
	/* With memory that cannot run out, only a zlib of another major version fails here. */
	if (deflateInit2(&gzip->stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
			 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		abort();
	return gzip;
}

static void drain(struct gzip *gzip, int flush)
{
	do {
		gzip->stream.next_out = gzip->chunk;
		gzip->stream.avail_out = sizeof(gzip->chunk);
		deflate(&gzip->stream, flush);
		fwrite(gzip->chunk, 1, sizeof(gzip->chunk) - gzip->stream.avail_out, gzip->out);
	} while (!gzip->stream.avail_out);
}

void gzip__write(struct gzip *gzip, const void *bytes, size_t length)
{
	gzip->stream.next_in = bytes;
	gzip->stream.avail_in = (uInt)length;
	drain(gzip, Z_NO_FLUSH);
}

void gzip__close(struct gzip *gzip)
{
	drain(gzip, Z_FINISH);
	deflateEnd(&gzip->stream);
	free(gzip);
}

bool gzip__starts_with(const char *bytes, size_t length, const char *prefix)
{
	__cleanup(cleanup_free) char *start = xcalloc(strlen(prefix) + 1, 1);
	z_stream stream = { .next_in = (const Bytef *)bytes,
			    .avail_in = (uInt)length,
			    .next_out = (Bytef *)start,
			    .avail_out = (uInt)strlen(prefix),
			    .zalloc = allocate };

	if (inflateInit2(&stream, MAX_WBITS + WITH_GZIP_HEADER) != Z_OK)
		return false;
	inflate(&stream, Z_NO_FLUSH);
	inflateEnd(&stream);
	return strcmp(start, prefix) == 0;
}
