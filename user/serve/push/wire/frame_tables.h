/* The strings, functions and locations that one request uses, as pprof and OTLP both have them. */
#pragma once

#include "serve/push/wire/push_part.h"

/* Set the part, and zero the rest. Strings count from 0, which is empty, and the others from 1. */
struct frame_tables {
	const struct push_part *part;
	struct interner strings, function_keys;
	struct table_function {
		uint32_t name, file, first_line;
	} * functions;
	size_t function_count, function_capacity;
	struct table_location {
		uint32_t function, line;
	} * locations;
	size_t location_count, location_capacity;
	struct number_map location_of_frame;
	void **blocks;
	size_t block_count, block_capacity;
};

/* It suits __cleanup(). */
void frame_tables__free(struct frame_tables *tables);

uint32_t frame_tables__string(struct frame_tables *tables, const char *text);
/* The location of a node's frame. */
uint32_t frame_tables__location(struct frame_tables *tables, uint32_t node);
size_t frame_tables__depth(const struct frame_tables *tables, uint32_t node);

/* Zeroed memory for the request's messages, which lives as long as the tables. */
void *frame_tables__allocate(struct frame_tables *tables, size_t count, size_t size)
	__attribute__((returns_nonnull));
/* Every string, for a repeated field. */
char **frame_tables__all_strings(struct frame_tables *tables);

/* Gives a repeated field of a message room for so many items. */
#define RESERVE(tables, field, count) \
	((field) = frame_tables__allocate((tables), (count), sizeof(*(field))))
/* Appends to a repeated field that has room. */
#define ADD(message, field, item) ((message)->field[(message)->n_##field++] = (item))
/* Makes this the one item of a repeated field. */
#define ADD_ONLY(tables, message, field, item) \
	(RESERVE(tables, (message)->field, 1), ADD(message, field, item))
/* A message of that type, as its INIT macro makes it. */
#define NEW_MESSAGE(tables, type, ...)                                                         \
	((type *)memcpy(frame_tables__allocate((tables), 1, sizeof(type)), &(type)__VA_ARGS__, \
			sizeof(type)))
