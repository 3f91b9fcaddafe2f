#include "serve/push/wire/protocol.h"

#include <sys/random.h>

#include "util/clock.h"
#include "util/files/gzip.h"

size_t protocol__pack(const ProtobufCMessage *message, bool is_gzipped, struct buffer *out)
{
	size_t size = protobuf_c_message_get_packed_size(message);
	__cleanup(cleanup_free) uint8_t *packed = xreallocarray(NULL, size + 1, 1);
	__cleanup(cleanup_file) FILE *stream = NULL;
	struct gzip *gzip;

	protobuf_c_message_pack(message, packed);
	if (!is_gzipped) {
		buffer__append(out, packed, size);
		return size;
	}
	stream = buffer__open(out);
	gzip = gzip__open(stream);
	gzip__write(gzip, packed, size);
	gzip__close(gzip);
	return size;
}

void protocol__new_id(uint8_t id[PROFILE_ID_BYTES])
{
	uint64_t times[] = { clock__read(CLOCK_REALTIME), clock__now() };

	if (getrandom(id, PROFILE_ID_BYTES, GRND_INSECURE) != PROFILE_ID_BYTES)
		memcpy(id, times, sizeof(times));
	/* The version and the variant. */
	id[6] = (id[6] & 0x0f) | 0x40;
	id[8] = (id[8] & 0x3f) | 0x80;
}
