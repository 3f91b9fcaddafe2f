#include "ruby/arch/x86_64/code.h"

#include <stdlib.h>
#include <string.h>

#include "ruby/arch/x86_64/encoding.h"

#define MAX_FUNCTION_BYTES (1 << 20)
/* Each search has its own bound, but their product is minutes. A real Ruby needs 2 MB. */
#define MAX_DECODED_BYTES (16 << 20)

int code__register(unsigned int name)
{
	static const x86_reg low[8][5] = {
		{ X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH },
		{ X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH },
		{ X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH },
		{ X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH },
		{ X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL },
		{ X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL },
		{ X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL },
		{ X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL },
	};
	static const x86_reg high[] = { X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B };

	if (name == X86_REG_INVALID)
		return NO_REGISTER;
	for (size_t i = 0; i < ARRAY_SIZE(high); i++)
		if (name - high[i] < 8)
			return (int)(8 + name - high[i]);
	for (int i = 0; i < 8; i++)
		for (size_t j = 0; j < ARRAY_SIZE(low[i]); j++)
			if (low[i][j] == name)
				return i;
	return NO_REGISTER;
}

struct operand code__operand(const cs_insn *raw, const cs_x86_op *from)
{
	struct operand operand = { .reg = NO_REGISTER, .size = from->size };

	if (from->type == X86_OP_REG) {
		operand.kind = OPERAND_REGISTER;
		operand.reg = code__register(from->reg);
	} else if (from->type == X86_OP_IMM) {
		operand.kind = OPERAND_CONSTANT;
		operand.value = from->imm;
	} else if (from->type == X86_OP_MEM) {
		operand.kind = OPERAND_MEMORY;
		operand.reg = code__register(from->mem.base);
		operand.indexed = from->mem.index != X86_REG_INVALID;
		operand.thread_local = from->mem.segment == X86_REG_FS;
		operand.value = from->mem.disp;
		if (from->mem.base == X86_REG_RIP)
			operand.value += (int64_t)(raw->address + raw->size);
	}
	return operand;
}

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

static struct instruction convert(csh decoder, const cs_insn *raw)
{
	struct instruction instruction = { .address = raw->address,
					   .id = raw->id,
					   .flow = flow_of(decoder, raw),
					   .size = raw->size };
	uint8_t read_count, written_count = 0;
	cs_regs read, written;

	for (size_t i = 0; i < ARRAY_SIZE(instruction.operands); i++)
		instruction.operands[i] =
			i < raw->detail->x86.op_count
				? code__operand(raw, &raw->detail->x86.operands[i])
				: (struct operand){ .reg = NO_REGISTER };
	if (instruction.flow != FLOW_NEXT && instruction.operands[0].kind == OPERAND_CONSTANT)
		instruction.target = instruction.operands[0].value;
	cs_regs_access(decoder, raw, read, &read_count, written, &written_count);
	for (size_t i = 0; i < written_count; i++) {
		instruction.writes |= REGISTER_BIT(code__register(written[i]));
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

/* It has no id, and no operand but an address in the file. */
static struct instruction from_encoding(const struct encoding *encoding, uint64_t address)
{
	struct operand none = { .reg = NO_REGISTER };
	struct operand memory = { .kind = OPERAND_MEMORY,
				  .reg = NO_REGISTER,
				  .value = (int64_t)(address + encoding->size +
						     encoding->distance) };

	return (struct instruction){ .address = address,
				     .id = X86_INS_INVALID,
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

static bool spend(struct elf_file *file, size_t size)
{
	if (file)
		file->decoded_bytes += size;
	return !file || file->decoded_bytes <= MAX_DECODED_BYTES;
}

static bool decode(struct code *code, const struct image *image, struct address_range range)
{
	size_t size = range.end - range.start;
	const uint8_t *bytes = image__at(image, range.start, size);
	struct instruction instruction;
	size_t done = 0;
	cs_insn *raw;
	csh decoder;

	if (!bytes || size > MAX_FUNCTION_BYTES || !spend(image->file, size) ||
	    cs_open(CS_ARCH_X86, CS_MODE_64, &decoder))
		return false;
	cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);
	raw = cs_malloc(decoder);
	while (raw && done < size &&
	       decode_one(decoder, raw, bytes + done, size - done, range.start + done,
			  &instruction)) {
		ARRAY_PUSH(code->instructions, code->count, code->capacity, instruction);
		done += instruction.size;
	}
	if (raw)
		cs_free(raw, 1);
	cs_close(&decoder);
	return done == size;
}

bool code__add_function(struct code *code, const struct image *image, uint64_t address)
{
	const struct function *function = image__function_at(image, address);
	size_t count = code->count;

	if (!function)
		return false;
	if (code__at(code, function->range.start))
		return true;
	if (!decode(code, image, function->range)) {
		code->count = count;
		return false;
	}
	if (count)
		qsort(code->instructions, code->count, sizeof(*code->instructions), by_leading_key);
	return true;
}

void code__free(struct code *code)
{
	free(code->instructions);
	*code = (struct code){ 0 };
}

const struct instruction *code__at(const struct code *code, uint64_t address)
{
	if (!code->count)
		return NULL;
	return bsearch(&address, code->instructions, code->count, sizeof(*code->instructions),
		       by_leading_key);
}

const struct instruction *code__next(const struct code *code, const struct instruction *from)
{
	return code__at(code, from->address + from->size);
}

uint64_t instruction__address(const struct instruction *instruction)
{
	for (size_t i = 0; i < ARRAY_SIZE(instruction->operands); i++) {
		const struct operand *operand = &instruction->operands[i];

		if (operand->kind == OPERAND_MEMORY && operand->reg == NO_REGISTER &&
		    !operand->indexed && !operand->thread_local)
			return operand->value;
	}
	return 0;
}

bool code__names(const struct code *code, uint64_t address)
{
	for (size_t i = 0; i < code->count; i++)
		if (instruction__address(&code->instructions[i]) == address)
			return true;
	return false;
}

int instruction__copies(const struct instruction *instruction)
{
	const struct operand *to = &instruction->operands[0], *from = &instruction->operands[1];

	if (instruction->id != X86_INS_MOV || to->kind != OPERAND_REGISTER ||
	    from->kind != OPERAND_REGISTER || from->size != 8)
		return NO_REGISTER;
	return from->reg;
}

/* A PLT entry is `jmp [rip + slot]`, perhaps after endbr64 and a bnd prefix. */
static uint64_t through_plt(const struct image *image, uint64_t address)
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

uint64_t instruction__destination(const struct instruction *instruction, const struct image *image)
{
	uint64_t slot = instruction__address(instruction), destination = 0;

	if (instruction->flow == FLOW_NEXT || instruction->flow == FLOW_STOP)
		return 0;
	if (instruction->target)
		destination = through_plt(image, instruction->target);
	else if (slot)
		destination = image__word(image, slot);
	return range__has(image->code, destination) ? destination : 0;
}

uint64_t code__find_reference(const struct image *image, struct address_range range,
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
