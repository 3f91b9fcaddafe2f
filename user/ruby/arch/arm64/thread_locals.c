#include "ruby/arch/thread_locals.h"

#include "ruby/arch/arm64/operation.h"
#include "ruby/code/code.h"

#define MAX_STEPS 256
#define THREAD_POINTER_TO_LOCALS 16

/* A register's content, as a number plus either of two others. */
struct sum {
	int64_t number;
	uint64_t slot; /* where the dynamic linker puts a variable's offset, or 0 */
	bool has_thread_pointer;
};

static struct sum sum_of(const struct sum *registers, const struct operation *operation)
{
	struct sum sum = { .number = operation->value };
	const int terms[] = { operation->n, operation->m };

	for (size_t i = 0; i < ARRAY_SIZE(terms); i++) {
		if (terms[i] == NO_REGISTER)
			continue;
		sum.number += registers[terms[i]].number;
		sum.slot |= registers[terms[i]].slot;
		sum.has_thread_pointer |= registers[terms[i]].has_thread_pointer;
	}
	return sum;
}

/* A TLS descriptor is a function, which gives the offset, and then its argument. */
static uint64_t slot_of(const struct image *image, const struct instruction *at)
{
	uint64_t slot = instruction__address(at);
	uint32_t type = slot ? image__relocation(image, slot) : R_AARCH64_NONE;

	if (type == R_AARCH64_TLSDESC && at->flow == FLOW_CALL)
		return slot + sizeof(uint64_t);
	return type == R_AARCH64_TLS_TPREL ? slot : 0;
}

static void execute(struct sum *registers, const struct operation *operation,
		    const struct instruction *at, uint64_t slot)
{
	struct sum result = { .slot = slot,
			      .has_thread_pointer = operation->opcode == OPCODE_THREAD_POINTER };

	if (slot && at->flow == FLOW_CALL) {
		registers[RESULT_REGISTER] = result;
		return;
	}
	if (operation->opcode == OPCODE_ADD || operation->opcode == OPCODE_OR)
		result = sum_of(registers, operation);
	else if (operation->opcode == OPCODE_INSERT && operation->d != NO_REGISTER)
		result.number = registers[operation->d].number | operation->value;
	for (int reg = 0; reg < REGISTER_COUNT; reg++)
		if (at->writes & REGISTER_BIT(reg))
			registers[reg] = reg == operation->d ? result : (struct sum){ 0 };
}

bool thread_locals__first(const struct image *image, uint64_t function, struct vm_context *context)
{
	__cleanup(code__free) struct code code = { 0 };
	struct sum registers[REGISTER_COUNT] = { 0 };
	uint64_t address = function;

	for (int step = 0; step < MAX_STEPS && code__add_function(&code, image, address); step++) {
		const struct instruction *at = code__at(&code, address);
		struct operation operation = operation__of(image__word(image, address), address);
		struct sum place = sum_of(registers, &operation);
		uint64_t slot = at ? slot_of(image, at) : 0;

		if (!at || at->flow == FLOW_STOP)
			return false;
		if (operation.opcode == OPCODE_LOAD && place.has_thread_pointer) {
			context->access = place.slot ? CONTEXT_TLS_SLOT : CONTEXT_TLS_FIXED;
			context->address = place.slot;
			context->offset = place.number;
			return place.slot || place.number >= THREAD_POINTER_TO_LOCALS;
		}
		execute(registers, &operation, at, slot);
		address += at->size;
		/* The accessor is often a function of its own. */
		if (!slot && (at->flow == FLOW_CALL || at->flow == FLOW_JUMP))
			address = instruction__destination(at, image);
	}
	return false;
}
