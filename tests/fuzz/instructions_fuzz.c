/*
 * Any machine code gives an error or probe sites on instruction boundaries, and the emulator gets
 * through it. `make fuzz-seeds` gives it pieces of real Rubies to start from.
 */
#include <stdlib.h>
#include <string.h>

#include "../unit/emulator_support.h"
#include "code_input.h"
#include "ruby/arch/thread_locals.h"
#include "ruby/code/call_sites.h"
#include "ruby/code/code.h"
#include "ruby/code/compiler_calls.h"
#include "ruby/code/exit_sites.h"
#include "ruby/code/globals.h"

#define QUNDEF 0x24

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_boundaries(const struct image *image, const struct probe_sites *sites)
{
	__cleanup(code__free) struct code code = { 0 };

	image->file->decoded_bytes = 0;
	for (size_t i = 0; i < sites->count; i++)
		if (!code__add_function(&code, image, sites->sites[i].address) ||
		    !code__at(&code, sites->sites[i].address))
			abort();
}

static void read_exits(const struct image *image, const struct code_input *input)
{
	struct exit_search search = { .interpreter = input->functions[0], .qundef = QUNDEF };
	struct exit_sites exits;
	struct error error;

	call_sites__add_returns(image, input->functions[1], PROBE_STUB_RESULT, &search.stub_returns,
				&error);
	exit_sites__find(image, &search, &exits, &error);
	for (size_t i = 0; i < SITE_CHOICES; i++)
		check_boundaries(image, &exits.choices[i]);
}

static void read_calls(const struct image *image, const struct code_input *input)
{
	struct call_search search = { image->code,
				      input->texts[0],
				      { input->functions[0], input->functions[1] },
				      PROBE_YJIT_INVALIDATION };
	struct probe_sites sites = { 0 };
	struct error error;

	call_sites__add_calls(image, &search, &sites, &error);
	call_sites__add_entry(image, input->functions[0], 0, 0, &sites, &error);
	call_sites__is_stepped(image, input->functions[1]);
	check_boundaries(image, &sites);
}

static void read_stubs(const struct image *image, const struct code_input *input)
{
	struct probe_sites sites = { 0 };
	struct error error;

	compiler_calls__add_entries(image, image->code, input->functions[0], input->functions[1],
				    &sites, &error);
	call_sites__add_namer_returns(image, image->code, input->texts[0], PROBE_STUB_RESULT,
				      &sites, &error);
	call_sites__add_outer_returns(image, image->code, input->texts[0], PROBE_STUB_RESULT,
				      &sites, &error);
	check_boundaries(image, &sites);
}

static void read_expected(const struct image *image, const struct code_input *input)
{
	struct expectation expectation = { image->code, input->texts[0], input->texts[1],
					   PROBE_CODE_PATCH };
	struct probe_sites sites = { 0 };
	struct error error;

	compiler_calls__add_expected(image, &expectation, &sites, &error);
	check_boundaries(image, &sites);
}

static bool pass_over(uint64_t address, void *context)
{
	(void)address;
	(void)context;
	return false;
}

static void read_globals(const struct image *image, const struct code_input *input)
{
	uint64_t function = input->functions[0];
	struct address_range cleared[4];
	struct vm_context context;
	struct load_chain chain;

	globals__returned_value(image, function, &chain);
	thread_locals__first(image, function, &context);
	globals__first(image, function);
	globals__search(image, function, 2, pass_over, NULL);
	globals__flag_read_by_callee(image, function);
	globals__cleared_ranges(image, function, cleared, ARRAY_SIZE(cleared));
	globals__incremented(image, function);
}

/* libFuzzer checks that its input, which is the image, has not been written to. */
static void read_by_emulator(const struct image *image, const struct code_input *input)
{
	__cleanup(emulated_memory__free) struct emulated_memory memory = { 0 };
	struct emulator *emulator = emulator__new(image);

	emulated_memory__init(&memory, image, input->texts[0]);
	memory.data_start = image->span.end;
	emulator__run(
		emulator,
		&(struct emulation){ &memory, enter_every_call, NULL, MOST_EMULATED_STEPS, NULL },
		(struct emulated_call){ .function = input->functions[0] });
	emulator__free(emulator);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static void (*const readers[CODE_READERS])(const struct image *,
						   const struct code_input *) = {
		[READ_EXITS] = read_exits,     [READ_CALLS] = read_calls,
		[READ_STUBS] = read_stubs,     [READ_EXPECTED] = read_expected,
		[READ_GLOBALS] = read_globals, [READ_BY_EMULATOR] = read_by_emulator,
	};
	struct function functions[INPUT_FUNCTIONS];
	Elf64_Rela relocations[INPUT_RELOCATIONS];
	struct elf_file file = { 0 };
	struct code_input input;
	struct image image;

	if (size < sizeof(input))
		return 0;
	memcpy(&input, data, sizeof(input));
	image = (struct image){ .file = &file,
				.bytes = (uint8_t *)data + sizeof(input),
				.span = { INPUT_ADDRESS, INPUT_ADDRESS + size - sizeof(input) },
				.code = { INPUT_ADDRESS, INPUT_ADDRESS },
				.relocations = relocations,
				.relocation_count = INPUT_RELOCATIONS,
				.functions = functions };
	for (size_t i = 0; i < INPUT_RELOCATIONS; i++)
		relocations[i] =
			(Elf64_Rela){ input.relocations[i].address, input.relocations[i].type, 0 };
	for (size_t i = 0; i < INPUT_FUNCTIONS && input.sizes[i] &&
			   input.sizes[i] <= image.span.end - image.code.end;
	     i++) {
		functions[image.function_count++] =
			(struct function){ .range = { image.code.end,
						      image.code.end + input.sizes[i] } };
		image.code.end += input.sizes[i];
	}
	readers[input.reader % CODE_READERS](&image, &input);
	return 0;
}
