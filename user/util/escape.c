#include "util/escape.h"

#include <utf8proc.h>

/* Appends a format's own spelling of a character and returns true, if it has one. */
typedef bool (*speller)(struct buffer *out, uint32_t code);

size_t utf8__decode(const char *bytes, size_t length, uint32_t *code)
{
	ssize_t size = utf8proc_iterate((const uint8_t *)bytes, (ssize_t)length, (int32_t *)code);

	return size > 0 ? (size_t)size : 0;
}

static bool is_printable(uint32_t code)
{
	static const struct {
		uint32_t first, last;
	} hidden[] = {
		{ 0x007F, 0x009F }, /* DEL and the C1 controls */
		{ 0x061C, 0x061C }, /* Arabic letter mark */
		{ 0x200E, 0x200F }, /* direction marks */
		{ 0x2028, 0x202E }, /* line separators, embeddings and overrides */
		{ 0x2066, 0x2069 }, /* isolates */
		{ 0xFEFF, 0xFEFF }, /* byte order mark */
		{ 0xFFFE, 0xFFFF }, /* XML and YAML forbid these */
	};

	if (code < 0x7F)
		return code >= ' ';
	for (size_t i = 0; i < ARRAY_SIZE(hidden); i++)
		if (code >= hidden[i].first && code <= hidden[i].last)
			return false;
	return true;
}

static bool spell_nul(struct buffer *out, uint32_t code)
{
	if (!code)
		buffer__add(out, "\\x00");
	return !code;
}

static bool spell_printable(struct buffer *out, uint32_t code)
{
	if (is_printable(code))
		return false;
	if (code == '\n' || code == '\t' || code == '\r')
		buffer__add(out, code == '\n' ? "\\n" : code == '\t' ? "\\t" : "\\r");
	else
		buffer__printf(out, code < 0x80 ? "\\x%02X" : "\\u%04X", code);
	return true;
}

static bool spell_xml(struct buffer *out, uint32_t code)
{
	static const char *const entities[] = {
		['"'] = "&quot;", ['&'] = "&amp;", ['\''] = "&#39;", ['<'] = "&lt;", ['>'] = "&gt;",
	};

	if (code >= ARRAY_SIZE(entities) || !entities[code])
		return spell_printable(out, code);
	buffer__add(out, entities[code]);
	return true;
}

/* The escapes of printable text are YAML's own. */
static bool spell_yaml(struct buffer *out, uint32_t code)
{
	if (code != '"' && code != '\\')
		return spell_printable(out, code);
	buffer__printf(out, "\\%c", (char)code);
	return true;
}

static void put_character(struct buffer *out, const char *bytes, size_t size, uint32_t code,
			  speller spell)
{
	if (!spell(out, code))
		buffer__append(out, bytes, size);
}

static void escape(struct buffer *out, const char *bytes, size_t length, speller spell)
{
	for (size_t at = 0; at < length;) {
		uint32_t code;
		size_t size = utf8__decode(bytes + at, length - at, &code);

		if (size) {
			put_character(out, bytes + at, size, code, spell);
			at += size;
		} else {
			put_character(out, "\\", 1, '\\', spell);
			buffer__printf(out, "x%02X", (unsigned char)bytes[at++]);
		}
	}
}

void escape__printable(struct buffer *out, const char *bytes, size_t length)
{
	escape(out, bytes, length, spell_printable);
}

char *escape__printable_copy(const char *bytes, size_t length)
{
	struct buffer copy = { 0 };

	escape__printable(&copy, bytes, length);
	return buffer__take(&copy);
}

void escape__utf8(struct buffer *out, const char *bytes, size_t length)
{
	escape(out, bytes, length, spell_nul);
}

void escape__xml(struct buffer *out, const char *bytes, size_t length)
{
	escape(out, bytes, length, spell_xml);
}

void escape__yaml(struct buffer *out, const char *bytes, size_t length)
{
	buffer__add(out, "\"");
	escape(out, bytes, length, spell_yaml);
	buffer__add(out, "\"");
}

size_t utf8__columns(uint32_t code)
{
	return (size_t)utf8proc_charwidth((utf8proc_int32_t)code);
}
