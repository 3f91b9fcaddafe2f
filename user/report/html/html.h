/* The parts of the HTML report's data. html/data.js describes each, as the page reads it. */
#pragma once

#include <jansson.h>

#include "profile/model.h"

/* A longer table is cut, and says how many rows it lacks. */
#define HTML_ROWS 200

/* Writes JSON that can stand in a script element, with its strings made printable. */
void html_json__put_text(const char *text, FILE *out);
void html_json__take_text(char *text, FILE *out); /* and frees the text */
void html_json__take(json_t *value, FILE *out);	  /* and releases the value */

/* A string, which frees the text; null for NULL. */
json_t *html_json__string(char *text);
/* {rows, leftOut}, which takes the rows. */
json_t *html_json__table(json_t *rows, size_t count_of_all);
/* {name, location} */
json_t *html_json__method(const struct profile *profile, uint64_t method);

/* Every stack and its counts. */
void html_stacks__write(const struct profile *profile, FILE *out);

/* An array: all processes together, and then the busiest containers and processes. */
void html_scopes__write(const struct profile *profile, FILE *out);

/* Sets `exits`, `dispatches`, `invalidations`, `stats` and `compiles` in a scope. */
void html_jit__add(json_t *scope, const struct profile *profile,
		   const struct process_list *processes);
