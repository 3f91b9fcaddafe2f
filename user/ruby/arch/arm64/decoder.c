/*
 * An address takes arm64 two instructions, which may be far apart: one for its page, and one for
 * the rest. So a function is decoded along its branches, with what each register is known to hold.
 * Any one path will do, since the second instruction needs the same page on all of them.
 */
#include "ruby/arch/decoder.h"

#include <stdlib.h>
#include <string.h>

#include "ruby/arch/arm64/operation.h"

#define CONDITION_EQUAL 0
#define CONDITION_UNEQUAL 1
#define UNSIGNED_BITFIELD 2
#define BTI_C 0xd503245fU
#define MOST_PENDING 4096 /* branches; at any more, what is known is lost */
#define MOST_BYTES_TO_PAGE (64 << 10)

struct knowledge {
	struct held {
		enum {
			HOLDS_ANYTHING,
			HOLDS_NUMBER,
			HOLDS_PAGE,
			HOLDS_ADDRESS,
			HOLDS_LOADED, /* from `value` */
		} kind;
		uint32_t value;
		uint32_t source; /* the index of the instruction that gave it */
	} registers[REGISTER_COUNT];
};

struct pending_branch {
	size_t index;
	struct knowledge known;
};

struct decoding {
	const struct image *image;
	struct address_range function;
	struct instruction *instructions; /* one whose size is 0 has not been reached */
	size_t count;
	struct pending_branch *pending;
	size_t pending_count, pending_capacity;
	struct knowledge at_indirect_jump; /* the first */
	bool has_indirect_jump;
};

static struct operation operation_at(const struct image *image, uint64_t address)
{
	const void *bytes = image__scanned_at(image, address, INSTRUCTION_BYTES);
	uint32_t word = 0;

	if (bytes)
		memcpy(&word, bytes, sizeof(word));
	return operation__of(word, address);
}

static struct operand number(int64_t value, uint8_t size)
{
	return (struct operand){ OPERAND_CONSTANT, NO_REGISTER, size, .value = value };
}

static struct operand register_of(int reg, uint8_t size)
{
	return reg == NO_REGISTER ? number(0, size)
				  : (struct operand){ OPERAND_REGISTER, reg, .size = size };
}

static struct operand in_file(uint64_t address, uint8_t size)
{
	return (struct operand){ OPERAND_MEMORY, NO_REGISTER, size, .value = (int64_t)address };
}

static struct held held_in(const struct knowledge *known, int reg)
{
	return reg == NO_REGISTER ? (struct held){ 0 } : known->registers[reg];
}

/* Whether n holds a place in the file, to which the operation adds a number. */
static bool adds_to_place(struct decoding *decoding, const struct knowledge *known,
			  const struct operation *from)
{
	struct held base = held_in(known, from->n);

	if ((base.kind != HOLDS_PAGE && base.kind != HOLDS_ADDRESS) || from->m != NO_REGISTER)
		return false;
	decoding->instructions[base.source].is_base = true;
	return true;
}

static struct operand place_of(struct decoding *decoding, const struct knowledge *known,
			       const struct operation *from)
{
	int64_t offset = from->write_back == WRITE_BACK_AFTER ? 0 : from->value;

	if (from->n == NO_REGISTER || adds_to_place(decoding, known, from))
		return in_file(held_in(known, from->n).value + offset, from->size);
	return (struct operand){ OPERAND_MEMORY, from->n, from->size, from->m != NO_REGISTER,
				 .value = offset };
}

static void set(struct instruction *to, enum effect effect, struct operand first,
		struct operand second)
{
	to->effect = effect;
	to->operands[0] = first;
	to->operands[1] = second;
}

static void lower_access(struct decoding *decoding, const struct knowledge *known,
			 const struct operation *from, struct instruction *to)
{
	struct operand place = place_of(decoding, known, from);
	struct operand value = register_of(from->d, from->size);
	bool is_plain = !from->is_pair && !from->is_vector && !from->signed_size;

	if (from->opcode == OPCODE_LOAD && is_plain && from->d != NO_REGISTER)
		set(to, EFFECT_MOVE, value, place);
	else
		to->operands[0] = place;
}

static void lower_branch(const struct knowledge *known, const struct operation *from,
			 struct instruction *to)
{
	struct held pointer = held_in(known, from->n);

	to->target = from->value;
	to->operands[0] = register_of(from->n, from->size ?: 8);
	to->flow = from->opcode == OPCODE_JUMP					  ? FLOW_JUMP
		   : from->opcode == OPCODE_CALL				  ? FLOW_CALL
		   : from->opcode == OPCODE_RETURN || from->opcode == OPCODE_TRAP ? FLOW_STOP
										  : FLOW_BRANCH;
	if (from->opcode == OPCODE_RETURN)
		to->effect = EFFECT_RETURN;
	else if (from->opcode == OPCODE_IF_ZERO)
		to->effect = from->inverts ? EFFECT_IF_NOT_ZERO : EFFECT_IF_ZERO;
	else if (from->opcode == OPCODE_IF && from->condition <= CONDITION_UNEQUAL)
		to->effect = from->condition ? EFFECT_IF_UNEQUAL : EFFECT_IF_EQUAL;
	if (to->flow == FLOW_CALL) {
		to->writes = CALLER_SAVED;
		to->writes_flags = true;
	}
	if (to->flow != FLOW_BRANCH && pointer.kind == HOLDS_LOADED)
		to->operands[0] = in_file(pointer.value, 8);
}

static void lower_with_number(struct decoding *decoding, const struct knowledge *known,
			      const struct operation *from, struct instruction *to)
{
	struct operand result = register_of(from->d, from->size);
	struct operand source = register_of(from->n, from->size);
	uint8_t width = from->value - from->amount + 1;

	to->operands[2] = number(from->value, from->size);
	if (from->opcode == OPCODE_SUBTRACT && from->sets_flags && from->d == NO_REGISTER)
		set(to, EFFECT_COMPARE, source, to->operands[2]);
	else if (from->d == NO_REGISTER)
		return;
	else if (from->opcode == OPCODE_ADD && adds_to_place(decoding, known, from))
		set(to, EFFECT_ADDRESS, result,
		    in_file(held_in(known, from->n).value + from->value, 8));
	else if (from->opcode == OPCODE_ADD || from->opcode == OPCODE_AND)
		set(to, from->opcode == OPCODE_ADD ? EFFECT_ADD : EFFECT_AND, result, source);
	else if (from->opcode == OPCODE_BITFIELD && from->variant == UNSIGNED_BITFIELD &&
		 from->value >= from->amount) {
		set(to, EFFECT_EXTRACT, result, source);
		to->operands[2] = number(from->amount | width << 8, 2);
	}
}

static void lower_data(struct decoding *decoding, const struct knowledge *known,
		       const struct operation *from, struct instruction *to)
{
	struct operand result = register_of(from->d, from->size);
	struct held before = held_in(known, from->d);
	int copied = operation__copied(from);

	/* The low part of an address that starts its page makes an `add` look like a `mov`. */
	if (from->opcode == OPCODE_ADD && held_in(known, copied).kind == HOLDS_PAGE)
		copied = NO_REGISTER;
	if (from->opcode == OPCODE_ADDRESS)
		set(to, EFFECT_ADDRESS, result, in_file(from->value, 8));
	else if (operation__is_constant(from))
		set(to, EFFECT_MOVE, result, number(from->value, from->size));
	else if (from->opcode == OPCODE_INSERT && before.kind == HOLDS_NUMBER)
		set(to, EFFECT_MOVE, result,
		    number((int64_t)(before.value & ~(0xffffULL << from->amount)) | from->value,
			   from->size));
	else if (copied != NO_REGISTER)
		set(to, EFFECT_MOVE, result, register_of(copied, from->size));
	else if (from->m == NO_REGISTER && !from->inverts)
		lower_with_number(decoding, known, from, to);
}

static struct held result_of(const struct decoding *decoding, const struct knowledge *known,
			     const struct operation *from, const struct instruction *to)
{
	const struct operand *source = &to->operands[1];
	struct held held = { .value = source->value, .source = to - decoding->instructions };

	if (from->opcode == OPCODE_PAGE)
		return (struct held){ HOLDS_PAGE, from->value, held.source };
	if (to->effect == EFFECT_MOVE && source->kind == OPERAND_REGISTER)
		return known->registers[source->reg];
	if (to->effect == EFFECT_MOVE && source->kind == OPERAND_CONSTANT)
		held.kind = held.value == source->value ? HOLDS_NUMBER : HOLDS_ANYTHING;
	else if (to->effect == EFFECT_ADDRESS)
		held.kind = HOLDS_ADDRESS;
	else if (to->effect == EFFECT_MOVE && source->reg == NO_REGISTER &&
		 known->registers[from->n & 31].kind == HOLDS_PAGE)
		held.kind = HOLDS_LOADED;
	return held;
}

/*
 * For an erratum of the Cortex-A53, a linker moves some loads and stores out of their function, and
 * jumps there and back.
 */
static struct operation operation_in(const struct decoding *decoding, uint64_t address)
{
	struct operation operation = operation_at(decoding->image, address), back, moved;

	if (operation.opcode != OPCODE_JUMP || range__has(decoding->function, operation.value))
		return operation;
	moved = operation_at(decoding->image, operation.value);
	back = operation_at(decoding->image, operation.value + INSTRUCTION_BYTES);
	if (back.opcode != OPCODE_JUMP || (uint64_t)back.value != address + INSTRUCTION_BYTES ||
	    (moved.opcode != OPCODE_LOAD && moved.opcode != OPCODE_STORE))
		return operation;
	image__at(decoding->image, operation.value, 2UL * INSTRUCTION_BYTES); /* for --diagnose */
	moved.is_simulated = true;
	return moved;
}

static void lower(struct decoding *decoding, struct knowledge *known, struct instruction *to)
{
	uint64_t address =
		decoding->function.start + (to - decoding->instructions) * INSTRUCTION_BYTES;
	struct operation from = operation_in(decoding, address);
	struct operand none = { .reg = NO_REGISTER };
	struct held result;

	*to = (struct instruction){ address,
				    .size = INSTRUCTION_BYTES,
				    .writes_flags = from.sets_flags,
				    .is_stepped = !from.is_simulated,
				    .writes = from.writes,
				    .operands = { none, none, none } };
	if (from.opcode >= OPCODE_JUMP)
		lower_branch(known, &from, to);
	else if (from.opcode >= OPCODE_LOAD)
		lower_access(decoding, known, &from, to);
	else if (from.opcode >= OPCODE_ADDRESS)
		lower_data(decoding, known, &from, to);
	else if (from.opcode == OPCODE_HINT && !from.writes && from.word != BTI_C)
		to->effect = EFFECT_NOTHING;
	to->is_refused = from.is_refused;
	result = result_of(decoding, known, &from, to);
	for (int reg = 0; reg < REGISTER_COUNT; reg++)
		if (to->writes & REGISTER_BIT(reg))
			known->registers[reg] = reg == from.d ? result : (struct held){ 0 };
}

static void decode_run(struct decoding *decoding, size_t index, struct knowledge known)
{
	for (; index < decoding->count && !decoding->instructions[index].size; index++) {
		struct instruction *at = &decoding->instructions[index];

		lower(decoding, &known, at);
		if (at->flow != FLOW_CALL && range__has(decoding->function, at->target) &&
		    decoding->pending_count < MOST_PENDING)
			ARRAY_PUSH(
				decoding->pending, decoding->pending_count,
				decoding->pending_capacity,
				((struct pending_branch){ (at->target - decoding->function.start) /
								  INSTRUCTION_BYTES,
							  known }));
		if (at->flow == FLOW_JUMP && !at->target && !decoding->has_indirect_jump) {
			decoding->at_indirect_jump = known;
			decoding->has_indirect_jump = true;
		}
		if (at->flow == FLOW_JUMP || at->flow == FLOW_STOP)
			return;
	}
}

/* What no branch leads to is a case of a switch, or is where an exception lands. */
bool decoder__decode(struct code *code, const struct image *image, struct address_range function)
{
	size_t size = function.end - function.start;
	struct decoding decoding = { image, function, .count = size / INSTRUCTION_BYTES };

	if ((function.start | size) % INSTRUCTION_BYTES || !image__at(image, function.start, size))
		return false;
	decoding.instructions = xcalloc(decoding.count, sizeof(*decoding.instructions));
	for (size_t i = 0; i < decoding.count; i++) {
		if (!decoding.instructions[i].size)
			decode_run(&decoding, i, decoding.at_indirect_jump);
		while (decoding.pending_count) {
			struct pending_branch next = decoding.pending[--decoding.pending_count];

			decode_run(&decoding, next.index, next.known);
		}
	}
	for (size_t i = 0; i < decoding.count; i++)
		ARRAY_PUSH(code->instructions, code->count, code->capacity,
			   decoding.instructions[i]);
	free(decoding.instructions);
	free(decoding.pending);
	return true;
}

/* A PLT entry is `adrp x16; ldr x17, [x16, slot]`, perhaps after `bti c`, and then jumps. */
uint64_t decoder__through_plt(const struct image *image, uint64_t address)
{
	const int first_scratch = 16;
	uint64_t at = address + ((uint32_t)image__word(image, address) == BTI_C ? 4 : 0);
	uint64_t words = image__word(image, at);
	struct operation page = operation__of(words, at), load = operation__of(words >> 32, at);

	if (page.opcode != OPCODE_PAGE || page.d != first_scratch || load.opcode != OPCODE_LOAD ||
	    load.n != first_scratch || load.d != first_scratch + 1)
		return address;
	return image__word(image, page.value + load.value);
}

/* Of the function's earlier adrp: the `wanted` page, or the last one of a register. Else 0. */
static uint64_t page_before(const struct image *image, uint64_t address, int reg, uint64_t wanted)
{
	const struct function *function = image__function_at(image, address);

	for (uint64_t at = address;
	     function && at > function->range.start && address - at < MOST_BYTES_TO_PAGE;) {
		uint32_t word = image__scanned_word(image, at -= INSTRUCTION_BYTES);
		uint64_t page;

		if ((word & 0x1f000000) != 0x10000000)
			continue;
		page = operation__of(word, at).value;
		if (wanted ? page == wanted : (int)bits_of(word, 0, 5) == reg)
			return page;
	}
	return 0;
}

static bool is_wide_add(uint32_t word)
{
	return (word & 0xffc00000) == 0x91000000;
}

static bool refers(const struct image *image, uint32_t word, uint64_t at, uint64_t target)
{
	const uint32_t jump_or_call = 0x14000000, adr = 0x10000000;

	if ((word & 0x7c000000) == jump_or_call)
		return bits_of(word, 0, 26) == bits_of((target - at) / INSTRUCTION_BYTES, 0, 26) &&
		       target % INSTRUCTION_BYTES == 0;
	if (is_wide_add(word))
		return bits_of(word, 10, 12) == (target & PAGE_OFFSET_MASK) &&
		       bits_of(word, 5, 5) != STACK_POINTER &&
		       page_before(image, at, NO_REGISTER, target & ~PAGE_OFFSET_MASK);
	return (word & 0x9f000000) == adr && (uint64_t)operation__of(word, at).value == target;
}

uint64_t decoder__find_reference(const struct image *image, struct address_range range,
				 uint64_t target)
{
	uint64_t at = (range.start + INSTRUCTION_BYTES - 1) & -INSTRUCTION_BYTES;
	const uint8_t *bytes = image__scanned_at(image, at, range.end - at);
	uint32_t word;

	for (; bytes && at + sizeof(word) <= range.end; at += sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		if (refers(image, word, at, target)) {
			image__at(image, at, sizeof(word)); /* for --diagnose to keep */
			return at;
		}
	}
	return 0;
}

uint64_t decoder__call_around(const struct image *image, uint64_t reference)
{
	return operation_at(image, reference).opcode == OPCODE_CALL ? reference : 0;
}

uint64_t decoder__address_taken(const struct image *image, uint64_t address)
{
	uint32_t word = address % INSTRUCTION_BYTES ? 0 : image__word(image, address);
	int base = (int)bits_of(word, 5, 5);
	uint64_t page;

	if ((word & 0x9f000000) == 0x10000000)
		return operation__of(word, address).value;
	if (!is_wide_add(word) || base >= FRAME_POINTER)
		return 0;
	page = page_before(image, address, base, 0);
	return page ? page + bits_of(word, 10, 12) : 0;
}

/* Each half has a movz or a movk of its own. */
bool decoder__has_constant(const struct image *image, struct address_range function,
			   uint32_t constant, uint32_t ignored)
{
	const uint32_t wide_move_mask = 0x5fc00000, wide_move = 0x52800000;
	uint32_t registers[2] = { 0 };

	for (uint64_t at = function.start; at < function.end; at += INSTRUCTION_BYTES) {
		uint32_t word = image__scanned_word(image, at), half = bits_of(word, 21, 1);

		if ((word & wide_move_mask) == wide_move &&
		    (bits_of(word, 5, 16) & ~(ignored >> 16 * half)) ==
			    bits_of(constant, 16 * half, 16) &&
		    image__at(image, at, sizeof(word)))
			registers[half] |= 1U << bits_of(word, 0, 5);
	}
	return registers[0] & registers[1];
}
