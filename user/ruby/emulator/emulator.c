#include "ruby/emulator/emulator.h"

#include <stdlib.h>

#include "ruby/arch/cpu.h"

#define MAX_IDLE_STEPS 20000 /* with no call answered: a loop over invented data */
#define MAX_DEPTH 32
#define MAX_GIVEN_UP 16

static const int argument_registers[EMULATED_ARGUMENTS] = ARGUMENT_REGISTERS;

struct emulator {
	struct cpu_program *program;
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
	return COPY_OF((struct emulator){ cpu_program__new(image) });
}

void emulator__free(struct emulator *emulator)
{
	if (emulator)
		cpu_program__free(emulator->program);
	free(emulator);
}

static void leave(struct emulator_run *run)
{
	run->ended |= run->depth == 0;
	run->depth -= !run->ended;
	run->cpu.next = cpu__unlink(&run->cpu);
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
		run->cpu.registers[RESULT_REGISTER] = call.result;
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
	cpu__link(cpu, cpu->next);
	go_to(run, target);
}

static void step(struct emulator_run *run, struct cpu_program *program)
{
	uint64_t target = 0;
	enum flow flow = cpu__step(&run->cpu, program, &target);

	if (flow == FLOW_CALL)
		enter(run, target);
	else if (flow == FLOW_JUMP)
		go_to(run, target);
	else if (flow == FLOW_STOP)
		leave(run);
}

uint64_t emulator__run(struct emulator *emulator, const struct emulation *emulation,
		       struct emulated_call call)
{
	struct emulator_run run = { .emulation = emulation,
				    .cpu = { .next = call.function, .memory = emulation->memory } };

	run.cpu.registers[STACK_POINTER] = emulated_memory__stack_top();
	cpu__link(&run.cpu, 0);
	for (size_t i = 0; i < EMULATED_ARGUMENTS; i++)
		run.cpu.registers[argument_registers[i]] = call.arguments[i];
	for (int steps = 0; !run.ended && steps < emulation->most_steps; steps++) {
		if (emulation->on_step &&
		    !emulation->on_step(&run.cpu, run.depth, emulation->context))
			break;
		step(&run, emulator->program);
		if (run.cpu.failed || ++run.idle_steps > MAX_IDLE_STEPS)
			give_up(&run);
	}
	return run.ended && !run.cpu.next && !run.given_up ? run.cpu.registers[RESULT_REGISTER] : 0;
}
