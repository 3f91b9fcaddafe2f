/*
 * One name's entries, read from YAML in any of the ways that people and their tools write it. The
 * text is kept too, since people edit these files and their layout and comments must survive.
 */
#pragma once

#include <jansson.h>

#include "history/date.h"
#include "util/buffer.h"
#include "util/error.h"

#define MAX_SERIES_BYTES (32 << 20)

struct series_entry {
	history_date date;
	json_t *metrics;   /* an object */
	size_t line;	   /* from 1 */
	size_t start, end; /* of its key and value in the text, in characters */
};

/* A zeroed struct has no entries. */
struct series {
	struct buffer text;	      /* UTF-8, without a byte-order mark */
	struct series_entry *entries; /* by date */
	size_t count, capacity;
	bool has_mark;
	bool is_flow;  /* the whole file is in braces, as JSON is */
	size_t inside; /* where the first entry of an empty one goes */
	size_t indent;
};

/* `path` is for messages, which give the line too. Free it whatever the result. */
int series__parse(struct series *series, const char *bytes, size_t length, const char *path,
		  struct error *error);
/* It suits __cleanup(). */
void series__free(struct series *series);
