/* Puts one entry into the text of a series, and leaves the rest as it was written. */
#pragma once

#include "history/series.h"

/* Appends the file as it is with this entry added or replaced, having checked that it reads so. */
int series__with(const struct series *series, history_date date, const json_t *metrics,
		 const char *path, struct buffer *out, struct error *error);
