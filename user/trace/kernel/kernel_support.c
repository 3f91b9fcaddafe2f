#include "trace/kernel/kernel_support.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>

#include "util/common.h"

#define TRACEPOINT_SECTION "tp_btf/"
#define AS_HELPER_NAME(name) [BPF_FUNC_##name] = "bpf_" #name

static const char *const helper_names[] = { __BPF_FUNC_MAPPER(AS_HELPER_NAME) };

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

/* The JIT for arm64 got these long after that for x86-64, and refuses with this error. */
static bool has_atomic_exchange(void)
{
	const int not_supported = 524; /* the kernel's ENOTSUPP */
	const struct bpf_insn exchange[] = {
		{ .code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_0 },
		{ .code = BPF_STX | BPF_MEM | BPF_DW, .dst_reg = BPF_REG_10, .off = -8 },
		{ .code = BPF_STX | BPF_ATOMIC | BPF_DW,
		  .dst_reg = BPF_REG_10,
		  .off = -8,
		  .imm = BPF_XCHG },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	__cleanup(cleanup_fd) int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL",
							  exchange, ARRAY_SIZE(exchange), NULL);

	return program != -not_supported;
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
	if (!missing && !has_atomic_exchange())
		return xstrdup("atomic exchange in its BPF JIT");
	return missing;
}
