#include "ruby/code/globals.h"

#include "ruby/code/code.h"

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

static struct register_value value_of(const struct image *image,
				      const struct register_value *registers,
				      const struct operand *operand)
{
	if (operand->kind == OPERAND_MEMORY)
		return load(image, registers, operand);
	if (operand->kind == OPERAND_CONSTANT)
		return constant(operand->value);
	return operand->reg == NO_REGISTER ? (struct register_value){ .kind = UNKNOWN }
					   : registers[operand->reg];
}

static struct register_value evaluate(const struct image *image,
				      const struct register_value *registers,
				      const struct instruction *instruction)
{
	struct register_value value = value_of(image, registers, &instruction->operands[1]);
	struct register_value by = value_of(image, registers, &instruction->operands[2]);
	uint8_t first = by.chain.global, count = by.chain.global >> 8;

	if (instruction->effect == EFFECT_ADDRESS && instruction__address(instruction))
		return constant(instruction__address(instruction));
	if (instruction->effect == EFFECT_MOVE)
		return value;
	if (value.kind != LOADED || by.kind != CONSTANT)
		return (struct register_value){ .kind = UNKNOWN };
	if (instruction->effect == EFFECT_SHIFT_RIGHT && value.shift + first < 64) {
		value.shift += first;
	} else if (instruction->effect == EFFECT_EXTRACT && value.shift + first + count < 64) {
		value.shift += first;
		value.chain.mask &= ((1ULL << count) - 1) << value.shift;
	} else if (instruction->effect == EFFECT_AND) {
		value.chain.mask &= by.chain.global << value.shift;
	} else {
		value.kind = UNKNOWN;
	}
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
		if (instruction->effect == EFFECT_RETURN && depth == 0)
			return true;
		if (instruction->effect == EFFECT_RETURN)
			address = returns[--depth];
		else if (instruction->flow == FLOW_NEXT)
			execute(image, registers, instruction);
		if (instruction->flow == FLOW_CALL) {
			if (depth == MAX_CALL_DEPTH)
				return false;
			returns[depth++] = address;
		}
		if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP ||
		    instruction->effect == EFFECT_IF_UNEQUAL ||
		    instruction->effect == EFFECT_IF_NOT_ZERO)
			address = instruction__destination(instruction, image);
	}
	return false;
}

bool globals__returned_value(const struct image *image, uint64_t function, struct load_chain *chain)
{
	struct register_value registers[REGISTER_COUNT] = { 0 };

	if (!run(image, function, registers) || registers[RESULT_REGISTER].kind != LOADED)
		return false;
	*chain = registers[RESULT_REGISTER].chain;
	return true;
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
	const Elf64_Shdr *got = elf_file__section_named(image->file, ".got");
	struct worklist list = { 0 };

	enqueue(&list, function, depth);
	for (size_t i = 0; i < list.count; i++) {
		__cleanup(code__free) struct code code = { 0 };

		code__add_function(&code, image, list.functions[i].address);
		for (const struct instruction *at = code.instructions;
		     at && at < code.instructions + code.count; at++) {
			uint64_t destination = instruction__destination(at, image);
			uint64_t global = at->flow == FLOW_NEXT && !at->is_base
						  ? instruction__address(at)
						  : 0;

			if (global && got && global - got->sh_addr < got->sh_size)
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
		uint64_t start = registers[FIRST_ARGUMENT].chain.global;

		if (at->flow == FLOW_CALL && registers[FIRST_ARGUMENT].kind == CONSTANT &&
		    registers[THIRD_ARGUMENT].kind == CONSTANT)
			ranges[count++] = (struct address_range){
				start, start + registers[THIRD_ARGUMENT].chain.global
			};
		execute(image, registers, at);
	}
	return count;
}

uint64_t globals__incremented(const struct image *image, uint64_t address)
{
	__cleanup(code__free) struct code code = { 0 };
	struct register_value registers[REGISTER_COUNT] = { 0 };

	code__add_function(&code, image, address);
	for (const struct instruction *at = code__at(&code, address); at && at->flow == FLOW_NEXT;
	     at = code__next(&code, at)) {
		struct register_value value = value_of(image, registers, &at->operands[1]);

		if (at->effect == EFFECT_ADD && value.kind == LOADED && !value.chain.count &&
		    at->operands[2].kind == OPERAND_CONSTANT && at->operands[2].value == 1)
			return value.chain.global;
		execute(image, registers, at);
	}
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
