#include "ruby/vm/function_kinds.h"

#include <string.h>
#include <sys/param.h>

#include "util/text.h"

/* By the start of a name, less any "rb_". The first row that matches holds. */
static const struct {
	uint8_t kind;
	const char *const *starts;
} rules[] = {
	{ MARKS_JIT_CODE, WORDS("yjit_iseq_mark", "yjit_root_mark") },
	{ NATIVE_ALLOCATION,
	  WORDS("newobj", "wb_protected_newobj", "wb_unprotected_newobj", "gc_", "heap_",
		"objspace_", "ractor_cache_", "ractor_newobj", "ruby_x", "ruby_sized_x", "xmalloc",
		"xcalloc", "xrealloc", "imemo_", "class_allocate_instance", "class_call_alloc",
		"class_alloc", "obj_alloc", "get_alloc_func", "class_get_alloc_func", "copy_wb_",
		"rgengc_", "RVALUE_", "str_alloc", "ec_str_", "ary_alloc", "ary_new", "ec_ary_new",
		"hash_alloc", "hash_new", "data_typed_object_", "float_new_in_heap", "proc_alloc",
		"vm_make_env", "vm_make_proc") },
	{ NATIVE_LOOKUP,
	  WORDS("vm_search_", "vm_ccs_", "vm_lookup_", "vm_populate_cc", "vm_cc_", "vm_ci_",
		"gccct_", "callable_method_", "cached_callable_", "prepare_callable_",
		"complemented_callable_", "negative_cme", "search_method", "method_entry",
		"method_basic_", "method_boundp", "resolve_refined_", "clear_method_cache",
		"clear_constant_cache", "invalidate_", "vm_respond_to", "basic_obj_respond_to",
		"obj_respond_to", "id_table_", "managed_id_table_", "hash_table_index", "ivar_",
		"attr_get", "obj_ivar_", "obj_field_", "obj_fields", "general_ivar_",
		"generic_ivar_", "gen_ivtbl_", "vm_getivar", "vm_setivar", "vm_getinstancevariable",
		"vm_setinstancevariable", "vm_set_ivar_", "shape_", "get_next_shape", "redblack_",
		"const_", "public_const_", "vm_get_ev_const", "vm_opt_getconstant", "vm_const_",
		"vm_ic_", "check_cref", "cvar_", "vm_getclassvariable", "vm_setclassvariable",
		"gvar_", "find_global_entry") },
	{ NATIVE_CALL,
	  WORDS("vm_call", "vm_send", "vm_opt_send", "vm_invoke", "vm_yield", "vm_exec",
		"vm_push_frame", "vm_pop_frame", "vm_args", "vm_adjust_stack", "vm_throw",
		"vm_base_ptr", "vm_frame_block_handler", "vm_bh_to_procval", "call0",
		"method_call_status", "vm_block_min_max_arity", "call_cfunc_",
		"ractor_safe_call_cfunc_", "funcall", "check_funcall", "send_internal", "yield",
		"invoke_", "block_call", "iterate", "proc_call", "optimized_call",
		"setup_parameters", "simple_iseq_p", "CALLER_SETUP_", "args_", "stack_check",
		"ec_stack_check") },
	{ 0, WORDS("vm_", "ec_", "yjit_", "zjit_", "jit_", "_ZN", "_R", "thread", "ractor_",
		   "native_", "timer_", "exec_event", "hook_", "tp_", "tracearg_", "tracepoint_") },
};

uint8_t function_kinds__of_name(const char *name)
{
	name = text__after(name, "rb_") ?: name;
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		for (const char *const *start = rules[i].starts; *start; start++)
			if (name[0] == (*start)[0] && text__after(name, *start))
				return rules[i].kind;
	return NATIVE_C_METHOD;
}

struct function_kinds function_kinds__find(const struct image *image)
{
	const struct symbol_table *table = elf_file__symbols(image->file);
	size_t count =
		MIN(howmany(image->code.end - image->code.start, FUNCTION_STEP * STEPS_PER_PAGE),
		    MAX_FUNCTION_PAGES);
	struct function_page *pages = xcalloc(count, sizeof(*pages));
	/* Made-up symbols could all overlap. */
	size_t steps = count * STEPS_PER_PAGE, left = 2 * steps;

	for (size_t i = 0; i < table->count; i++) {
		const Elf64_Sym *symbol = &table->symbols[i];
		uint64_t first = (symbol->st_value - image->code.start) / FUNCTION_STEP;
		uint64_t length =
			symbol->st_size / FUNCTION_STEP + !!(symbol->st_size % FUNCTION_STEP);

		if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || first >= steps ||
		    length > MIN(steps - first, left))
			continue;
		memset((uint8_t *)pages + first,
		       function_kinds__of_name(symbol_table__name(table, symbol)), length);
		left -= length;
	}
	return (struct function_kinds){ pages, count, table == &image->file->dynamic };
}
