/* Turns bytes from a traced process into text that stays text wherever it is shown. */
#pragma once

#include "util/buffer.h"

/*
 * Appends valid UTF-8 that is safe on a terminal and takes one line. Control characters, line
 * separators and the marks that reorder text become \n, \t, \r, \x1B or \u202E, and each byte
 * that is not UTF-8 becomes \xFF. A backslash stays as it is, so escaping twice changes nothing.
 */
void escape__printable(struct buffer *out, const char *bytes, size_t length);

/* As escape__printable, into a new string that the caller frees. */
char *escape__printable_copy(const char *bytes, size_t length) __attribute__((returns_nonnull));

/* Escapes only NUL and the bytes that are not UTF-8, for formats that quote the rest. */
void escape__utf8(struct buffer *out, const char *bytes, size_t length);

/* Appends printable text that suits an XML or HTML element, or an attribute in either quotes. */
void escape__xml(struct buffer *out, const char *bytes, size_t length);

/* Appends a YAML string with its double quotes. Bytes that are not UTF-8 load as \xFF. */
void escape__yaml(struct buffer *out, const char *bytes, size_t length);

/* The length of the UTF-8 character at `bytes`, which goes to `code`; 0 if it is not valid. */
size_t utf8__decode(const char *bytes, size_t length, uint32_t *code);

/* The columns that a character takes in a fixed-width font, whatever the locale. */
size_t utf8__columns(uint32_t code);
