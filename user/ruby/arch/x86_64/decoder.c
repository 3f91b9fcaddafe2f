#include "ruby/arch/decoder.h"

#include <string.h>

#include "ruby/arch/x86_64/encoding.h"
#include "ruby/arch/x86_64/operands.h"

static enum flow flow_of(csh decoder, const cs_insn *raw)
{
	if (raw->id == X86_INS_JMP)
		return FLOW_JUMP;
	if (cs_insn_group(decoder, raw, CS_GRP_CALL))
		return FLOW_CALL;
	if (cs_insn_group(decoder, raw, CS_GRP_JUMP))
		return FLOW_BRANCH;
	if (raw->id == X86_INS_RET || raw->id == X86_INS_UD2 || raw->id == X86_INS_INT3)
		return FLOW_STOP;
	return FLOW_NEXT;
}

static enum effect effect_of(x86_insn id)
{
	static const uint8_t effects[X86_INS_ENDING] = {
		[X86_INS_NOP] = EFFECT_NOTHING,	    [X86_INS_MOV] = EFFECT_MOVE,
		[X86_INS_MOVZX] = EFFECT_MOVE,	    [X86_INS_LEA] = EFFECT_ADDRESS,
		[X86_INS_CMP] = EFFECT_COMPARE,	    [X86_INS_ADD] = EFFECT_ADD,
		[X86_INS_INC] = EFFECT_ADD,	    [X86_INS_AND] = EFFECT_AND,
		[X86_INS_SHR] = EFFECT_SHIFT_RIGHT, [X86_INS_BEXTR] = EFFECT_EXTRACT,
		[X86_INS_RET] = EFFECT_RETURN,	    [X86_INS_JE] = EFFECT_IF_EQUAL,
		[X86_INS_JNE] = EFFECT_IF_UNEQUAL,
	};

	return id < X86_INS_ENDING ? effects[id] : EFFECT_OTHER;
}

/* Writes out what the shorter forms leave unsaid. */
static void spell_out(struct instruction *instruction, x86_insn id)
{
	struct operand *operands = instruction->operands;
	struct operand number = { OPERAND_CONSTANT, NO_REGISTER, operands[0].size,
				  .value = id == X86_INS_INC };

	if ((id == X86_INS_TEST || id == X86_INS_XOR) && operands[0].kind == OPERAND_REGISTER &&
	    operand__is_register(&operands[1], operands[0].reg)) {
		instruction->effect = id == X86_INS_TEST ? EFFECT_COMPARE : EFFECT_MOVE;
		operands[1] = number;
	} else if (id == X86_INS_ADD || id == X86_INS_INC || id == X86_INS_AND ||
		   id == X86_INS_SHR) {
		operands[2] = id == X86_INS_INC ? number : operands[1];
		operands[1] = operands[0];
	}
}

static struct instruction convert(csh decoder, const cs_insn *raw)
{
	struct instruction instruction = { .address = raw->address,
					   .effect = effect_of(raw->id),
					   .flow = flow_of(decoder, raw),
					   .size = raw->size };
	uint8_t read_count, written_count = 0;
	cs_regs read, written;

	for (size_t i = 0; i < ARRAY_SIZE(instruction.operands); i++)
		instruction.operands[i] =
			i < raw->detail->x86.op_count
				? operands__convert(raw, &raw->detail->x86.operands[i])
				: (struct operand){ .reg = NO_REGISTER };
	if (instruction.flow != FLOW_NEXT && instruction.operands[0].kind == OPERAND_CONSTANT)
		instruction.target = instruction.operands[0].value;
	instruction.is_stepped = !instruction.target && raw->id != X86_INS_PUSH;
	spell_out(&instruction, raw->id);
	cs_regs_access(decoder, raw, read, &read_count, written, &written_count);
	for (size_t i = 0; i < written_count; i++) {
		instruction.writes |= REGISTER_BIT(operands__register(written[i]));
		instruction.writes_flags |= written[i] == X86_REG_EFLAGS;
	}
	/* Capstone 4 has some forms of test write their first operand, or not write the flags. */
	if (raw->id == X86_INS_TEST || raw->id == X86_INS_CMP) {
		instruction.writes = 0;
		instruction.writes_flags = true;
	} else if (instruction.flow == FLOW_CALL) {
		instruction.writes = CALLER_SAVED;
		instruction.writes_flags = true;
	}
	return instruction;
}

/* It has no operand but an address in the file. */
static struct instruction from_encoding(const struct encoding *encoding, uint64_t address)
{
	struct operand none = { .reg = NO_REGISTER };
	struct operand memory = { .kind = OPERAND_MEMORY,
				  .reg = NO_REGISTER,
				  .value = (int64_t)(address + encoding->size +
						     encoding->distance) };

	return (struct instruction){ .address = address,
				     .is_refused = true,
				     .is_stepped = true,
				     .flow = encoding->traps ? FLOW_STOP : FLOW_NEXT,
				     .size = encoding->size,
				     .writes_flags = encoding->writes_flags,
				     .writes = encoding->writes,
				     .operands = { none, encoding->is_relative ? memory : none,
						   none } };
}

static bool decode_one(csh decoder, cs_insn *raw, const uint8_t *bytes, size_t size,
		       uint64_t address, struct instruction *instruction)
{
	struct encoding encoding = encoding__read(bytes, size);
	bool decodes = cs_disasm_iter(decoder, &bytes, &size, &(uint64_t){ address }, raw);

	/* Of those that both know, this is the one whose operands are needed. */
	if (encoding.kind == ENCODING_KNOWN &&
	    !(decodes && raw->id == X86_INS_BEXTR && raw->size == encoding.size))
		*instruction = from_encoding(&encoding, address);
	else if (encoding.kind != ENCODING_UNCERTAIN && decodes)
		*instruction = convert(decoder, raw);
	else
		return false;
	return true;
}

bool decoder__decode(struct code *code, const struct image *image, struct address_range function)
{
	size_t size = function.end - function.start;
	const uint8_t *bytes = image__at(image, function.start, size);
	struct instruction instruction;
	size_t done = 0;
	cs_insn *raw;
	csh decoder;

	if (!bytes || cs_open(CS_ARCH_X86, CS_MODE_64, &decoder))
		return false;
	cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);
	raw = cs_malloc(decoder);
	while (raw && done < size &&
	       decode_one(decoder, raw, bytes + done, size - done, function.start + done,
			  &instruction)) {
		ARRAY_PUSH(code->instructions, code->count, code->capacity, instruction);
		done += instruction.size;
	}
	if (raw)
		cs_free(raw, 1);
	cs_close(&decoder);
	return done == size;
}

/* A PLT entry is `jmp [rip + slot]`, perhaps after endbr64 and a bnd prefix. */
uint64_t decoder__through_plt(const struct image *image, uint64_t address)
{
	const uint32_t endbr64 = 0xfa1e0ff3;
	const uint16_t jump = 0x25ff;
	const uint8_t bnd = 0xf2;
	uint64_t at = address;

	if ((uint32_t)image__word(image, at) == endbr64)
		at += sizeof(endbr64);
	if ((uint8_t)image__word(image, at) == bnd)
		at += sizeof(bnd);
	if ((uint16_t)image__word(image, at) != jump)
		return address;
	at += sizeof(jump);
	return image__word(image, at + sizeof(int32_t) + (int32_t)image__word(image, at));
}

/* A reference is four bytes that end an instruction. */
uint64_t decoder__find_reference(const struct image *image, struct address_range range,
				 uint64_t target)
{
	const uint8_t *bytes = image__scanned_at(image, range.start, range.end - range.start);
	uint32_t value;

	for (uint64_t at = range.start; bytes && at + sizeof(value) <= range.end; at++, bytes++) {
		memcpy(&value, bytes, sizeof(value));
		if (value == (uint32_t)(target - at - sizeof(value))) {
			image__at(image, at, sizeof(value)); /* for --diagnose to keep */
			return at;
		}
	}
	return 0;
}

uint64_t decoder__call_around(const struct image *image, uint64_t reference)
{
	const uint8_t call = 0xe8;

	return (uint8_t)image__word(image, reference - 1) == call ? reference - 1 : 0;
}

/* lea register, [rip + n] */
uint64_t decoder__address_taken(const struct image *image, uint64_t address)
{
	const uint8_t wide = 0x48, high_register = 0x04, lea = 0x8d, mode = 0xc7, relative = 0x05;
	const uint8_t *bytes = image__at(image, address, 7);
	int32_t distance;

	if (!bytes || (bytes[0] & ~high_register) != wide || bytes[1] != lea ||
	    (bytes[2] & mode) != relative)
		return 0;
	memcpy(&distance, bytes + 3, sizeof(distance));
	return address + 7 + (int64_t)distance;
}

bool decoder__has_constant(const struct image *image, struct address_range function,
			   uint32_t constant, uint32_t ignored)
{
	size_t size = function.end - function.start;
	const uint8_t *bytes = image__scanned_at(image, function.start, size);
	uint32_t value;

	for (size_t i = 0; bytes && i + sizeof(value) <= size; i++) {
		memcpy(&value, bytes + i, sizeof(value));
		if ((value & ~ignored) == constant)
			return image__at(image, function.start + i, sizeof(value));
	}
	return false;
}
