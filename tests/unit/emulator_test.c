/* The emulator on small functions and on random bytes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "emulator_support.h"

#include <cmocka.h>

#define CODE(text) (const uint8_t *)(text), sizeof(text) - 1

static void a_result_shows_the_field_that_it_was_read_from(void **state)
{
	/* mov rax, [0x20000000 - 8]; mov rax, [rax + 0x48]; ret */
	struct outcome outcome = emulate(CODE("\x48\x8b\x04\x25\xf8\xff\xff\x1f"
					      "\x48\x8b\x40\x48\xc3"));

	(void)state;
	assert_true(outcome.location.indirect);
	assert_int_equal(outcome.location.address, 0x1ffffff8);
	assert_int_equal(outcome.location.offset, 0x48);
}

static void arithmetic_gives_what_the_processor_would(void **state)
{
	/* mov eax, 100; xor edx, edx; mov ecx, 7; div rcx; sub rdx, 3; cmovb rdx, rax;
	 * lea rax, [rdx + rdx + 1]; ret */
	struct outcome outcome = emulate(CODE("\xb8\x64\x00\x00\x00\x31\xd2\xb9\x07\x00\x00\x00"
					      "\x48\xf7\xf1\x48\x83\xea\x03\x48\x0f\x42\xd0"
					      "\x48\x8d\x44\x12\x01\xc3"));

	(void)state;
	assert_int_equal(outcome.result, 29);
}

static void a_hardened_function_gives_its_result(void **state)
{
	/* endbr64; push rbp; mov rbp, rsp; sub rsp, 16; mov rax, fs:[0x28]; mov [rbp - 8], rax;
	 * mov eax, 7; rdsspq rax; mov rdx, [rbp - 8]; sub rdx, fs:[0x28]; je +2; ud2; leave;
	 * bnd ret */
	struct outcome outcome = emulate(CODE("\xf3\x0f\x1e\xfa\x55\x48\x89\xe5\x48\x83\xec\x10"
					      "\x64\x48\x8b\x04\x25\x28\x00\x00\x00\x48\x89\x45\xf8"
					      "\xb8\x07\x00\x00\x00\xf3\x48\x0f\x1e\xc8"
					      "\x48\x8b\x55\xf8\x64\x48\x2b\x14\x25\x28\x00\x00\x00"
					      "\x74\x02\x0f\x0b\xc9\xf2\xc3"));

	(void)state;
	assert_int_equal(outcome.result, 7);
}

static void an_instruction_of_which_only_the_length_is_known_gives_no_result(void **state)
{
	(void)state;
	/* mov al, 1; then kmovd eax, k1, or another thread-local than the canary; ret */
	assert_int_equal(emulate(CODE("\xb0\x01\xc5\xfb\x93\xc1\xc3")).result, 0);
	assert_int_equal(emulate(CODE("\xb0\x01\x64\x48\x8b\x14\x25\x30\x00\x00\x00\xc3")).result,
			 0);
}

static void a_loop_or_a_system_call_gives_no_result(void **state)
{
	(void)state;
	assert_int_equal(emulate(CODE("\xb0\x01\xeb\xfe")).result, 0);
	assert_int_equal(emulate(CODE("\xb0\x01\x0f\x05\xc3")).result, 0);
	assert_int_equal(emulate(CODE("\xb0\x01\xe8\xfb\xff\xff\xff\xc3")).result, 0);
}

static void no_code_can_change_the_image(void **state)
{
	unsigned int seed = 1;
	uint8_t code[64];

	(void)state;
	for (int round = 0; round < 500; round++) {
		for (size_t i = 0; i < sizeof(code); i++)
			code[i] = rand_r(&seed);
		assert_true(emulate(code, sizeof(code)).image_intact);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_result_shows_the_field_that_it_was_read_from),
		cmocka_unit_test(arithmetic_gives_what_the_processor_would),
		cmocka_unit_test(a_hardened_function_gives_its_result),
		cmocka_unit_test(an_instruction_of_which_only_the_length_is_known_gives_no_result),
		cmocka_unit_test(a_loop_or_a_system_call_gives_no_result),
		cmocka_unit_test(no_code_can_change_the_image),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
