/* The instructions that Capstone 4 lacks, by example and against objdump. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "code_support.h"
#include "ruby/arch/x86_64/encoding.h"
#include "ruby/code/globals.h"

#include <cmocka.h>

#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1
#define NOP 0x90
#define R(number) REGISTER_BIT(number)

struct example {
	const char *name;
	const uint8_t *bytes;
	size_t size;
	uint16_t writes;
	bool writes_flags;
};

static void assert_reads(const struct example *example)
{
	__cleanup(code__free) struct code code = { 0 };
	const struct instruction *only;

	if (!decode_function(&code, example->bytes, example->size) || code.count != 1)
		fail_msg("%s is not one instruction", example->name);
	only = code.instructions;
	if (!only || only->flow != FLOW_NEXT || only->writes != example->writes ||
	    only->writes_flags != example->writes_flags)
		fail_msg("%s has another effect", example->name);
}

static void each_has_its_length_and_changes_what_it_says(void **state)
{
	static const struct example examples[] = {
		{ "endbr64", BYTES("\xf3\x0f\x1e\xfa"), 0, false },
		{ "rdsspq rax", BYTES("\xf3\x48\x0f\x1e\xc8"), R(RAX), false },
		{ "rdsspd r9d", BYTES("\xf3\x41\x0f\x1e\xc9"), R(9), false },
		{ "incsspq rcx", BYTES("\xf3\x48\x0f\xae\xe9"), 0, false },
		{ "rstorssp [rax + 8]", BYTES("\xf3\x0f\x01\x68\x08"), 0, true },
		{ "rdpid rdx", BYTES("\xf3\x0f\xc7\xfa"), R(RDX), false },
		{ "rdpkru", BYTES("\x0f\x01\xee"), R(RAX) | R(RDX), false },
		{ "vzeroupper", BYTES("\xc5\xf8\x77"), 0, false },
		{ "vmovq xmm0, xmm1", BYTES("\xc5\xfa\x7e\xc1"), 0, false },
		{ "vmovq r8, xmm0", BYTES("\xc4\xc1\xf9\x7e\xc0"), R(8), false },
		{ "vmovq [rax], xmm16", BYTES("\x62\xe1\xfd\x08\x7e\x00"), 0, false },
		{ "kmovq r10, k1", BYTES("\xc4\x61\xfb\x93\xd1"), R(10), false },
		{ "kortestd k0, k1", BYTES("\xc4\xe1\xf9\x98\xc1"), 0, true },
		{ "vptest ymm0, ymm1", BYTES("\xc4\xe2\x7d\x17\xc1"), 0, true },
		{ "vucomisd xmm16, xmm1", BYTES("\x62\xe1\xfd\x08\x2e\xc1"), 0, true },
		{ "vpcmpistri xmm0, xmm1, 2", BYTES("\xc4\xe3\x79\x63\xc1\x02"), R(RCX), true },
		{ "vpcmpub k1, ymm16, [rsi + 32], 4", BYTES("\x62\xf3\x7d\x20\x3e\x4e\x01\x04"), 0,
		  false },
		{ "shlx rax, rsi, rdx", BYTES("\xc4\xe2\xe9\xf7\xc6"), R(RAX), false },
		{ "bextr rax, rsi, rdx", BYTES("\xc4\xe2\xe8\xf7\xc6"), R(RAX), true },
		{ "blsr r11, rax", BYTES("\xc4\xe2\xa0\xf3\xc8"), R(11), true },
		{ "mulx rdi, rsi, rcx", BYTES("\xc4\xe2\xcb\xf6\xf9"), R(RDI) | R(RSI), false },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
		assert_reads(&examples[i]);
}

static void a_prefix_or_a_trap_keeps_the_flow_of_control(void **state)
{
	__cleanup(code__free) struct code code = { 0 };
	const enum flow flows[] = { FLOW_JUMP, FLOW_CALL, FLOW_JUMP, FLOW_STOP, FLOW_STOP };

	(void)state;
	/* notrack jmp rax; notrack call rdx; bnd jmp +0; bnd ret; ud1 eax, [eax + 22] */
	assert_true(decode_function(&code, BYTES("\x3e\xff\xe0\x3e\xff\xd2\xf2\xeb\x00\xf2\xc3"
						 "\x67\x0f\xb9\x40\x16")));
	assert_int_equal(code.count, ARRAY_SIZE(flows));
	for (size_t i = 0; i < code.count; i++)
		assert_int_equal(code.instructions[i].flow, flows[i]);
}

static void an_address_is_counted_from_after_the_constant(void **state)
{
	__cleanup(code__free) struct code code = { 0 };

	(void)state;
	/* vpternlogd zmm0, zmm1, [rip - 0x100], 0xff */
	assert_true(decode_function(&code, BYTES("\x62\xf3\x75\x48\x25\x05\x00\xff\xff\xff\xff")));
	assert_true(code__names(&code, FUNCTION_START + 11 - 0x100));
}

/* This is how clang compiles rb_during_gc for AMD's processors. */
static void a_flag_that_bextr_reads_is_found(void **state)
{
	struct function function;
	/* mov rax, [rip + 0x2000]; mov ecx, 0x105; mov rax, [rax + 32]; bextr eax, [rax + 16], ecx;
	 * ret */
	struct image image = image_of(&function, BYTES("\x48\x8b\x05\x00\x20\x00\x00"
						       "\xb9\x05\x01\x00\x00\x48\x8b\x40\x20"
						       "\xc4\xe2\x70\xf7\x40\x10\xc3"));
	struct load_chain chain;

	(void)state;
	assert_true(globals__returned_value(&image, FUNCTION_START, &chain));
	assert_int_equal(chain.global, FUNCTION_START + 7 + 0x2000);
	assert_int_equal(chain.count, 2);
	assert_int_equal(chain.offsets[0], 32);
	assert_int_equal(chain.offsets[1], 16);
	assert_int_equal(chain.mask, 1 << 5);
}

static bool decodes_before_padding(const uint8_t *bytes, size_t size)
{
	__cleanup(code__free) struct code code = { 0 };
	uint8_t padded[2 * MAX_INSTRUCTION_BYTES];

	memset(padded, NOP, sizeof(padded));
	memcpy(padded, bytes, size);
	return decode_function(&code, padded, sizeof(padded));
}

static void a_length_that_is_not_certain_fails_the_function(void **state)
{
	(void)state;
	/* vpxor xmm0, xmm0, xmm0, and vpxord zmm0, zmm0, zmm0, of which the rest are variations */
	assert_true(decodes_before_padding(BYTES("\xc4\xe1\x79\xef\xc0")));
	assert_true(decodes_before_padding(BYTES("\x62\xf1\x7d\x48\xef\xc0")));
	/* An opcode that has no instruction, and maps that have other rules */
	assert_false(decodes_before_padding(BYTES("\xc4\xe1\x79\x80\xc0")));
	assert_false(decodes_before_padding(BYTES("\xc4\xe7\x79\xef\xc0")));
	assert_false(decodes_before_padding(BYTES("\x62\xf4\x7d\x48\xef\xc0")));
	/* APX's registers */
	assert_false(decodes_before_padding(BYTES("\x62\xf9\x7d\x48\xef\xc0")));
	assert_false(decodes_before_padding(BYTES("\x62\xf1\x79\x48\xef\xc0")));
	/* Prefixes that may not come before it, and too many of one that may */
	assert_false(decodes_before_padding(BYTES("\x66\xc4\xe1\x79\xef\xc0")));
	assert_false(decodes_before_padding(BYTES("\x48\xc4\xe1\x79\xef\xc0")));
	assert_false(decodes_before_padding(BYTES("\xf0\xc4\xe1\x79\xef\xc0")));
	assert_false(decodes_before_padding(
		BYTES("\x2e\x2e\x2e\x2e\x2e\x2e\x2e\x2e\x2e\x2e\x2e\xc4\xe1\x79\xef\xc0")));
	/* ud0 */
	assert_false(decodes_before_padding(BYTES("\x0f\xff\xc0")));
}

/* Each sample has a slot of its own, after which objdump has found its way back in the padding. */
#define SAMPLE_COUNT 12000
#define SLOT_BYTES 32

/* Random bytes after one of the ways in which these instructions begin. */
static void make_up(uint8_t *bytes, unsigned int *seed)
{
	static const uint8_t evex_maps[] = { 1, 1, 2, 2, 3, 5, 6 };
	static const uint8_t prefixes[] = { 0x66, 0xf2, 0xf3, 0x67 };
	int kind = rand_r(seed) % 4;

	for (size_t i = 0; i < MAX_INSTRUCTION_BYTES; i++)
		bytes[i] = rand_r(seed);
	if (kind == 0) {
		bytes[0] = 0xc5;
		bytes[1] |= 0x78;
	} else if (kind == 1) {
		bytes[0] = 0xc4;
		bytes[1] = (bytes[1] & 0xe0) | (1 + rand_r(seed) % 3);
		bytes[2] |= rand_r(seed) % 2 ? 0x78 : 0;
	} else if (kind == 2) {
		bytes[0] = 0x62;
		bytes[1] = (bytes[1] & 0xe0) | 0x10 | evex_maps[rand_r(seed) % sizeof(evex_maps)];
		bytes[2] |= 0x7c;
		bytes[3] = (bytes[3] & 0x40) | 0x08;
	} else {
		bytes[0] = prefixes[bytes[0] % sizeof(prefixes)];
		bytes[1] = 0x40 | (bytes[1] & 0x0f);
		bytes[2] = 0x0f;
	}
}

static uint8_t *make_samples(unsigned int seed)
{
	uint8_t *slots = xcalloc(SAMPLE_COUNT, SLOT_BYTES);

	for (size_t i = 0; i < SAMPLE_COUNT; i++) {
		uint8_t *slot = slots + i * SLOT_BYTES;

		memset(slot, NOP, SLOT_BYTES);
		do
			make_up(slot, &seed);
		while (encoding__read(slot, SLOT_BYTES).kind != ENCODING_KNOWN);
	}
	return slots;
}

static void nothing_that_is_cut_off_is_read(void **state)
{
	__cleanup(cleanup_free) uint8_t *slots = make_samples(1);

	(void)state;
	for (size_t i = 0; i < SAMPLE_COUNT; i++) {
		const uint8_t *slot = slots + i * SLOT_BYTES;
		size_t size = encoding__read(slot, SLOT_BYTES).size;

		assert_int_equal(encoding__read(slot, size).size, size);
		while (size--)
			assert_int_not_equal(encoding__read(slot, size).kind, ENCODING_KNOWN);
	}
}

/* Gives objdump's listing of the bytes, to be read from its start. */
static FILE *disassemble(const uint8_t *bytes, size_t size)
{
	int input = memfd_create("code", 0), output = memfd_create("listing", 0), status;
	pid_t child;

	assert_int_equal(write(input, bytes, size), size);
	child = fork();
	if (child == 0) {
		dup2(input, STDIN_FILENO);
		dup2(output, STDOUT_FILENO);
		execlp("objdump", "objdump", "-D", "-b", "binary", "-m", "i386:x86-64", "-M",
		       "intel", "--insn-width=15", "/proc/self/fd/0", NULL);
		_exit(EXIT_FAILURE);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	close(input);
	lseek(output, 0, SEEK_SET);
	return fdopen(output, "r");
}

/* The general register that is the first operand in objdump's text, or NO_REGISTER. */
static int first_register(const char *text)
{
	static const char *const names[] = { "ax", "cx", "dx", "bx", "sp", "bp", "si", "di" };
	const char *end = text + strcspn(text, ",\n"), *name = end;

	while (name > text && name[-1] != ' ')
		name--;
	if (name[0] == 'r' && name[1] >= '0' && name[1] <= '9')
		return (int)strtol(name + 1, NULL, 10);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (end - name == 3 && strchr("er", name[0]) && memcmp(name + 1, names[i], 2) == 0)
			return (int)i;
	return NO_REGISTER;
}

static bool only_reads_its_first_operand(const char *text)
{
	static const char *const names[] = { "incssp", "ptwrite",   "umonitor", "umwait",
					     "tpause", "movdir64b", "ud1" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strstr(text, names[i]))
			return true;
	return false;
}

/* A line is an offset, the bytes and the text, between tabs. False if it is not of a sample. */
static bool check_line(const uint8_t *slots, const char *line)
{
	const char *bytes = strchr(line, '\t'), *text = bytes ? strchr(bytes + 1, '\t') : NULL;
	size_t offset = strtoul(line, NULL, 16), digits = 0;
	struct encoding encoding;
	uint16_t destination;

	if (!text || offset % SLOT_BYTES || strstr(text, "(bad)") || strstr(text, "bad}"))
		return false;
	encoding = encoding__read(slots + offset, SLOT_BYTES);
	while (++bytes < text)
		digits += *bytes != ' ';
	destination = only_reads_its_first_operand(text) ? 0 : R(first_register(text));
	if (encoding.size != digits / 2 || (destination & ~encoding.writes))
		fail_msg("%u bytes, writing %#x: %s", encoding.size, encoding.writes, line);
	return true;
}

static void lengths_and_destinations_are_those_that_objdump_gives(void **state)
{
	__cleanup(cleanup_free) uint8_t *slots = make_samples(2);
	FILE *listing = disassemble(slots, (size_t)SAMPLE_COUNT * SLOT_BYTES);
	size_t compared = 0;
	char line[256];

	(void)state;
	while (fgets(line, sizeof(line), listing))
		compared += check_line(slots, line);
	fclose(listing);
	/* Most have operands or a prefix that their opcode does not allow, and objdump skips. */
	assert_true(compared > SAMPLE_COUNT / 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_has_its_length_and_changes_what_it_says),
		cmocka_unit_test(a_prefix_or_a_trap_keeps_the_flow_of_control),
		cmocka_unit_test(an_address_is_counted_from_after_the_constant),
		cmocka_unit_test(a_flag_that_bextr_reads_is_found),
		cmocka_unit_test(a_length_that_is_not_certain_fails_the_function),
		cmocka_unit_test(nothing_that_is_cut_off_is_read),
		cmocka_unit_test(lengths_and_destinations_are_those_that_objdump_gives),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
