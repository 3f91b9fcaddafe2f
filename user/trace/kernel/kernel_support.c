#include "trace/kernel/kernel_support.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>

#include "util/common.h"

#define TRACEPOINT_SECTION "tp_btf/"
#define AS_HELPER_NAME(name) [BPF_FUNC_##name] = "bpf_" #name

static const char *const helper_names[] = { __BPF_FUNC_MAPPER(AS_HELPER_NAME) };

bool kernel_support__has_helper(const struct btf *kernel, const char *name)
{
	__cleanup(cleanup_free) char *wanted = xasprintf("BPF_FUNC_%s", name);
	int id = btf__find_by_name_kind(kernel, "bpf_func_id", BTF_KIND_ENUM);
	const struct btf_type *type = id < 0 ? NULL : btf__type_by_id(kernel, id);

	for (int i = 0; type && i < btf_vlen(type); i++)
		if (strcmp(btf__name_by_offset(kernel, btf_enum(type)[i].name_off), wanted) == 0)
			return true;
	return false;
}

/* libbpf_probe_bpf_helper does the same, but in libbpf 1.1 it does not know the last wording. */
static bool has_helper(enum bpf_prog_type type, int helper)
{
	const struct bpf_insn call[] = { { .code = BPF_JMP | BPF_CALL, .imm = helper },
					 { .code = BPF_JMP | BPF_EXIT } };
	char log[4096] = "";
	LIBBPF_OPTS(bpf_prog_load_opts, options, .log_buf = log, .log_size = sizeof(log),
		    .log_level = 1);
	__cleanup(cleanup_fd) int program =
		bpf_prog_load(type, NULL, "GPL", call, ARRAY_SIZE(call), &options);

	return program >= 0 || !(strstr(log, "invalid func ") || strstr(log, "unknown func ") ||
				 strstr(log, "cannot use helper "));
}

static char *find_missing_helper(const struct bpf_program *program)
{
	const struct bpf_insn *instructions = bpf_program__insns(program);
	/* The programs do without these two: see bpf/helpers/. */
	bool asked[ARRAY_SIZE(helper_names)] = {
		[BPF_FUNC_find_vma] = true, [BPF_FUNC_loop] = true
	};

	for (size_t i = 0; i < bpf_program__insn_cnt(program); i++) {
		uint32_t helper = instructions[i].imm;

		if (instructions[i].code != (BPF_JMP | BPF_CALL) || instructions[i].src_reg ||
		    helper >= ARRAY_SIZE(asked) || asked[helper])
			continue;
		asked[helper] = true;
		if (!has_helper(bpf_program__type(program), (int)helper))
			return xasprintf("the BPF helper %s", helper_names[helper]);
	}
	return NULL;
}

static char *find_missing_for(const struct bpf_program *program)
{
	const char *section = bpf_program__section_name(program);
	enum bpf_prog_type type = bpf_program__type(program);

	if (strstr(section, TRACEPOINT_SECTION) == section) {
		const char *name = section + strlen(TRACEPOINT_SECTION);

		if (libbpf_find_vmlinux_btf_id(name, BPF_TRACE_RAW_TP) == -ENOENT)
			return xasprintf("the tracepoint %s", name);
	}
	/* A program of this type cannot be tried without a place to attach it. */
	if (type == BPF_PROG_TYPE_TRACING)
		return NULL;
	if (libbpf_probe_bpf_prog_type(type, NULL) == 0)
		return xasprintf("BPF programs of type %s", libbpf_bpf_prog_type_str(type));
	return find_missing_helper(program);
}

char *kernel_support__find_missing(const struct bpf_object *object)
{
	struct bpf_program *program;
	struct bpf_map *map;
	char *missing = NULL;

	bpf_object__for_each_map(map, object)
		if (libbpf_probe_bpf_map_type(bpf_map__type(map), NULL) == 0)
			return xasprintf("BPF maps of type %s",
					 libbpf_bpf_map_type_str(bpf_map__type(map)));
	bpf_object__for_each_program(program, object)
		if (!missing && bpf_program__autoload(program))
			missing = find_missing_for(program);
	return missing;
}
