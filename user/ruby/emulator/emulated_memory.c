#include "ruby/emulator/emulated_memory.h"

#include <stdlib.h>
#include <string.h>

/* A variable's number is in the first half of a slot of its own, and fits in 31 bits. */
#define SLOTS_START 0x20000000ULL
#define SLOT_BYTES 0x4000ULL
#define SLOT_COUNT 0x18000ULL
#define MAX_VARIABLES 8192
#define MAX_POINTED_BYTES 1024

#define SCRATCH_START (1ULL << 40)
#define HEAP_BYTES (192ULL << 10)
#define SCRATCH_BYTES (256ULL << 10)
#define IMPORTS_START (1ULL << 41)
#define ALIGNMENT 16ULL

void emulated_memory__init(struct emulated_memory *memory, const struct image *image, uint64_t seed)
{
	const Elf64_Shdr *data = elf_file__section_named(image->file, ".data");

	*memory = (struct emulated_memory){ .image = image,
					    .seed = seed,
					    .data_start = data ? data->sh_addr : SLOTS_START,
					    .scratch = xcalloc(SCRATCH_BYTES, 1) };
}

void emulated_memory__free(struct emulated_memory *memory)
{
	number_map__free(&memory->by_location);
	number_map__free(&memory->by_slot);
	number_map__free(&memory->imports);
	free(memory->variables);
	free(memory->scratch);
}

uint64_t emulated_memory__stack_top(void)
{
	return SCRATCH_START + SCRATCH_BYTES - ALIGNMENT;
}

uint64_t emulated_memory__thread_locals(void)
{
	return SCRATCH_START + HEAP_BYTES;
}

static uint64_t key_of(struct location location)
{
	return location.address << 24 | location.offset << 8 | location.size << 1 |
	       location.indirect;
}

const struct variable *emulated_memory__at(const struct emulated_memory *memory,
					   struct location location)
{
	uint32_t number = number_map__get(&memory->by_location, key_of(location));

	return number ? &memory->variables[number - 1] : NULL;
}

static const struct variable *owner_of_slot(const struct emulated_memory *memory, uint64_t value)
{
	uint32_t number = number_map__get(&memory->by_slot, value / SLOT_BYTES);

	return number ? &memory->variables[number - 1] : NULL;
}

const struct variable *emulated_memory__holder(const struct emulated_memory *memory, uint64_t value)
{
	const struct variable *variable = owner_of_slot(memory, value);

	return variable && variable->value == value ? variable : NULL;
}

static void add_variable(struct emulated_memory *memory, struct location location, uint64_t value)
{
	ARRAY_PUSH(memory->variables, memory->count, memory->capacity,
		   (struct variable){ location, value });
	number_map__set(&memory->by_location, key_of(location), memory->count);
	if (value >= SLOTS_START)
		number_map__set(&memory->by_slot, value / SLOT_BYTES, memory->count);
}

void emulated_memory__set_flag(struct emulated_memory *memory, uint64_t address, bool value)
{
	add_variable(memory, (struct location){ .address = address, .size = 1 }, value);
}

static uint64_t scramble(uint64_t number)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15ULL;

	for (int round = 0; round < 3; round++)
		number = (number ^ number >> 29) * golden_ratio;
	return number >> 16;
}

static uint64_t make_up(const struct emulated_memory *memory, struct location location)
{
	uint64_t random = scramble(scramble(key_of(location)) + memory->seed), value;

	if (location.size < sizeof(uint32_t))
		return random & 1;
	do {
		random = scramble(random + 1);
		value = SLOTS_START + random % SLOT_COUNT * SLOT_BYTES;
	} while (owner_of_slot(memory, value));
	return value + (random >> 24) % (SLOT_BYTES / 2);
}

static bool locate(const struct emulated_memory *memory, uint64_t address,
		   struct location *location)
{
	const struct variable *pointer = owner_of_slot(memory, address);

	if (address >= memory->data_start && address < SLOTS_START) {
		location->address = address;
		return true;
	}
	if (!pointer || pointer->location.indirect || address - pointer->value >= MAX_POINTED_BYTES)
		return false;
	location->address = pointer->location.address;
	location->offset = address - pointer->value;
	location->indirect = true;
	return true;
}

static uint8_t *scratch_at(const struct emulated_memory *memory, uint64_t address, uint64_t size)
{
	uint64_t offset = address - SCRATCH_START;

	return offset < SCRATCH_BYTES && size <= SCRATCH_BYTES - offset ? memory->scratch + offset
									: NULL;
}

const char *emulated_memory__bytes(const struct emulated_memory *memory, uint64_t address,
				   size_t *available)
{
	const struct image *image = memory->image;

	if (scratch_at(memory, address, 1)) {
		*available = SCRATCH_START + SCRATCH_BYTES - address;
		return (const char *)scratch_at(memory, address, 1);
	}
	if (address >= memory->data_start || !range__has(image->span, address)) {
		*available = 0;
		return NULL;
	}
	*available = image->span.end - address;
	return image__at(image, address, 1);
}

/* The pointer that the dynamic linker would put at `address`, or 0. */
static uint64_t import_at(struct emulated_memory *memory, uint64_t address)
{
	const struct image *image = memory->image;
	uint32_t symbol;

	for (size_t i = memory->imports.count ? image->relocation_count : 0;
	     i < image->relocation_count; i++) {
		symbol = ELF64_R_SYM(image->relocations[i].r_info);
		if (symbol && !image__word(image, image->relocations[i].r_offset))
			number_map__set(&memory->imports, image->relocations[i].r_offset, symbol);
	}
	symbol = number_map__get(&memory->imports, address);
	return symbol ? IMPORTS_START + symbol : 0;
}

bool emulated_memory__read(struct emulated_memory *memory, uint64_t address, size_t size,
			   uint64_t *value)
{
	struct location location = { .size = size };
	size_t available;
	const char *bytes = emulated_memory__bytes(memory, address, &available);

	*value = 0;
	if (bytes && size <= available) {
		memcpy(value, bytes, size);
		if (!*value && size == sizeof(*value) && address < SLOTS_START)
			*value = import_at(memory, address);
		return true;
	}
	/* Such as the stack protector's word. */
	if (address - IMPORTS_START < memory->image->file->dynamic.count)
		return true;
	if (memory->model)
		return memory->model->read(memory->model->context, address, size, value);
	if (!locate(memory, address, &location) || memory->count >= MAX_VARIABLES)
		return false;
	if (!emulated_memory__at(memory, location))
		add_variable(memory, location, make_up(memory, location));
	*value = emulated_memory__at(memory, location)->value;
	return true;
}

bool emulated_memory__write(struct emulated_memory *memory, uint64_t address, size_t size,
			    uint64_t value)
{
	uint8_t *to = scratch_at(memory, address, size);
	struct location ignored;

	if (to)
		memcpy(to, &value, size);
	else if (memory->model)
		return memory->model->write(memory->model->context, address, size, value);
	return to || locate(memory, address, &ignored);
}

static uint64_t allocate(struct emulated_memory *memory, uint64_t size)
{
	uint64_t address = SCRATCH_START + memory->heap_used;

	if (size > HEAP_BYTES || memory->heap_used + size > HEAP_BYTES)
		return 0;
	memory->heap_used += (size + ALIGNMENT) & -ALIGNMENT;
	return address;
}

static uint64_t copy(struct emulated_memory *memory, uint64_t to, uint64_t from, uint64_t size)
{
	size_t available;
	const char *bytes = emulated_memory__bytes(memory, from, &available);
	uint8_t *target = scratch_at(memory, to, size);

	if (bytes && target && size <= available)
		memmove(target, bytes, size);
	return to;
}

static uint64_t call_string_function(const struct emulated_memory *memory, const char *name,
				     const uint64_t *arguments)
{
	size_t available, other_available, size = arguments[2];
	const char *bytes = emulated_memory__bytes(memory, arguments[0], &available);
	const char *other = emulated_memory__bytes(memory, arguments[1], &other_available);

	if (!bytes)
		return 0;
	if (strcmp(name, "strlen") == 0)
		return strnlen(bytes, available < HEAP_BYTES ? available : HEAP_BYTES);
	if (size > available || size > HEAP_BYTES)
		return 0;
	if (strcmp(name, "memchr") == 0) {
		other = memchr(bytes, (int)arguments[1], size);
		return other ? arguments[0] + (other - bytes) : 0;
	}
	if ((strcmp(name, "memcmp") == 0 || strcmp(name, "bcmp") == 0) && other &&
	    size <= other_available)
		return memcmp(bytes, other, size);
	return 0;
}

bool emulated_memory__call_import(struct emulated_memory *memory, uint64_t function,
				  const uint64_t *arguments, uint64_t *result)
{
	const struct symbol_table *table = &memory->image->file->dynamic;
	const char *name;

	if (function - IMPORTS_START >= table->count)
		return false;
	name = symbol_table__name(table, &table->symbols[function - IMPORTS_START]);
	if (strcmp(name, "malloc") == 0)
		*result = allocate(memory, arguments[0]);
	else if (memory->model && strcmp(name, "__tls_get_addr") == 0)
		*result = emulated_memory__thread_locals();
	else if (strcmp(name, "realloc") == 0)
		*result = copy(memory, allocate(memory, arguments[1]), arguments[0], arguments[1]);
	else if (strcmp(name, "memcpy") == 0 || strcmp(name, "memmove") == 0)
		*result = copy(memory, arguments[0], arguments[1], arguments[2]);
	else
		*result = call_string_function(memory, name, arguments);
	return true;
}
