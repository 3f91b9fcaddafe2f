#include "trace/kernel/kernel_features.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <string.h>

#include "util/common.h"

#define TURNS 2

#define INSTRUCTION(...) ((struct bpf_insn){ .code = __VA_ARGS__ })
#define SET(to, value) INSTRUCTION(BPF_ALU64 | BPF_MOV, .dst_reg = (to), .imm = (value))
#define SET_WIDE(to, kind, value)                                                         \
	INSTRUCTION(BPF_LD | BPF_DW, .dst_reg = (to), .src_reg = (kind), .imm = (value)), \
		INSTRUCTION(0)
#define CALL(kind, what) INSTRUCTION(BPF_JMP | BPF_CALL, .src_reg = (kind), .imm = (what))
#define EXIT INSTRUCTION(BPF_JMP | BPF_EXIT)

/* Where the functions of the trial's program start. */
enum trial_function {
	AT_MAIN = 0,
	AT_UNUSED = 11,
	AT_GO_ON = 13,
	AT_STOP = 15,
};

static bool has_type(const struct btf *kernel, const char *name, uint32_t kind)
{
	return btf__find_by_name_kind(kernel, name, kind) >= 0;
}

static bool has_helper(const struct btf *kernel, const char *name)
{
	int id = btf__find_by_name_kind(kernel, "bpf_func_id", BTF_KIND_ENUM);
	const struct btf_type *type = id < 0 ? NULL : btf__type_by_id(kernel, id);

	for (int i = 0; type && i < btf_vlen(type); i++)
		if (strcmp(btf__name_by_offset(kernel, btf_enum(type)[i].name_off), name) == 0)
			return true;
	return false;
}

struct kernel_features kernel_features__find(void)
{
	struct btf *kernel = btf__parse_raw(KERNEL_BTF);
	struct kernel_features has = { 0 };

	if (kernel) {
		/* The release that moved it before exit_mm also gave it a struct of its own. */
		has.exit_tracepoint =
			has_type(kernel, "trace_event_raw_sched_process_exit", BTF_KIND_STRUCT);
		has.exec_tracepoint =
			has_type(kernel, "btf_trace_sched_prepare_exec", BTF_KIND_TYPEDEF);
		has.loop_helper = has_helper(kernel, "BPF_FUNC_loop");
		has.growing_maps = has_type(kernel, "bpf_mem_alloc", BTF_KIND_STRUCT);
	}
	has.fentry = !has.exit_tracepoint || !has.exec_tracepoint;
	btf__free(kernel);
	return has;
}

/* Gives the id of a function, which the kernel wants for each one of a program with a callback. */
static int describe_function(struct btf *types)
{
	int result = btf__add_int(types, "int", sizeof(int), BTF_INT_SIGNED);
	int prototype = result < 0 ? result : btf__add_func_proto(types, result);
	int id = prototype < 0 ? prototype
			       : btf__add_func(types, "trial", BTF_FUNC_STATIC, prototype);

	return id < 0 ? id : btf__load_into_kernel(types) ?: id;
}

/* It gives the number of turns. A faulty kernel takes the function after the right one. */
static int load_trial(int turns, const struct btf *types, uint32_t function)
{
	const struct bpf_insn code[] = {
		[AT_MAIN] = CALL(BPF_PSEUDO_CALL, AT_STOP - 1),
		INSTRUCTION(BPF_JMP | BPF_JEQ, .dst_reg = BPF_REG_0, .imm = 1, .off = 1),
		[2] = CALL(BPF_PSEUDO_CALL, AT_UNUSED - 2 - 1),
		SET_WIDE(BPF_REG_1, BPF_PSEUDO_MAP_FD, turns),
		[5] = SET_WIDE(BPF_REG_2, BPF_PSEUDO_FUNC, AT_GO_ON - 5 - 1),
		SET(BPF_REG_3, 0),
		SET(BPF_REG_4, 0),
		CALL(0, BPF_FUNC_for_each_map_elem),
		EXIT,
		[AT_UNUSED] = SET(BPF_REG_0, 0),
		EXIT,
		[AT_GO_ON] = SET(BPF_REG_0, 0),
		EXIT,
		[AT_STOP] = SET(BPF_REG_0, 1),
		EXIT,
	};
	const struct bpf_func_info functions[] = { { AT_MAIN, function },
						   { AT_UNUSED, function },
						   { AT_GO_ON, function },
						   { AT_STOP, function } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_btf_fd = btf__fd(types),
		    .func_info = functions, .func_info_cnt = ARRAY_SIZE(functions),
		    .func_info_rec_size = sizeof(*functions));

	return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", code, ARRAY_SIZE(code),
			     &options);
}

static int run_trial(const struct btf *types, uint32_t function)
{
	__cleanup(cleanup_fd) int turns =
		bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(uint32_t), 1, TURNS, NULL);
	__cleanup(cleanup_fd) int program = turns < 0 ? turns : load_trial(turns, types, function);
	LIBBPF_OPTS(bpf_test_run_opts, run);
	int status = program < 0 ? program : bpf_prog_test_run_opts(program, &run);

	return status ?: run.retval == TURNS ? 0 : -EILSEQ;
}

int kernel_features__try_callbacks(void)
{
	struct btf *types = btf__new_empty();
	int function = types ? describe_function(types) : -ENOMEM;
	int status = function < 0 ? function : run_trial(types, function);

	btf__free(types);
	return status;
}
