#include "ruby/arch/globals.h"

#include "ruby/arch/x86_64/code.h"

#define MAX_STEPS 256
#define MAX_CALL_DEPTH 3
#define MAX_GETTER_BYTES 16
#define MAX_FUNCTIONS_VISITED 32

/* A register's content: nothing known, the constant chain.global, or the end of the chain. */
struct register_value {
	enum {
		UNKNOWN,
		CONSTANT,
		LOADED
	} kind;
	unsigned int shift;
	struct load_chain chain;
};

static struct register_value constant(uint64_t number)
{
	return (struct register_value){ .kind = CONSTANT, .chain.global = number };
}

static struct register_value load(const struct image *image, const struct register_value *registers,
				  const struct operand *memory)
{
	struct register_value base =
		memory->reg == NO_REGISTER ? constant(0) : registers[memory->reg];

	if (memory->indexed || memory->thread_local || base.chain.count == MAX_LOAD_CHAIN)
		return (struct register_value){ .kind = UNKNOWN };
	if (base.kind == CONSTANT) {
		uint64_t address = base.chain.global + memory->value;

		/* A pointer that is set from the start is the GOT's. */
		if (memory->size == 8 && image__word(image, address))
			return constant(image__word(image, address));
		base = (struct register_value){ .kind = LOADED, .chain.global = address };
	} else if (base.kind == LOADED) {
		base.chain.offsets[base.chain.count++] = memory->value;
	}
	base.chain.mask = memory->size >= 8 ? ~0ULL : (1ULL << memory->size * 8) - 1;
	return base;
}

/* bextr's last operand has the first bit in its lowest byte, and the number of bits in the next. */
static struct register_value extract_bits(const struct image *image,
					  const struct register_value *registers,
					  const struct instruction *instruction)
{
	const struct operand *from = &instruction->operands[1], *by = &instruction->operands[2];
	struct register_value value =
		from->kind == OPERAND_MEMORY ? load(image, registers, from) : registers[from->reg];
	uint8_t first, count;

	if (value.kind != LOADED || by->kind != OPERAND_REGISTER ||
	    registers[by->reg].kind != CONSTANT)
		return (struct register_value){ .kind = UNKNOWN };
	first = registers[by->reg].chain.global;
	count = registers[by->reg].chain.global >> 8;
	if (value.shift + first + count >= from->size * 8U)
		return (struct register_value){ .kind = UNKNOWN };
	value.shift += first;
	value.chain.mask &= ((1ULL << count) - 1) << value.shift;
	return value;
}

static struct register_value evaluate(const struct image *image,
				      const struct register_value *registers,
				      const struct instruction *instruction)
{
	const struct operand *from = &instruction->operands[1];
	struct register_value value = registers[instruction->operands[0].reg];
	bool moves = instruction->id == X86_INS_MOV || instruction->id == X86_INS_MOVZX;

	if (instruction->id == X86_INS_LEA && instruction__address(instruction))
		return constant(instruction__address(instruction));
	if (instruction->id == X86_INS_BEXTR)
		return extract_bits(image, registers, instruction);
	if (moves && from->kind == OPERAND_MEMORY)
		return load(image, registers, from);
	if (moves && from->kind == OPERAND_CONSTANT)
		return constant(from->value);
	if (moves && from->reg != NO_REGISTER)
		return registers[from->reg];
	if (value.kind != LOADED || from->kind != OPERAND_CONSTANT)
		return (struct register_value){ .kind = UNKNOWN };
	if (instruction->id == X86_INS_SHR && value.shift + (uint64_t)from->value < 64)
		value.shift += from->value;
	else if (instruction->id == X86_INS_AND)
		value.chain.mask &= (uint64_t)from->value << value.shift;
	else
		value.kind = UNKNOWN;
	return value;
}

static void execute(const struct image *image, struct register_value *registers,
		    const struct instruction *instruction)
{
	const struct operand *to = &instruction->operands[0];
	bool sets = to->kind == OPERAND_REGISTER && instruction->flow == FLOW_NEXT &&
		    (instruction->writes & REGISTER_BIT(to->reg));
	struct register_value result =
		sets ? evaluate(image, registers, instruction) : (struct register_value){ 0 };

	for (int reg = 0; reg < REGISTER_COUNT; reg++)
		if (instruction->writes & REGISTER_BIT(reg))
			registers[reg] = (struct register_value){ .kind = UNKNOWN };
	if (sets)
		registers[to->reg] = result;
}

/* Runs from `address` to the function's return, taking each comparison as unequal. */
static bool run(const struct image *image, uint64_t address, struct register_value *registers)
{
	__cleanup(code__free) struct code code = { 0 };
	uint64_t returns[MAX_CALL_DEPTH];
	size_t depth = 0;

	for (int step = 0; step < MAX_STEPS && code__add_function(&code, image, address); step++) {
		const struct instruction *instruction = code__at(&code, address);

		if (!instruction)
			return false;
		address += instruction->size;
		if (instruction->id == X86_INS_RET && depth == 0)
			return true;
		if (instruction->id == X86_INS_RET)
			address = returns[--depth];
		else if (instruction->flow == FLOW_NEXT)
			execute(image, registers, instruction);
		if (instruction->flow == FLOW_CALL) {
			if (depth == MAX_CALL_DEPTH)
				return false;
			returns[depth++] = address;
		}
		if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP ||
		    instruction->id == X86_INS_JNE)
			address = instruction__destination(instruction, image);
	}
	return false;
}

bool globals__returned_value(const struct image *image, uint64_t function, struct load_chain *chain)
{
	struct register_value registers[REGISTER_COUNT] = { 0 };

	if (!run(image, function, registers) || registers[RAX].kind != LOADED)
		return false;
	*chain = registers[RAX].chain;
	return true;
}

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
			    const struct register_value *registers, struct vm_context *context)
{
	const struct operand *memory = &at->operands[1];
	int64_t offset = memory->value;

	if (!memory->thread_local)
		return false;
	if (memory->reg != NO_REGISTER && registers[memory->reg].kind == CONSTANT)
		offset += (int64_t)registers[memory->reg].chain.global;
	else if (memory->reg == NO_REGISTER && offset == 0)
		offset = displacement_from(code, at, at->operands[0].reg);
	context->access = CONTEXT_TLS_FIXED;
	context->offset = offset;
	return offset < 0;
}

bool globals__first_thread_local(const struct image *image, uint64_t function,
				 struct vm_context *context)
{
	__cleanup(code__free) struct code code = { 0 };
	struct register_value registers[REGISTER_COUNT] = { 0 };
	uint64_t address = function;

	for (int step = 0; step < MAX_STEPS && code__add_function(&code, image, address); step++) {
		const struct instruction *at = code__at(&code, address);

		if (!at || at->flow == FLOW_STOP)
			return false;
		if (through_got(image, &code, at, context) ||
		    at_fixed_offset(&code, at, registers, context))
			return true;
		execute(image, registers, at);
		address += at->size;
		/* Without optimisation, an accessor is a function of its own. */
		if (at->flow == FLOW_CALL || at->flow == FLOW_JUMP)
			address = instruction__destination(at, image);
	}
	return false;
}

struct worklist {
	struct {
		uint64_t address;
		int depth;
	} functions[MAX_FUNCTIONS_VISITED];
	size_t count;
};

static void enqueue(struct worklist *list, uint64_t address, int depth)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->functions[i].address == address)
			return;
	if (address && depth >= 0 && list->count < MAX_FUNCTIONS_VISITED) {
		list->functions[list->count].address = address;
		list->functions[list->count++].depth = depth;
	}
}

bool globals__search(const struct image *image, uint64_t function, int depth,
		     bool (*visit)(uint64_t address, void *context), void *context)
{
	struct worklist list = { 0 };

	enqueue(&list, function, depth);
	for (size_t i = 0; i < list.count; i++) {
		__cleanup(code__free) struct code code = { 0 };

		code__add_function(&code, image, list.functions[i].address);
		for (const struct instruction *at = code.instructions;
		     at && at < code.instructions + code.count; at++) {
			uint64_t destination = instruction__destination(at, image);
			uint64_t global = at->flow == FLOW_NEXT ? instruction__address(at) : 0;

			if (global && image__relocation(image, global) == R_X86_64_GLOB_DAT)
				global = image__word(image, global);
			if (global && visit(global, context))
				return true;
			if (!code__at(&code, destination))
				enqueue(&list, destination, list.functions[i].depth - 1);
		}
	}
	return false;
}

static bool take_first(uint64_t address, void *first)
{
	*(uint64_t *)first = address;
	return true;
}

uint64_t globals__first(const struct image *image, uint64_t function)
{
	uint64_t global = 0;

	globals__search(image, function, 0, take_first, &global);
	return global;
}

uint64_t globals__flag_read_by_callee(const struct image *image, uint64_t function)
{
	__cleanup(code__free) struct code code = { 0 };

	code__add_function(&code, image, function);
	for (size_t i = 0; i < code.count; i++) {
		uint64_t target = instruction__destination(&code.instructions[i], image);
		const struct function *callee = image__function_at(image, target);
		struct load_chain chain;

		if (code.instructions[i].flow == FLOW_CALL && callee &&
		    callee->range.end - callee->range.start <= MAX_GETTER_BYTES &&
		    globals__returned_value(image, target, &chain) && chain.count == 0 &&
		    chain.mask == UINT8_MAX)
			return chain.global;
	}
	return 0;
}

size_t globals__cleared_ranges(const struct image *image, uint64_t function,
			       struct address_range *ranges, size_t capacity)
{
	__cleanup(code__free) struct code code = { 0 };
	struct register_value registers[REGISTER_COUNT] = { 0 };
	size_t count = 0;

	code__add_function(&code, image, function);
	for (size_t i = 0; i < code.count && count < capacity; i++) {
		const struct instruction *at = &code.instructions[i];
		uint64_t start = registers[RDI].chain.global;

		if (at->flow == FLOW_CALL && registers[RDI].kind == CONSTANT &&
		    registers[RDX].kind == CONSTANT)
			ranges[count++] =
				(struct address_range){ start,
							start + registers[RDX].chain.global };
		execute(image, registers, at);
	}
	return count;
}

uint64_t globals__incremented(const struct image *image, uint64_t address)
{
	__cleanup(code__free) struct code code = { 0 };
	const struct instruction *at;

	code__add_function(&code, image, address);
	for (at = code__at(&code, address); at && at->flow == FLOW_NEXT; at = code__next(&code, at))
		if (at->operands[0].kind == OPERAND_MEMORY && instruction__address(at) &&
		    (at->id == X86_INS_INC ||
		     (at->id == X86_INS_ADD && at->operands[1].value == 1)))
			return instruction__address(at);
	return 0;
}

uint64_t globals__far_field(const struct image *image, uint64_t function, int64_t least)
{
	__cleanup(code__free) struct code code = { 0 };
	int64_t found = 0;

	code__add_function(&code, image, function);
	for (size_t i = 0; i < code.count * 2; i++) {
		const struct operand *field = &code.instructions[i / 2].operands[i % 2];

		if (field->kind != OPERAND_MEMORY || field->reg == NO_REGISTER || field->indexed ||
		    field->value < least)
			continue;
		if (found && found != field->value)
			return 0;
		found = field->value;
	}
	return found;
}
