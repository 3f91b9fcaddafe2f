#include "diagnose/sparse_memory.h"

#include <stdlib.h>
#include <string.h>

void sparse_memory__free(struct sparse_memory *memory)
{
	free(memory->cells);
	free(memory->holes);
	number_map__free(&memory->cell_of_address);
	number_map__free(&memory->hole_of_address);
	*memory = (struct sparse_memory){ 0 };
}

/* A recording must not be able to choose addresses that collide, and this differs by run. */
static uint64_t key_of(uint64_t number)
{
	return (number + (uintptr_t)key_of) * 0xd6e8feb86659fd93ULL;
}

static struct cell *find_cell(const struct sparse_memory *memory, uint64_t address)
{
	uint32_t number = number_map__get(&memory->cell_of_address, key_of(address / CELL_BYTES));

	return number ? &memory->cells[number - 1] : NULL;
}

static struct cell *add_cell(struct sparse_memory *memory, uint64_t address)
{
	if (memory->cell_count == MAX_CELLS) {
		memory->overflowed = true;
		return NULL;
	}
	ARRAY_PUSH(memory->cells, memory->cell_count, memory->cell_capacity,
		   (struct cell){ .address = address - address % CELL_BYTES });
	number_map__set(&memory->cell_of_address, key_of(address / CELL_BYTES), memory->cell_count);
	return &memory->cells[memory->cell_count - 1];
}

void sparse_memory__add(struct sparse_memory *memory, uint64_t address, const void *bytes,
			size_t size)
{
	for (size_t i = 0; i < size; i++, address++) {
		struct cell *cell = find_cell(memory, address) ?: add_cell(memory, address);
		unsigned int at = address % CELL_BYTES;

		if (!cell)
			return;
		if (bytes && !(cell->known >> at & 1))
			((uint8_t *)&cell->value)[at] = ((const uint8_t *)bytes)[i];
		cell->known |= 1U << at;
	}
}

bool sparse_memory__has_hole(const struct sparse_memory *memory, uint64_t address)
{
	return number_map__get(&memory->hole_of_address, key_of(address));
}

void sparse_memory__add_hole(struct sparse_memory *memory, uint64_t address)
{
	if (sparse_memory__has_hole(memory, address))
		return;
	if (memory->hole_count == MAX_CELLS) {
		memory->overflowed = true;
		return;
	}
	ARRAY_PUSH(memory->holes, memory->hole_count, memory->hole_capacity, address);
	number_map__set(&memory->hole_of_address, key_of(address), 1);
}

bool sparse_memory__read(const struct sparse_memory *memory, uint64_t address, void *to,
			 size_t size)
{
	for (size_t done = 0, length; done < size; done += length) {
		const struct cell *cell = find_cell(memory, address + done);
		size_t at = (address + done) % CELL_BYTES;
		uint8_t mask;

		length = size - done < CELL_BYTES - at ? size - done : CELL_BYTES - at;
		mask = ((1U << length) - 1) << at;
		if (!cell || (cell->known & mask) != mask)
			return false;
		memcpy((uint8_t *)to + done, (uint8_t *)&cell->value + at, length);
	}
	return true;
}
