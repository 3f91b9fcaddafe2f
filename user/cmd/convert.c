/* rbloupe convert: a recording from one encoding to the other. */
#include <string.h>

#include "cmd/command.h"
#include "event/recording_reader.h"
#include "event/recording_writer.h"
#include "util/output_file.h"

static int choose_encoding(const char *path, enum recording_encoding *encoding, struct error *error)
{
	const char *extension = strrchr(path, '.');

	*encoding =
		output_file__is_stdout(path) ? ENCODING_JSON_LINES : recording_encoding__of(path);
	if (*encoding == ENCODING_JSON_LINES || (extension && strcasecmp(extension, ".rbl") == 0))
		return 0;
	error__set(error, ERROR_USAGE, "cannot tell what to convert to from the name %s", path);
	error__cure(error, "End it in .rbl or .jsonl. `rbloupe report` writes the other formats.");
	return ERROR_USAGE;
}

static int convert(const char *from, const char *to, enum recording_encoding encoding,
		   struct error *error)
{
	struct listeners listeners = { 0 };
	struct recording_status status;
	struct recording_writer *writer;
	int result = recording_writer__open(&writer, to, encoding, RECORDING_ATOMIC, error);

	if (result)
		return result;
	listeners__add(&listeners, recording_writer__listener(writer));
	result = recording__read(from, &listeners, &status, error);
	if (result) {
		recording_writer__discard(writer);
		return result;
	}
	recording_status__warn(&status, from);
	return recording_writer__close(writer, error);
}

static int run_convert(void *settings, const struct arguments *arguments, struct error *error)
{
	char *const *paths = arguments->operands;
	enum recording_encoding encoding;

	(void)settings;
	if (arguments->operand_count < 2)
		return error__set(error, ERROR_USAGE, "convert needs two files: IN and OUT");
	if (choose_encoding(paths[1], &encoding, error))
		return ERROR_USAGE;
	if (output_file__is_same(paths[1], paths[0]))
		return error__set(error, ERROR_USAGE, "%s is the recording itself", paths[1]);
	return convert(paths[0], paths[1], encoding, error);
}

static const struct example examples[] = {
	{ "rbloupe convert web.rbl web.jsonl", "One line for each event, to read or edit." },
	{ "rbloupe convert web.rbl - | jq 'select(.event == \"process\")'",
	  "The processes in a recording." },
	{ 0 },
};

const struct command convert_command = {
	.name = "convert",
	.summary = "Convert a recording to JSON Lines, or back",
	.usage = "IN OUT",
	.description =
		"Copies a recording's events without loss. The extension of OUT, .rbl or "
		".jsonl, picks the form to write. As IN, - is stdin; as OUT, it is JSON Lines "
		"on stdout. Every command reads both forms.",
	.examples = examples,
	.max_operands = 2,
	.run = run_convert,
};
