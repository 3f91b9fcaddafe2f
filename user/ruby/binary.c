#include "ruby/binary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ruby/code/call_sites.h"
#include "ruby/gc/gc_stat_run.h"
#include "ruby/layout/layout_dwarf.h"
#include "ruby/layout/layout_table.h"
#include "ruby/vm/addresses.h"

static bool defines_vm(struct elf_file *file)
{
	/* A library always exports its VM. A program that loads no extension need not. */
	if (elf_file__find_dynamic(file, DT_SONAME, "*"))
		return elf_file__exported(file, "ruby_version") &&
		       elf_file__exported(file, "ruby_init");
	return elf_file__symbol(file, "ruby_version") && elf_file__symbol(file, "ruby_init");
}

bool ruby_binary__is_ruby(int fd)
{
	__cleanup(elf_file__close) struct elf_file file;
	struct error ignored;

	return elf_file__open(&file, fd, &ignored) == 0 && defines_vm(&file);
}

bool ruby_binary__is_or_links_ruby(int fd)
{
	__cleanup(elf_file__close) struct elf_file file;
	struct error ignored;

	return elf_file__open(&file, fd, &ignored) == 0 &&
	       (elf_file__find_dynamic(&file, DT_NEEDED, "libruby*") || defines_vm(&file));
}

static bool parse_version(const char *text, struct ruby_version *version)
{
	unsigned int *parts[] = { &version->major, &version->minor, &version->patch };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		size_t digits = strspn(text, "0123456789");

		if (digits == 0 || digits > 3 || text[digits] != (i < 2 ? '.' : '\0'))
			return false;
		*parts[i] = strtoul(text, NULL, 10);
		text += digits + 1;
	}
	return true;
}

static int read_version(struct ruby_binary *binary, const struct image *image,
			struct ruby_version *version, struct error *error)
{
	const char *text;

	binary->version_address = elf_file__symbol(image->file, "ruby_version");
	text = image__string(image, binary->version_address, MAX_VERSION_LENGTH);
	if (!text || !parse_version(text, version))
		return error__set(error, -ENOEXEC, "its version cannot be read");
	snprintf(binary->version, sizeof(binary->version), "%s", text);
	return 0;
}

/*
 * The heap rests on how pages hold their objects, compilations on when a JIT makes a frame current,
 * and endpoints on how frames hold their arguments. DWARF shows none of that.
 */
static int read_new_series(struct ruby_binary *binary, const struct image *image,
			   struct error *error)
{
	uint64_t unconfirmed = 0;
	struct error cause;
	int status = image->file->ignores_dwarf
			     ? -ENOENT
			     : layout_dwarf__read(image->file->elf, &binary->vm.layout,
						  &unconfirmed, &cause);

	if (status == 0) {
		binary->vm.unverified = unconfirmed | VM_HEAP | VM_COMPILES | VM_ENDPOINTS;
		return 0;
	}
	if (status != -ENOENT) {
		error__set(error, -ENOTSUP, "Ruby %s is not supported: %.200s", binary->version,
			   cause.what);
		return error__cure(error, "Use Ruby %s, or a newer rbloupe.",
				   known_layouts__series());
	}
	error__set(error, -ENOTSUP, "Ruby %s is not supported without its DWARF", binary->version);
	return error__cure(
		error, "Build it with -g and do not strip it, or use Ruby %s or a newer rbloupe.",
		known_layouts__series());
}

static int find_layout(struct ruby_binary *binary, const struct image *image,
		       struct ruby_version version, struct error *error)
{
	const struct ruby_layout *known = layout_table__find(version, &binary->layout_is_exact);
	struct error ignored;

	if (!known && version.major >= 3)
		return read_new_series(binary, image, error);
	if (!known) {
		error__set(error, -ENOTSUP, "Ruby %s is not supported", binary->version);
		return error__cure(error, "This rbloupe reads Ruby %s. Use one of those.",
				   known_layouts__series());
	}
	if (!image->file->ignores_dwarf &&
	    layout_dwarf__read(image->file->elf, &binary->vm.layout, NULL, &ignored) == 0)
		binary->layout_is_exact = true;
	else
		binary->vm.layout = *known;
	return 0;
}

/* A stub that fails also gives Qundef. The functions that serve YJIT's have these messages. */
static int place_exit_sites(struct ruby_binary *binary, const struct image *image,
			    struct error *error)
{
	const struct ruby_vm *vm = &binary->vm;
	struct exit_search search = { .interpreter = vm->interpreter.start,
				      .qundef = vm->layout.qundef };
	bool has_yjit = elf_file__symbol(image->file, "rb_yjit_iseq_gen_entry_point");
	uint64_t entry_message = image__find_text(image, "Entry should not be null");
	int status;

	if (call_sites__add_outer_returns(image, vm->compiler,
					  image__find_text(image, "Branches should not be null"),
					  PROBE_STUB_RESULT, &search.stub_returns, error))
		search.stub_returns.count = 0;
	status = exit_sites__find(image, &search, &binary->exit_sites, error);
	for (size_t i = 0; has_yjit && status == 0 && i < SITE_CHOICES; i++)
		status = call_sites__add_namer_returns(image, vm->compiler, entry_message,
						       PROBE_STUB_RESULT,
						       &binary->exit_sites.choices[i], error);
	return status;
}

static void find_exit_sites(struct ruby_binary *binary, const struct image *image,
			    struct ruby_version version)
{
	const struct ruby_vm *vm = &binary->vm;
	char *reason = binary->no_exits_reason;
	size_t size = sizeof(binary->no_exits_reason);
	struct error error;

	if (!binary->has_jit)
		snprintf(reason, size, "this Ruby was built without YJIT");
	else if (version.major == 3 && version.minor < 3)
		snprintf(reason, size, "exits are not supported before Ruby 3.3");
	else if (vm->unverified & VM_EXITS)
		snprintf(reason, size, "exits cannot be verified on Ruby %s", binary->version);
	else if (!vm->interpreter.end)
		snprintf(reason, size, NO_SAFE_PLACE "the interpreter cannot be found");
	else if (place_exit_sites(binary, image, &error))
		snprintf(reason, size, NO_SAFE_PLACE "%.200s", error.what);
	if (reason[0])
		binary->exit_sites = (struct exit_sites){ 0 };
}

/* Adds a site at the start of a function, if the binary has one of that name. */
static void add_start(struct probe_sites *sites, const struct image *image, const char *name,
		      enum probe_role role, int detail)
{
	uint64_t address = elf_file__symbol(image->file, name);
	const struct function *function = image__function_at(image, address);

	/* The unwind table must agree with the symbol that an instruction starts here. */
	if (address && function && function->range.start == address)
		probe_sites__add(sites,
				 (struct probe_site){ address, role, detail,
						      call_sites__is_stepped(image, address) });
}

static void find_jit_switches(struct ruby_binary *binary, const struct image *image)
{
	/* Every Ruby calls the first two, with an argument that says whether the JIT is wanted. */
	add_start(&binary->jit_switches, image, "rb_yjit_init", PROBE_JIT_ON, true);
	add_start(&binary->jit_switches, image, "rb_zjit_init", PROBE_JIT_ON, true);
	add_start(&binary->jit_switches, image, "rb_yjit_enable", PROBE_JIT_ON, false);
	add_start(&binary->jit_switches, image, "rb_zjit_enable", PROBE_JIT_ON, false);
}

static void find_stats_resets(struct ruby_binary *binary, const struct image *image)
{
	add_start(&binary->stats_resets, image, "rb_yjit_reset_stats_bang", PROBE_STATS_RESET, 0);
	add_start(&binary->stats_resets, image, "rb_zjit_reset_stats_bang", PROBE_STATS_RESET, 0);
}

static uint64_t find_dynamic_section(const struct elf_file *file)
{
	const Elf64_Shdr *section = elf_file__section_named(file, ".dynamic");

	return section ? section->sh_addr : 0;
}

static int analyse(struct ruby_binary *binary, const struct image *image, struct error *error)
{
	struct ruby_version version = { 0 };
	int status = read_version(binary, image, &version, error)
			     ?: find_layout(binary, image, version, error);

	if (status)
		return status;
	vm_instructions__find(&binary->instructions, image);
	status = addresses__find(&binary->vm, &binary->instructions, image, version, error);
	if (status)
		return status;
	binary->has_jit = binary->vm.yjit_enabled || binary->vm.zjit_entry;
	binary->object_class = elf_file__symbol(image->file, "rb_cObject");
	binary->late_classes[0] = elf_file__symbol(image->file, "rb_cRational");
	binary->late_classes[1] = elf_file__symbol(image->file, "rb_cComplex");
	binary->counters = jit_counters__find(image, &binary->vm, &binary->instructions, version);
	binary->gc_stats = gc_stat_run__learn(image, &binary->vm, version);
	binary->function_kinds = function_kinds__find(image);
	find_exit_sites(binary, image, version);
	invalidation_sites__find(&binary->invalidations, image, &binary->vm);
	if (!binary->no_exits_reason[0])
		find_jit_switches(binary, image);
	if (binary->invalidations.sites.count)
		find_stats_resets(binary, image);
	binary->dynamic_section = find_dynamic_section(image->file);
	binary->segment_count = image->file->segment_count;
	memcpy(binary->segments, image->file->segments, sizeof(binary->segments));
	return 0;
}

int ruby_binary__analyse_file(struct ruby_binary **binary, struct elf_file *file,
			      struct error *error)
{
	__cleanup(image__free) struct image image = { 0 };
	int status;

	*binary = xcalloc(1, sizeof(**binary));
	status = image__load(&image, file, error) ?: analyse(*binary, &image, error);
	if (status) {
		ruby_binary__free(*binary);
		*binary = NULL;
	}
	return status;
}

int ruby_binary__analyse(struct ruby_binary **binary, int fd, struct error *error)
{
	__cleanup(elf_file__close) struct elf_file file;

	*binary = NULL;
	return elf_file__open(&file, fd, error) ?: ruby_binary__analyse_file(binary, &file, error);
}

const char *ruby_binary__site_failure(const struct ruby_binary *binary)
{
	const char *reasons[] = { binary->no_exits_reason, binary->invalidations.yjit_reason,
				  binary->invalidations.zjit_reason };

	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		if (strncmp(reasons[i], NO_SAFE_PLACE, strlen(NO_SAFE_PLACE)) == 0)
			return reasons[i];
	return NULL;
}

char *ruby_binary__unverified(const struct ruby_binary *binary)
{
	static const struct {
		enum vm_feature feature;
		const char *name;
	} features[] = {
		{ VM_EXITS, "side exits" },
		{ VM_OPERANDS, "the classes at exits and calls" },
		{ VM_REASONS, "why methods are interpreted" },
		{ VM_FIBERS, "fibers that are not running" },
		{ VM_GC, "GC time, GC.stat" },
		{ VM_HEAP, "the heap's classes, allocations" },
		{ VM_COMPILES, "--compiles" },
		{ VM_ENDPOINTS, "endpoints and slow requests" },
	};
	char *names = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		char *earlier = names;

		if (!(binary->vm.unverified & features[i].feature))
			continue;
		names = xasprintf("%s%s%s", earlier ?: "", earlier ? ", " : "", features[i].name);
		free(earlier);
	}
	return names;
}

void ruby_binary__free(struct ruby_binary *binary)
{
	if (!binary)
		return;
	vm_instructions__free(&binary->instructions);
	free(binary->function_kinds.pages);
	jit_counters__free(binary->counters);
	free(binary->gc_stats);
	free(binary);
}

bool ruby_binary__file_offset(const struct ruby_binary *binary, uint64_t address, uint64_t *offset)
{
	const Elf64_Phdr *segment =
		segments__find(binary->segments, binary->segment_count, address);

	if (!segment || (segment->p_flags & PF_W))
		return false;
	*offset = address - segment->p_vaddr + segment->p_offset;
	return true;
}
