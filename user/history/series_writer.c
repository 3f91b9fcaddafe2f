#include "history/series_writer.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "history/metrics.h"

#define DUMP_FLAGS (JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

/* Replaces the bytes from `start` to `end`. */
struct splice {
	size_t start, end;
	const char *before, *after; /* the entry */
	bool is_own_line;
};

static size_t byte_of(const struct buffer *text, size_t character)
{
	size_t at = 0;

	for (; character && at < text->length; character--)
		while ((text->bytes[++at] & 0xc0) == 0x80)
			continue;
	return at;
}

/* A block of text takes in the line breaks after it. */
static size_t end_of(const struct series *series, const struct series_entry *entry)
{
	size_t end = byte_of(&series->text, entry->end);

	while (end && isspace((unsigned char)series->text.bytes[end - 1]))
		end--;
	return end;
}

static size_t line_start(const char *text, size_t at)
{
	while (at && text[at - 1] != '\n')
		at--;
	return at;
}

/* The comments right above an entry are its own, unless they head the file. */
static size_t start_with_comments(const struct series *series, size_t at)
{
	const char *text = series->text.bytes;
	size_t start = line_start(text, at), above = start;

	while (above) {
		size_t line = line_start(text, above - 1), indent = strspn(text + line, " \t");

		if (text[line + indent] != '#' || indent > series->indent)
			return above;
		above = line;
	}
	return start;
}

/* The comments that are indented under an entry are its own too. */
static size_t end_with_comments(const struct series *series, size_t at)
{
	const char *text = series->text.bytes;
	size_t indent;

	do {
		at += strcspn(text + at, "\n");
		at += text[at] == '\n';
		indent = strspn(text + at, " \t");
	} while (indent > series->indent && text[at + indent] == '#');
	return at;
}

static struct splice place(const struct series *series, history_date date)
{
	size_t at = series->text.length, earlier = 0;

	while (earlier < series->count && series->entries[earlier].date < date)
		earlier++;
	if (earlier < series->count) {
		const struct series_entry *later = &series->entries[earlier];

		at = byte_of(&series->text, later->start);
		if (later->date == date)
			return (struct splice){ at, end_of(series, later), "", "", false };
		if (series->is_flow)
			return (struct splice){ at, at, "", ", ", false };
		at = start_with_comments(series, at);
	} else if (series->is_flow) {
		at = series->count ? end_of(series, &series->entries[earlier - 1])
				   : byte_of(&series->text, series->inside);
		return (struct splice){ at, at, series->count ? ", " : "", "", false };
	} else if (series->count) {
		at = end_with_comments(series, end_of(series, &series->entries[earlier - 1]));
	}
	return (struct splice){ at, at, "", "", true };
}

/* Whether the result has the new entry, and every other as it was. */
static bool reads_right(const struct series *before, const struct series *after, history_date date)
{
	size_t old = 0;
	bool has_new = false;

	for (size_t i = 0; i < after->count; i++) {
		const struct series_entry *entry = &after->entries[i];
		const struct series_entry *same =
			old < before->count && before->entries[old].date == entry->date
				? &before->entries[old++]
				: NULL;

		has_new |= entry->date == date;
		if (entry->date != date && !(same && json_equal(same->metrics, entry->metrics)))
			return false;
	}
	return has_new && old == before->count;
}

/* JSON, but for YAML's "not a number" where rubybench's script, which reads YJIT's, needs one. */
static char *entry_text(const json_t *metrics)
{
	bool is_yjit = json_object_get(metrics, "ratio_in_yjit");
	struct buffer text = { 0 };
	const char *key;
	json_t *value;

	buffer__add(&text, "{");
	json_object_foreach((json_t *)metrics, key, value) {
		json_auto_t *name = json_string_nocheck(key);
		__cleanup(cleanup_free) char *quoted = json_dumps(name, DUMP_FLAGS);
		__cleanup(cleanup_free) char *dumped = json_dumps(value, DUMP_FLAGS);
		bool is_nan = is_yjit && json_is_null(value) && metrics__needs_number(key);

		buffer__printf(&text, "%s%s:%s", text.length > 1 ? "," : "", quoted,
			       is_nan ? ".nan" : dumped);
	}
	buffer__add(&text, "}");
	return buffer__take(&text);
}

int series__with(const struct series *series, history_date date, const json_t *metrics,
		 const char *path, struct buffer *out, struct error *error)
{
	__cleanup(cleanup_free) char *json = entry_text(metrics);
	__cleanup(series__free) struct series result = { 0 };
	const char *text = buffer__string(&series->text);
	const char *newline = strstr(text, "\r\n") ? "\r\n" : "\n";
	struct splice splice = place(series, date);

	buffer__add(out, series->has_mark ? "\xef\xbb\xbf" : "");
	buffer__append(out, text, splice.start);
	if (splice.is_own_line)
		buffer__printf(out, "%s%*s",
			       splice.start && text[splice.start - 1] != '\n' ? newline : "",
			       (int)series->indent, "");
	buffer__printf(out, series->is_flow ? "%s\"%u\": %s%s" : "%s%u: %s%s", splice.before, date,
		       json, splice.is_own_line ? newline : splice.after);
	buffer__append(out, text + splice.end, series->text.length - splice.end);
	if (series__parse(&result, out->bytes, out->length, path, error) == 0 &&
	    reads_right(series, &result, date))
		return 0;
	error__set(error, -EINVAL,
		   "%s is written in a way that the entry for %u cannot be put into", path, date);
	return error__cure(
		error,
		"Start each entry on a line of its own, with no alias to another, and keep the "
		"file "
		"under %d MiB. It has been left as it is.",
		MAX_SERIES_BYTES >> 20);
}
