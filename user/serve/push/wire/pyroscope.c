#include "serve/push/wire/pyroscope.h"

#include <pprof.pb-c.h>
#include <pyroscope.pb-c.h>

#include "serve/push/wire/frame_tables.h"

#define NEW(tables, Type, TYPE) NEW_MESSAGE(tables, Pprof__##Type, PPROF__##TYPE##__INIT)
#define MAPPING_ID 1
/* Those that are not the resource's. */
#define OWN_LABELS 2

static Pprof__Sample *sample_of(struct frame_tables *tables, const struct tally_row *row)
{
	Pprof__Sample *sample = NEW(tables, Sample, SAMPLE);
	Pprof__Label *label;

	RESERVE(tables, sample->locations, frame_tables__depth(tables, row->key[ROW_NODE]));
	for (uint32_t at = row->key[ROW_NODE]; at; at = tables->part->nodes[at].caller)
		ADD(sample, locations, frame_tables__location(tables, at));
	ADD_ONLY(tables, sample, values, row->count);
	if (!row->key[ROW_ENDPOINT])
		return sample;
	label = NEW(tables, Label, LABEL);
	label->key = frame_tables__string(tables, ENDPOINT_LABEL);
	label->text = frame_tables__string(
		tables, interner__at(&tables->part->endpoints, row->key[ROW_ENDPOINT]));
	ADD_ONLY(tables, sample, labels, label);
	return sample;
}

static Pprof__Measure *measure_of(struct frame_tables *tables, struct value_type type)
{
	Pprof__Measure *measure = NEW(tables, Measure, MEASURE);

	measure->name = frame_tables__string(tables, type.name);
	measure->unit = frame_tables__string(tables, type.unit);
	return measure;
}

static void add_tables(struct frame_tables *tables, Pprof__Profile *profile)
{
	Pprof__Mapping *mapping = NEW(tables, Mapping, MAPPING);

	/* Unless the mapping says that it has names, Pyroscope tries to find some. */
	mapping->id = MAPPING_ID;
	mapping->file = frame_tables__string(tables, "ruby");
	mapping->has_functions = mapping->has_files = mapping->has_lines = true;
	ADD_ONLY(tables, profile, mappings, mapping);
	RESERVE(tables, profile->functions, tables->function_count);
	for (size_t i = 0; i < tables->function_count; i++) {
		Pprof__Function *function =
			ADD(profile, functions, NEW(tables, Function, FUNCTION));

		function->id = i + 1;
		function->name = tables->functions[i].name;
		function->file = tables->functions[i].file;
		function->first_line = tables->functions[i].first_line;
	}
	RESERVE(tables, profile->locations, tables->location_count);
	for (size_t i = 0; i < tables->location_count; i++) {
		Pprof__Location *location =
			ADD(profile, locations, NEW(tables, Location, LOCATION));
		Pprof__Line *line = NEW(tables, Line, LINE);

		location->id = i + 1;
		location->mapping = MAPPING_ID;
		line->function = tables->locations[i].function;
		line->number = tables->locations[i].line;
		ADD_ONLY(tables, location, lines, line);
	}
	profile->strings = frame_tables__all_strings(tables);
	profile->n_strings = tables->strings.count;
}

static Pprof__Profile *profile_of(struct frame_tables *tables, const struct push_batch *batch,
				  const struct profile_type *type)
{
	Pprof__Profile *profile = NEW(tables, Profile, PROFILE);

	ADD_ONLY(tables, profile, measures, measure_of(tables, type->value));
	profile->period_measure = measure_of(tables, type->period);
	profile->period = push_part__period(batch->part, type);
	profile->unix_ns = batch->unix_ns;
	profile->duration_ns = batch->part->duration_ns;
	RESERVE(tables, profile->samples, batch->rows.to - batch->rows.from);
	for (size_t i = batch->rows.from; i < batch->rows.to; i++)
		ADD(profile, samples, sample_of(tables, &batch->part->rows.rows[i]));
	add_tables(tables, profile);
	return profile;
}

static void add_label(struct frame_tables *tables, Pyroscope__Series *series, const char *name,
		      const char *value)
{
	Pyroscope__Label *label = NEW_MESSAGE(tables, Pyroscope__Label, PYROSCOPE__LABEL__INIT);

	label->name = (char *)name;
	label->value = (char *)value;
	ADD(series, labels, label);
}

static struct words new_uuid(void)
{
	struct words uuid = { 0 };
	uint8_t id[PROFILE_ID_BYTES];
	char *at = uuid.text;

	protocol__new_id(id);
	for (size_t i = 0; i < sizeof(id); i++)
		at += sprintf(at, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", id[i]);
	return uuid;
}

static size_t encode(const struct push_batch *batch, struct buffer *body)
{
	__cleanup(frame_tables__free) struct frame_tables tables = { .part = batch->part };
	__cleanup(buffer__free) struct buffer pprof = { 0 };
	const uint64_t *key = batch->part->rows.rows[batch->rows.from].key;
	const struct resource *resource = &batch->part->resources[key[ROW_RESOURCE]];
	const struct profile_type *type = &profile_types[key[ROW_TYPE]];
	size_t size = protocol__pack(&profile_of(&tables, batch, type)->base, true, &pprof);
	Pyroscope__Request request = PYROSCOPE__REQUEST__INIT;
	Pyroscope__Series series = PYROSCOPE__SERIES__INIT;
	Pyroscope__File file = PYROSCOPE__FILE__INIT;
	struct words uuid = new_uuid();

	RESERVE(&tables, series.labels, OWN_LABELS + resource->count);
	add_label(&tables, &series, "__name__", type->name);
	/* Or Pyroscope takes allocations for running totals, and subtracts the last. */
	add_label(&tables, &series, "__delta__", "false");
	for (size_t i = 0; i < resource->count; i++)
		add_label(&tables, &series, resource->labels[i].plain_name,
			  resource->labels[i].value);
	file.pprof = (ProtobufCBinaryData){ pprof.length, (uint8_t *)pprof.bytes };
	file.uuid = uuid.text;
	ADD_ONLY(&tables, &series, files, &file);
	ADD_ONLY(&tables, &request, series, &series);
	protocol__pack(&request.base, false, body);
	return size;
}

const struct protocol pyroscope_protocol = {
	.name = "pyroscope",
	.path = "/push.v1.PusherService/Push",
	.headers = WORDS("Content-Type: application/proto", "Connect-Protocol-Version: 1"),
	/* Those of the Connect codes after which Grafana's own agent tries again. */
	.retried = (const int[]){ 408, 409, 429, 500, 502, 503, 504, 0 },
	.takes_one_profile = true,
	.encode = encode,
};
