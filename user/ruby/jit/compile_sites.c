#include "ruby/jit/compile_sites.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ruby/code/compiler_calls.h"
#include "ruby/jit/replay_sites.h"

#define UNSAFE NO_SAFE_PLACE "%.200s"

/* Each JIT writes a jump over invalid code, and expects that to work. */
static const struct {
	const char *expectation;
	const char *also_named; /* by the function that does it */
} patchers[WATCHED_JITS] = {
	[WATCHED_YJIT] = { "can rewrite existing code", "invalidation needs the entry_exit field" },
	[WATCHED_ZJIT] = { "can write existing code", "can write existing code" },
};

/* Like their names, the instructions' operand types are one run of strings. */
static struct instruction_shape *find_shapes(const struct image *image, size_t count)
{
	static const char first_types[] = "\0LN\0LN\0LN\0LN\0LN\0NN\0N";
	uint64_t address = image__find(image, 0, first_types, sizeof(first_types));
	struct instruction_shape *shapes = xcalloc(count + 1, sizeof(*shapes));

	for (size_t i = 0; i < count; i++) {
		const char *types =
			address ? image__string(image, address, MAX_INSTRUCTION_OPERANDS) : NULL;
		size_t length = types ? strlen(types) : 0;

		if (!types || length >= MAX_INSTRUCTION_OPERANDS ||
		    strspn(types, "ACFHIJKLNORSTV") != length) {
			free(shapes);
			return NULL;
		}
		memcpy(shapes[i].types, types, length);
		address += length + 1;
	}
	return shapes;
}

static void add_patch_sites(struct compile_sites *found, const struct ruby_binary *binary,
			    const struct image *image, enum watched_jit jit)
{
	const struct invalidation_sites *kinds = &binary->invalidations;
	const char *no_kinds = jit == WATCHED_YJIT ? kinds->yjit_reason : kinds->zjit_reason;
	enum probe_role role =
		jit == WATCHED_YJIT ? PROBE_YJIT_INVALIDATION : PROBE_ZJIT_INVALIDATION;
	struct expectation expectation = { binary->vm.compiler,
					   image__find_text(image, patchers[jit].expectation),
					   image__find_text(image, patchers[jit].also_named),
					   PROBE_CODE_PATCH };
	char *reason = found->invalidations_reason[jit];
	size_t size = sizeof(found->invalidations_reason[jit]), count = found->sites.count;
	struct error error;

	if (no_kinds[0])
		snprintf(reason, size, "%s", no_kinds);
	else if (compiler_calls__add_expected(image, &expectation, &found->sites, &error))
		snprintf(reason, size, UNSAFE, error.what);
	for (size_t i = 0; i < kinds->sites.count && !reason[0]; i++)
		if (kinds->sites.sites[i].role == role &&
		    !probe_sites__add(&found->sites, kinds->sites.sites[i]))
			snprintf(reason, size, UNSAFE, "there are too many sites");
	if (reason[0])
		found->sites.count = count;
}

static void find(struct compile_sites *found, const struct ruby_binary *binary,
		 const struct image *image)
{
	uint64_t entries[WATCHED_JITS] = {
		elf_file__symbol(image->file, "rb_yjit_iseq_gen_entry_point"),
		elf_file__symbol(image->file, "rb_zjit_iseq_gen_entry_point")
	};
	size_t size = sizeof(found->reason);
	struct error error;

	if (!binary->has_jit)
		snprintf(found->reason, size, "this Ruby was built without YJIT");
	else if (binary->vm.layout.class_path == LAYOUT_ABSENT)
		snprintf(found->reason, size, "compilations are not supported before Ruby 3.3");
	else if (binary->vm.unverified & VM_COMPILES)
		snprintf(found->reason, size, "compilations cannot be verified on Ruby %s",
			 binary->version);
	else if (compiler_calls__add_entries(image, binary->vm.compiler, entries[WATCHED_YJIT],
					     entries[WATCHED_ZJIT], &found->sites, &error))
		snprintf(found->reason, size, UNSAFE, error.what);
	for (int jit = 0; jit < WATCHED_JITS && !found->reason[0]; jit++) {
		if (entries[jit] &&
		    !compile_effects__prepare(&found->effects[jit], binary->counters, jit))
			snprintf(found->reason, size,
				 "the JIT's counters cannot be found in this binary");
		add_patch_sites(found, binary, image, jit);
	}
	if (found->reason[0])
		found->sites.count = 0;
	else
		found->shapes = find_shapes(image, binary->instructions.count);
}

static void find_for_replay(struct compile_sites *found, const struct ruby_binary *binary,
			    const struct image *image)
{
	size_t count = found->sites.count;
	struct error error;

	error__set(&error, -ENOEXEC, "the operands of its instructions cannot be found");
	if (!found->shapes || replay_sites__find_layout(&found->replay, binary, image, &error) ||
	    replay_sites__add_hooks(&found->sites, image, &error)) {
		snprintf(found->no_replay_reason, sizeof(found->no_replay_reason), "%.200s",
			 error.what);
		found->replay = (struct replay_layout){ 0 };
		found->sites.count = count;
		return;
	}
	for (size_t i = 0; i < binary->instructions.count; i++)
		found->shapes[i].peek =
			replay_sites__peek(binary->instructions.items[i].name, &found->shapes[i]);
}

struct compile_sites *compile_sites__find(const struct ruby_binary *binary, int fd, bool for_replay)
{
	struct compile_sites *found = xcalloc(1, sizeof(*found));
	__cleanup(elf_file__close) struct elf_file file;
	__cleanup(image__free) struct image image = { 0 };
	struct error error;

	if (elf_file__open(&file, fd, &error) || image__load(&image, &file, &error))
		snprintf(found->reason, sizeof(found->reason), "%.200s", error.what);
	else
		find(found, binary, &image);
	if (for_replay && !found->reason[0])
		find_for_replay(found, binary, &image);
	return found;
}

void compile_sites__free(struct compile_sites *found)
{
	if (found)
		free(found->shapes);
	free(found);
}
