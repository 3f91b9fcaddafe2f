#include "util/rust_name.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define HASH_LENGTH 17 /* "h" and 16 hexadecimal digits */
#define MAX_STEPS 256  /* which bounds the depth of recursion too */

/* Takes a length and that many bytes. NULL if they are not there. */
static const char *take_counted(const char **at, size_t *length, bool may_have_separator)
{
	const char *text = *at;

	if (!isdigit((unsigned char)*text))
		return NULL;
	*length = 0;
	if (*text == '0')
		text++;
	else
		*length = strtoul(text, (char **)&text, 10);
	text += may_have_separator && *text == '_';
	if (strnlen(text, *length) < *length)
		return NULL;
	*at = text + *length;
	return text;
}

/* Appends what the start of `text` stands for in the legacy mangling. Returns its length. */
static size_t unescape(struct buffer *to, const char *text)
{
	static const char *const escapes[][2] = {
		{ "..", "::" },	  { "$LT$", "<" },  { "$GT$", ">" },  { "$RF$", "&" },
		{ "$BP$", "*" },  { "$LP$", "(" },  { "$RP$", ")" },  { "$C$", "," },
		{ "$u20$", " " }, { "$u27$", "'" }, { "$u2b$", "+" }, { "$u3b$", ";" },
		{ "$u3d$", "=" }, { "$u5b$", "[" }, { "$u5d$", "]" }, { "$u7b$", "{" },
		{ "$u7d$", "}" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(escapes); i++) {
		if (strncmp(text, escapes[i][0], strlen(escapes[i][0])) == 0) {
			buffer__add(to, escapes[i][1]);
			return strlen(escapes[i][0]);
		}
	}
	buffer__append(to, text, 1);
	return 1;
}

/* C++ names start alike, but only Rust's end in a hash. */
static bool append_legacy(struct buffer *to, const char *at)
{
	const char *part, *separator = "";
	size_t length;

	while ((part = take_counted(&at, &length, false))) {
		if (*at == 'E')
			return *separator && length == HASH_LENGTH && *part == 'h';
		buffer__add(to, separator);
		separator = "::";
		for (part += strncmp(part, "_$", 2) == 0; part < at;)
			part += unescape(to, part);
	}
	return false;
}

/* The v0 mangling. Only paths are read, which is what all but a few functions' names need. */
struct reader {
	const char *start, *at;
	struct buffer *to;
	int steps;
};

static size_t take_base62(struct reader *reader)
{
	static const char digits[] =
		"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	bool empty = *reader->at == '_';
	size_t number = 0;

	for (; *reader->at && strchr(digits, *reader->at); reader->at++)
		number = number * 62 + (strchr(digits, *reader->at) - digits);
	reader->at += *reader->at == '_';
	return number + !empty;
}

static void skip_disambiguator(struct reader *reader)
{
	if (*reader->at != 's')
		return;
	reader->at++;
	take_base62(reader);
}

static bool take_identifier(struct reader *reader, const char *if_empty)
{
	const char *text;
	size_t length;

	skip_disambiguator(reader);
	text = take_counted(&reader->at, &length, true);
	if (text)
		buffer__append(reader->to, length ? text : if_empty, length ?: strlen(if_empty));
	return text;
}

static bool say(struct reader *reader, const char *text)
{
	buffer__add(reader->to, text);
	return true;
}

/* NOLINTBEGIN(misc-no-recursion): the grammar is recursive, and MAX_STEPS bounds it. */
static bool take_path(struct reader *reader);

static bool skip_path(struct reader *reader)
{
	size_t length = reader->to->length;
	bool read = take_path(reader);

	buffer__truncate(reader->to, length);
	return read;
}

static bool take_back_reference(struct reader *reader)
{
	size_t position = take_base62(reader);
	const char *after = reader->at;
	bool read;

	if (position >= (size_t)(after - reader->start))
		return false;
	reader->at = reader->start + position;
	read = take_path(reader);
	reader->at = after;
	return read;
}

static bool skip_arguments(struct reader *reader)
{
	while (*reader->at != 'E')
		if (!skip_path(reader))
			return false;
	reader->at++;
	return true;
}

static bool take_path(struct reader *reader)
{
	static const char *const basic_types[26] = {
		"i8",	 "bool", "char", "f64", "str",	"f32",	NULL,  "u8", "isize",
		"usize", NULL,	 "i32",	 "u32", "i128", "u128", "_",   NULL, NULL,
		"i16",	 "u16",	 "()",	 "...", NULL,	"i64",	"u64", "!",
	};
	char tag = *reader->at, space;

	if (!tag || ++reader->steps > MAX_STEPS)
		return false;
	space = *++reader->at;
	switch (tag) {
	case 'C':
		return take_identifier(reader, "");
	case 'N':
		reader->at += space != '\0';
		return take_path(reader) && say(reader, "::") &&
		       take_identifier(reader, space == 'C' ? "{closure}" : "{shim}");
	case 'M':
		skip_disambiguator(reader);
		return skip_path(reader) && take_path(reader);
	case 'X':
	case 'Y':
		skip_disambiguator(reader);
		return (tag == 'Y' || skip_path(reader)) && say(reader, "<") && take_path(reader) &&
		       say(reader, " as ") && take_path(reader) && say(reader, ">");
	case 'I':
		return take_path(reader) && skip_arguments(reader);
	case 'B':
		return take_back_reference(reader);
	case 'R':
	case 'Q':
		return say(reader, tag == 'R' ? "&" : "&mut ") && take_path(reader);
	case 'S':
		return say(reader, "[") && take_path(reader) && say(reader, "]");
	case 'T':
		return skip_arguments(reader) && say(reader, "(..)");
	default:
		return tag >= 'a' && tag <= 'z' && basic_types[tag - 'a'] &&
		       say(reader, basic_types[tag - 'a']);
	}
}
/* NOLINTEND(misc-no-recursion) */

/* A function's own type arguments come last, so they need not be understood. */
static bool append_v0(struct buffer *to, const char *start)
{
	struct reader reader = { start, start + (*start == 'I'), to, 0 };

	return *reader.at == 'N' && take_path(&reader);
}

void rust_name__append(struct buffer *to, const char *symbol)
{
	size_t length = to->length;

	buffer__add(to, "");
	if ((strncmp(symbol, "_ZN", 3) == 0 && append_legacy(to, symbol + 3)) ||
	    (strncmp(symbol, "_R", 2) == 0 && append_v0(to, symbol + 2)))
		return;
	buffer__truncate(to, length);
	buffer__add(to, symbol);
}
