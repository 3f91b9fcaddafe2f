/* The headers that a user adds to each request. Their values are secret: no error quotes one. */
#pragma once

#include "util/error.h"
#include "util/text.h"

/* Lines of "Name: value", and what in them must never be shown. A zeroed struct is empty. */
struct headers {
	struct sentences lines, secrets;
};

/* It suits __cleanup(). */
void headers__free(struct headers *headers);

/* Replaces one of the same name. */
int headers__set(struct headers *headers, const char *name, const char *value, bool is_secret,
		 struct error *error);

/* Sets Authorization from a file's contents: "TOKEN", "USER:PASSWORD" or "Bearer TOKEN". */
int headers__authorize(struct headers *headers, const char *contents, size_t length,
		       struct error *error);

/* Whether a text that a receiver has sent back repeats a secret, or a good part of one. */
bool headers__are_quoted_in(const struct headers *headers, const char *text);
