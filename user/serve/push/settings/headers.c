#include "serve/push/settings/headers.h"

#include <errno.h>
#include <resolv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define NAME_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "!#$%&'*+-.^_`|~"
#define AUTHORIZATION "Authorization"
/* A receiver may quote a secret in part, or with some of its characters escaped. */
#define TELLING_BYTES 6

void headers__free(struct headers *headers)
{
	sentences__free(&headers->lines);
	sentences__free(&headers->secrets);
}

static bool has_control(const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if ((unsigned char)text[i] < ' ' || text[i] == '\x7f')
			return true;
	return false;
}

static bool has_name(const char *line, const char *name)
{
	return strncasecmp(line, name, strlen(name)) == 0 && line[strlen(name)] == ':';
}

int headers__set(struct headers *headers, const char *name, const char *value, bool is_secret,
		 struct error *error)
{
	struct sentences *lines = &headers->lines;

	if (!name[0] || name[strspn(name, NAME_CHARACTERS)])
		return error__set(error, -EINVAL, "a header's name has a space or a sign in it");
	if (text__is_among_in_any_case(name, WORDS("Content-Type", "Content-Encoding",
						   "Content-Length", "Transfer-Encoding")))
		return error__set(error, -EINVAL, "rbloupe sets the header %s itself", name);
	if (!value[0] || has_control(value, strlen(value)))
		return error__set(
			error, -EINVAL,
			"a header's value is empty, or has a line break or the like in it");
	for (size_t i = 0; i < lines->count; i++) {
		if (has_name(lines->lines[i], name)) {
			free(lines->lines[i]);
			lines->lines[i] = lines->lines[--lines->count];
			break;
		}
	}
	sentences__add(lines, "%s: %s", name, value);
	if (is_secret)
		sentences__add(&headers->secrets, "%s", (strchr(value, ' ') ?: value - 1) + 1);
	return 0;
}

static void add_base64(struct buffer *out, const char *text)
{
	size_t size = 2 * strlen(text) + sizeof("====");
	__cleanup(cleanup_free) char *encoded = xcalloc(size, 1);

	b64_ntop((const unsigned char *)text, strlen(text), encoded, size);
	buffer__add(out, encoded);
}

static int refuse(const char *fault, struct error *error)
{
	error__set(error, -EINVAL, "it %s", fault);
	return error__cure(error, "Save one line in UTF-8: TOKEN, USER:PASSWORD, or Bearer TOKEN.");
}

int headers__authorize(struct headers *headers, const char *contents, size_t length,
		       struct error *error)
{
	const char *line =
		contents + (has_name(contents, AUTHORIZATION) ? sizeof(AUTHORIZATION) : 0);
	__cleanup(buffer__free) struct buffer value = { 0 };
	__cleanup(cleanup_free) char *first = NULL;
	const char *rest;

	if (memchr(contents, '\0', length))
		return refuse("is not UTF-8", error);
	if (has_control(contents, length))
		return refuse("has several lines, or a control character", error);
	line += strspn(line, " ");
	first = xstrndup(line, strcspn(line, ": "));
	rest = line + strlen(first);
	if (!line[0])
		return refuse("is empty", error);
	if (*rest == ':') {
		buffer__add(&value, "Basic ");
		add_base64(&value, line);
		sentences__add(&headers->secrets, "%s", rest[1] ? rest + 1 : first);
	} else if (!*rest) {
		buffer__printf(&value, "Bearer %s", line);
	} else if (text__is_among_in_any_case(first, WORDS("Bearer", "Basic", "ApiKey"))) {
		buffer__printf(&value, "%s %s", first, rest + strspn(rest, " "));
	} else {
		return refuse("has several words", error);
	}
	return headers__set(headers, AUTHORIZATION, value.bytes, true, error);
}

bool headers__are_quoted_in(const struct headers *headers, const char *text)
{
	size_t text_length = strlen(text);

	for (size_t i = 0; i < headers->secrets.count; i++) {
		const char *secret = headers->secrets.lines[i];
		size_t length = strlen(secret), telling = MIN(length, TELLING_BYTES);

		for (size_t at = 0; telling && at + telling <= length; at++)
			if (memmem(text, text_length, secret + at, telling))
				return true;
	}
	return false;
}
