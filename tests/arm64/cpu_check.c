/*
 * Runs random instructions on this arm64 CPU and in the emulator, and prints those on which the two
 * differ, or which change a register that the decoder does not say. Ends with how many it compared.
 */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "ruby/arch/arm64/operation.h"
#include "ruby/arch/cpu.h"

#define ROUNDS 40000
#define USED 8 /* registers of each kind, so that an instruction's often coincide */
#define MEMORY_BYTES 256
#define RET 0xd65f03c0

struct machine {
	uint64_t registers[USED];
	uint64_t vectors[USED][2];
	uint64_t flags;
	uint8_t memory[MEMORY_BYTES];
};

/* The bits that are fixed in each group. Fields of registers are cut down afterwards. */
static const uint32_t groups[][2] = {
	{ 0x1e000000, 0x12000000 }, { 0x1f800000, 0x11000000 }, { 0x0e000000, 0x0a000000 },
	{ 0x1fe0f000, 0x1ac00000 }, { 0x1fe0f000, 0x1ac02000 }, { 0x1fe0fc00, 0x1a000000 },
	{ 0x3fe00410, 0x3a400000 }, { 0x3b3f0000, 0x39000000 }, { 0x3b000000, 0x38000000 },
	{ 0x3a180000, 0x28000000 }, { 0x3fa07c00, 0x08a07c00 }, { 0x0e000000, 0x0e000000 },
	{ 0x9f200400, 0x0e200400 }, { 0x9fe08400, 0x0e000400 }, { 0x9f000c00, 0x0f000400 },
	{ 0x7f20fc00, 0x1e200000 }, { 0xbf3ec000, 0x0e200000 }, { 0xbf3ef000, 0x0e209000 },
};

static sigjmp_buf escape;
static struct machine real, emulated;
static uint64_t seed = 1;

static uint64_t random_word(void)
{
	seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return seed ^ seed >> 32;
}

static uint64_t random_value(void)
{
	return (int64_t)random_word() >> random_word() % 64;
}

static void give_up(int signal)
{
	siglongjmp(escape, signal);
}

/* False if the CPU refuses it. */
static bool run_really(uint32_t *page, uint32_t word)
{
	page[0] = word;
	page[1] = RET;
	__builtin___clear_cache((char *)page, (char *)(page + 2));
	if (sigsetjmp(escape, true))
		return false;
	__asm__ volatile(
		"ldp x0, x1, [%0]; ldp x2, x3, [%0, 16]; ldp x4, x5, [%0, 32]\n"
		"ldp x6, x7, [%0, 48]; ldp q0, q1, [%0, 64]; ldp q2, q3, [%0, 96]\n"
		"ldp q4, q5, [%0, 128]; ldp q6, q7, [%0, 160]\n"
		"ldr x8, [%0, 192]; msr nzcv, x8; blr %1; mrs x8, nzcv; str x8, [%0, 192]\n"
		"stp x0, x1, [%0]; stp x2, x3, [%0, 16]; stp x4, x5, [%0, 32]\n"
		"stp x6, x7, [%0, 48]; stp q0, q1, [%0, 64]; stp q2, q3, [%0, 96]\n"
		"stp q4, q5, [%0, 128]; stp q6, q7, [%0, 160]"
		:
		: "r"(&real), "r"(page)
		: "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x30", "v0", "v1", "v2",
		  "v3", "v4", "v5", "v6", "v7", "cc", "memory");
	return true;
}

static uint8_t *place_of(uint64_t address, size_t size)
{
	uint64_t offset = address - (uintptr_t)real.memory;

	return offset <= MEMORY_BYTES - size ? emulated.memory + offset : NULL;
}

static bool read_memory(void *context, uint64_t address, size_t size, uint64_t *value)
{
	(void)context;
	return place_of(address, size) && memcpy(value, place_of(address, size), size);
}

static bool write_memory(void *context, uint64_t address, size_t size, uint64_t value)
{
	(void)context;
	return place_of(address, size) && memcpy(place_of(address, size), &value, size);
}

/* False if the emulator does not know it. */
static bool emulate(struct emulated_memory *memory, struct cpu_program *program, uint32_t word)
{
	struct cpu cpu = { .next = memory->image->code.start,
			   .sign = emulated.flags >> 31 & 1,
			   .zero = emulated.flags >> 30 & 1,
			   .carry = emulated.flags >> 29 & 1,
			   .overflow = emulated.flags >> 28 & 1,
			   .memory = memory };

	memcpy(memory->image->bytes, &word, sizeof(word));
	memcpy(cpu.registers, emulated.registers, sizeof(emulated.registers));
	memcpy(cpu.vectors, emulated.vectors, sizeof(emulated.vectors));
	cpu__step(&cpu, program, &(uint64_t){ 0 });
	memcpy(emulated.registers, cpu.registers, sizeof(emulated.registers));
	memcpy(emulated.vectors, cpu.vectors, sizeof(emulated.vectors));
	emulated.flags = (uint64_t)(cpu.sign << 3 | cpu.zero << 2 | cpu.carry << 1 | cpu.overflow)
			 << 28;
	return !cpu.failed;
}

/* With one register twice, these have no defined result. */
static bool is_unpredictable(const struct operation *operation)
{
	return (operation->write_back && !operation->is_vector &&
		(operation->n == operation->d || operation->n == operation->a)) ||
	       (operation->is_pair && operation->d == operation->a);
}

static struct operation random_operation(void)
{
	const uint32_t *group = groups[random_word() % ARRAY_SIZE(groups)];
	uint32_t word = ((random_word() & ~group[0]) | group[1]) & ~0x318U;
	struct operation operation = operation__of(word, 0);

	if (operation.m != NO_REGISTER || operation.opcode >= OPCODE_ATOMIC ||
	    (operation.opcode == OPCODE_VECTOR && (word & 0x1f000000) != 0x0f000000))
		word &= ~0x180000U;
	if (operation.is_pair || operation.opcode == OPCODE_MULTIPLY)
		word &= ~0x6000U;
	return operation__of(word, 0);
}

static void set_up(const struct operation *operation)
{
	uint64_t *words = (uint64_t *)&real;

	for (size_t i = 0; i < sizeof(real) / sizeof(*words); i++)
		words[i] = random_value();
	real.flags = random_word() & 0xf0000000;
	if (operation->opcode >= OPCODE_LOAD && operation->m != NO_REGISTER)
		real.registers[operation->m] %= 8;
	if (operation->opcode >= OPCODE_LOAD)
		real.registers[operation->n] = (uintptr_t)(real.memory + MEMORY_BYTES / 2) & -16;
	emulated = real;
}

static bool changes_unsaid(const struct operation *operation, const struct machine *before)
{
	for (int reg = 0; reg < USED; reg++)
		if (real.registers[reg] != before->registers[reg] &&
		    !(operation->writes & REGISTER_BIT(reg)))
			return true;
	return real.flags != before->flags && !operation->sets_flags;
}

int main(void)
{
	uint32_t *page = mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct address_range span = { 0x1000, 0x1008 };
	struct image image = { &(struct elf_file){ 0 }, (uint8_t[8]){ 0 }, span, .code = span };
	struct cpu_program *program = cpu_program__new(&image);
	struct emulated_memory memory;
	size_t compared = 0;

	signal(SIGILL, give_up);
	emulated_memory__init(&memory, &image, 0);
	memory.model = &(struct variable_model){ read_memory, write_memory, NULL };
	for (int round = 0; round < ROUNDS; round++) {
		struct operation operation = random_operation();
		struct machine before;
		bool is_known;

		if (operation.opcode == OPCODE_UNKNOWN || is_unpredictable(&operation))
			continue;
		set_up(&operation);
		before = real;
		is_known = emulate(&memory, program, operation.word);
		if ((!is_known && operation.opcode >= OPCODE_LOAD) ||
		    !run_really(page, operation.word))
			continue;
		compared += is_known;
		if (changes_unsaid(&operation, &before) ||
		    (is_known && memcmp(&real, &emulated, sizeof(real)) != 0))
			printf("%08x\n", operation.word);
	}
	printf("%zu\n", compared);
	return 0;
}
