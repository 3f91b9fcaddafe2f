#include "event/recording/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "event/recording/binary_reader.h"
#include "event/recording/block.h"
#include "event/recording/json_reader.h"
#include "util/files/gzip.h"
#include "util/files/privacy.h"

#define UTF8_BOM "\xef\xbb\xbf"
#define RBSPY_MAGIC "rbspy0" /* and a digit, inside gzip */
#define FOREIGN_HEAD_SIZE 4096

static bool starts_with(struct text text, const char *prefix)
{
	return text.length >= strlen(prefix) && memcmp(text.bytes, prefix, strlen(prefix)) == 0;
}

static int refuse_foreign(struct scanner *scanner, struct error *error)
{
	static const struct {
		const char *prefix;
		const char *cure;
	} known[] = {
		{ "\xff\xfe", "It is UTF-16. Save it as UTF-8." },
		{ "\xfe\xff", "It is UTF-16. Save it as UTF-8." },
		{ "\x1f\x8b", "It is compressed with gzip. Unpack it first." },
		{ "\x28\xb5\x2f\xfd", "It is compressed with zstd. Unpack it first." },
		{ "\x89RBL", "It was changed by a copy in text mode. Copy it again as binary." },
		{ "[", "JSON Lines has one event a line and no array; `jq -c '.[]'` converts it." },
		{ "#", "JSON Lines has no comments. Remove that line." },
		{ "//", "JSON Lines has no comments. Remove that line." },
		{ "```", "Remove the Markdown fences around the events." },
		{ "", "Give the .rbl file that `rbloupe record` wrote, or its .jsonl form." },
	};
	struct text head = scanner__peek(scanner, FOREIGN_HEAD_SIZE);
	size_t i = 0;

	if (starts_with(head, RBSPY_MAGIC) ||
	    gzip__starts_with(head.bytes, head.length, RBSPY_MAGIC)) {
		error__set(error, -ENOEXEC, "it is a raw file of rbspy, not an rbloupe recording");
		return error__cure(
			error,
			"Read it with `rbspy report`, or record again with `rbloupe record`.");
	}
	while (!starts_with(head, known[i].prefix))
		i++;
	error__set(error, -ENOEXEC,
		   "it is not an rbloupe recording: it has no .rbl header, and line %" PRIu64
		   " is not a JSON object",
		   scanner->line);
	return error__cure(error, "%s", known[i].cure);
}

static int read_either(struct scanner *scanner, struct error *error)
{
	struct text head = scanner__peek(scanner, RECORDING_MAGIC_SIZE);
	int result;

	if (head.length == 0)
		return error__set(error, -ENODATA, "it is empty");
	if (memcmp(head.bytes, RECORDING_MAGIC, MIN(head.length, RECORDING_MAGIC_SIZE)) == 0)
		return binary_reader__read(scanner, error);
	if (starts_with(head, UTF8_BOM))
		scanner__consume(scanner, strlen(UTF8_BOM));
	result = json_reader__read(scanner, error);
	return result == -ENOEXEC ? refuse_foreign(scanner, error) : result;
}

static const char *why_no_events(const struct recording_status *status)
{
	if (status->damage.count)
		return "it is damaged, and no event in it can be read";
	if (status->cut)
		return "it is cut short before its first whole event";
	if (status->unknown_events.count)
		return "it has no event of a kind that this rbloupe knows";
	return "it has no events";
}

int recording__read_stream(FILE *stream, const char *name, const struct listeners *listeners,
			   struct recording_status *status, struct error *error)
{
	struct scanner scanner = { .stream = stream, .listeners = listeners, .status = status };
	struct error cause = { 0 };
	int result;

	*status = (struct recording_status){ 0 };
	privacy__inherit(fileno(stream));
	result = read_either(&scanner, &cause);
	buffer__free(&scanner.window);
	if (scanner.failure == -EISDIR)
		result = error__set(&cause, -EISDIR, "it is a folder, not a recording");
	else if (scanner.failure)
		return error__system(error, scanner.failure, "cannot read %s", name);
	else if (result == 0 && status->events == 0)
		result = error__set(&cause, -ENODATA, "%s", why_no_events(status));
	if (result) {
		error__set(error, result, "cannot read %s: %s", name, cause.what);
		error__cure(error, "%s", cause.cure);
	}
	return result;
}

int recording__read(const char *path, const struct listeners *listeners,
		    struct recording_status *status, struct error *error)
{
	__cleanup(cleanup_file) FILE *stream = NULL;

	if (strcmp(path, "-") == 0)
		return recording__read_stream(stdin, "stdin", listeners, status, error);
	stream = fopen(path, "re");
	if (!stream)
		return error__system(error, -errno, "cannot read %s", path);
	return recording__read_stream(stream, path, listeners, status, error);
}

int recording__open_seekable(const char *path, FILE **stream, struct error *error)
{
	__cleanup(cleanup_file) FILE *source =
		strcmp(path, "-") == 0 ? fdopen(dup(STDIN_FILENO), "r") : fopen(path, "re");
	char bytes[1 << 16];
	size_t length;

	if (!source)
		return error__system(error, -errno, "cannot read %s", recording__name(path));
	if (ftell(source) == 0) {
		*stream = source;
		source = NULL;
		return 0;
	}
	*stream = tmpfile();
	while (*stream && (length = fread(bytes, 1, sizeof(bytes), source)) &&
	       fwrite(bytes, 1, length, *stream) == length)
		continue;
	if (!*stream || ferror(source) || ferror(*stream) || fseek(*stream, 0, SEEK_SET))
		return error__system(error, -errno, "cannot copy %s to a temporary file",
				     recording__name(path));
	return 0;
}
