/* The finders of probe sites, on small functions in this file's own machine code. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "ruby/code/call_sites.h"
#include "ruby/code/exit_sites.h"

#define QUNDEF 0x24

/* A sample is some functions, each from one bound to the next. They are decoded, and never run. */
#define SAMPLE(name, text)                                                              \
	extern const uint8_t name[], name##_end[];                                      \
	__asm__(".pushsection .rodata\n.intel_syntax noprefix\n" #name ":\n" text #name \
		"_end:\n.att_syntax\n.popsection\n")

/* It parts functions, and these samples have no other such byte. */
#define NEXT_FUNCTION "int3\n"
#define INT3 0xcc

#define CALL_JIT "mov rax, [rdi]\n test rax, rax\n je 8f\n call rax\n"
#define DISPATCH "8: jmp [r14]\n"
#define VM_EXEC                                                                             \
	NEXT_FUNCTION "mov rax, [rdi]\n test rax, rax\n je 7f\n call rax\n cmp rax, 0x24\n" \
		      "jne 6f\n 7: mov rdi, rbx\n call 1b\n 6: ret\n .fill 8, 1, 0x90\n"
/* Tests know places by the number that a harmless instruction there moves into r9d. */
#define MARK(number) "mov r9d, " #number "\n"

SAMPLE(straight, "1:" CALL_JIT "cmp rax, 0x24\n jne 8f\n" MARK(1) "jmp [r15]\n" DISPATCH VM_EXEC);

SAMPLE(throwing, "1:" CALL_JIT "mov rdx, [rbx + 24]\n cmp dword ptr [rdx + 64], 0\n jne 2f\n"
		 "cmp rax, 0x24\n jne 8f\n" MARK(1) "jmp [r15]\n 2: ret\n" DISPATCH VM_EXEC);

/* A write barrier, as after a forwarded call: one way round it, and one way through a call. */
SAMPLE(barrier,
       "1:" CALL_JIT MARK(1) "cmp [r13], rsi\n je 2f\n" MARK(
	       2) "test sil, 7\n jne 2f\n"
		  "push rax\n call 1b\n pop rax\n 2: cmp rax, 0x24\n jne 8f\n jmp [r15]\n" DISPATCH
			  VM_EXEC);

SAMPLE(clue_lost, "1:" CALL_JIT MARK(1) "mov ecx, 0\n" MARK(2) "cmp rax, 0x24\n jne 8f\n"
							       "jmp [r15]\n" DISPATCH VM_EXEC);

/* Callers whose way round the JIT code leaves any value in rax, and no known flags. */
#define INTERPRETER "1:" CALL_JIT "cmp rax, 0x24\n jne 8f\n jmp [r15]\n" DISPATCH NEXT_FUNCTION
#define CHECKED_CALL \
	"cmp byte ptr [rsi], 0\n jne 7f\n mov rdx, [rdi]\n test rdx, rdx\n je 7f\n call rdx\n"
#define SHARED_END "7:" MARK(1) "call 1b\n ret\n .fill 8, 1, 0x90\n"
#define SHARING_CALLER(start, other_result) \
	INTERPRETER start CHECKED_CALL "cmp rax, 0x24\n je 7f\n" other_result SHARED_END

SAMPLE(shared_path, SHARING_CALLER("", "ret\n"));
SAMPLE(shared_with_results, SHARING_CALLER("", "test al, 1\n je 7f\n ret\n"));
SAMPLE(after_setjmp,
       SHARING_CALLER("xor eax, eax\n jmp 3f\n mov eax, 1\n 3: test eax, eax\n je 4f\n ret\n 4:",
		      "ret\n"));
SAMPLE(after_longjmp, SHARING_CALLER("jmp 3f\n mov eax, 1\n 3:", "ret\n"));

/* A call of a copy of the pointer, which was tested before or after it was copied, or never. */
#define COPIED_CALL(before, after)                                                              \
	"1:" CALL_JIT "cmp rax, 0x24\n jne 8f\n jmp [r15]\n mov rcx, [rdi]\n" before            \
	"mov rax, rcx\n" after "call rax\n mov rdx, [rbx + 24]\n cmp dword ptr [rdx + 64], 0\n" \
	"jne 2f\n cmp rax, 0x24\n jne 8f\n" MARK(1) "jmp [r15]\n 2: ret\n" DISPATCH VM_EXEC
#define TEST_ORIGINAL "test rcx, rcx\n je 8f\n"

SAMPLE(tested_then_copied, COPIED_CALL(TEST_ORIGINAL, ""));
SAMPLE(copied_then_tested, COPIED_CALL("", TEST_ORIGINAL));
SAMPLE(replaced_then_tested, COPIED_CALL("", "mov rcx, [rsi]\n" TEST_ORIGINAL));

SAMPLE(never_tested, "1:" CALL_JIT "mov [rbx], rax\n" DISPATCH VM_EXEC);

SAMPLE(unknown_caller,
       "1:" CALL_JIT "cmp rax, 0x24\n jne 8f\n jmp [r15]\n" DISPATCH VM_EXEC NEXT_FUNCTION
       "mov rdi, rbx\n call 1b\n ret\n .fill 8, 1, 0x90\n");

SAMPLE(undecodable,
       "1:" CALL_JIT "cmp rax, 0x24\n jne 8f\n jmp [r15]\n" DISPATCH ".byte 6\n" VM_EXEC);

/* Each of these calls sends a proof round the loop before it, for as long as one proof may take. */
SAMPLE(endless, "1:" CALL_JIT "cmp rax, 0x24\n jne 8f\n jmp [r15]\n" DISPATCH
		".rept 8000\n 2: js 2b\n call rbx\n ret\n .endr\n" VM_EXEC);

/* Two entry points, the first by way of a lock, and the function that names the last byte. */
#define ENTRY_POINTS(first, second)                                             \
	"call 2f\n ret\n" NEXT_FUNCTION second "ret\n" NEXT_FUNCTION "2:" first \
	"ret\n" NEXT_FUNCTION "3: lea rdi, [rip + 4f]\n ret\n"
#define MESSAGE "4: ret\n"

SAMPLE(two_kinds, ENTRY_POINTS(MARK(1) "call 3f\n", MARK(2) "call 3f\n") MESSAGE);
SAMPLE(shared_call, ENTRY_POINTS("call 3f\n", "call 2f\n") MESSAGE);
SAMPLE(inlined, ENTRY_POINTS("call 3f\n", "") MESSAGE);
SAMPLE(third_kind, ENTRY_POINTS("call 3f\n", "call 3f\n") NEXT_FUNCTION "call 3b\n" MESSAGE);

/* The message's function has two callers, and only the second is reached from generated code. */
SAMPLE(stub, "lea rax, [rip + 2f]\n ret\n" NEXT_FUNCTION "call 3f\n ret\n" NEXT_FUNCTION
	     "2: call 3f\n" MARK(1) "ret\n" NEXT_FUNCTION "3: lea rdi, [rip + 4f]\n ret\n" MESSAGE);

SAMPLE(two_entries, "push rbp\n ret\n" NEXT_FUNCTION "sub rsp, 8\n ret\n");
/* The second call goes through a pointer, as Rust's do. The sample starts at BASE. */
SAMPLE(far_call, ENTRY_POINTS("call 3f\n", "call [rip + 5f]\n") NEXT_FUNCTION
       "5: .quad 3b - far_call + 0x1000\n" MESSAGE);

struct sample {
	struct image image;
	struct function functions[8];
	struct exit_search search;
	struct exit_sites exits;
	struct probe_sites sites;
	struct error error;
};

#define LOAD(sample, name) load((sample), (name), (size_t)(name##_end - (name)))
#define BASE 0x1000

static void load(struct sample *sample, const uint8_t *bytes, size_t size)
{
	struct image *image = &sample->image;
	uint64_t start = BASE;

	*sample = (struct sample){ 0 };
	image->bytes = (uint8_t *)bytes;
	image->span = image->code = (struct address_range){ BASE, BASE + size };
	image->functions = sample->functions;
	for (size_t i = 0; i <= size; i++) {
		if (i < size && bytes[i] != INT3)
			continue;
		assert_true(image->function_count < ARRAY_SIZE(sample->functions));
		image->functions[image->function_count++].range =
			(struct address_range){ start, BASE + i };
		start = BASE + i + 1;
	}
}

#define MARK_SIZE 6

static uint64_t mark(const struct sample *sample, uint8_t number)
{
	const uint8_t bytes[MARK_SIZE] = { 0x41, 0xb9, number };
	uint64_t address = image__find(&sample->image, 0, bytes, sizeof(bytes));

	assert_int_not_equal(address, 0);
	return address;
}

static int find_exits(struct sample *sample)
{
	int status;

	sample->search.interpreter = BASE;
	sample->search.qundef = QUNDEF;
	status = exit_sites__find(&sample->image, &sample->search, &sample->exits, &sample->error);
	sample->sites = sample->exits.choices[SITES_RARELY_HIT];
	return status;
}

static int find_calls(struct sample *sample)
{
	struct call_search search = {
		.range = sample->image.code,
		.named = sample->image.code.end - 1,
		.entry_points = { BASE, sample->functions[1].range.start },
	};

	return call_sites__add_calls(&sample->image, &search, &sample->sites, &sample->error);
}

static void assert_refused(const struct sample *sample, int status, const char *reason)
{
	assert_true(status < 0);
	if (!strstr(sample->error.what, reason))
		fail_msg("refused because %s", sample->error.what);
}

static void a_site_goes_where_only_qundef_comes(void **state)
{
	struct sample sample;

	(void)state;
	LOAD(&sample, straight);
	assert_int_equal(find_exits(&sample), 0);
	assert_int_equal(sample.sites.count, 2);
	assert_int_equal(sample.sites.sites[0].address, mark(&sample, 1));
	assert_int_equal(sample.sites.sites[0].role, PROBE_SLOW_PATH);
	assert_true(range__has(sample.functions[1].range, sample.sites.sites[1].address));
}

static void the_check_for_a_throw_needs_no_site_before_it(void **state)
{
	struct sample sample;

	(void)state;
	LOAD(&sample, throwing);
	assert_int_equal(find_exits(&sample), 0);
	assert_int_equal(sample.sites.count, 2);
	assert_int_equal(sample.sites.sites[0].address, mark(&sample, 1));
}

static void assert_second_call_has_a_site(struct sample *sample)
{
	assert_int_equal(find_exits(sample), 0);
	assert_int_equal(sample->sites.count, 3);
	assert_int_equal(sample->sites.sites[1].address, mark(sample, 1));
}

static void a_call_of_a_copy_of_the_pointer_has_a_site_too(void **state)
{
	struct sample sample;

	(void)state;
	LOAD(&sample, tested_then_copied);
	assert_second_call_has_a_site(&sample);
	LOAD(&sample, copied_then_tested);
	assert_second_call_has_a_site(&sample);
}

static void assert_one_site_between_the_marks(struct sample *sample)
{
	assert_int_equal(find_exits(sample), 0);
	assert_int_equal(sample->sites.count, 2);
	assert_in_range(sample->sites.sites[0].address, mark(sample, 1), mark(sample, 2) - 1);
	assert_int_equal(sample->sites.sites[0].role, PROBE_JIT_RESULT);
}

static void no_branch_leads_round_a_site(void **state)
{
	struct sample sample;

	(void)state;
	LOAD(&sample, barrier);
	assert_one_site_between_the_marks(&sample);
}

static void a_site_comes_before_rcx_is_overwritten(void **state)
{
	struct sample sample;

	(void)state;
	LOAD(&sample, clue_lost);
	assert_one_site_between_the_marks(&sample);
}

static void with_a_probe_on_the_stubs_a_site_may_come_after_that(void **state)
{
	struct sample sample;

	(void)state;
	LOAD(&sample, clue_lost);
	probe_sites__add(&sample.search.stub_returns, (struct probe_site){ .address = 1 });
	assert_int_equal(find_exits(&sample), 0);
	assert_true(sample.sites.sites[0].address > mark(&sample, 2));
	assert_true(probe_sites__has(&sample.sites, 1));
	LOAD(&sample, straight);
	probe_sites__add(&sample.search.stub_returns, (struct probe_site){ .address = 1 });
	assert_int_equal(find_exits(&sample), 0);
	assert_false(probe_sites__has(&sample.sites, 1));
}

static void the_other_choice_of_sites_is_never_single_stepped(void **state)
{
	struct sample sample;
	const struct probe_sites *emulated = &sample.exits.choices[SITES_EMULATED];

	(void)state;
	LOAD(&sample, throwing);
	assert_int_equal(find_exits(&sample), 0);
	assert_true(sample.sites.sites[0].stepped);
	assert_int_equal(emulated->count, 2);
	assert_false(emulated->sites[0].stepped || emulated->sites[1].stepped);
}

static enum probe_role role_in_caller(struct sample *sample)
{
	assert_int_equal(find_exits(sample), 0);
	assert_int_equal(sample->sites.count, 2);
	return sample->sites.sites[1].role;
}

static void a_path_is_shared_only_if_the_last_return_address_tells(void **state)
{
	const uint16_t call_rdx = 0xd2ff;
	struct sample sample;

	(void)state;
	LOAD(&sample, shared_path);
	assert_int_equal(role_in_caller(&sample), PROBE_SHARED_PATH);
	assert_int_equal(sample.sites.sites[1].address, mark(&sample, 1) + MARK_SIZE);
	assert_int_equal((uint16_t)image__word(&sample.image, sample.exits.jit_returns[1] - 2),
			 call_rdx);
	LOAD(&sample, after_setjmp);
	assert_int_equal(role_in_caller(&sample), PROBE_SHARED_PATH);
	LOAD(&sample, shared_with_results);
	assert_int_equal(role_in_caller(&sample), PROBE_JIT_RESULT);
	LOAD(&sample, after_longjmp);
	assert_int_equal(role_in_caller(&sample), PROBE_JIT_RESULT);
}

static void a_stub_is_probed_where_it_returns_to_generated_code(void **state)
{
	struct sample sample;

	(void)state;
	LOAD(&sample, stub);
	assert_int_equal(call_sites__add_outer_returns(&sample.image, sample.image.code,
						       sample.image.code.end - 1, PROBE_STUB_RESULT,
						       &sample.sites, &sample.error),
			 0);
	assert_int_equal(sample.sites.count, 1);
	assert_int_equal(sample.sites.sites[0].address, mark(&sample, 1) + MARK_SIZE);
}

static void exits_that_cannot_be_proved_are_refused_with_the_reason(void **state)
{
	struct sample sample;

	(void)state;
	LOAD(&sample, never_tested);
	assert_refused(&sample, find_exits(&sample), "cannot be followed");
	LOAD(&sample, replaced_then_tested);
	assert_refused(&sample, find_exits(&sample), "cannot be followed");
	LOAD(&sample, unknown_caller);
	assert_refused(&sample, find_exits(&sample), "in an unknown way");
	LOAD(&sample, endless);
	assert_refused(&sample, find_exits(&sample), "can be proved");
	LOAD(&sample, undecodable);
	assert_refused(&sample, find_exits(&sample), "does not decode");
}

static void each_entry_point_gets_its_own_call(void **state)
{
	struct sample sample;

	(void)state;
	LOAD(&sample, two_kinds);
	assert_int_equal(find_calls(&sample), 0);
	assert_int_equal(sample.sites.count, 2);
	for (uint8_t i = 0; i < 2; i++) {
		assert_int_equal(sample.sites.sites[i].address, mark(&sample, i + 1) + MARK_SIZE);
		assert_int_equal(sample.sites.sites[i].detail, i);
	}
}

static void calls_of_no_sure_kind_are_refused_with_the_reason(void **state)
{
	struct sample sample;

	(void)state;
	LOAD(&sample, shared_call);
	assert_refused(&sample, find_calls(&sample), "serves two entry points");
	LOAD(&sample, inlined);
	assert_refused(&sample, find_calls(&sample), "cannot be followed");
	LOAD(&sample, third_kind);
	assert_refused(&sample, find_calls(&sample), "of no known kind");
}

static void a_site_says_whether_its_trap_is_the_dearer_kind(void **state)
{
	struct sample sample;

	(void)state;
	LOAD(&sample, two_entries);
	for (size_t i = 0; i < 2; i++) {
		uint64_t start = sample.functions[i].range.start;

		assert_int_equal(call_sites__add_entry(&sample.image, start, 0, 0, &sample.sites,
						       &sample.error),
				 0);
		assert_int_equal(sample.sites.sites[i].stepped, i);
	}
	LOAD(&sample, far_call);
	assert_int_equal(find_calls(&sample), 0);
	assert_false(sample.sites.sites[0].stepped);
	assert_true(sample.sites.sites[1].stepped);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_site_goes_where_only_qundef_comes),
		cmocka_unit_test(the_check_for_a_throw_needs_no_site_before_it),
		cmocka_unit_test(a_call_of_a_copy_of_the_pointer_has_a_site_too),
		cmocka_unit_test(no_branch_leads_round_a_site),
		cmocka_unit_test(a_site_comes_before_rcx_is_overwritten),
		cmocka_unit_test(with_a_probe_on_the_stubs_a_site_may_come_after_that),
		cmocka_unit_test(the_other_choice_of_sites_is_never_single_stepped),
		cmocka_unit_test(a_path_is_shared_only_if_the_last_return_address_tells),
		cmocka_unit_test(a_stub_is_probed_where_it_returns_to_generated_code),
		cmocka_unit_test(exits_that_cannot_be_proved_are_refused_with_the_reason),
		cmocka_unit_test(each_entry_point_gets_its_own_call),
		cmocka_unit_test(calls_of_no_sure_kind_are_refused_with_the_reason),
		cmocka_unit_test(a_site_says_whether_its_trap_is_the_dearer_kind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
