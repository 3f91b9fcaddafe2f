/*
 * Any bytes, as a Ruby binary, give an error or probe sites on instruction boundaries.
 *
 * Chance would never make a file that gets past the first checks. So the input is tried twice: as a
 * whole file, and as the machine code of a few functions, for the finders of probe sites.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ruby/arch/call_sites.h"
#include "ruby/arch/compiler_calls.h"
#include "ruby/arch/globals.h"
#include "ruby/arch/x86_64/code.h"
#include "ruby/jit/compile_sites.h"

#define BASE 0x1000
#define MAX_FUNCTIONS 8
#define SEPARATOR 0xcc
#define QUNDEF 0x24

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void analyse_file(const uint8_t *data, size_t size)
{
	__cleanup(cleanup_fd) int fd = memfd_create("binary", MFD_CLOEXEC);
	struct ruby_binary *binary;
	struct error error;

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	ruby_binary__is_ruby(fd);
	if (ruby_binary__analyse(&binary, fd, &error))
		return;
	if (!binary->exit_sites.choices->count == !binary->no_exits_reason[0])
		abort();
	compile_sites__free(compile_sites__find(binary, fd, true));
	ruby_binary__free(binary);
}

static void check_boundaries(const struct image *image, const struct probe_sites *sites)
{
	for (size_t i = 0; i < sites->count; i++) {
		__cleanup(code__free) struct code code = { 0 };

		if (!code__add_function(&code, image, sites->sites[i].address) ||
		    !code__at(&code, sites->sites[i].address))
			abort();
	}
}

static void find_sites(const struct image *image)
{
	struct call_search search = { .range = image->code, .named = image->code.end - 1 };
	struct exit_search exit_search = { .interpreter = BASE, .qundef = QUNDEF };
	struct probe_sites sites = { 0 };
	struct exit_sites exits;
	struct address_range cleared[4];
	struct load_chain chain;
	struct vm_context context;
	struct error error;

	for (size_t i = 0; i < 2 && i < image->function_count; i++)
		search.entry_points[i] = image->functions[i].range.start;
	call_sites__add_outer_returns(image, image->code, search.named, PROBE_STUB_RESULT,
				      &exit_search.stub_returns, &error);
	exit_sites__find(image, &exit_search, &exits, &error);
	for (size_t i = 0; i < SITE_CHOICES; i++)
		check_boundaries(image, &exits.choices[i]);
	call_sites__add_namer_returns(image, image->code, search.named, PROBE_STUB_RESULT, &sites,
				      &error);
	call_sites__add_calls(image, &search, &sites, &error);
	call_sites__add_entry(image, (struct probe_site){ .address = BASE }, &sites, &error);
	compiler_calls__add_entries(image, image->code, search.entry_points[0],
				    search.entry_points[1], &sites, &error);
	compiler_calls__add_expected(
		image,
		&(struct expectation){ image->code, search.named, search.named, PROBE_CODE_PATCH },
		&sites, &error);
	check_boundaries(image, &sites);
	globals__returned_value(image, BASE, &chain);
	globals__first_thread_local(image, BASE, &context);
	globals__flag_read_by_callee(image, BASE);
	globals__cleared_ranges(image, BASE, cleared, ARRAY_SIZE(cleared));
	globals__incremented(image, BASE);
}

static void analyse_code(const uint8_t *data, size_t size)
{
	struct function functions[MAX_FUNCTIONS] = { 0 };
	struct elf_file file = { 0 };
	struct image image = { .file = &file,
			       .bytes = (uint8_t *)data,
			       .span = { BASE, BASE + size },
			       .code = { BASE, BASE + size },
			       .functions = functions };

	for (size_t at = 0; at < size && image.function_count < MAX_FUNCTIONS;) {
		const uint8_t *end = memchr(data + at, SEPARATOR, size - at) ?: data + size;

		functions[image.function_count++].range =
			(struct address_range){ BASE + at, BASE + (end - data) };
		at = end - data + 1;
	}
	find_sites(&image);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	analyse_file(data, size);
	analyse_code(data, size);
	return 0;
}
