#include "report/export/speedscope.h"

#include <inttypes.h>
#include <stdlib.h>

#include "report/exports.h"
#include "report/values.h"
#include "util/buffer.h"

#define SCHEMA "https://www.speedscope.app/file-format-schema.json"

struct speedscope {
	const struct profile *profile;
	struct stacks *stacks;
	uint32_t *numbers; /* by key: its place among the frames, plus one */
	uint32_t *keys;	   /* by frame */
	uint32_t frame_count;
	struct buffer path; /* each frame's number with a comma after it */
	uint64_t *weights, total;
	size_t weight_count, weight_capacity;
	FILE *out;
};

/* Releases the value. */
static void put_value(FILE *out, const char *before, json_t *value)
{
	fputs(before, out);
	json_dumpf(value, out, JSON_COMPACT | JSON_ENCODE_ANY);
	json_decref(value);
}

static void enter(void *context, const struct tree_node *node)
{
	struct speedscope *file = context;

	if (!stacks__label(file->stacks, node->key).text)
		return;
	if (!file->numbers[node->key]) {
		file->keys[file->frame_count++] = node->key;
		file->numbers[node->key] = file->frame_count;
	}
	buffer__printf(&file->path, "%" PRIu32 ",", file->numbers[node->key] - 1);
	if (!node->self)
		return;
	fputs(file->weight_count ? ",\n[" : "\n[", file->out);
	fwrite(file->path.bytes, 1, file->path.length - 1, file->out);
	fputc(']', file->out);
	ARRAY_PUSH(file->weights, file->weight_count, file->weight_capacity, node->self);
	file->total += node->self;
}

static void leave(void *context, const struct tree_node *node)
{
	struct speedscope *file = context;
	const char *comma;

	if (!stacks__label(file->stacks, node->key).text)
		return;
	comma = memrchr(file->path.bytes, ',', file->path.length - 1);
	buffer__truncate(&file->path, comma ? (size_t)(comma + 1 - file->path.bytes) : 0);
}

/* The toolbar shows the name, and cuts a long one at both ends. */
static void put_profile(struct speedscope *file, const char *name)
{
	put_value(file->out,
		  "{\"type\":\"sampled\",\"unit\":\"none\",\"name\":", json_string(name));
	fputs(",\"samples\":[", file->out);
	stacks__walk(file->stacks, &(struct tree_visitor){ enter, leave, file });
	fputs("],\n\"weights\":[", file->out);
	for (size_t i = 0; i < file->weight_count; i++)
		fprintf(file->out, "%s%" PRIu64, i ? "," : "", file->weights[i]);
	fprintf(file->out, "],\n\"startValue\":0,\"endValue\":%" PRIu64 "}", file->total);
}

static void put_frames(const struct speedscope *file)
{
	for (size_t i = 0; i < file->frame_count; i++) {
		__cleanup(export_frame__free) struct export_frame frame =
			export_frame__of(file->profile, stacks__label(file->stacks, file->keys[i]));
		json_t *value = json_object();

		PUT(value, "name", json_string(frame.name));
		if (frame.path[0])
			PUT(value, "file", json_string(frame.path));
		if (frame.line)
			PUT(value, "line", json_integer(frame.line));
		put_value(file->out, i ? ",\n" : "\n", value);
	}
}

void speedscope__write(const struct profile *profile, const struct report_options *options,
		       FILE *out)
{
	__cleanup(export_notes__free) struct export_notes notes =
		export_notes__of(profile, options->source);
	struct speedscope file = { .profile = profile, .out = out };
	json_t *lines = json_array();

	file.stacks = stacks__new(profile, options, false);
	file.numbers = xcalloc(file.stacks->key_count, sizeof(*file.numbers));
	file.keys = xcalloc(file.stacks->key_count, sizeof(*file.keys));
	for (size_t i = 0; i < notes.remarks.count; i++)
		json_array_append_new(lines, json_string(notes.remarks.lines[i]));

	fputs("{\"$schema\":\"" SCHEMA "\",\"exporter\":\"rbloupe@" RBLOUPE_VERSION "\"", out);
	put_value(out, ",\n\"name\":", json_string(notes.title));
	put_value(out, ",\n\"notes\":", lines);
	fputs(",\n\"profiles\":[", out);
	put_profile(&file, notes.subject);
	fputs("],\n\"shared\":{\"frames\":[", out);
	put_frames(&file);
	fputs("]}}\n", out);

	stacks__free(file.stacks);
	free(file.numbers);
	free(file.keys);
	free(file.weights);
	buffer__free(&file.path);
}
