/* rbloupe convert: a recording from one encoding to the other. */
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "event/recording/merge/merge.h"
#include "event/recording/reader.h"
#include "event/recording/writer.h"
#include "util/files/output_file.h"

static int choose_encoding(const char *path, enum recording_encoding *encoding, struct error *error)
{
	*encoding =
		output_file__is_stdout(path) ? ENCODING_JSON_LINES : recording_encoding__of(path);
	if (*encoding == ENCODING_JSON_LINES || strcasecmp(strrchr(path, '.') ?: "", ".rbl") == 0)
		return 0;
	error__set(error, ERROR_USAGE, "cannot tell what to convert to from the name %s", path);
	return error__cure(error,
			   "End it in .rbl or .jsonl. `rbloupe report` writes the other formats.");
}

static int play(const struct recording_list *list, const struct listeners *listeners,
		struct error *error)
{
	__cleanup(merge_inputs__free) struct merge_inputs merged = { 0 };
	struct recording_status status;
	int result;

	if (list->count > 1)
		return merge_inputs__read(&merged, list, NULL, error)
			       ?: merge__play(merged.items, merged.count, listeners, error);
	result = recording__read(list->items[0].path, listeners, &status, error);
	if (result == 0)
		recording_status__warn(&status, list->items[0].path);
	return result;
}

static int convert(const struct recording_list *from, const char *to,
		   enum recording_encoding encoding, struct error *error)
{
	struct recording_writer *writer;
	int result = recording_writer__open(&writer, to, encoding, RECORDING_ATOMIC, error);

	if (result)
		return result;
	result = play(from, ONLY(recording_writer__listener(writer)), error);
	if (result) {
		recording_writer__discard(writer);
		return result;
	}
	return recording_writer__close(writer, error);
}

static int run_convert(void *settings, const struct arguments *arguments, struct error *error)
{
	__cleanup(recording_list__free) struct recording_list list = { 0 };
	size_t count = arguments->operand_count;
	enum recording_encoding encoding;
	const char *to;
	int result = 0;

	(void)settings;
	if (count < 2)
		return error__set(error, ERROR_USAGE, "convert needs two files: IN and OUT");
	to = arguments->operands[count - 1];
	if (choose_encoding(to, &encoding, error))
		return ERROR_USAGE;
	/* `convert *.rbl` would otherwise write over the last of them. */
	if (count > 2 && !output_file__is_stdout(to) && access(to, F_OK) == 0) {
		error__set(error, ERROR_USAGE, "%s exists, and a merge does not replace a file",
			   to);
		return error__cure(error, "End the command with a new name for the merge.");
	}
	for (size_t i = 0; result == 0 && i + 1 < count; i++)
		result = recording_list__add_or_fail(&list, arguments->operands[i], error);
	for (size_t i = 0; i < list.count; i++)
		if (output_file__is_same(to, list.items[i].path))
			return error__set(error, ERROR_USAGE, "%s is the recording itself", to);
	return result ?: convert(&list, to, encoding, error);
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
	.usage = "IN... OUT",
	.description =
		"Copies a recording's events without loss. The extension of OUT, .rbl or "
		".jsonl, picks the form to write. As IN, - is stdin; as OUT, it is JSON Lines "
		"on stdout. Every command reads both forms. Several recordings, or a folder of "
		"them, are merged into one, as by `report`.",
	.examples = examples,
	.max_operands = SIZE_MAX,
	.run = run_convert,
};
