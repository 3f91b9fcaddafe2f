#include "report/web/page_json.h"

#include <stdlib.h>
#include <string.h>

#include "util/escape.h"

void page_json__put_text(const char *text, FILE *out)
{
	__cleanup(cleanup_free) char *printable = escape__printable_copy(text, strlen(text));

	fputc('"', out);
	for (const char *at = printable; *at; at++) {
		if (*at == '"' || *at == '\\')
			fputc_unlocked('\\', out);
		/* Without a `<`, nothing can end the element or open a comment in it. */
		if (*at == '<')
			fputs("\\u003C", out);
		else
			fputc_unlocked(*at, out);
	}
	fputc('"', out);
}

void page_json__take_text(char *text, FILE *out)
{
	page_json__put_text(text, out);
	free(text);
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is that of our own objects, whatever the input. */
static void put_value(json_t *value, FILE *out)
{
	const char *key;
	json_t *member;
	size_t index = 0;

	if (json_is_object(value)) {
		fputc('{', out);
		json_object_foreach(value, key, member) {
			fputs(index++ ? "," : "", out);
			page_json__put_text(key, out);
			fputc(':', out);
			put_value(member, out);
		}
		fputc('}', out);
	} else if (json_is_array(value)) {
		fputc('[', out);
		json_array_foreach(value, index, member) {
			fputs(index ? "," : "", out);
			put_value(member, out);
		}
		fputc(']', out);
	} else if (json_is_string(value)) {
		page_json__put_text(json_string_value(value), out);
	} else {
		json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
	}
}

void page_json__take(json_t *value, FILE *out)
{
	put_value(value, out);
	json_decref(value);
}

json_t *page_json__string(char *text)
{
	/* It is checked when it is written. */
	json_t *value = text ? json_string_nocheck(text) : json_null();

	free(text);
	return value;
}
