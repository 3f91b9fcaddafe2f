/* Writes JSON that can stand in a page's script element, with its strings made printable. */
#pragma once

#include <jansson.h>

void page_json__put_text(const char *text, FILE *out);
void page_json__take_text(char *text, FILE *out); /* and frees the text */
void page_json__take(json_t *value, FILE *out);	  /* and releases the value */

/* A string, which frees the text; null for NULL. */
json_t *page_json__string(char *text);
