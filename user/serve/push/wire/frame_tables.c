#include "serve/push/wire/frame_tables.h"

#include <stdlib.h>

void frame_tables__free(struct frame_tables *tables)
{
	for (size_t i = 0; i < tables->block_count; i++)
		free(tables->blocks[i]);
	free(tables->blocks);
	free(tables->functions);
	free(tables->locations);
	interner__free(&tables->strings);
	interner__free(&tables->function_keys);
	number_map__free(&tables->location_of_frame);
}

uint32_t frame_tables__string(struct frame_tables *tables, const char *text)
{
	if (!tables->strings.count)
		interner__add_string(&tables->strings, "");
	return interner__add_string(&tables->strings, text);
}

static uint32_t function_of(struct frame_tables *tables, const struct export_frame *frame)
{
	struct table_function function = { .first_line = frame->first_line };
	uint32_t number;

	function.name = frame_tables__string(tables, frame->name[0] ? frame->name : "[unknown]");
	function.file = frame_tables__string(tables, frame->path);
	number = interner__add(&tables->function_keys, &function, sizeof(function));
	if (number == tables->function_count)
		ARRAY_PUSH(tables->functions, tables->function_count, tables->function_capacity,
			   function);
	return number + 1;
}

uint32_t frame_tables__location(struct frame_tables *tables, uint32_t node)
{
	uint32_t index = tables->part->nodes[node].frame;
	uint32_t known = number_map__get(&tables->location_of_frame, index);
	const struct export_frame *frame = &tables->part->frames[index];

	if (known)
		return known;
	ARRAY_PUSH(tables->locations, tables->location_count, tables->location_capacity,
		   (struct table_location){ function_of(tables, frame), frame->line });
	number_map__set(&tables->location_of_frame, index, tables->location_count);
	return tables->location_count;
}

size_t frame_tables__depth(const struct frame_tables *tables, uint32_t node)
{
	size_t depth = 0;

	for (; node; node = tables->part->nodes[node].caller)
		depth++;
	return depth;
}

void *frame_tables__allocate(struct frame_tables *tables, size_t count, size_t size)
{
	void *block = xcalloc(count ?: 1, size);

	ARRAY_PUSH(tables->blocks, tables->block_count, tables->block_capacity, block);
	return block;
}

char **frame_tables__all_strings(struct frame_tables *tables)
{
	char **strings;

	RESERVE(tables, strings, tables->strings.count);
	for (uint32_t i = 0; i < tables->strings.count; i++)
		strings[i] = (char *)interner__at(&tables->strings, i);
	return strings;
}
