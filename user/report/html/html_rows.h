/* The tables in the HTML report's data, and the methods in their rows. */
#pragma once

#include <jansson.h>

#include "profile/model.h"

/* A longer table is cut, and says how many rows it lacks. */
#define HTML_ROWS 200

/* {rows, leftOut}, which takes the rows. */
json_t *html_rows__table(json_t *rows, size_t count_of_all);
/* {name, location} */
json_t *html_rows__method(const struct profile *profile, uint64_t method);
/* The same, with the frame's own line. */
json_t *html_rows__line(const struct profile *profile, uint64_t frame);
