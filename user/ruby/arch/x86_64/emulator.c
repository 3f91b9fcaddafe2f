#include "ruby/arch/emulator.h"

#include <stdlib.h>

#include "ruby/arch/x86_64/cpu.h"
#include "ruby/arch/x86_64/encoding.h"

#define MAX_IDLE_STEPS 20000 /* with no call answered: a loop over invented data */
#define MAX_OPERATIONS 65536
#define MAX_DEPTH 32
#define MAX_GIVEN_UP 16

static const int argument_registers[EMULATED_ARGUMENTS] = ARGUMENT_REGISTERS;

struct emulator {
	const struct image *image;
	csh decoder;
	cs_insn *raw; /* NULL without a decoder */
	struct operation *operations;
	size_t count, capacity;
	struct number_map by_address;
};

struct emulator_run {
	const struct emulation *emulation;
	struct cpu cpu;
	struct cpu callers[MAX_DEPTH]; /* as each was when it made its call */
	size_t depth, given_up, idle_steps;
	bool ended;
};

struct emulator *emulator__new(const struct image *image)
{
	struct emulator *emulator = xcalloc(1, sizeof(*emulator));

	emulator->image = image;
	if (cs_open(CS_ARCH_X86, CS_MODE_64, &emulator->decoder) == CS_ERR_OK) {
		cs_option(emulator->decoder, CS_OPT_DETAIL, CS_OPT_ON);
		emulator->raw = cs_malloc(emulator->decoder);
	}
	return emulator;
}

void emulator__free(struct emulator *emulator)
{
	if (!emulator)
		return;
	if (emulator->raw)
		cs_free(emulator->raw, 1);
	cs_close(&emulator->decoder);
	number_map__free(&emulator->by_address);
	free(emulator->operations);
	free(emulator);
}

static struct operation decode(struct emulator *emulator, const uint8_t *bytes, uint64_t address)
{
	size_t size = MAX_INSTRUCTION_BYTES;
	struct encoding encoding = encoding__read(bytes, size);

	if (encoding.is_idle)
		return (struct operation){ .id = X86_INS_NOP, .size = encoding.size };
	if (encoding.kind == ENCODING_OTHER &&
	    cs_disasm_iter(emulator->decoder, &bytes, &size, &address, emulator->raw))
		return operation__of(emulator->raw);
	return (struct operation){ .id = X86_INS_INVALID };
}

static const struct operation *fetch(struct emulator *emulator, uint64_t address)
{
	uint32_t number = number_map__get(&emulator->by_address, address);
	const uint8_t *bytes;

	if (number)
		return &emulator->operations[number - 1];
	bytes = image__at(emulator->image, address, MAX_INSTRUCTION_BYTES);
	if (!bytes || !emulator->raw || emulator->count == MAX_OPERATIONS ||
	    !range__has(emulator->image->code, address))
		return NULL;
	ARRAY_PUSH(emulator->operations, emulator->count, emulator->capacity,
		   decode(emulator, bytes, address));
	number_map__set(&emulator->by_address, address, emulator->count);
	return &emulator->operations[emulator->count - 1];
}

static void leave(struct emulator_run *run)
{
	run->ended |= run->depth == 0;
	run->depth -= !run->ended;
	run->cpu.next = cpu__pop(&run->cpu);
}

/* The registers that a callee may change are cleared, so that none passes for its result. */
static void give_up(struct emulator_run *run)
{
	if (run->depth == 0 || ++run->given_up > MAX_GIVEN_UP) {
		run->ended = true;
		return;
	}
	run->idle_steps = 0;
	run->cpu = run->callers[--run->depth];
	for (int reg = 0; reg < REGISTER_COUNT; reg++)
		if (CALLER_SAVED & REGISTER_BIT(reg))
			run->cpu.registers[reg] = 0;
}

/* A jump may end in a function too: from the PLT, or as a tail call. */
static void go_to(struct emulator_run *run, uint64_t target)
{
	const struct emulation *emulation = run->emulation;
	struct emulated_call call = { .function = target };
	enum call_answer answer = CALL_RETURN;

	for (size_t i = 0; i < EMULATED_ARGUMENTS; i++)
		call.arguments[i] = run->cpu.registers[argument_registers[i]];
	if (!emulated_memory__call_import(emulation->memory, target, call.arguments, &call.result))
		answer = emulation->on_call(&call, emulation->context);
	run->cpu.next = target;
	run->ended |= answer == CALL_STOP;
	if (answer == CALL_RETURN) {
		run->idle_steps = 0;
		run->cpu.registers[RAX] = call.result;
		leave(run);
	}
}

static void enter(struct emulator_run *run, uint64_t target)
{
	struct cpu *cpu = &run->cpu;

	cpu->failed |= run->depth == MAX_DEPTH;
	if (cpu->failed)
		return;
	run->callers[run->depth++] = *cpu;
	cpu__push(cpu, cpu->next);
	go_to(run, target);
}

static void step(struct emulator_run *run, const struct operation *operation)
{
	run->cpu.next += operation->size;
	if (operation->id == X86_INS_CALL)
		enter(run, cpu__get(&run->cpu, &operation->operands[0]));
	else if (operation->id == X86_INS_JMP)
		go_to(run, cpu__get(&run->cpu, &operation->operands[0]));
	else if (operation->id == X86_INS_RET)
		leave(run);
	else
		cpu__execute(&run->cpu, operation);
}

uint64_t emulator__run(struct emulator *emulator, const struct emulation *emulation,
		       struct emulated_call call)
{
	struct emulator_run run = { .emulation = emulation,
				    .cpu = { .next = call.function, .memory = emulation->memory } };

	run.cpu.registers[RSP] = emulated_memory__stack_top();
	cpu__push(&run.cpu, 0);
	for (size_t i = 0; i < EMULATED_ARGUMENTS; i++)
		run.cpu.registers[argument_registers[i]] = call.arguments[i];
	for (int steps = 0; !run.ended && steps < emulation->most_steps; steps++) {
		const struct operation *operation = fetch(emulator, run.cpu.next);

		if (emulation->on_step &&
		    !emulation->on_step(&run.cpu, run.depth, emulation->context))
			break;
		if (operation)
			step(&run, operation);
		if (!operation || run.cpu.failed || ++run.idle_steps > MAX_IDLE_STEPS)
			give_up(&run);
	}
	return run.ended && !run.cpu.next && !run.given_up ? run.cpu.registers[RAX] : 0;
}
