/* What --diagnose keeps: its redaction, its trip through events, and untrusted copies of it. */
#include <elf.h>

#include "diagnose/redaction.h"
#include "event_support.h"
#include "evidence_support.h"

#define HEAP_WORDS 64
#define ROUNDS 2000
#define ENVIRONMENT (STACK + 16)
#define SECRET_BITS 0x4040404040404040ULL

/* Letters, as a string of the program has them; or a pointer, flags or number among them. */
static uint64_t random_word(unsigned short seed[3])
{
	static const uint64_t types[] = {
		RUBY_T_STRING,
		RUBY_T_STRING | RUBY_STRING_NOEMBED,
		RUBY_T_ARRAY,
		RUBY_T_IMEMO | RUBY_IMEMO_ISEQ << RUBY_FL_USHIFT,
		RUBY_T_IMEMO | RUBY_IMEMO_MENT << RUBY_FL_USHIFT,
	};
	uint64_t letters = ((uint64_t)jrand48(seed) << 32 ^ (uint32_t)jrand48(seed)) | SECRET_BITS;

	switch (nrand48(seed) % 6) {
	case 0:
		return types[nrand48(seed) % ARRAY_SIZE(types)];
	case 1:
		return nrand48(seed) % 4;
	case 2:
		return letters & ~7ULL;
	case 3:
		return letters;
	default:
		return HEAP + nrand48(seed) % (HEAP_WORDS / 2) * CELL_BYTES;
	}
}

static bool read_or_make_hole(void *context, uint64_t address, void *to, size_t size)
{
	bool known = sparse_memory__read(context, address, to, size);

	if (!known)
		sparse_memory__add_hole(context, address);
	return known;
}

static struct evidence *walk_through_garbage(unsigned short seed[3])
{
	bool is_typed = nrand48(seed) % 4;
	struct evidence *evidence = one_frame(FAILURE_WALK, is_typed ? HEAP : random_word(seed),
					      nrand48(seed) % 8 ? ENVIRONMENT : random_word(seed));

	put_word(evidence, ENVIRONMENT, RUBY_FRAME_MAGIC_METHOD | RUBY_ENV_FLAG_LOCAL);
	put_word(evidence, ENVIRONMENT - 8, random_word(seed));
	put_word(evidence, ENVIRONMENT - 16, nrand48(seed) % 4 ? 0 : random_word(seed));
	put_word(evidence, HEAP, RUBY_T_IMEMO | RUBY_IMEMO_ISEQ << RUBY_FL_USHIFT);
	for (uint64_t i = 1; i < HEAP_WORDS; i++)
		put_word(evidence, HEAP + i * CELL_BYTES, random_word(seed));
	reproducer__run(evidence, (struct memory){ read_or_make_hole, &evidence->memory },
			&evidence->error);
	return evidence;
}

static void assert_no_letters(uint64_t word)
{
	if (__builtin_popcountll(word & SECRET_BITS) > 2 && word >> 32 != HEAP >> 32)
		fail_msg("%#lx is left", (unsigned long)word);
}

static void garbage_fails_alike_after_redaction_and_none_of_it_is_left(void **state)
{
	unsigned short seed[3] = { 5 };
	struct number_map errors = { 0 };

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		__cleanup(cleanup_evidence) struct evidence *evidence = walk_through_garbage(seed);
		__cleanup(reproductions__free) struct reproductions reproductions = { 0 };
		struct listeners listeners = listeners_of(&reproductions);

		assert_true(redaction__apply(evidence));
		for (size_t i = 0; i < evidence->memory.cell_count; i++)
			assert_no_letters(evidence->memory.cells[i].value);
		/* A small offset below a pointer that became zero is no letters. */
		for (size_t i = 0; i < evidence->memory.hole_count; i++)
			assert_no_letters(evidence->memory.holes[i] + 16);
		evidence__emit(evidence, 0, &listeners);
		assert_int_equal(reproductions.count, 1);
		assert_string_equal(reproductions.items[0].outcome.what, evidence->error.what);
		assert_int_equal(reproductions.items[0].verdict, REPRODUCTION_SAME);
		number_map__set(&errors, strlen(evidence->error.what), 1);
	}
	assert_in_range(errors.count, 5, WALK_ERROR_COUNT + 1);
	number_map__free(&errors);
}

struct scrambler {
	unsigned short seed[3];
	struct listeners next;
};

static void scramble(void *context, const struct event *event)
{
	struct scrambler *scrambler = context;
	struct event copy = *event;

	if (event->kind == EVENT_failure)
		copy.failure.kind = nrand48(scrambler->seed) % (FAILURE_KIND_COUNT + 1);
	if (event->kind == EVENT_failure_input && nrand48(scrambler->seed) % 40 == 0)
		copy.failure_input.value = (int64_t)random_number(scrambler->seed);
	if (event->kind == EVENT_failure_bytes && nrand48(scrambler->seed) % 10 == 0)
		copy.failure_bytes.address = random_number(scrambler->seed);
	listeners__emit(&scrambler->next, &copy);
}

static void scrambled_evidence_gives_a_verdict_with_words(void **state)
{
	static const struct listener_handlers handlers = { .on_event = scramble };
	struct scrambler scrambler = { .seed = { 7 } };
	size_t verdicts[REPRODUCTION_IMPOSSIBLE + 1] = { 0 };
	struct listeners listeners = { 0 };

	(void)state;
	listeners__add(&listeners, (struct listener){ &handlers, &scrambler });
	for (int round = 0; round < ROUNDS; round++) {
		__cleanup(cleanup_evidence) struct evidence *evidence =
			walk_through_garbage(scrambler.seed);
		__cleanup(reproductions__free) struct reproductions reproductions = { 0 };

		scrambler.next = listeners_of(&reproductions);
		evidence__emit(evidence, 0, &listeners);
		assert_int_equal(reproductions.count, 1);
		assert_true(reproductions.items[0].outcome.what[0]);
		verdicts[reproductions.items[0].verdict]++;
	}
	for (size_t i = 0; i < ARRAY_SIZE(verdicts); i++)
		assert_in_range(verdicts[i], 10, ROUNDS);
}

static void assert_impossible(struct evidence *evidence, const char *reason)
{
	struct error outcome;

	assert_true(reproducer__run_recorded(evidence, &outcome) < 0);
	assert_contains(outcome.what, reason);
	cleanup_evidence(&evidence);
}

static void impossible_layouts_and_too_much_memory_are_not_run(void **state)
{
	struct evidence *evidence = one_frame(FAILURE_WALK, 0, 0);

	(void)state;
	evidence->inputs.vm.layout.frame_size = 0;
	assert_impossible(evidence, "impossible frame_size");
	evidence = one_frame(FAILURE_LAYOUT, 0, 0);
	evidence->inputs.vm.layout.thread_name = INT32_MAX;
	assert_impossible(evidence, "impossible thread_name");
	evidence = one_frame(FAILURE_WALK, 0, 0);
	sparse_memory__add(&evidence->memory, HEAP, NULL, (size_t)MAX_CELLS * CELL_BYTES);
	assert_impossible(evidence, "larger than any");
}

static struct evidence *headers_alone(uint64_t file_size, uint64_t segment, uint64_t table)
{
	struct evidence *evidence = evidence__new(FAILURE_BINARY, text__of(""), text__of(""));
	struct headers {
		Elf64_Ehdr file;
		Elf64_Phdr segment;
		Elf64_Shdr sections[2];
	} headers = {
		.file = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB,
				       EV_CURRENT },
			  .e_type = ET_DYN,
			  .e_machine = EM_X86_64,
			  .e_phoff = offsetof(struct headers, segment),
			  .e_phnum = 1,
			  .e_shoff = offsetof(struct headers, sections),
			  .e_shnum = 2 },
		.segment = { .p_type = PT_LOAD, .p_filesz = segment },
		.sections[1] = { .sh_type = SHT_DYNSYM, .sh_size = table },
	};

	evidence->inputs.file_size = file_size;
	evidence__add_bytes(evidence, &(struct event_failure_bytes){
					      .bytes = { (char *)&headers, sizeof(headers) } });
	return evidence;
}

static void a_few_bytes_cannot_claim_a_large_binary(void **state)
{
	__cleanup(cleanup_evidence) struct evidence *small = headers_alone(8192, 4096, 0);
	struct error outcome;

	(void)state;
	assert_int_equal(reproducer__run_recorded(small, &outcome), 0);
	assert_string_equal(outcome.what, "its version cannot be read");
	assert_impossible(headers_alone(1ULL << 40, 4096, 0), "its file is larger");
	assert_impossible(headers_alone(100, 4096, 0), "past the end");
	assert_impossible(headers_alone(1 << 30, 500 << 20, 0), "its segments take more");
	assert_impossible(headers_alone(1 << 30, 4096, 60 << 20), "its tables are too large");
}

static void only_so_many_failures_are_run(void **state)
{
	__cleanup(reproductions__free) struct reproductions reproductions = { 0 };
	struct listeners listeners = listeners_of(&reproductions);

	(void)state;
	for (int i = 0; i < 10; i++)
		listeners__emit(&listeners, EVENT(failure, .kind = FAILURE_BINARY));
	assert_int_equal(reproductions.count, MAX_KEPT_FILES);
	for (int i = 10; i < 100; i++)
		listeners__emit(&listeners, EVENT(failure, .kind = FAILURE_WALK));
	assert_int_equal(reproductions.count, MAX_KEPT_FAILURES);
	assert_int_equal(reproductions.skipped, 100 - MAX_KEPT_FAILURES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(garbage_fails_alike_after_redaction_and_none_of_it_is_left),
		cmocka_unit_test(scrambled_evidence_gives_a_verdict_with_words),
		cmocka_unit_test(impossible_layouts_and_too_much_memory_are_not_run),
		cmocka_unit_test(a_few_bytes_cannot_claim_a_large_binary),
		cmocka_unit_test(only_so_many_failures_are_run),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
