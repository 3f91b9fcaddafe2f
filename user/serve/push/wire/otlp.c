#include "serve/push/wire/otlp.h"

#include <otlp.pb-c.h>

#include "serve/push/wire/frame_tables.h"

#define NEW(writer, Type, TYPE) NEW_MESSAGE(&(writer)->tables, Otlp__##Type, OTLP__##TYPE##__INIT)

struct otlp_writer {
	const struct push_batch *batch;
	struct frame_tables tables;
	Otlp__Dictionary *dictionary;
	struct number_map stacks, endpoints; /* their places in the dictionary */
};

static Otlp__Value *value_of(struct otlp_writer *writer, const char *text)
{
	Otlp__Value *value = NEW(writer, Value, VALUE);

	value->text = (char *)text;
	return value;
}

static int32_t add_attribute(struct otlp_writer *writer, const char *key, const char *text)
{
	Otlp__Attribute *attribute = NEW(writer, Attribute, ATTRIBUTE);

	attribute->key = frame_tables__string(&writer->tables, key);
	attribute->value = value_of(writer, text);
	ADD(writer->dictionary, attributes, attribute);
	return writer->dictionary->n_attributes - 1;
}

static int32_t endpoint_of(struct otlp_writer *writer, uint32_t endpoint)
{
	const char *name = interner__at(&writer->batch->part->endpoints, endpoint);

	if (!number_map__get(&writer->endpoints, endpoint))
		number_map__set(&writer->endpoints, endpoint,
				add_attribute(writer, ENDPOINT_LABEL, name));
	return number_map__get(&writer->endpoints, endpoint);
}

static int32_t stack_of(struct otlp_writer *writer, uint32_t node)
{
	Otlp__Stack *stack;

	if (number_map__get(&writer->stacks, node))
		return number_map__get(&writer->stacks, node);
	stack = NEW(writer, Stack, STACK);
	RESERVE(&writer->tables, stack->locations, frame_tables__depth(&writer->tables, node));
	for (uint32_t at = node; at; at = writer->batch->part->nodes[at].caller)
		ADD(stack, locations, frame_tables__location(&writer->tables, at));
	number_map__set(&writer->stacks, node, writer->dictionary->n_stacks);
	ADD(writer->dictionary, stacks, stack);
	return writer->dictionary->n_stacks - 1;
}

static Otlp__Sample *sample_of(struct otlp_writer *writer, const struct tally_row *row,
			       uint64_t unit)
{
	Otlp__Sample *sample = NEW(writer, Sample, SAMPLE);

	sample->stack = stack_of(writer, row->key[ROW_NODE]);
	ADD_ONLY(&writer->tables, sample, values, row->count / unit);
	if (row->key[ROW_ENDPOINT]) {
		ADD_ONLY(&writer->tables, sample, attributes,
			 endpoint_of(writer, row->key[ROW_ENDPOINT]));
	}
	return sample;
}

static Otlp__Measure *measure_of(struct otlp_writer *writer, struct value_type type)
{
	Otlp__Measure *measure = NEW(writer, Measure, MEASURE);

	measure->name = frame_tables__string(&writer->tables, type.name);
	measure->unit = frame_tables__string(&writer->tables, type.unit);
	return measure;
}

/* Pyroscope and Parca know a CPU profile by its being a count of samples, with their period. */
static Otlp__Profile *profile_of(struct otlp_writer *writer, struct row_range range)
{
	const struct push_part *part = writer->batch->part;
	const struct profile_type *type = &profile_types[part->rows.rows[range.from].key[ROW_TYPE]];
	bool is_cpu = type->measure == MEASURE_CPU;
	Otlp__Profile *profile = NEW(writer, Profile, PROFILE);

	profile->measure = measure_of(writer, is_cpu ? (struct value_type){ "samples", "count" }
						     : type->value);
	profile->period_measure = measure_of(writer, type->period);
	profile->period = push_part__period(part, type);
	profile->unix_ns = writer->batch->unix_ns;
	profile->duration_ns = part->duration_ns;
	profile->id.len = PROFILE_ID_BYTES;
	protocol__new_id(RESERVE(&writer->tables, profile->id.data, PROFILE_ID_BYTES));
	RESERVE(&writer->tables, profile->samples, range.to - range.from);
	for (size_t i = range.from; i < range.to; i++)
		ADD(profile, samples,
		    sample_of(writer, &part->rows.rows[i], is_cpu ? part->sample_ns : 1));
	return profile;
}

static Otlp__Origin *origin_of(struct otlp_writer *writer, const struct resource *resource)
{
	Otlp__Origin *origin = NEW(writer, Origin, ORIGIN);
	Otlp__Scoped *scoped = NEW(writer, Scoped, SCOPED);

	origin->resource = NEW(writer, Resource, RESOURCE);
	RESERVE(&writer->tables, origin->resource->attributes, resource->count);
	for (size_t i = 0; i < resource->count; i++) {
		Otlp__Pair *pair = NEW(writer, Pair, PAIR);

		pair->key = resource->labels[i].name;
		pair->value = value_of(writer, resource->labels[i].value);
		ADD(origin->resource, attributes, pair);
	}
	scoped->scope = NEW(writer, Scope, SCOPE);
	scoped->scope->name = "rbloupe";
	scoped->scope->version = RBLOUPE_VERSION;
	RESERVE(&writer->tables, scoped->profiles, PROFILE_TYPE_COUNT);
	ADD_ONLY(&writer->tables, origin, scoped, scoped);
	return origin;
}

static void begin_dictionary(struct otlp_writer *writer)
{
	Otlp__Dictionary *dictionary = writer->dictionary = NEW(writer, Dictionary, DICTIONARY);
	size_t rows = writer->batch->rows.to - writer->batch->rows.from;

	ADD_ONLY(&writer->tables, dictionary, mappings, NEW(writer, Empty, EMPTY));
	/* The protocol prefers ids of zeros in this link, but Parca refuses those. */
	ADD_ONLY(&writer->tables, dictionary, links, NEW(writer, Empty, EMPTY));
	RESERVE(&writer->tables, dictionary->stacks, 1 + rows);
	ADD(dictionary, stacks, NEW(writer, Stack, STACK));
	RESERVE(&writer->tables, dictionary->attributes, 2 + rows);
	ADD(dictionary, attributes, NEW(writer, Attribute, ATTRIBUTE));
}

static void add_functions(struct otlp_writer *writer)
{
	struct frame_tables *tables = &writer->tables;

	RESERVE(tables, writer->dictionary->functions, 1 + tables->function_count);
	ADD(writer->dictionary, functions, NEW(writer, Function, FUNCTION));
	for (size_t i = 0; i < tables->function_count; i++) {
		Otlp__Function *function = NEW(writer, Function, FUNCTION);

		function->name = tables->functions[i].name;
		function->file = tables->functions[i].file;
		function->first_line = tables->functions[i].first_line;
		ADD(writer->dictionary, functions, function);
	}
}

static void add_locations(struct otlp_writer *writer)
{
	struct frame_tables *tables = &writer->tables;
	int32_t *frame_type;

	*RESERVE(tables, frame_type, 1) = add_attribute(writer, "profile.frame.type", "ruby");
	RESERVE(tables, writer->dictionary->locations, 1 + tables->location_count);
	ADD(writer->dictionary, locations, NEW(writer, Location, LOCATION));
	for (size_t i = 0; i < tables->location_count; i++) {
		Otlp__Location *location = NEW(writer, Location, LOCATION);
		Otlp__Line *line = NEW(writer, Line, LINE);

		line->function = tables->locations[i].function;
		line->number = tables->locations[i].line;
		ADD_ONLY(tables, location, lines, line);
		location->attributes = frame_type;
		location->n_attributes = 1;
		ADD(writer->dictionary, locations, location);
	}
}

static size_t encode(const struct push_batch *batch, struct buffer *body)
{
	const struct push_part *part = batch->part;
	struct otlp_writer writer = { .batch = batch, .tables.part = part };
	Otlp__Request *request = NEW(&writer, Request, REQUEST);
	const struct resource *last = NULL;
	size_t size;

	begin_dictionary(&writer);
	RESERVE(&writer.tables, request->origins, part->resource_count);
	for (struct row_range rest = batch->rows; rest.from < rest.to;) {
		const struct resource *resource =
			&part->resources[part->rows.rows[rest.from].key[ROW_RESOURCE]];
		struct row_range range = { rest.from, push_part__end_of_profile(part, rest) };
		Otlp__Scoped *scoped;

		if (!last || resource != last)
			ADD(request, origins, origin_of(&writer, resource));
		scoped = request->origins[request->n_origins - 1]->scoped[0];
		ADD(scoped, profiles, profile_of(&writer, range));
		last = resource;
		rest.from = range.to;
	}
	add_functions(&writer);
	add_locations(&writer);
	writer.dictionary->strings = frame_tables__all_strings(&writer.tables);
	writer.dictionary->n_strings = writer.tables.strings.count;
	request->dictionary = writer.dictionary;
	size = protocol__pack(&request->base, batch->is_gzipped, body);
	number_map__free(&writer.stacks);
	number_map__free(&writer.endpoints);
	frame_tables__free(&writer.tables);
	return size;
}

static struct remark read_answer(bool is_success, const struct buffer *body)
{
	ProtobufCMessage *answer = protobuf_c_message_unpack(
		is_success ? &otlp__success__descriptor : &otlp__failure__descriptor, NULL,
		body->length, (const uint8_t *)buffer__string(body));
	const Otlp__Rejection *rejection =
		answer && is_success ? ((Otlp__Success *)answer)->rejection : NULL;
	struct remark remark = { 0 };

	if (rejection)
		remark = (struct remark){ rejection->profiles > 0, xstrdup(rejection->reason) };
	if (answer && !is_success)
		remark.message = xstrdup(((Otlp__Failure *)answer)->reason);
	protobuf_c_message_free_unpacked(answer, NULL);
	return remark;
}

const struct protocol otlp_protocol = {
	.name = "otlp",
	.path = "/v1development/profiles",
	.headers = WORDS("Content-Type: application/x-protobuf"),
	.retried = (const int[]){ 429, 502, 503, 504, 0 },
	.is_otlp = true,
	.encode = encode,
	.read_answer = read_answer,
};
