#include "report/web/web_page.h"

#include <stdlib.h>
#include <string.h>

#include "util/escape.h"

/* The policy allows the page's own script and style sheet, and no request or parsing of markup. */
void web_page__begin(const struct web_page *page, FILE *out)
{
	fprintf(out,
		"<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"script-src 'sha256-%s'; style-src 'sha256-%s'; base-uri 'none'; "
		"form-action 'none'; require-trusted-types-for 'script'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<title>%s</title>\n<style>%s</style>\n</head>\n"
		"<body>\n%s<script id=\"data\" type=\"application/json\">",
		page->script_hash, page->style_hash, page->title, page->style, page->body);
}

void web_page__end(const struct web_page *page, FILE *out)
{
	fprintf(out, "</script>\n<script type=\"module\">%s</script>\n</body>\n</html>\n",
		page->script);
}

void web_page__put_text(const char *text, FILE *out)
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

void web_page__take_text(char *text, FILE *out)
{
	web_page__put_text(text, out);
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
			web_page__put_text(key, out);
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
		web_page__put_text(json_string_value(value), out);
	} else {
		json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
	}
}

void web_page__take_json(json_t *value, FILE *out)
{
	put_value(value, out);
	json_decref(value);
}

json_t *web_page__string(char *text)
{
	/* It is checked when it is written. */
	json_t *value = text ? json_string_nocheck(text) : json_null();

	free(text);
	return value;
}
