/* Writes a page that is one file: its markup, style sheet and script, and its data as JSON. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "util/embed.h"

/* What esbuild has made of a file under user/. The Makefile puts its SHA-256 beside it. */
#define BUNDLED(path) RBLOUPE_GENERATED "/web/" path

struct web_page {
	const char *title, *body;
	const char *style, *style_hash;
	const char *script, *script_hash;
};

/* Defines the page `name`, from the body.html, style.css and main.js of a folder under user/. */
#define WEB_PAGE(name, title, folder)                                  \
	EMBED(name##_body, "user/" folder "/body.html");               \
	EMBED(name##_style, BUNDLED(folder "/style.css"));             \
	EMBED(name##_style_hash, BUNDLED(folder "/style.css.sha256")); \
	EMBED(name##_script, BUNDLED(folder "/main.js"));              \
	EMBED(name##_script_hash, BUNDLED(folder "/main.js.sha256"));  \
	static const struct web_page name = {                          \
		(title),	   name##_body,	  name##_style,        \
		name##_style_hash, name##_script, name##_script_hash   \
	}

/* Between these two, the caller writes one JSON value. */
void web_page__begin(const struct web_page *page, FILE *out);
void web_page__end(const struct web_page *page, FILE *out);

/* These write JSON that can stand in a script element, with its strings made printable. */
void web_page__put_text(const char *text, FILE *out);
void web_page__take_text(char *text, FILE *out);    /* and frees the text */
void web_page__take_json(json_t *value, FILE *out); /* and releases the value */

/* A string, which frees the text; null for NULL. */
json_t *web_page__string(char *text);
