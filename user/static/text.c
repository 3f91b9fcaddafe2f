/* Character sets without glibc's conversion modules: UTF-8 and ASCII locales, and UTF-16 files. */
#include <errno.h>
#include <iconv.h>
#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "static/wrap.h"
#include "util/common.h"

#define BYTE_ORDER_MARK 0xFEFF
#define HIGH_SURROGATE 0xD800
#define LOW_SURROGATE 0xDC00
#define SURROGATE_MASK 0xFC00

ORIGINAL(setlocale, set_any_locale);
REPLACES(setlocale, set_built_in_locale);
REPLACES(iconv_open, open_utf16);
REPLACES(iconv, convert_utf16);
REPLACES(iconv_close, close_utf16);

struct utf16 {
	bool begun, big_endian;
};

char *set_built_in_locale(int category, const char *locale)
{
	char *name = set_any_locale(category, locale);

	if (name && locale && strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
		return set_any_locale(category, "C");
	return name;
}

iconv_t open_utf16(const char *to, const char *from)
{
	if (strcmp(to, "UTF-8") == 0 && strcmp(from, "UTF-16") == 0)
		return xcalloc(1, sizeof(struct utf16));
	errno = EINVAL;
	return (iconv_t)-1; /* NOLINT(performance-no-int-to-ptr): as POSIX has it */
}

int close_utf16(iconv_t converter)
{
	free(converter);
	return 0;
}

static uint32_t read_unit(const struct utf16 *state, const char *bytes)
{
	return (uint8_t)bytes[!state->big_endian] << 8 | (uint8_t)bytes[state->big_endian];
}

/* Gives the character's size, or a negative errno. */
static int decode(const struct utf16 *state, const char *bytes, size_t length, uint32_t *code)
{
	uint32_t low;

	if (length < 2)
		return -EINVAL;
	*code = read_unit(state, bytes);
	if ((*code & SURROGATE_MASK) != HIGH_SURROGATE)
		return (*code & SURROGATE_MASK) == LOW_SURROGATE ? -EILSEQ : 2;
	if (length < 4)
		return -EINVAL;
	low = read_unit(state, bytes + 2);
	*code = 0x10000 + ((*code - HIGH_SURROGATE) << 10) + (low - LOW_SURROGATE);
	return (low & SURROGATE_MASK) == LOW_SURROGATE ? 4 : -EILSEQ;
}

static bool encode(uint32_t code, char **to, size_t *room)
{
	static const uint8_t leads[] = { 0x00, 0xC0, 0xE0, 0xF0 };
	size_t tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	if (*room <= tail)
		return false;
	*room -= tail + 1;
	*(*to)++ = (char)(leads[tail] | code >> 6 * tail);
	while (tail--)
		*(*to)++ = (char)(0x80 | (code >> 6 * tail & 0x3F));
	return true;
}

size_t convert_utf16(iconv_t converter, char **from, size_t *length, char **to, size_t *room)
{
	struct utf16 *state = converter;

	for (; *length; state->begun = true) {
		uint32_t code = 0;
		int size;

		if (!state->begun)
			state->big_endian = *length >= 2 && memcmp(*from, "\xfe\xff", 2) == 0;
		size = decode(state, *from, *length, &code);
		if (size > 0 && (state->begun || code != BYTE_ORDER_MARK) &&
		    !encode(code, to, room))
			size = -E2BIG;
		if (size < 0) {
			errno = -size;
			return (size_t)-1;
		}
		*from += size;
		*length -= size;
	}
	return 0;
}
