/* Compiles layout_fixture/vm.c in many ways, and compares what the reader finds with offsetof. */
#include <errno.h>
#include <gelf.h>
#include <setjmp.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "ruby/layout/layout_dwarf.h"

#include "layout_fixture/vm.c" /* NOLINT(bugprone-suspicious-include) */
#include "ruby/layout/layout_table.h"

#define MAX_FILE_SIZE (1 << 20)
#define MUTATIONS 2000

static char folder[] = "/tmp/rbloupe-layout-XXXXXX";

struct binary {
	char bytes[MAX_FILE_SIZE] __attribute__((aligned(8)));
	size_t size;
};

static struct binary binary;
static struct ruby_layout layout;
static uint64_t unconfirmed;
static struct error error;

/* Runs `script` in the scratch folder, with the fixture's path in $VM. */
static void run(const char *script)
{
	__cleanup(cleanup_free) char *line = xasprintf(
		"VM=$(realpath \"$(dirname \"$1\")/layout_fixture/vm.c\") && cd \"$0\" && %s",
		script);
	char *arguments[] = { "sh", "-c", line, folder, __FILE__, NULL };
	int status;
	pid_t pid;

	assert_int_equal(posix_spawnp(&pid, "sh", NULL, NULL, arguments, environ), 0);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, 0);
}

static void load(void)
{
	__cleanup(cleanup_free) char *path = xasprintf("%s/vm.so", folder);
	__cleanup(cleanup_file) FILE *file = fopen(path, "rb");

	assert_non_null(file);
	binary.size = fread(binary.bytes, 1, sizeof(binary.bytes), file);
}

static void compile(const char *compiler)
{
	__cleanup(cleanup_free) char *script =
		xasprintf("%s -fno-eliminate-unused-debug-types -shared -nostdlib -o vm.so \"$VM\"",
			  compiler);

	run(script);
	load();
}

static int read_layout(void)
{
	Elf *elf = elf_memory(binary.bytes, binary.size);
	int err = layout_dwarf__read(elf, &layout, &unconfirmed, &error);

	elf_end(elf);
	return err;
}

static void assert_refused(int code, const char *cause)
{
	assert_int_equal(read_layout(), code);
	if (!strstr(error.what, cause))
		fail_msg("'%s' does not mention '%s'", error.what, cause);
}

static GElf_Shdr section_header(const char *name)
{
	Elf *elf = elf_memory(binary.bytes, binary.size);
	GElf_Shdr header, found = {};
	size_t names;

	assert_int_equal(elf_getshdrstrndx(elf, &names), 0);
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn));)
		if (gelf_getshdr(scn, &header) &&
		    strcmp(elf_strptr(elf, names, header.sh_name), name) == 0)
			found = header;
	elf_end(elf);
	assert_true(found.sh_size > 0);
	return found;
}

static void assert_fixture_layout(void)
{
	const size_t class_size = sizeof(struct RClass);

	assert_int_equal(read_layout(), 0);
	assert_int_equal(layout.qundef, RUBY_Qundef);
	assert_int_equal(layout.c_trace_attr, BUILTIN_ATTR_C_TRACE);
	assert_int_equal(layout.ec_cfp, offsetof(struct rb_execution_context_struct, cfp));
	assert_int_equal(layout.frame_size, sizeof(struct rb_control_frame_struct));
	assert_int_equal(layout.body_path,
			 offsetof(struct rb_iseq_constant_body, location.pathobj));
	assert_int_equal(layout.body_lines,
			 offsetof(struct rb_iseq_constant_body, insns_info.body));
	assert_int_equal(layout.first_line_size, sizeof(int));
	assert_int_equal(layout.array_length, offsetof(struct RArray, as.heap.len));
	assert_int_equal(layout.symbols_ids, offsetof(rb_symbols_t, ids));
	assert_int_equal(layout.class_path,
			 class_size + offsetof(struct rb_classext_struct, classpath));
	assert_int_equal(layout.class_super, class_size);
	assert_int_equal(layout.class_permanent_bit,
			 (class_size + offsetof(struct rb_classext_struct, count) + 1) * 8 + 1);
	assert_int_equal(layout.thread_status_bit, 11);
	assert_int_equal(layout.gc_minor_count, -16);
	assert_int_equal(layout.gc_major_count, 8);
	assert_int_equal(layout.gc_compact_count, LAYOUT_ABSENT);
	assert_int_equal(layout.thread_pthread, LAYOUT_ABSENT);
	assert_int_equal(layout.def_serial, LAYOUT_ABSENT);
	assert_int_equal(layout.zjit_frame_pc, LAYOUT_ABSENT);
}

static void each_compiler_and_dwarf_version_gives_the_same_layout(void **state)
{
	static const char *const compilers[] = {
		"gcc -gdwarf-4",
		"gcc -gdwarf-5",
		"gcc -gdwarf-5 -gdwarf64",
		"gcc -g -gz=zlib",
		"clang -gdwarf-4",
		"clang -gdwarf-5",
		"gcc -g -Wl,--compress-debug-sections=zstd",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(compilers); i++) {
		compile(compilers[i]);
		assert_fixture_layout();
	}
}

static void older_names_stand_in_for_newer_ones(void **state)
{
	(void)state;
	compile("gcc -g -DOLD");
	assert_int_equal(read_layout(), 0);
	assert_int_equal(layout.first_line_size, 8);
	assert_int_equal(layout.body_line_count, layout.body_lines + 8);
	assert_int_equal(layout.line_entry_position, 8);
	assert_int_equal(layout.class_super, 24);
	assert_int_equal(layout.vm_main_thread, 8);
	assert_int_equal(layout.string_length_mask, 3 << 14);
	assert_int_equal(layout.body_line_ranks, LAYOUT_ABSENT);
	assert_int_equal(layout.class_path, LAYOUT_ABSENT);
	assert_int_equal(layout.ractor_id, LAYOUT_ABSENT);
}

static void the_names_of_the_development_branch_are_read(void **state)
{
	(void)state;
	compile("gcc -g -DNEW");
	assert_int_equal(read_layout(), 0);
	assert_int_equal(layout.frame_iseq, 24);
	assert_int_equal(layout.zjit_frame_iseq, 8);
	assert_int_equal(layout.zjit_frame_pc, 16);
	assert_int_equal(layout.call_info_argc, 28);
	assert_int_equal(layout.def_module, 16);
	assert_int_equal(layout.def_serial, 16);
	assert_int_equal(layout.id_directory_size, 8);
	assert_int_equal(layout.id_directory_entries, 0);
	assert_int_equal(layout.id_entry_string, 8);
	assert_int_equal(layout.data_pointer, 16);
	assert_int_equal(layout.ractor_objspace, 24);
}

static void a_feature_is_confirmed_only_by_all_that_it_assumes(void **state)
{
	const uint64_t never_shown = VM_EXITS | VM_OPERANDS | VM_REASONS;
	static const char *const spoilt[] = { "gcc -g -DNEW -Dprev=renamed",
					      "gcc -g -DNEW -Dfirst_proc=first_proc,another" };

	(void)state;
	compile("gcc -g -DNEW");
	assert_int_equal(read_layout(), 0);
	assert_int_equal(unconfirmed, never_shown);
	for (size_t i = 0; i < ARRAY_SIZE(spoilt); i++) {
		compile(spoilt[i]);
		assert_int_equal(read_layout(), 0);
		assert_int_equal(unconfirmed, never_shown | VM_FIBERS);
	}
}

static void a_vm_that_the_walker_would_misread_is_refused(void **state)
{
	static const struct {
		const char *compiler;
		int code;
		const char *cause;
	} cases[] = {
		{ "gcc -g -DNAMELESS", -EINVAL, "lacks rb_thread_struct.name" },
		{ "gcc -g -DGAP=100000", -ERANGE, "vm_stack is out of bounds" },
		{ "gcc -g -DLENGTH_TYPE=short", -EINVAL, "iseq_size has an unexpected type" },
		{ "gcc -g -DMENT=5", -ENOTSUP, "imemo_ment is 5" },
		{ "gcc -g -DGC_BITS=6", -ENOTSUP, "during_gc is 1" },
		{ "gcc -g -DNEW -DRECORDLESS", -EINVAL, "lacks zjit_jit_frame" },
		{ "gcc -g -DNEW -Dcapa=renamed", -EINVAL, "lacks id_entry_dir.capa" },
		{ "gcc -g -DBUILTIN_ATTR_LEAF=renamed", -EINVAL, "lacks enum rb_builtin_attr" },
		{ "gcc -g -c", -ENOEXEC, "not linked" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		compile(cases[i].compiler);
		assert_refused(cases[i].code, cases[i].cause);
	}
}

static void a_file_without_dwarf_for_the_vm_has_no_entry(void **state)
{
	(void)state;
	compile("gcc");
	assert_refused(-ENOENT, "no DWARF");
	compile("cp \"$VM\" other.c && VM=other.c && gcc -g");
	assert_refused(-ENOENT, "no DWARF for the Ruby VM");
}

static void a_section_that_claims_to_inflate_past_the_limit_is_refused(void **state)
{
	const uint64_t size = 1ULL << 40;

	(void)state;
	compile("gcc -g -gz=zlib");
	memcpy(binary.bytes + section_header(".debug_info").sh_offset +
		       offsetof(Elf64_Chdr, ch_size),
	       &size, sizeof(size));
	assert_refused(-EFBIG, ".debug_info is larger than");
}

/* Reads the binary while watching the scratch folder, and fails if a file in it is opened. */
static void assert_opens_nothing(int code)
{
	__cleanup(cleanup_fd) int watcher = inotify_init1(IN_NONBLOCK);
	char events[4096];

	assert_true(inotify_add_watch(watcher, folder, IN_OPEN) >= 0);
	assert_int_equal(read_layout(), code);
	assert_int_equal(read(watcher, events, sizeof(events)), -1);
}

static void a_split_dwarf_file_is_not_opened(void **state)
{
	(void)state;
	compile("gcc -g -gsplit-dwarf");
	assert_opens_nothing(-ENOENT);
}

/* Turns each name into a reference to the linked file, as dwz does. */
static void a_linked_dwarf_file_is_not_opened(void **state)
{
	(void)state;
	compile("gcc -g");
	run("cp vm.so alt.so && printf '%s\\0%020d' \"$PWD/alt.so\" 0 > link && "
	    "objcopy --add-section .gnu_debugaltlink=link vm.so");
	load();

	const GElf_Shdr abbrev = section_header(".debug_abbrev");
	const char name_as_strp[] = { 0x03, 0x0e }, strp_sup = 0x1d;
	char *start = binary.bytes + abbrev.sh_offset;

	for (char *at; (at = memmem(start, abbrev.sh_size, name_as_strp, sizeof(name_as_strp)));)
		at[1] = strp_sup;
	assert_opens_nothing(-EINVAL);
}

static void damaged_dwarf_gives_an_error_or_a_bounded_layout(void **state)
{
	static const char *const names[] = { ".debug_info", ".debug_abbrev", ".debug_str" };
	unsigned int seed = 1, refused = 0;

	(void)state;
	compile("gcc -g");
	for (size_t i = 0; i < MUTATIONS; i++) {
		GElf_Shdr header = section_header(names[i % ARRAY_SIZE(names)]);
		char *byte = binary.bytes + header.sh_offset + rand_r(&seed) % header.sh_size;
		char saved = *byte;

		*byte = (char)rand_r(&seed);
		error.what[0] = '\0';
		if (read_layout()) {
			assert_string_not_equal(error.what, "");
			refused++;
		} else {
			assert_in_range(layout.frame_size, 1, UINT16_MAX);
			assert_in_range(layout.thread_name, 0, UINT16_MAX);
		}
		*byte = saved;
	}
	assert_in_range(refused, 1, MUTATIONS - 1);
}

static int make_folder(void **state)
{
	(void)state;
	elf_version(EV_CURRENT);
	return mkdtemp(folder) ? 0 : -1;
}

static int remove_folder(void **state)
{
	(void)state;
	run("rm -r \"$0\"");
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_compiler_and_dwarf_version_gives_the_same_layout),
		cmocka_unit_test(older_names_stand_in_for_newer_ones),
		cmocka_unit_test(the_names_of_the_development_branch_are_read),
		cmocka_unit_test(a_feature_is_confirmed_only_by_all_that_it_assumes),
		cmocka_unit_test(a_vm_that_the_walker_would_misread_is_refused),
		cmocka_unit_test(a_file_without_dwarf_for_the_vm_has_no_entry),
		cmocka_unit_test(a_section_that_claims_to_inflate_past_the_limit_is_refused),
		cmocka_unit_test(a_split_dwarf_file_is_not_opened),
		cmocka_unit_test(a_linked_dwarf_file_is_not_opened),
		cmocka_unit_test(damaged_dwarf_gives_an_error_or_a_bounded_layout),
	};

	return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
