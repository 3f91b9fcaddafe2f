#include "ruby/arch/cpu.h"

#include <stdlib.h>
#include <string.h>

#include "ruby/arch/x86_64/encoding.h"
#include "ruby/arch/x86_64/operands.h"

#define WORD_BYTES 8
/* The stack protector's word: stack_guard in glibc's tcbhead_t, and canary in musl's pthread. */
#define CANARY_OFFSET 0x28
#define MAX_OPERATIONS 65536

/* An instruction, with its registers numbered. */
struct operation {
	x86_insn id;
	uint8_t size, count;
	struct cpu_operand {
		enum operand_kind kind;
		int reg, index, vector; /* `reg` is also a memory operand's base */
		uint8_t size, scale;
		int64_t value;
	} operands[3];
};

struct cpu_program {
	const struct image *image;
	csh decoder;
	cs_insn *raw; /* NULL without a decoder */
	struct operation *operations;
	size_t count, capacity;
	struct number_map by_address;
};

static bool convert_register(x86_reg name, struct cpu_operand *to)
{
	if (name >= X86_REG_XMM0 && name <= X86_REG_XMM15)
		to->vector = (int)(name - X86_REG_XMM0);
	else if (name != X86_REG_AH && name != X86_REG_BH && name != X86_REG_CH &&
		 name != X86_REG_DH)
		to->reg = operands__register(name);
	return to->reg != NO_REGISTER || to->vector != NO_REGISTER;
}

static bool is_canary(const struct operand *operand)
{
	return operand->thread_local && operand->reg == NO_REGISTER && !operand->indexed &&
	       operand->value == CANARY_OFFSET;
}

static bool convert(const cs_insn *raw, const cs_x86_op *from, struct cpu_operand *to)
{
	struct operand plain = operands__convert(raw, from);

	/* Any number will do, as long as it is the same each time. */
	if (is_canary(&plain))
		plain = (struct operand){ .kind = OPERAND_CONSTANT, .size = plain.size };
	*to = (struct cpu_operand){ plain.kind, NO_REGISTER, NO_REGISTER, NO_REGISTER,
				    plain.size, 0,	     plain.value };
	if (plain.kind == OPERAND_REGISTER)
		return convert_register(from->reg, to);
	if (plain.kind == OPERAND_MEMORY) {
		to->reg = plain.reg;
		to->index = operands__register(from->mem.index);
		to->scale = from->mem.scale;
	}
	return !plain.thread_local;
}

/* One that the processor cannot carry out gets the id X86_INS_INVALID. */
static struct operation operation_of(const cs_insn *raw)
{
	const cs_x86 *detail = &raw->detail->x86;
	struct operation operation = { raw->id, raw->size, detail->op_count, { { 0 } } };

	for (size_t i = 0; i < detail->op_count; i++)
		if (i == ARRAY_SIZE(operation.operands) ||
		    !convert(raw, &detail->operands[i], &operation.operands[i]))
			return (struct operation){ .id = X86_INS_INVALID };
	return operation;
}

static uint64_t cut(uint64_t value, size_t size)
{
	return size < WORD_BYTES ? value & ((1ULL << size * 8) - 1) : value;
}

static int64_t extend(uint64_t value, size_t size)
{
	if (size == sizeof(int8_t))
		return (int8_t)value;
	if (size == sizeof(int16_t))
		return (int16_t)value;
	return size == sizeof(int32_t) ? (int32_t)value : (int64_t)value;
}

static uint64_t address_of(const struct cpu *cpu, const struct cpu_operand *operand)
{
	return operand->value + (operand->reg == NO_REGISTER ? 0 : cpu->registers[operand->reg]) +
	       (operand->index == NO_REGISTER ? 0
					      : cpu->registers[operand->index] * operand->scale);
}

static uint64_t load(struct cpu *cpu, uint64_t address, size_t size)
{
	uint64_t value = 0;

	cpu->failed |=
		size > WORD_BYTES || !emulated_memory__read(cpu->memory, address, size, &value);
	return value;
}

static void store(struct cpu *cpu, uint64_t address, size_t size, uint64_t value)
{
	cpu->failed |=
		size > WORD_BYTES || !emulated_memory__write(cpu->memory, address, size, value);
}

static uint64_t get(struct cpu *cpu, const struct cpu_operand *operand)
{
	if (operand->kind == OPERAND_MEMORY)
		return load(cpu, address_of(cpu, operand), operand->size);
	if (operand->kind != OPERAND_REGISTER)
		return operand->value;
	return operand->reg == NO_REGISTER ? cpu->vectors[operand->vector][0]
					   : cut(cpu->registers[operand->reg], operand->size);
}

static void set(struct cpu *cpu, const struct cpu_operand *operand, uint64_t value)
{
	value = cut(value, operand->size);
	if (operand->kind == OPERAND_MEMORY) {
		store(cpu, address_of(cpu, operand), operand->size, value);
	} else if (operand->kind != OPERAND_REGISTER) {
		cpu->failed = true;
	} else if (operand->reg == NO_REGISTER) {
		cpu->vectors[operand->vector][0] = value;
		cpu->vectors[operand->vector][1] = 0;
	} else if (operand->size < sizeof(uint32_t)) {
		cpu->registers[operand->reg] &= ~cut(~0ULL, operand->size);
		cpu->registers[operand->reg] |= value;
	} else {
		cpu->registers[operand->reg] = value;
	}
}

static void push(struct cpu *cpu, uint64_t value)
{
	cpu->registers[RSP] -= WORD_BYTES;
	store(cpu, cpu->registers[RSP], WORD_BYTES, value);
}

static uint64_t pop(struct cpu *cpu)
{
	cpu->registers[RSP] += WORD_BYTES;
	return load(cpu, cpu->registers[RSP] - WORD_BYTES, WORD_BYTES);
}

static uint64_t *vector_half(struct cpu *cpu, const struct cpu_operand *operand, size_t half)
{
	cpu->failed |= operand->vector == NO_REGISTER;
	return &cpu->vectors[operand->vector == NO_REGISTER ? 0 : operand->vector][half];
}

/* Half of the result of an instruction on 128 bits. Rust's memchr is made of these. */
static uint64_t calculate_half(const struct operation *operation, size_t half, uint64_t to,
			       const uint64_t from[2])
{
	uint64_t order = operation->operands[2].value >> half * 4;
	uint32_t parts[4];

	memcpy(parts, from, sizeof(parts));
	switch (operation->id) {
	case X86_INS_PADDQ:
		return to + from[half];
	case X86_INS_PAND:
		return to & from[half];
	case X86_INS_PANDN:
		return ~to & from[half];
	case X86_INS_POR:
		return to | from[half];
	case X86_INS_PXOR:
	case X86_INS_XORPS:
		return to ^ from[half];
	case X86_INS_PUNPCKLQDQ:
	case X86_INS_MOVHPS:
	case X86_INS_MOVLHPS:
		return half ? from[0] : to;
	case X86_INS_PSHUFD:
		return parts[order & 3] | (uint64_t)parts[order >> 2 & 3] << 32;
	default:
		return from[half];
	}
}

static bool execute_vector(struct cpu *cpu, const struct operation *operation)
{
	static const x86_insn known[] = { X86_INS_MOVUPS, X86_INS_MOVAPS,     X86_INS_MOVUPD,
					  X86_INS_MOVAPD, X86_INS_MOVDQU,     X86_INS_MOVDQA,
					  X86_INS_PADDQ,  X86_INS_PAND,	      X86_INS_PANDN,
					  X86_INS_POR,	  X86_INS_PXOR,	      X86_INS_XORPS,
					  X86_INS_PSHUFD, X86_INS_PUNPCKLQDQ, X86_INS_MOVHPS,
					  X86_INS_MOVLHPS };
	const struct cpu_operand *to = &operation->operands[0], *from = &operation->operands[1];
	uint64_t source[2];
	size_t i = 0;

	while (i < ARRAY_SIZE(known) && known[i] != operation->id)
		i++;
	if (i == ARRAY_SIZE(known) ||
	    (operation->id == X86_INS_MOVHPS && to->kind == OPERAND_MEMORY))
		return false;
	for (size_t half = 0; half < 2; half++)
		source[half] =
			from->kind == OPERAND_MEMORY
				? load(cpu, address_of(cpu, from) + half * WORD_BYTES, WORD_BYTES)
				: *vector_half(cpu, from, half);
	for (size_t half = 0; half < 2; half++) {
		uint64_t *result = to->kind == OPERAND_MEMORY ? NULL : vector_half(cpu, to, half);

		if (result)
			*result = calculate_half(operation, half, *result, source);
		else
			store(cpu, address_of(cpu, to) + half * WORD_BYTES, WORD_BYTES,
			      source[half]);
	}
	return true;
}

static uint64_t set_flags(struct cpu *cpu, uint64_t result, size_t size)
{
	cpu->zero = cut(result, size) == 0;
	cpu->sign = extend(result, size) < 0;
	cpu->carry = cpu->overflow = false;
	return result;
}

/* a + sign * (b + carry) */
static uint64_t add(struct cpu *cpu, size_t size, uint64_t a, int sign, uint64_t b, bool carry)
{
	__int128 plain = cut(a, size) + sign * ((__int128)cut(b, size) + carry);
	__int128 with_sign = extend(a, size) + sign * ((__int128)extend(b, size) + carry);

	set_flags(cpu, plain, size);
	cpu->carry = plain != cut(plain, size);
	cpu->overflow = with_sign != extend(plain, size);
	return plain;
}

static uint64_t shift(struct cpu *cpu, x86_insn id, size_t size, uint64_t value, uint64_t count)
{
	count &= size == WORD_BYTES ? 63 : 31;
	if (!count)
		return value;
	if (id == X86_INS_SAR)
		return set_flags(cpu, extend(value, size) >> count, size);
	return set_flags(cpu, id == X86_INS_SHL ? value << count : value >> count, size);
}

static uint64_t calculate(struct cpu *cpu, const struct operation *operation, uint64_t a,
			  uint64_t b)
{
	size_t size = operation->operands[0].size;
	bool carry = cpu->carry;

	switch (operation->id) {
	case X86_INS_XADD:
		set(cpu, &operation->operands[1], a);
		return add(cpu, size, a, 1, b, false);
	case X86_INS_ADD:
	case X86_INS_ADC:
		return add(cpu, size, a, 1, b, operation->id == X86_INS_ADC && carry);
	case X86_INS_SUB:
	case X86_INS_CMP:
	case X86_INS_SBB:
		return add(cpu, size, a, -1, b, operation->id == X86_INS_SBB && carry);
	case X86_INS_INC:
	case X86_INS_DEC:
		a = add(cpu, size, a, operation->id == X86_INS_INC ? 1 : -1, 1, false);
		cpu->carry = carry;
		return a;
	case X86_INS_NEG:
		return add(cpu, size, 0, -1, a, false);
	case X86_INS_NOT:
		return ~a;
	case X86_INS_AND:
	case X86_INS_TEST:
		return set_flags(cpu, a & b, size);
	case X86_INS_OR:
		return set_flags(cpu, a | b, size);
	case X86_INS_XOR:
		return set_flags(cpu, a ^ b, size);
	case X86_INS_SHL:
	case X86_INS_SHR:
	case X86_INS_SAR:
		return shift(cpu, operation->id, size, a, operation->count > 1 ? b : 1);
	case X86_INS_BT:
		cpu->failed |= operation->operands[0].kind == OPERAND_MEMORY && b >= size * 8;
		cpu->carry = a >> b % (size * 8 ?: 1) & 1;
		return a;
	case X86_INS_BSR:
		return set_flags(cpu, b, size) ? (uint64_t)(63 - __builtin_clzll(b)) : a;
	case X86_INS_IMUL:
		cpu->failed |= operation->count < 2;
		return b * (operation->count == 3 ? (uint64_t)operation->operands[2].value : a);
	default:
		cpu->failed = true;
		return 0;
	}
}

static void divide(struct cpu *cpu, const struct cpu_operand *by)
{
	uint64_t divisor = get(cpu, by), dividend = cut(cpu->registers[RAX], by->size);

	if (!divisor || by->size < sizeof(uint32_t) || cut(cpu->registers[RDX], by->size)) {
		cpu->failed = true;
		return;
	}
	cpu->registers[RAX] = dividend / divisor;
	cpu->registers[RDX] = dividend % divisor;
}

static void multiply(struct cpu *cpu, const struct cpu_operand *by)
{
	unsigned __int128 product = (unsigned __int128)get(cpu, by) * cpu->registers[RAX];

	cpu->failed |= by->size != WORD_BYTES;
	cpu->registers[RAX] = product;
	cpu->registers[RDX] = product >> 64;
	cpu->carry = cpu->overflow = cpu->registers[RDX];
}

/* X(suffix, the opposite suffix, whether it holds) */
#define CONDITIONS(X)                        \
	X(E, NE, cpu->zero)                  \
	X(B, AE, cpu->carry)                 \
	X(BE, A, cpu->carry || cpu->zero)    \
	X(S, NS, cpu->sign)                  \
	X(O, NO, cpu->overflow)              \
	X(L, GE, cpu->sign != cpu->overflow) \
	X(LE, G, cpu->zero || cpu->sign != cpu->overflow)

#define AS_CASES(suffix, holds)                                          \
	case X86_INS_J##suffix:                                          \
		cpu->next = (holds) ? (uint64_t)to->value : cpu->next;   \
		return true;                                             \
	case X86_INS_SET##suffix:                                        \
		set(cpu, to, (holds));                                   \
		return true;                                             \
	case X86_INS_CMOV##suffix:                                       \
		set(cpu, to, get(cpu, &operation->operands[!!(holds)])); \
		return true;
#define AS_BOTH_CASES(suffix, opposite, holds) AS_CASES(suffix, holds) AS_CASES(opposite, !(holds))

static bool execute_conditional(struct cpu *cpu, const struct operation *operation)
{
	const struct cpu_operand *to = &operation->operands[0];

	switch (operation->id) {
		CONDITIONS(AS_BOTH_CASES)
	default:
		return false;
	}
}

static bool execute_move(struct cpu *cpu, const struct operation *operation)
{
	const struct cpu_operand *to = &operation->operands[0], *from = &operation->operands[1];

	switch (operation->id) {
	case X86_INS_MOV:
	case X86_INS_MOVABS:
	case X86_INS_MOVZX:
	case X86_INS_MOVQ:
		set(cpu, to, get(cpu, from));
		return true;
	case X86_INS_MOVSX:
	case X86_INS_MOVSXD:
		set(cpu, to, extend(get(cpu, from), from->size));
		return true;
	case X86_INS_CDQE:
		cpu->registers[RAX] = extend(cpu->registers[RAX], sizeof(uint32_t));
		return true;
	case X86_INS_LEA:
		set(cpu, to, address_of(cpu, from));
		return true;
	case X86_INS_PUSH:
		push(cpu, get(cpu, to));
		return true;
	case X86_INS_POP:
		set(cpu, to, pop(cpu));
		return true;
	case X86_INS_LEAVE:
		cpu->registers[RSP] = cpu->registers[RBP];
		cpu->registers[RBP] = pop(cpu);
		return true;
	default:
		return operation->id == X86_INS_NOP || operation->id == X86_INS_ENDBR64;
	}
}

static void execute(struct cpu *cpu, const struct operation *operation)
{
	const struct cpu_operand *operands = operation->operands;
	uint64_t result;

	if (execute_move(cpu, operation) || execute_conditional(cpu, operation) ||
	    execute_vector(cpu, operation))
		return;
	if (operation->id == X86_INS_DIV || operation->id == X86_INS_MUL) {
		(operation->id == X86_INS_DIV ? divide : multiply)(cpu, &operands[0]);
		return;
	}
	result = calculate(cpu, operation, get(cpu, &operands[0]), get(cpu, &operands[1]));
	if (!cpu->failed && operation->id != X86_INS_CMP && operation->id != X86_INS_TEST &&
	    operation->id != X86_INS_BT)
		set(cpu, &operands[0], result);
}

struct cpu_program *cpu_program__new(const struct image *image)
{
	struct cpu_program *program = xcalloc(1, sizeof(*program));

	program->image = image;
	if (cs_open(CS_ARCH_X86, CS_MODE_64, &program->decoder) == CS_ERR_OK) {
		cs_option(program->decoder, CS_OPT_DETAIL, CS_OPT_ON);
		program->raw = cs_malloc(program->decoder);
	}
	return program;
}

void cpu_program__free(struct cpu_program *program)
{
	if (program->raw)
		cs_free(program->raw, 1);
	cs_close(&program->decoder);
	number_map__free(&program->by_address);
	free(program->operations);
	free(program);
}

static struct operation decode(struct cpu_program *program, const uint8_t *bytes, uint64_t address)
{
	size_t size = MAX_INSTRUCTION_BYTES;
	struct encoding encoding = encoding__read(bytes, size);

	if (encoding.is_idle)
		return (struct operation){ .id = X86_INS_NOP, .size = encoding.size };
	if (encoding.kind == ENCODING_OTHER &&
	    cs_disasm_iter(program->decoder, &bytes, &size, &address, program->raw))
		return operation_of(program->raw);
	return (struct operation){ .id = X86_INS_INVALID };
}

static const struct operation *fetch(struct cpu_program *program, uint64_t address)
{
	uint32_t number = number_map__get(&program->by_address, address);
	const uint8_t *bytes;

	if (number)
		return &program->operations[number - 1];
	bytes = image__at(program->image, address, MAX_INSTRUCTION_BYTES);
	if (!bytes || !program->raw || program->count == MAX_OPERATIONS ||
	    !range__has(program->image->code, address))
		return NULL;
	ARRAY_PUSH(program->operations, program->count, program->capacity,
		   decode(program, bytes, address));
	number_map__set(&program->by_address, address, program->count);
	return &program->operations[program->count - 1];
}

enum flow cpu__step(struct cpu *cpu, struct cpu_program *program, uint64_t *target)
{
	const struct operation *operation = fetch(program, cpu->next);

	cpu->failed |= !operation;
	if (!operation)
		return FLOW_NEXT;
	cpu->next += operation->size;
	if (operation->id == X86_INS_RET)
		return FLOW_STOP;
	if (operation->id == X86_INS_CALL || operation->id == X86_INS_JMP) {
		*target = get(cpu, &operation->operands[0]);
		return operation->id == X86_INS_CALL ? FLOW_CALL : FLOW_JUMP;
	}
	execute(cpu, operation);
	return FLOW_NEXT;
}

void cpu__link(struct cpu *cpu, uint64_t return_address)
{
	push(cpu, return_address);
}

uint64_t cpu__unlink(struct cpu *cpu)
{
	return pop(cpu);
}
