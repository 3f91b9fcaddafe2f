/* Numbers, dates and lines as people read them. None of it depends on the locale or time zone. */
#pragma once

#include "util/buffer.h"

#define PAGE_COLUMNS 100
#define ELLIPSIS "..."
#define DIGITS "0123456789"

/* A list of words that ends in NULL. */
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* A short string that needs no freeing: `number(n).text` lives until the end of its statement. */
struct words {
	char text[64];
};

/* Cut if it is too long. */
struct words words__format(const char *format, ...) __printf(1, 2);
/* "1,234,567" */
struct words words__number(uint64_t number);
/* "1 sample", "1,200 samples" */
struct words words__count(uint64_t number, const char *one, const char *many);
/* "12.5%" with one decimal. Only nothing is "0.0%", only all is "100.0%"; "n/a" of no whole. */
struct words words__percent(double part, double whole, int decimals);
/* "1,100 to 1,300" */
struct words words__range(struct words low, struct words high);
/* "10.0 s", "0.094 s" */
struct words words__seconds(uint64_t ns);
/* "640 KiB" or "212.4 MiB" */
struct words words__bytes(double bytes);
/* "2026-12-25T10:00:00Z" */
struct words words__date(uint64_t unix_ns);

/* Returns a printable copy, and frees `raw`. */
char *text__take_printable(char *raw);
/* Whether the text is one of the words, which end with NULL. */
bool text__is_among(const char *text, const char *const *words);
bool text__is_among_in_any_case(const char *text, const char *const *words);
/* What follows the prefix, or NULL if the text does not start with it. */
const char *text__after(const char *text, const char *prefix);

/* Escapes the text, and prints it with a newline. */
void text__line(FILE *out, const char *format, ...) __printf(2, 3);
/* As text__line, in a column after "  name:". */
void text__field(FILE *out, const char *name, const char *format, ...) __printf(3, 4);
/* As text__line, broken between words to fit the page. Later lines are indented further. */
void text__wrapped(FILE *out, int indent, const char *format, ...) __printf(3, 4);

/* Whole sentences, which it owns. A zeroed struct is empty. */
struct sentences {
	char **lines;
	size_t count, capacity;
};

void sentences__add(struct sentences *sentences, const char *format, ...) __printf(2, 3);
/* It suits __cleanup(). */
void sentences__free(struct sentences *sentences);

/* The rest take printable text. */
size_t text__columns(const char *text);
/* The length in bytes of the longest start of the text that fits in so many columns. */
size_t text__fitting(const char *text, size_t columns);
