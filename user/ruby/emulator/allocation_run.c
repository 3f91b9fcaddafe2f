#include "ruby/emulator/allocation_run.h"

#include <string.h>

#include "ruby/arch/cpu.h"

#define POINTERS_START (1ULL << 42)
#define STRUCTS_START (1ULL << 43)
/* A mark has its number in bits that survive when a word of flags is cut and added to. */
#define MARKS_START (1ULL << 44)
#define MARK_BITS 0xff0000ULL
#define MARK_OF(place) (MARKS_START + ((place) + 1ULL) * RUN_STRUCT_BYTES)
#define MOST_DEPTH 8
#define WORD_BYTES sizeof(uint64_t)

static const int argument_registers[EMULATED_ARGUMENTS] = ARGUMENT_REGISTERS;

struct running {
	struct allocation_run *run;
	struct emulated_call calls[MOST_DEPTH + 1]; /* by depth */
	size_t depth;
};

uint64_t allocation_run__pointer(unsigned int number)
{
	return POINTERS_START + number * RUN_STRUCT_BYTES;
}

const struct run_write *allocation_run__write_at(const struct allocation_run *run, uint64_t address)
{
	for (size_t i = 0; i < run->write_count; i++)
		if (run->writes[i].address == address)
			return &run->writes[i];
	return NULL;
}

static uint64_t first_value(const struct allocation_rig *rig, uint64_t address)
{
	uint32_t number = number_map__get(&rig->structs, address);

	return number ? STRUCTS_START + number * RUN_STRUCT_BYTES : 0;
}

uint64_t allocation_rig__holder(const struct allocation_rig *rig, const struct allocation_run *run,
				uint64_t pointer)
{
	for (size_t i = 0; pointer && i < run->write_count; i++)
		if (first_value(rig, run->writes[i].address) == pointer)
			return run->writes[i].address;
	return 0;
}

/* Flags and small numbers are 0, which is their usual value. */
static bool read_word(void *context, uint64_t address, size_t size, uint64_t *value)
{
	struct allocation_rig *rig = context;
	const struct run_write *write = allocation_run__write_at(rig->run, address);

	if (size == WORD_BYTES && !write && !first_value(rig, address))
		number_map__set(&rig->structs, address, rig->structs.count + 1);
	*value = write						    ? write->value
		 : size != WORD_BYTES || address == rig->run->empty ? 0
								    : first_value(rig, address);
	if (size < WORD_BYTES)
		*value %= 1ULL << size * 8;
	return true;
}

static bool write_word(void *context, uint64_t address, size_t size, uint64_t value)
{
	struct allocation_rig *rig = context;
	struct allocation_run *run = rig->run;
	const struct run_write *known = allocation_run__write_at(run, address);
	size_t index = known ? (size_t)(known - run->writes) : run->write_count;

	if (size != WORD_BYTES)
		return true;
	if (index == MOST_RUN_WRITES)
		return false;
	run->write_count += !known;
	run->writes[index] = (struct run_write){ address, value, first_value(rig, address) };
	return true;
}

void allocation_rig__open(struct allocation_rig *rig, const struct image *image)
{
	*rig = (struct allocation_rig){ .emulator = emulator__new(image) };
	emulated_memory__init(&rig->memory, image, 0);
}

void allocation_rig__close(struct allocation_rig *rig)
{
	emulator__free(rig->emulator);
	emulated_memory__free(&rig->memory);
	number_map__free(&rig->structs);
}

static enum call_answer enter_all(struct emulated_call *call, void *context)
{
	(void)call, (void)context;
	return CALL_ENTER;
}

/* The stack below is cleared, since an earlier run's marks would pass for this one's. */
static void set_marks(struct cpu *cpu, const struct emulated_call *call)
{
	uint64_t sp = cpu->registers[STACK_POINTER] - ALLOCATOR_STACK_WORDS * WORD_BYTES;

	for (int reg = 0; reg < REGISTER_COUNT; reg++)
		cpu->registers[reg] = MARK_OF(reg);
	for (size_t i = 0; i < EMULATED_ARGUMENTS; i++)
		cpu->registers[argument_registers[i]] = call->arguments[i];
	cpu->registers[STACK_POINTER] = sp;
	for (uint64_t i = 0; i < ALLOCATOR_STACK_WORDS; i++) {
		emulated_memory__write(cpu->memory, sp + i * WORD_BYTES, WORD_BYTES,
				       MARK_OF(HELD_IN_STACK + i));
		emulated_memory__write(cpu->memory, sp - (i + 1) * WORD_BYTES, WORD_BYTES, 0);
	}
}

static void look_at_site(const struct running *running, struct cpu *cpu)
{
	struct allocation_run *run = running->run;

	run->reached_site = true;
	memcpy(run->held, cpu->registers, sizeof(cpu->registers));
	run->held[STACK_POINTER] = 0;
	for (uint64_t i = 0; i < ALLOCATOR_STACK_WORDS; i++) {
		uint64_t address = cpu->registers[STACK_POINTER] + i * WORD_BYTES;

		if (address < emulated_memory__stack_top())
			emulated_memory__read(cpu->memory, address, WORD_BYTES,
					      &run->held[HELD_IN_STACK + i]);
	}
	for (size_t i = 0; i < ALLOCATOR_DEPTH && i <= running->depth; i++)
		run->calls[i] = running->calls[running->depth - i];
}

static bool take_step(struct cpu *cpu, size_t depth, void *context)
{
	struct running *running = context;
	struct allocation_run *run = running->run;

	if (depth > MOST_DEPTH || run->step_count == MOST_RUN_STEPS)
		return false;
	if (!run->step_count && run->is_marked)
		set_marks(cpu, &run->call);
	if (depth > running->depth) {
		running->calls[depth].function = cpu->next;
		for (size_t i = 0; i < EMULATED_ARGUMENTS; i++)
			running->calls[depth].arguments[i] = cpu->registers[argument_registers[i]];
	}
	if (run->is_marked && running->depth && !depth && !run->object)
		run->object = cpu->registers[RESULT_REGISTER];
	running->depth = depth;
	run->steps[run->step_count++] = cpu->next;
	if (cpu->next == run->site && !run->reached_site)
		look_at_site(running, cpu);
	return !run->object || !allocation_run__write_at(run, run->object) ||
	       !allocation_run__write_at(run, run->object + WORD_BYTES);
}

void allocation_run__run(struct allocation_run *run, struct allocation_rig *rig)
{
	struct variable_model model = { read_word, write_word, rig };
	struct running running = { .run = run };
	struct emulation emulation = { &rig->memory, enter_all, &running, MOST_RUN_STEPS,
				       take_step };
	uint64_t result;

	rig->run = run;
	rig->memory.model = &model;
	result = emulator__run(rig->emulator, &emulation, run->call);
	if (!run->is_marked)
		run->object = result;
	rig->memory.model = NULL;
	rig->run = NULL;
}

uint8_t allocation_run__place_of_mark(const struct allocation_run *run, uint64_t value)
{
	for (uint8_t place = 0; (value & MARK_BITS) && place < HELD_PLACES; place++)
		if (run->held[place] == MARKS_START + (value & MARK_BITS))
			return place;
	return HELD_NOWHERE;
}
