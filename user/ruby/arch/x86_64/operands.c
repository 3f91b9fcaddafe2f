#include "ruby/arch/x86_64/operands.h"

int operands__register(unsigned int name)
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

struct operand operands__convert(const cs_insn *raw, const cs_x86_op *from)
{
	struct operand operand = { .reg = NO_REGISTER, .size = from->size };

	if (from->type == X86_OP_REG) {
		operand.kind = OPERAND_REGISTER;
		operand.reg = operands__register(from->reg);
	} else if (from->type == X86_OP_IMM) {
		operand.kind = OPERAND_CONSTANT;
		operand.value = from->imm;
	} else if (from->type == X86_OP_MEM) {
		operand.kind = OPERAND_MEMORY;
		operand.reg = operands__register(from->mem.base);
		operand.indexed = from->mem.index != X86_REG_INVALID;
		operand.thread_local = from->mem.segment == X86_REG_FS;
		operand.value = from->mem.disp;
		if (from->mem.base == X86_REG_RIP)
			operand.value += (int64_t)(raw->address + raw->size);
	}
	return operand;
}
