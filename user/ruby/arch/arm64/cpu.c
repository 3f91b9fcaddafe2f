#include "ruby/arch/cpu.h"

#include <elf.h>
#include <stdlib.h>

#include "ruby/arch/arm64/vectors.h"

#define WORD_BYTES 8

struct cpu_program {
	const struct image *image;
};

struct cpu_program *cpu_program__new(const struct image *image)
{
	return COPY_OF((struct cpu_program){ image });
}

void cpu_program__free(struct cpu_program *program)
{
	free(program);
}

static uint64_t get(const struct cpu *cpu, int reg, size_t size)
{
	return reg == NO_REGISTER ? 0 : cpu->registers[reg] & low_bits(size * 8);
}

static void set(struct cpu *cpu, int reg, size_t size, uint64_t value)
{
	if (reg != NO_REGISTER)
		cpu->registers[reg] = value & low_bits(size * 8);
}

static uint64_t modify(uint64_t value, enum modifier modifier, unsigned int amount,
		       unsigned int bits)
{
	unsigned int kept = 8U << modifier % 4;

	amount %= bits;
	switch (modifier) {
	case SHIFT_LEFT:
		return value << amount;
	case SHIFT_RIGHT:
		return value >> amount;
	case SHIFT_SIGNED:
		return with_sign(value, bits) >> amount;
	case ROTATE:
		return value >> amount | value << (bits - amount) % bits;
	default:
		value &= low_bits(kept);
		return (modifier >= EXTEND_SIGNED ? (uint64_t)with_sign(value, kept) : value)
		       << amount;
	}
}

static uint64_t second_operand(const struct cpu *cpu, const struct operation *operation,
			       size_t size)
{
	uint64_t value = modify(get(cpu, operation->m, size), operation->modifier,
				operation->amount, size * 8) +
			 operation->value;

	return (operation->inverts ? ~value : value) & low_bits(size * 8);
}

static bool holds(const struct cpu *cpu, unsigned int condition)
{
	const bool answers[] = { cpu->zero,
				 cpu->carry,
				 cpu->sign,
				 cpu->overflow,
				 cpu->carry && !cpu->zero,
				 cpu->sign == cpu->overflow,
				 cpu->sign == cpu->overflow && !cpu->zero,
				 !(condition & 1) };

	return answers[condition / 2] != (condition & 1);
}

static void set_flags(struct cpu *cpu, unsigned int flags)
{
	cpu->sign = flags & 8;
	cpu->zero = flags & 4;
	cpu->carry = flags & 2;
	cpu->overflow = flags & 1;
}

static uint64_t add(struct cpu *cpu, const struct operation *operation, uint64_t left,
		    uint64_t right, bool carry)
{
	unsigned int bits = operation->size * 8;
	unsigned __int128 sum = (unsigned __int128)left + (right & low_bits(bits)) + carry;
	uint64_t result = sum & low_bits(bits);

	if (operation->sets_flags)
		set_flags(cpu, (result >> (bits - 1)) << 3 | !result << 2 | (sum != result) << 1 |
				       (((left ^ result) & (right ^ result)) >> (bits - 1) & 1));
	return result;
}

static uint64_t move_bitfield(const struct operation *operation, uint64_t source, uint64_t old)
{
	enum {
		SIGNED,
		KEEPS_REST
	};
	unsigned int bits = operation->size * 8, first = operation->amount, last = operation->value;
	unsigned int width = last >= first ? last - first + 1 : last + 1;
	unsigned int place = last >= first ? 0 : bits - first;
	uint64_t field = (last >= first ? source >> first : source) & low_bits(width);

	if (operation->variant == SIGNED)
		field = with_sign(field, width);
	return field << place |
	       (operation->variant == KEEPS_REST ? old & ~(low_bits(width) << place) : 0);
}

static uint64_t of_one_source(struct cpu *cpu, const struct operation *operation, uint64_t value)
{
	enum {
		REVERSE_BITS,
		LEADING_ZEROS = 4
	};
	unsigned int bits = operation->size * 8;
	uint64_t result = 0;

	if (operation->variant == LEADING_ZEROS)
		return value ? __builtin_clzll(value) - (64 - bits) : bits;
	if (1U << operation->variant % 8 == operation->size)
		return __builtin_bswap64(value) >> (64 - bits);
	cpu->failed |= operation->variant != REVERSE_BITS;
	for (unsigned int i = 0; i < bits; i++)
		result |= (value >> i & 1) << (bits - 1 - i);
	return result;
}

static uint64_t of_two_sources(struct cpu *cpu, const struct operation *operation, uint64_t left,
			       uint64_t right)
{
	enum {
		DIVIDE = 2,
		DIVIDE_SIGNED,
		SHIFTS = 8
	};
	unsigned int bits = operation->size * 8;

	if (operation->variant / 4 * 4 == SHIFTS)
		return modify(left, operation->variant - SHIFTS, right % bits, bits);
	cpu->failed |= operation->variant != DIVIDE && operation->variant != DIVIDE_SIGNED;
	if (!right || operation->variant == DIVIDE)
		return right ? left / right : 0;
	return (__int128)with_sign(left, bits) / with_sign(right, bits);
}

static uint64_t multiply(const struct cpu *cpu, const struct operation *operation, uint64_t left,
			 uint64_t right)
{
	enum {
		SIGNED_HALVES = 1,
		SIGNED_HIGH,
		HALVES = 5,
		HIGH
	};
	uint64_t product = left * right;

	if (operation->variant == HIGH)
		return (unsigned __int128)left * right >> 64;
	if (operation->variant == SIGNED_HIGH)
		return (__int128)(int64_t)left * (int64_t)right >> 64;
	if (operation->variant == HALVES)
		product = (uint64_t)(uint32_t)left * (uint32_t)right;
	else if (operation->variant == SIGNED_HALVES)
		product = with_sign(left, 32) * with_sign(right, 32);
	return get(cpu, operation->a, WORD_BYTES) + (operation->inverts ? -product : product);
}

static uint64_t compare_if(struct cpu *cpu, const struct operation *operation, uint64_t left)
{
	uint64_t right = get(cpu, operation->m, operation->size) + operation->value;

	if (holds(cpu, operation->condition))
		return add(cpu, operation, left, operation->variant ? ~right : right,
			   operation->variant);
	set_flags(cpu, operation->amount);
	return 0;
}

static uint64_t logical_and(struct cpu *cpu, const struct operation *operation, uint64_t result)
{
	if (operation->sets_flags)
		set_flags(cpu, (result >> (operation->size * 8 - 1)) << 3 | !result << 2);
	return result;
}

static uint64_t calculate(struct cpu *cpu, const struct operation *operation)
{
	unsigned int bits = operation->size * 8, lowest = operation->variant % bits;
	uint64_t left = get(cpu, operation->n, operation->size), old = get(cpu, operation->d, 8);
	uint64_t right = second_operand(cpu, operation, operation->size);
	uint64_t plain = get(cpu, operation->m, operation->size);

	switch (operation->opcode) {
	case OPCODE_INSERT:
		return (old & ~(0xffffULL << operation->amount)) | operation->value;
	case OPCODE_THREAD_POINTER:
		return emulated_memory__thread_locals();
	case OPCODE_ADD:
		return add(cpu, operation, left, right, false);
	case OPCODE_SUBTRACT:
		return add(cpu, operation, left, ~right, true);
	case OPCODE_WITH_CARRY:
		return add(cpu, operation, left, right, cpu->carry);
	case OPCODE_AND:
		return logical_and(cpu, operation, left & right);
	case OPCODE_XOR:
		return left ^ right;
	case OPCODE_BITFIELD:
		return move_bitfield(operation, left, old);
	case OPCODE_EXTRACT:
		return lowest ? plain >> lowest | left << (bits - lowest) : plain;
	case OPCODE_ONE_SOURCE:
		return of_one_source(cpu, operation, left);
	case OPCODE_TWO_SOURCES:
		return of_two_sources(cpu, operation, left, plain);
	case OPCODE_MULTIPLY:
		return multiply(cpu, operation, left, plain);
	case OPCODE_SELECT:
		return holds(cpu, operation->condition) ? left : right + operation->variant;
	case OPCODE_COMPARE_IF:
		return compare_if(cpu, operation, left);
	default:
		return left | right;
	}
}

static uint64_t load(struct cpu *cpu, uint64_t address, size_t size)
{
	uint64_t value = 0;

	cpu->failed |= !emulated_memory__read(cpu->memory, address, size, &value);
	return value;
}

static void store(struct cpu *cpu, uint64_t address, size_t size, uint64_t value)
{
	cpu->failed |=
		!emulated_memory__write(cpu->memory, address, size, value & low_bits(size * 8));
}

static void transfer(struct cpu *cpu, const struct operation *operation, int reg, uint64_t address)
{
	size_t size = operation->size < WORD_BYTES ? operation->size : WORD_BYTES;
	bool is_whole_vector = operation->size > WORD_BYTES;

	if (operation->opcode == OPCODE_STORE) {
		store(cpu, address, size,
		      operation->is_vector ? cpu->vectors[reg][0] : get(cpu, reg, size));
		if (is_whole_vector)
			store(cpu, address + size, size, cpu->vectors[reg][1]);
	} else if (operation->is_vector) {
		cpu->vectors[reg][0] = load(cpu, address, size);
		cpu->vectors[reg][1] = is_whole_vector ? load(cpu, address + size, size) : 0;
	} else if (operation->signed_size) {
		set(cpu, reg, operation->signed_size,
		    with_sign(load(cpu, address, size), size * 8));
	} else {
		set(cpu, reg, size, load(cpu, address, size));
	}
}

static void access_memory(struct cpu *cpu, const struct operation *operation)
{
	uint64_t base = get(cpu, operation->n, WORD_BYTES);
	uint64_t moved = base + second_operand(cpu, operation, WORD_BYTES);
	uint64_t address = operation->write_back == WRITE_BACK_AFTER ? base : moved;

	transfer(cpu, operation, operation->d, address);
	if (operation->is_pair)
		transfer(cpu, operation, operation->a, address + operation->size);
	if (operation->write_back)
		set(cpu, operation->n, WORD_BYTES, moved);
	set(cpu, operation->status, WORD_BYTES, 0);
}

static void change_atomically(struct cpu *cpu, const struct operation *operation)
{
	enum {
		SWAP = 8
	};
	uint64_t address = get(cpu, operation->n, WORD_BYTES);
	uint64_t old = load(cpu, address, operation->size);
	uint64_t by = get(cpu, operation->a, operation->size);
	const uint64_t results[] = { old + by, old & ~by, old ^ by, old | by };

	if (operation->opcode == OPCODE_EXCHANGE_IF)
		by = old == get(cpu, operation->d, operation->size) ? by : old;
	else if (operation->variant < ARRAY_SIZE(results))
		by = results[operation->variant];
	else
		cpu->failed |= operation->variant != SWAP;
	store(cpu, address, operation->size, by);
	set(cpu, operation->d, operation->size, old);
}

static bool is_taken(const struct cpu *cpu, const struct operation *operation)
{
	uint64_t value = get(cpu, operation->n, operation->size);

	if (operation->opcode == OPCODE_IF)
		return holds(cpu, operation->condition);
	if (operation->opcode == OPCODE_IF_CLEAR)
		value &= 1ULL << operation->amount;
	return !value != operation->inverts;
}

/* A TLS descriptor's function gives its variable's offset, which here is always 0. */
static enum flow leave_for(struct cpu *cpu, const struct image *image,
			   const struct operation *operation, uint64_t *target)
{
	bool is_indirect = operation->n != NO_REGISTER;

	*target = get(cpu, operation->n, WORD_BYTES) + operation->value;
	if (operation->opcode == OPCODE_JUMP)
		return FLOW_JUMP;
	if (!is_indirect || range__has(image->code, *target) ||
	    image__relocation(image, cpu->registers[FIRST_ARGUMENT]) != R_AARCH64_TLSDESC)
		return FLOW_CALL;
	cpu->registers[RESULT_REGISTER] = 0;
	return FLOW_NEXT;
}

enum flow cpu__step(struct cpu *cpu, struct cpu_program *program, uint64_t *target)
{
	const struct image *image = program->image;
	bool is_code = range__has(image->code, cpu->next) && cpu->next % INSTRUCTION_BYTES == 0;
	struct operation operation =
		operation__of(is_code ? image__word(image, cpu->next) : 0, cpu->next);

	cpu->next += INSTRUCTION_BYTES;
	if (operation.opcode == OPCODE_RETURN)
		return FLOW_STOP;
	if (operation.opcode == OPCODE_JUMP || operation.opcode == OPCODE_CALL)
		return leave_for(cpu, image, &operation, target);
	if (operation.opcode == OPCODE_UNKNOWN || operation.opcode == OPCODE_TRAP)
		cpu->failed = true;
	else if (operation.opcode >= OPCODE_IF)
		cpu->next = is_taken(cpu, &operation) ? (uint64_t)operation.value : cpu->next;
	else if (operation.opcode >= OPCODE_ATOMIC)
		change_atomically(cpu, &operation);
	else if (operation.opcode >= OPCODE_LOAD)
		access_memory(cpu, &operation);
	else if (operation.opcode == OPCODE_VECTOR)
		vectors__execute(cpu, operation.word);
	else if (operation.opcode != OPCODE_HINT)
		set(cpu, operation.d, operation.size, calculate(cpu, &operation));
	return FLOW_NEXT;
}

void cpu__link(struct cpu *cpu, uint64_t return_address)
{
	cpu->registers[LINK_REGISTER] = return_address;
}

uint64_t cpu__unlink(struct cpu *cpu)
{
	return cpu->registers[LINK_REGISTER];
}
