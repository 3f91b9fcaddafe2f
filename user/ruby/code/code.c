#include "ruby/code/code.h"

#include <stdlib.h>

#define MAX_FUNCTION_BYTES (1 << 20)
/* Each search has its own bound, but their product is minutes. A real Ruby needs 2 MB. */
#define MAX_DECODED_BYTES (16 << 20)

static bool spend(struct elf_file *file, size_t size)
{
	if (file)
		file->decoded_bytes += size;
	return !file || file->decoded_bytes <= MAX_DECODED_BYTES;
}

bool code__add_function(struct code *code, const struct image *image, uint64_t address)
{
	const struct function *function = image__function_at(image, address);
	size_t count = code->count, size;

	if (!function)
		return false;
	if (code__at(code, function->range.start))
		return true;
	size = function->range.end - function->range.start;
	if (size > MAX_FUNCTION_BYTES || !spend(image->file, size) ||
	    !decoder__decode(code, image, function->range)) {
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

const struct instruction *code__around(const struct code *code, uint64_t address)
{
	size_t before = count_up_to_key(code->instructions, code->count,
					sizeof(*code->instructions), address);
	const struct instruction *at = before ? &code->instructions[before - 1] : NULL;

	return at && address - at->address < at->size ? at : NULL;
}

const struct instruction *code__next(const struct code *code, const struct instruction *from)
{
	return code__at(code, from->address + from->size);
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

	if (instruction->effect != EFFECT_MOVE || to->kind != OPERAND_REGISTER ||
	    from->kind != OPERAND_REGISTER || from->size != 8)
		return NO_REGISTER;
	return from->reg;
}

uint64_t instruction__destination(const struct instruction *instruction, const struct image *image)
{
	uint64_t slot = instruction__address(instruction), destination = 0;

	if (instruction->flow == FLOW_NEXT || instruction->flow == FLOW_STOP)
		return 0;
	if (instruction->target)
		destination = decoder__through_plt(image, instruction->target);
	else if (slot)
		destination = image__word(image, slot);
	return range__has(image->code, destination) ? destination : 0;
}
