#include "ruby/arch/thread_locals.h"

#include "ruby/code/code.h"

#define MAX_STEPS 256

/* The displacement with which the code from `at` on first addresses memory through a register. */
static int64_t displacement_from(const struct code *code, const struct instruction *at, int reg)
{
	for (int step = 0; at && step < 8; step++, at = code__next(code, at))
		if (at->operands[1].kind == OPERAND_MEMORY && at->operands[1].reg == reg)
			return at->operands[1].value;
	return 0;
}

static bool through_got(const struct image *image, const struct code *code,
			const struct instruction *at, struct vm_context *context)
{
	uint64_t slot = instruction__address(at);
	uint32_t type = slot ? image__relocation(image, slot) : R_X86_64_NONE;

	if (type != R_X86_64_DTPMOD64 && type != R_X86_64_TPOFF64 && type != R_X86_64_TLSDESC)
		return false;
	context->access = type == R_X86_64_DTPMOD64 ? CONTEXT_TLS_INDEX : CONTEXT_TLS_SLOT;
	/* A TLS descriptor is a function and then its argument. */
	context->address = type == R_X86_64_TLSDESC ? slot + 8 : slot;
	context->offset = type == R_X86_64_TPOFF64 ? 0 : displacement_from(code, at, RAX);
	return true;
}

/* A program's thread-locals are below the thread pointer; the stack protector's word is above. */
static bool at_fixed_offset(const struct code *code, const struct instruction *at,
			    const int64_t *constants, struct vm_context *context)
{
	const struct operand *memory = &at->operands[at->effect == EFFECT_ADD ? 2 : 1];
	int64_t offset = memory->value;

	if (!memory->thread_local)
		return false;
	if (memory->reg != NO_REGISTER)
		offset += constants[memory->reg];
	else if (offset == 0)
		offset = displacement_from(code, at, at->operands[0].reg);
	context->access = CONTEXT_TLS_FIXED;
	context->offset = offset;
	return offset < 0;
}

/* 0 for a register that holds none. */
static void note_constants(const struct instruction *at, int64_t *constants)
{
	bool is_constant = at->effect == EFFECT_MOVE && at->operands[1].kind == OPERAND_CONSTANT;

	for (int reg = 0; reg < REGISTER_COUNT; reg++)
		if (at->writes & REGISTER_BIT(reg))
			constants[reg] = is_constant ? at->operands[1].value : 0;
}

bool thread_locals__first(const struct image *image, uint64_t function, struct vm_context *context)
{
	__cleanup(code__free) struct code code = { 0 };
	int64_t constants[REGISTER_COUNT] = { 0 };
	uint64_t address = function;

	for (int step = 0; step < MAX_STEPS && code__add_function(&code, image, address); step++) {
		const struct instruction *at = code__at(&code, address);

		if (!at || at->flow == FLOW_STOP)
			return false;
		if (through_got(image, &code, at, context) ||
		    at_fixed_offset(&code, at, constants, context))
			return true;
		note_constants(at, constants);
		address += at->size;
		/* Without optimisation, an accessor is a function of its own. */
		if (at->flow == FLOW_CALL || at->flow == FLOW_JUMP)
			address = instruction__destination(at, image);
	}
	return false;
}
