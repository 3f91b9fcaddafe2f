/*
 * The `pprof` format: a gzipped protocol buffer with a labelled sample for each count. Messages
 * that follow each other merge, so the profile is written in small parts and never held whole.
 */
#include <math.h>
#include <pprof.pb-c.h>
#include <stdlib.h>

#include "report/export/thread_labels.h"
#include "report/exports.h"
#include "report/formats.h"
#include "util/files/gzip.h"

#define MAPPING_ID 1
#define MAX_VALUES 2

struct sample_labels {
	Pprof__Label items[MAX_THREAD_LABELS + 1]; /* the thread's, then the state */
	size_t count;
};

struct pprof {
	const struct profile *profile;
	const struct report_options *options;
	struct stacks *stacks;
	struct gzip *gzip;
	struct interner strings, functions;
	struct sample_labels *labels; /* by thread; empty until its first sample */
	/* By key; 0 until it is written. Parca takes only ids that go 1, 2, 3 through the file. */
	uint32_t *location_ids, location_count;
	uint64_t *path;
	size_t depth, path_capacity;
	uint8_t *packed;
	size_t packed_capacity;
};

static void put(struct pprof *file, const Pprof__Profile *part)
{
	size_t size = pprof__profile__get_packed_size(part);

	if (size > file->packed_capacity) {
		file->packed = xreallocarray(file->packed, size, 2);
		file->packed_capacity = 2 * size;
	}
	gzip__write(file->gzip, file->packed, pprof__profile__pack(part, file->packed));
}

/* Writes a part that holds one item of a repeated field. */
#define PUT_ONE(file, field, item)                          \
	do {                                                \
		Pprof__Profile part = PPROF__PROFILE__INIT; \
		__auto_type one = (item);                   \
                                                            \
		part.n_##field = 1;                         \
		part.field = &one;                          \
		put((file), &part);                         \
	} while (0)

static int64_t string_of(struct pprof *file, const char *printable)
{
	size_t known = file->strings.count;
	uint32_t number = interner__add_string(&file->strings, printable);

	if (number == known)
		PUT_ONE(file, strings, (char *)printable);
	return number;
}

static uint64_t function_of(struct pprof *file, const struct export_frame *frame)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;
	size_t known = file->functions.count;

	function.name = string_of(file, frame->name);
	function.file = string_of(file, frame->path);
	function.first_line = frame->first_line;
	function.id =
		1 + interner__add(&file->functions,
				  (int64_t[]){ function.name, function.file, function.first_line },
				  3 * sizeof(int64_t));
	if (function.id > known)
		PUT_ONE(file, functions, &function);
	return function.id;
}

static void put_location(struct pprof *file, uint64_t id, struct stack_label label)
{
	__cleanup(export_frame__free) struct export_frame frame =
		export_frame__of(file->profile, label);
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Line line = PPROF__LINE__INIT, *lines = &line;

	line.function = function_of(file, &frame);
	line.number = frame.line;
	location.id = id;
	location.mapping = MAPPING_ID;
	location.n_lines = 1;
	location.lines = &lines;
	PUT_ONE(file, locations, &location);
}

static void add_to_path(struct pprof *file, uint32_t key)
{
	struct stack_label label = stacks__label(file->stacks, key);

	if (!label.text)
		return;
	if (!file->location_ids[key]) {
		file->location_ids[key] = ++file->location_count;
		put_location(file, file->location_count, label);
	}
	ARRAY_PUSH(file->path, file->depth, file->path_capacity, file->location_ids[key]);
}

static int64_t as_int64(uint64_t number)
{
	return number > INT64_MAX ? INT64_MAX : (int64_t)number;
}

static void add_label(struct pprof *file, struct sample_labels *labels, const char *key,
		      const char *text, uint64_t number)
{
	Pprof__Label *label = &labels->items[labels->count++];

	pprof__label__init(label);
	label->key = string_of(file, key);
	label->text = text ? string_of(file, text) : 0;
	label->number = as_int64(number);
}

static struct sample_labels labels_of(struct pprof *file, uint32_t thread)
{
	__cleanup(thread_labels__free) struct thread_labels own = { 0 };

	if (!file->labels[thread].count)
		own = thread_labels__of(file->profile, &file->profile->threads[thread],
					file->options);
	for (size_t i = 0; i < own.count; i++)
		add_label(file, &file->labels[thread], own.items[i].key, own.items[i].text,
			  own.items[i].number);
	return file->labels[thread];
}

static const char *state_of(const struct count_key *key)
{
#define PLACE_KEY(name, number, text) [number] = (text),
	static const char *const places[PLACE_COUNT] = { PLACES(PLACE_KEY) };
#undef PLACE_KEY

	if (key->type == COUNTED_SAMPLES)
		return places[key->kind];
	return key->type == COUNTED_WAITS ? "waiting" : NULL;
}

static int64_t samples_as_ns(const struct profile *profile, uint64_t samples)
{
	return llroundl(fminl((long double)samples * NS_PER_S / profile->rate_hz, INT64_MAX));
}

static bool has_time(const struct pprof *file)
{
	return file->options->source != MEASURE_SIDE_EXITS && file->profile->rate_hz;
}

static void put_sample(void *context, const struct picked_count *picked)
{
	struct pprof *file = context;
	const struct profile *profile = file->profile;
	const struct count_key *key = &picked->count->key;
	struct sample_labels labels = labels_of(file, key->thread);
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	Pprof__Label *present[ARRAY_SIZE(labels.items)];
	int64_t values[MAX_VALUES] = { 0 };

	file->depth = 0;
	add_to_path(file, picked->insn_key);
	for (uint32_t at = key->stack; at != ROOT_STACK; at = profile->stacks[at].caller)
		add_to_path(file, stacks__frame_key(file->stacks, profile->stacks[at].frame));
	add_to_path(file, picked->group_key);
	if (state_of(key))
		add_label(file, &labels, "state", state_of(key), 0);
	for (size_t i = 0; i < labels.count; i++)
		present[sample.n_labels++] = &labels.items[i];
	values[key->type == COUNTED_WAITS] = as_int64(picked->amount);
	if (key->type == COUNTED_SAMPLES && has_time(file))
		values[1] = samples_as_ns(profile, picked->amount);
	sample.n_locations = file->depth;
	sample.locations = file->path;
	sample.n_values = 1 + has_time(file);
	sample.values = values;
	sample.labels = present;
	PUT_ONE(file, samples, &sample);
}

static Pprof__Measure measure_of(struct pprof *file, const char *name, const char *unit)
{
	Pprof__Measure measure = PPROF__MEASURE__INIT;

	measure.name = string_of(file, name);
	measure.unit = string_of(file, unit);
	return measure;
}

/* Waits are kept in nanoseconds, so beside wall-clock time the samples are only those on a CPU. */
static void put_measures(struct pprof *file)
{
	static const char *const counts[MEASURE_COUNT] = {
		[MEASURE_CPU] = "samples",
		[MEASURE_WALL] = "cpu_samples",
		[MEASURE_SIDE_EXITS] = "exits",
	};
	Pprof__Profile header = PPROF__PROFILE__INIT;
	enum measure_id source = file->options->source;
	Pprof__Measure count = measure_of(file, counts[source], "count"), time;

	/* Parca and Pyroscope make the period's type a part of the profile's, so each needs one. */
	header.period_measure = &count;
	header.period = 1;
	PUT_ONE(file, measures, &count);
	if (has_time(file)) {
		time = measure_of(file, report_source_names[source], "nanoseconds");
		PUT_ONE(file, measures, &time);
		header.period_measure = &time;
		header.period = samples_as_ns(file->profile, 1);
	}
	header.unix_ns = as_int64(file->profile->unix_ns);
	header.duration_ns = as_int64(file->profile->duration_ns);
	put(file, &header);
}

static void put_header(struct pprof *file)
{
	__cleanup(export_notes__free) struct export_notes notes =
		export_notes__of(file->profile, file->options->source);
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;

	string_of(file, "");
	put_measures(file);
	PUT_ONE(file, comments, string_of(file, notes.title));
	for (size_t i = 0; i < notes.count; i++)
		PUT_ONE(file, comments, string_of(file, notes.lines[i]));
	/* Without a mapping that has its names already, pprof looks for a binary to get them from.
	 */
	mapping.id = MAPPING_ID;
	mapping.file = string_of(file, "ruby");
	mapping.has_functions = mapping.has_files = mapping.has_lines = true;
	PUT_ONE(file, mappings, &mapping);
}

void pprof__write(const struct profile *profile, const struct report_options *options, FILE *out)
{
	struct pprof file = { .profile = profile, .options = options };

	file.gzip = gzip__open(out);
	file.stacks = stacks__new(profile, options, false);
	file.location_ids = xcalloc(stacks__key_count(file.stacks), sizeof(*file.location_ids));
	file.labels = xcalloc(profile->thread_count, sizeof(*file.labels));
	put_header(&file);
	stacks__each_count(file.stacks, put_sample, &file);
	gzip__close(file.gzip);

	stacks__free(file.stacks);
	interner__free(&file.strings);
	interner__free(&file.functions);
	free(file.labels);
	free(file.location_ids);
	free(file.path);
	free(file.packed);
}
