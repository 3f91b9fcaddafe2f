#include "serve/push/wire/push_part.h"

#include <stdlib.h>

#include "profile/names.h"

/* The entries that every part starts with. */
enum {
	NO_ENDPOINT,
	OTHER_ENDPOINT,
};
enum {
	OTHER_RESOURCE,
};

/* What the limit on series leaves of one. */
enum fate {
	FATE_KEPT = 1,
	FATE_OTHER_ENDPOINT,
	FATE_OTHER_RESOURCE,
};

struct part_builder {
	struct push_part *part;
	const struct profile *profile;
	const struct resource *given;
	bool is_for_otlp;
	struct interner resource_keys, frame_keys, node_keys;
	struct number_map frames, endpoints; /* by the profile's frame and name, plus one */
	uint32_t *nodes;		     /* by the profile's stack */
};

static uint32_t add_resource(struct part_builder *builder, const struct process *process)
{
	struct push_part *part = builder->part;
	struct resource resource =
		resource__of(builder->profile, process, builder->given, builder->is_for_otlp);
	__cleanup(cleanup_free) char *key = resource__key(&resource);
	uint32_t number = interner__add_string(&builder->resource_keys, key);

	if (number == part->resource_count)
		ARRAY_PUSH(part->resources, part->resource_count, part->resource_capacity,
			   resource);
	else
		resource__free(&resource);
	return number;
}

static uint32_t add_frame(struct part_builder *builder, struct stack_label label)
{
	struct push_part *part = builder->part;
	struct export_frame frame = export_frame__of(builder->profile, label);
	__cleanup(cleanup_free) char *key =
		xasprintf("%s\n%s\n%d %d", frame.name, frame.path, frame.line, frame.first_line);
	uint32_t number = interner__add_string(&builder->frame_keys, key);

	if (number == part->frame_count)
		ARRAY_PUSH(part->frames, part->frame_count, part->frame_capacity, frame);
	else
		export_frame__free(&frame);
	return number;
}

static uint32_t add_node(struct part_builder *builder, struct part_node node)
{
	struct push_part *part = builder->part;
	uint32_t number = interner__add(&builder->node_keys, &node, sizeof(node));

	if (number == part->node_count)
		ARRAY_PUSH(part->nodes, part->node_count, part->node_capacity, node);
	return number;
}

static void add_stacks(struct part_builder *builder)
{
	const struct profile *profile = builder->profile;

	builder->nodes = xcalloc(profile->stack_count, sizeof(*builder->nodes));
	add_node(builder, (struct part_node){ 0, UINT32_MAX });
	for (uint32_t i = ROOT_STACK + 1; i < profile->stack_count; i++) {
		const struct stack *stack = &profile->stacks[i];
		struct stack_label label = { .frame = &profile->frames[stack->frame] };
		uint32_t frame = number_map__get(&builder->frames, stack->frame)
					 ?: 1 + add_frame(builder, label);

		number_map__set(&builder->frames, stack->frame, frame);
		builder->nodes[i] = add_node(
			builder, (struct part_node){ builder->nodes[stack->caller], frame - 1 });
	}
}

static uint32_t node_of(struct part_builder *builder, const struct measure *measure,
			const struct counted *key)
{
	__cleanup(cleanup_free) char *leaf = NULL;
	struct part_node node = { .caller = builder->nodes[key->stack] };

	if (!measure->leaf)
		return node.caller;
	leaf = text__take_printable(xasprintf("[%s]", measure->leaf(builder->profile, key->leaf)));
	node.frame = add_frame(builder, (struct stack_label){ .text = leaf });
	return add_node(builder, node);
}

static uint32_t endpoint_of(struct part_builder *builder, const struct counted *key)
{
	uint32_t name = builder->profile->threads[key->thread].endpoint;
	__cleanup(cleanup_free) char *text = NULL;

	if (name == NO_NAME || resource__leaves_out(builder->given, ENDPOINT_LABEL))
		return NO_ENDPOINT;
	if (!number_map__get(&builder->endpoints, name)) {
		text = resource__fit_value(profile__name(builder->profile, name));
		number_map__set(&builder->endpoints, name,
				1 + interner__add_string(&builder->part->endpoints, text));
	}
	return number_map__get(&builder->endpoints, name) - 1;
}

static void add_rows(struct part_builder *builder, uint32_t resource, uint32_t type,
		     const struct process_list *processes)
{
	__cleanup(measurement__free) struct measurement all =
		measurement__of(profile_types[type].measure, builder->profile, processes);

	if ((all.doubt && !all.scaled) != profile_types[type].is_lower_bound)
		return;
	FOR_EACH_PROCESS(process, processes)
		for (size_t i = 0; i < process->count_count; i++) {
			const struct counted *key = &process->counts[i].key;
			uint64_t amount;

			if (!measure__takes(all.measure, key))
				continue;
			amount = measurement__amount(&all, &process->counts[i]);
			if (key->type == COUNTED_SAMPLES)
				amount *= builder->part->sample_ns;
			TALLY_ADD(&builder->part->rows, amount, resource, type,
				  endpoint_of(builder, key), node_of(builder, all.measure, key));
		}
}

/* The processes of a resource are measured together, since exits are known better of many. */
static void add_processes(struct part_builder *builder)
{
	__cleanup(process_list__free) struct process_list all =
		profile__processes(builder->profile);
	__cleanup(cleanup_free) const struct process **items =
		xcalloc(all.count + 1, sizeof(*items));
	__cleanup(tally__free) struct tally members = { 0 };
	struct process_list group = { items, 0 };

	for (size_t i = 0; i < all.count; i++)
		if (all.items[i]->count_count)
			TALLY_ADD(&members, 1, add_resource(builder, all.items[i]), i);
	tally__merge(&members);
	FOR_EACH_ROW(member, &members) {
		items[group.count++] = all.items[member->key[1]];
		if (member + 1 < members.rows + members.count && member[1].key[0] == member->key[0])
			continue;
		for (uint32_t type = 0; type < PROFILE_TYPE_COUNT; type++)
			if (profile_types[type].measure != MEASURE_WALL || builder->profile->wall)
				add_rows(builder, member->key[0], type, &group);
		group.count = 0;
	}
}

static bool admit(const struct part_builder *builder, struct series_limit *limit,
		  const uint64_t *key, uint32_t endpoint, size_t spare)
{
	__cleanup(cleanup_free) char *name =
		xasprintf("%s%s\n%s", interner__at(&builder->resource_keys, key[ROW_RESOURCE]),
			  profile_types[key[ROW_TYPE]].value.name,
			  interner__at(&builder->part->endpoints, endpoint));

	return series_limit__admit(limit, name, spare);
}

/* Endpoints leave a quarter of the places to resources, and those leave the last to "(other)". */
static enum fate judge(const struct part_builder *builder, struct series_limit *limit,
		       const uint64_t *key)
{
	uint32_t endpoint = key[ROW_ENDPOINT];

	if (admit(builder, limit, key, endpoint,
		  PROFILE_TYPE_COUNT + (endpoint ? limit->most / 4 : 0)))
		return FATE_KEPT;
	return endpoint && admit(builder, limit, key, OTHER_ENDPOINT, PROFILE_TYPE_COUNT)
		       ? FATE_OTHER_ENDPOINT
		       : FATE_OTHER_RESOURCE;
}

static uint64_t series_of(const uint64_t *key)
{
	return (key[ROW_RESOURCE] * PROFILE_TYPE_COUNT + key[ROW_TYPE]) << 32 | key[ROW_ENDPOINT];
}

/* The series of the part, from those of the endpoints with the most CPU time down. */
static struct tally rank_series(const struct push_part *part)
{
	__cleanup(tally__free) struct tally cpu = { 0 };
	struct tally series = { 0 };

	FOR_EACH_ROW(row, &part->rows)
		TALLY_ADD(&series, row->count, row->key[ROW_RESOURCE], row->key[ROW_TYPE],
			  row->key[ROW_ENDPOINT]);
	tally__merge(&series);
	FOR_EACH_ROW(row, &series)
		if (row->key[ROW_TYPE] == PROFILE_TYPE_CPU)
			tally__add(&cpu, *row);
	for (size_t i = 0; i < series.count; i++) {
		struct tally_row of_cpu = series.rows[i];

		of_cpu.key[ROW_TYPE] = PROFILE_TYPE_CPU;
		series.rows[i].count = tally__at(&cpu, &of_cpu);
	}
	tally__rank(&series);
	return series;
}

static void limit_series(const struct part_builder *builder, struct series_limit *limit)
{
	__cleanup(tally__free) struct tally series = rank_series(builder->part);
	__cleanup(number_map__free) struct number_map fates = { 0 };
	struct tally *rows = &builder->part->rows;

	FOR_EACH_ROW(row, &series)
		number_map__set(&fates, series_of(row->key), judge(builder, limit, row->key));
	for (size_t i = 0; rows->rows && i < rows->count; i++) {
		uint64_t *key = rows->rows[i].key;
		enum fate fate = number_map__get(&fates, series_of(key));

		if (fate != FATE_KEPT)
			key[ROW_ENDPOINT] =
				fate == FATE_OTHER_ENDPOINT ? OTHER_ENDPOINT : NO_ENDPOINT;
		if (fate == FATE_OTHER_RESOURCE)
			key[ROW_RESOURCE] = OTHER_RESOURCE;
	}
	tally__merge(rows);
}

struct push_part push_part__of(const struct profile *profile, const struct resource *given,
			       bool is_for_otlp, struct series_limit *limit)
{
	struct push_part part = { .unix_ns = profile->unix_ns,
				  .duration_ns = profile->duration_ns,
				  .sample_ns = NS_PER_S / (profile->rate_hz ?: 1) ?: 1 };
	struct part_builder builder = {
		.part = &part, .profile = profile, .given = given, .is_for_otlp = is_for_otlp
	};

	interner__add_string(&part.endpoints, "");
	interner__add_string(&part.endpoints, OTHER_VALUE);
	add_resource(&builder, NULL);
	add_stacks(&builder);
	add_processes(&builder);
	limit_series(&builder, limit);
	interner__free(&builder.resource_keys);
	interner__free(&builder.frame_keys);
	interner__free(&builder.node_keys);
	number_map__free(&builder.frames);
	number_map__free(&builder.endpoints);
	free(builder.nodes);
	return part;
}

void push_part__free(struct push_part *part)
{
	for (size_t i = 0; i < part->resource_count; i++)
		resource__free(&part->resources[i]);
	for (size_t i = 0; i < part->frame_count; i++)
		export_frame__free(&part->frames[i]);
	free(part->resources);
	free(part->frames);
	free(part->nodes);
	interner__free(&part->endpoints);
	tally__free(&part->rows);
}

size_t push_part__end_of_profile(const struct push_part *part, struct row_range range)
{
	const struct tally_row *rows = part->rows.rows, *first = &rows[range.from];
	size_t end = range.from;

	while (end < range.to && rows[end].key[ROW_RESOURCE] == first->key[ROW_RESOURCE] &&
	       rows[end].key[ROW_TYPE] == first->key[ROW_TYPE])
		end++;
	return end;
}

uint64_t push_part__cpu_samples(const struct push_part *part, struct row_range range)
{
	uint64_t samples = 0;

	for (size_t i = range.from; i < range.to; i++)
		if (part->rows.rows[i].key[ROW_TYPE] == PROFILE_TYPE_CPU)
			samples += part->rows.rows[i].count / part->sample_ns;
	return samples;
}

int64_t push_part__period(const struct push_part *part, const struct profile_type *type)
{
	return measures[type->measure].time_shares ? (int64_t)part->sample_ns : 1;
}
