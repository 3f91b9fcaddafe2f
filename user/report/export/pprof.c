#include "report/export/pprof.h"

#include <math.h>
#include <pprof.pb-c.h>
#include <stdlib.h>

#include "profile/names.h"
#include "profile/tally.h"
#include "report/exports.h"
#include "util/files/gzip.h"

#define MAPPING_ID 1
#define MAX_VALUES 2
/* Pyroscope allows 5,000 series, and makes one of each endpoint in each container and state. */
#define MAX_SCRAPED_ENDPOINTS 50
#define OTHER_ENDPOINTS "(other)"

struct sample_labels {
	Pprof__Label
		items[ARRAY_SIZE(((struct tags *)NULL)->items) + 1]; /* the tags, then the state */
	size_t count;
};

struct pprof {
	const struct profile *profile;
	const struct measure *measure;
	bool for_scraper;
	struct number_map minor_endpoints; /* by name: those that share one label */
	struct stacks *stacks;
	struct gzip *gzip;
	struct interner strings, functions;
	struct interner label_values;
	struct sample_labels *tagged; /* for each of those */
	size_t tagged_count, tagged_capacity;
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

	file->packed = xgrow(file->packed, &file->packed_capacity, size, 1);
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

static void add_label(struct pprof *file, struct sample_labels *own, const char *key,
		      const char *text, uint64_t number)
{
	Pprof__Label *label = &own->items[own->count++];

	pprof__label__init(label);
	label->key = string_of(file, key);
	label->text = text ? string_of(file, text) : 0;
	label->number = as_int64(number);
}

static void find_minor_endpoints(struct pprof *file)
{
	__cleanup(tally__free) struct tally endpoints = { 0 };

	for (size_t i = 0; i < file->stacks->picked_count; i++) {
		const struct picked_count *picked = &file->stacks->picked[i];
		uint32_t name = file->profile->threads[picked->count->key.thread].endpoint;

		if (name != NO_NAME)
			TALLY_ADD(&endpoints, picked->amount, name);
	}
	tally__rank(&endpoints);
	for (size_t i = MAX_SCRAPED_ENDPOINTS; i < endpoints.count; i++)
		number_map__set(&file->minor_endpoints, endpoints.rows[i].key[0], 1);
}

static const char *text_of(const struct pprof *file, const struct counted *key,
			   const struct tag *tag)
{
	uint32_t endpoint = file->profile->threads[key->thread].endpoint;

	return strcmp(tag->key, labels[LABEL_ENDPOINT].name) == 0 &&
			       number_map__get(&file->minor_endpoints, endpoint)
		       ? OTHER_ENDPOINTS
		       : tag->text;
}

static struct sample_labels labels_of(struct pprof *file, const struct counted *key)
{
	__cleanup(tags__free) struct tags tags = { 0 };
	uint32_t values[LABEL_COUNT], number;

	for (size_t i = 0; i < LABEL_COUNT; i++)
		values[i] = labels[i].add_tags ? labels[i].value(key) : 0;
	number = interner__add(&file->label_values, values, sizeof(values));
	if (number == file->tagged_count) {
		tags = tags__of(file->profile, key, file->for_scraper);
		ARRAY_PUSH(file->tagged, file->tagged_count, file->tagged_capacity,
			   (struct sample_labels){ 0 });
	}
	for (const struct tag *tag = tags.items; tag < tags.items + tags.count; tag++)
		add_label(file, &file->tagged[number], tag->key, text_of(file, key, tag),
			  tag->number);
	return file->tagged[number];
}

static const char *state_of(const struct counted *key)
{
	if (key->type == COUNTED_SAMPLES)
		return place_keys[key->kind];
	return count_type__is_wait(key->type) ? "waiting" : NULL;
}

static int64_t samples_as_ns(const struct profile *profile, uint64_t samples)
{
	return llroundl(fminl((long double)samples * NS_PER_S / profile->rate_hz, INT64_MAX));
}

static bool has_time(const struct pprof *file)
{
	return file->measure->time_shares && file->profile->rate_hz;
}

static void put_sample(struct pprof *file, const struct picked_count *picked)
{
	const struct profile *profile = file->profile;
	const struct counted *key = &picked->count->key;
	struct sample_labels own = labels_of(file, key);
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	Pprof__Label *present[ARRAY_SIZE(own.items)];
	int64_t values[MAX_VALUES] = { 0 };

	file->depth = 0;
	add_to_path(file, picked->leaf_key);
	for (uint32_t at = profile__shown(profile, key->stack); at != ROOT_STACK;
	     at = profile->stacks[at].caller)
		add_to_path(file, file->stacks->leaf_keys[profile->stacks[at].frame]);
	add_to_path(file, picked->group_key);
	if (state_of(key))
		add_label(file, &own, "state", state_of(key), 0);
	for (size_t i = 0; i < own.count; i++)
		present[sample.n_labels++] = &own.items[i];
	values[count_type__is_wait(key->type)] = as_int64(picked->amount);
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

static void put_measures(struct pprof *file)
{
	Pprof__Profile header = PPROF__PROFILE__INIT;
	Pprof__Measure count = measure_of(file, file->measure->pprof_type,
					  file->measure->pprof_unit ?: "count"),
		       time;

	/* Parca and Pyroscope make the period's type a part of the profile's, so each needs one. */
	header.period_measure = &count;
	header.period = 1;
	PUT_ONE(file, measures, &count);
	if (has_time(file)) {
		time = measure_of(file, file->measure->name, "nanoseconds");
		PUT_ONE(file, measures, &time);
		header.period_measure = &time;
		header.period = samples_as_ns(file->profile, 1);
	}
	header.unix_ns = as_int64(file->profile->unix_ns);
	header.duration_ns = as_int64(file->profile->duration_ns);
	put(file, &header);
}

static void put_header(struct pprof *file, enum measure_id source)
{
	__cleanup(export_notes__free) struct export_notes notes =
		export_notes__of(file->profile, source);
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;

	string_of(file, "");
	put_measures(file);
	PUT_ONE(file, comments, string_of(file, notes.title));
	for (size_t i = 0; i < notes.remarks.count; i++)
		PUT_ONE(file, comments, string_of(file, notes.remarks.lines[i]));
	/* Unless the mapping says that it has names, pprof looks for a binary to read. */
	mapping.id = MAPPING_ID;
	mapping.file = string_of(file, "ruby");
	mapping.has_functions = mapping.has_files = mapping.has_lines = true;
	PUT_ONE(file, mappings, &mapping);
}

void pprof__write(const struct profile *profile, const struct report_options *options, FILE *out)
{
	struct pprof file = { .profile = profile,
			      .measure = &measures[options->source],
			      .for_scraper = options->for_scraper };

	file.gzip = gzip__open(out);
	file.stacks = stacks__new(profile, options, false);
	file.location_ids = xcalloc(file.stacks->key_count, sizeof(*file.location_ids));
	if (file.for_scraper)
		find_minor_endpoints(&file);
	put_header(&file, options->source);
	for (size_t i = 0; i < file.stacks->picked_count; i++)
		put_sample(&file, &file.stacks->picked[i]);
	gzip__close(file.gzip);

	stacks__free(file.stacks);
	interner__free(&file.strings);
	interner__free(&file.functions);
	interner__free(&file.label_values);
	number_map__free(&file.minor_endpoints);
	free(file.tagged);
	free(file.location_ids);
	free(file.path);
	free(file.packed);
}
