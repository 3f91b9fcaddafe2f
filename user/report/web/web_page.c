#include "report/web/web_page.h"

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
