/* Where DWARF has a layout: one rule for each field, and one for each constant to confirm. */
#pragma once

#include "ruby_constants.h"
#include "ruby_vm.h"
#include "util/common.h"

#define MAX_NAMES 2

/* Between them these use every type below. debug.c names the enums, for debuggers. */
static const char *const units[] = {
	"vm.c",	   "vm_backtrace.c", "iseq.c",	"symbol.c", "gc.c",
	"class.c", "cont.c",	     "debug.c", NULL,
};

enum dwarf_measure {
	OFFSET,
	BIT_OFFSET,
	SIZE,
	BIT_SIZE,
	VALUE, /* of an enumerator */
	MAGIC, /* as VALUE, under the mask for frame magics */
};

struct layout_rule {
	const char *field;
	size_t slot;
	enum dwarf_measure measure;
	unsigned int width;	      /* the bytes that the walker reads there, or 0 for any */
	const char *names[MAX_NAMES]; /* the first that exists counts */
	bool optional;
	const char *with;   /* required if this member exists, else absent */
	const char *unless; /* required unless this member exists */
	const char *origin; /* the offset counts from this member */
	int64_t usual;	    /* if not 0, the field is absent where it has this value */
};

#define RULE(name, how, bytes, ...)                                                \
	{                                                                          \
#name, offsetof(struct ruby_layout, name), how, bytes, __VA_ARGS__ \
	}
#define WORD(name, ...) RULE(name, OFFSET, RUBY_VALUE_SIZE, __VA_ARGS__)
#define INT(name, ...) RULE(name, OFFSET, 4, __VA_ARGS__)
#define LIST(name, ...) RULE(name, OFFSET, 2 * RUBY_VALUE_SIZE, __VA_ARGS__)
#define ENUM(name, ...) RULE(name, VALUE, 0, __VA_ARGS__)
#define NAMES(...) .names = { __VA_ARGS__ }

#define EC "rb_execution_context_struct"
#define FRAME "rb_control_frame_struct"
#define ZJIT_FRAME "zjit_jit_frame"
#define BODY "rb_iseq_constant_body"
#define LINE "iseq_insn_info_entry"
#define METHOD "rb_callable_method_entry_struct"
#define DEFINITION "rb_method_definition_struct"
#define CLASS_EXTENSION "rb_classext_struct"
#define THREAD "rb_thread_struct"
#define NATIVE "rb_native_thread"
#define RACTOR "rb_ractor_struct"
#define VM "rb_vm_struct"
#define GC_PROFILE "rb_objspace.profile"
#define RANK_BLOCK "succ_index_table.succ_part"

static const struct layout_rule rules[] = {
	ENUM(qnil, NAMES("RUBY_Qnil")),
	ENUM(qundef, NAMES("RUBY_Qundef")),
	ENUM(last_operator_id, NAMES("tLAST_OP_ID")),
	ENUM(singleton_flag, NAMES("RUBY_FL_SINGLETON")),

	WORD(ec_vm_stack, NAMES(EC ".vm_stack")),
	WORD(ec_vm_stack_size, NAMES(EC ".vm_stack_size")),
	WORD(ec_cfp, NAMES(EC ".cfp")),
	WORD(ec_fiber, NAMES(EC ".fiber_ptr")),
	WORD(ec_thread, NAMES(EC ".thread_ptr")),

	RULE(frame_size, SIZE, 0, NAMES(FRAME)),
	WORD(frame_pc, NAMES(FRAME ".pc")),
	WORD(frame_sp, NAMES(FRAME ".sp")),
	WORD(frame_iseq, NAMES(FRAME ".iseq", FRAME "._iseq")),
	WORD(frame_self, NAMES(FRAME ".self")),
	WORD(frame_ep, NAMES(FRAME ".ep")),
	WORD(frame_jit_return, NAMES(FRAME ".jit_return"), .optional = true),
	WORD(zjit_frame_pc, NAMES(ZJIT_FRAME ".pc"), .with = ZJIT_FRAME),
	WORD(zjit_frame_iseq, NAMES(ZJIT_FRAME ".iseq"), .with = ZJIT_FRAME),
	RULE(call_info_argc, OFFSET, 0, NAMES("rb_callinfo.argc"), .optional = true,
	     .usual = RUBY_CALL_INFO_ARGC),

	WORD(iseq_body, NAMES("rb_iseq_struct.body")),
	INT(body_type, NAMES(BODY ".type")),
	INT(body_length, NAMES(BODY ".iseq_size")),
	WORD(body_encoded, NAMES(BODY ".iseq_encoded")),
	WORD(body_path, NAMES(BODY ".location.pathobj")),
	WORD(body_label, NAMES(BODY ".location.label")),
	RULE(body_first_line, OFFSET, 0, NAMES(BODY ".location.first_lineno")),
	RULE(first_line_size, SIZE, 0, NAMES(BODY ".location.first_lineno")),
	WORD(body_lines, NAMES(BODY ".insns_info.body", BODY ".insns_info")),
	INT(body_line_count, NAMES(BODY ".insns_info.size", BODY ".insns_info_size")),
	WORD(body_line_ranks, NAMES(BODY ".insns_info.succ_index_table"),
	     .unless = LINE ".position"),
	WORD(body_parent, NAMES(BODY ".parent_iseq")),
	WORD(body_local, NAMES(BODY ".local_iseq")),
	INT(body_builtin_attrs, NAMES(BODY ".builtin_attrs"), .optional = true),
	ENUM(c_trace_attr, NAMES("BUILTIN_ATTR_C_TRACE"), .optional = true),
	WORD(body_jit_entry, NAMES(BODY ".jit_entry", BODY ".jit_func"), .optional = true),

	RULE(line_entry_size, SIZE, 0, NAMES(LINE)),
	INT(line_entry_line, NAMES(LINE ".line_no")),
	INT(line_entry_position, NAMES(LINE ".position"), .optional = true),

	WORD(method_def, NAMES(METHOD ".def")),
	WORD(method_owner, NAMES(METHOD ".owner")),
	WORD(def_original_id, NAMES(DEFINITION ".original_id")),
	WORD(def_module, NAMES(DEFINITION ".original_module"), .optional = true),
	WORD(def_serial, NAMES(DEFINITION ".method_serial"), .with = BODY ".builtin_attrs",
	     .origin = DEFINITION ".original_id", .usual = RUBY_DEF_SERIAL_AFTER_ID),
	WORD(svar_method, NAMES("vm_svar.cref_or_me")),

	WORD(string_length, NAMES("RString.len", "RString.as.heap.len")),
	WORD(string_pointer, NAMES("RString.as.heap.ptr")),
	RULE(string_embedded, OFFSET, 1, NAMES("RString.as.embed.ary", "RString.as.ary")),
	ENUM(string_length_mask, NAMES("RSTRING_EMBED_LEN_MASK"), .optional = true),

	WORD(array_length, NAMES("RArray.as.heap.len")),
	WORD(array_pointer, NAMES("RArray.as.heap.ptr")),
	WORD(array_embedded, NAMES("RArray.as.ary")),
	ENUM(array_length_mask, NAMES("RARRAY_EMBED_LEN_MASK")),

	WORD(class_path, NAMES(CLASS_EXTENSION ".classpath"), .with = BODY ".builtin_attrs"),
	WORD(class_attached, NAMES(CLASS_EXTENSION ".as.singleton_class.attached_object"),
	     .with = CLASS_EXTENSION ".classpath"),
	RULE(class_permanent_bit, BIT_OFFSET, 0, NAMES(CLASS_EXTENSION ".permanent_classpath"),
	     .with = CLASS_EXTENSION ".classpath"),
	WORD(class_super, NAMES("RClass.super", CLASS_EXTENSION ".super")),

	WORD(symbols_ids, NAMES("rb_symbols_t.ids", "symbols.ids")),
	WORD(id_directory_size, NAMES("id_entry_dir.capa"), .with = "id_entry_dir"),
	WORD(id_directory_entries, NAMES("id_entry_dir.entries"), .with = "id_entry_dir"),
	WORD(id_entry_string, NAMES("sym_id_entry.str"), .with = "sym_id_entry"),
	WORD(data_pointer, NAMES("RTypedData.data"), .with = "sym_id_entry"),

	LIST(thread_link, NAMES(THREAD ".lt_node", THREAD ".vmlt_node")),
	WORD(thread_vm, NAMES(THREAD ".vm")),
	WORD(thread_ractor, NAMES(THREAD ".ractor"), .unless = VM ".living_threads"),
	WORD(thread_ec, NAMES(THREAD ".ec")),
	WORD(thread_name, NAMES(THREAD ".name")),
	WORD(thread_root_fiber, NAMES(THREAD ".root_fiber")),
	RULE(thread_status_bit, BIT_OFFSET, 0, NAMES(THREAD ".status")),
	WORD(thread_blocking_region, NAMES(THREAD ".blocking_region_buffer")),
	WORD(thread_unblock, NAMES(THREAD ".unblock.func")),
	WORD(thread_pthread, NAMES(THREAD ".thread_id"), .unless = THREAD ".nt"),
	WORD(thread_native, NAMES(THREAD ".nt"), .optional = true),
	LIST(thread_ready_link, NAMES(THREAD ".sched.node.readyq"), .with = THREAD ".sched"),

	WORD(native_pthread, NAMES(NATIVE ".thread_id"), .with = THREAD ".nt"),
	INT(native_tid, NAMES(NATIVE ".tid"), .with = THREAD ".nt"),
	INT(native_dedicated, NAMES(NATIVE ".dedicated"), .optional = true),

	INT(ractor_id, NAMES(RACTOR ".pub.id"), .with = THREAD ".ractor"),
	WORD(ractor_name, NAMES(RACTOR ".name"), .with = THREAD ".ractor"),
	LIST(ractor_threads, NAMES(RACTOR ".threads.set"), .with = THREAD ".ractor"),
	LIST(ractor_link, NAMES(RACTOR ".vmlr_node"), .with = THREAD ".ractor"),
	WORD(ractor_objspace, NAMES(RACTOR ".objspace"), .optional = true),

	LIST(vm_threads, NAMES(VM ".living_threads"), .optional = true),
	LIST(vm_ractors, NAMES(VM ".ractor.set"), .with = THREAD ".ractor"),
	WORD(vm_main_thread, NAMES(VM ".ractor.main_thread", VM ".main_thread")),

	WORD(gc_minor_count, NAMES(GC_PROFILE ".minor_gc_count"), .origin = GC_PROFILE ".count"),
	WORD(gc_major_count, NAMES(GC_PROFILE ".major_gc_count"), .origin = GC_PROFILE ".count"),
	WORD(gc_compact_count, NAMES(GC_PROFILE ".compact_count"), .origin = GC_PROFILE ".count",
	     .optional = true),
};

_Static_assert(ARRAY_SIZE(rules) == sizeof(struct ruby_layout) / sizeof(__s32),
	       "each field of the layout has one rule");

/* What the walker takes for granted. Each is compared where the DWARF shows it. */
struct constant {
	const char *name;
	enum dwarf_measure measure;
	int64_t value;
	const char *origin;
};

#define SAME_NAME(name)                  \
	{                                \
#name, VALUE, name, NULL \
	}
#define IS(name, value)                   \
	{                                 \
#name, VALUE, value, NULL \
	}
#define FRAME_MAGIC(kind)                                                     \
	{                                                                     \
		"VM_FRAME_MAGIC_" #kind, MAGIC, RUBY_FRAME_MAGIC_##kind, NULL \
	}
#define ISEQ_TYPE(kind) IS(ISEQ_TYPE_##kind, RUBY_ISEQ_##kind)
#define RANK_IMMEDIATE_BYTES (RUBY_RANK_IMMEDIATE_POSITIONS / RUBY_RANK_IMMEDIATE_PER_WORD * 8L)
#define GC_FLAGS "rb_objspace.flags"

static const struct constant constants[] = {
	SAME_NAME(RUBY_T_MASK),
	SAME_NAME(RUBY_T_CLASS),
	SAME_NAME(RUBY_T_MODULE),
	SAME_NAME(RUBY_T_STRING),
	SAME_NAME(RUBY_T_ARRAY),
	SAME_NAME(RUBY_T_IMEMO),
	SAME_NAME(RUBY_T_ICLASS),
	SAME_NAME(RUBY_FL_USHIFT),
	SAME_NAME(RUBY_FL_USER1),
	SAME_NAME(RUBY_FL_PROMOTED1),
	SAME_NAME(RUBY_IMMEDIATE_MASK),
	SAME_NAME(RUBY_ID_SCOPE_SHIFT),
	IS(RUBY_FL_PROMOTED0, RUBY_FL_PROMOTED),
	IS(RSTRING_NOEMBED, RUBY_STRING_NOEMBED),
	IS(RSTRING_EMBED_LEN_SHIFT, RUBY_STRING_LENGTH_SHIFT),
	IS(RARRAY_EMBED_FLAG, RUBY_ARRAY_EMBED),
	IS(RARRAY_EMBED_LEN_SHIFT, RUBY_ARRAY_LENGTH_SHIFT),
	IS(imemo_cref, RUBY_IMEMO_CREF),
	IS(imemo_svar, RUBY_IMEMO_SVAR),
	IS(imemo_ment, RUBY_IMEMO_MENT),
	IS(imemo_iseq, RUBY_IMEMO_ISEQ),
	FRAME_MAGIC(MASK),
	FRAME_MAGIC(METHOD),
	FRAME_MAGIC(BLOCK),
	FRAME_MAGIC(CLASS),
	FRAME_MAGIC(TOP),
	FRAME_MAGIC(CFUNC),
	FRAME_MAGIC(IFUNC),
	FRAME_MAGIC(EVAL),
	FRAME_MAGIC(RESCUE),
	FRAME_MAGIC(DUMMY),
	IS(VM_FRAME_FLAG_FINISH, RUBY_FRAME_FLAG_FINISH),
	IS(VM_FRAME_FLAG_BMETHOD, RUBY_FRAME_FLAG_BMETHOD),
	IS(VM_ENV_FLAG_LOCAL, RUBY_ENV_FLAG_LOCAL),
	ISEQ_TYPE(TOP),
	ISEQ_TYPE(METHOD),
	ISEQ_TYPE(BLOCK),
	ISEQ_TYPE(CLASS),
	ISEQ_TYPE(RESCUE),
	ISEQ_TYPE(ENSURE),
	ISEQ_TYPE(EVAL),
	ISEQ_TYPE(MAIN),
	ISEQ_TYPE(PLAIN),
	IS(ID_ENTRY_STR, 0),
	IS(ID_ENTRY_SIZE, RUBY_ID_ENTRY_SIZE),
	IS(gc_mode_none, RUBY_GC_MODE_NONE),
	IS(gc_mode_marking, RUBY_GC_MODE_MARKING),
	IS(gc_mode_sweeping, RUBY_GC_MODE_SWEEPING),
	IS(gc_mode_compacting, RUBY_GC_MODE_COMPACTING),
	IS(THREAD_RUNNABLE, RUBY_THREAD_RUNNABLE),
	IS(THREAD_KILLED, RUBY_THREAD_KILLED),
	{ "RBasic.flags", OFFSET, 0, NULL },
	{ "RBasic.klass", OFFSET, RUBY_BASIC_CLASS, NULL },
	{ DEFINITION ".body", OFFSET, RUBY_DEF_BODY, NULL },
	{ "rb_captured_block.ep", OFFSET, RUBY_BLOCK_ENVIRONMENT, NULL },
	{ "rb_captured_block.code", OFFSET, RUBY_BLOCK_CODE, NULL },
	{ "sym_id_entry", SIZE, (int64_t)RUBY_ID_ENTRY_SIZE *RUBY_VALUE_SIZE, NULL },
	{ RANK_BLOCK, OFFSET, RANK_IMMEDIATE_BYTES, NULL },
	{ RANK_BLOCK, SIZE, 16 + RUBY_RANK_BLOCK_POSITIONS / 8, NULL },
	{ RANK_BLOCK ".rank", OFFSET, 0, RANK_BLOCK },
	{ RANK_BLOCK ".small_block_ranks", OFFSET, 8, RANK_BLOCK },
	{ RANK_BLOCK ".bits", OFFSET, 16, RANK_BLOCK },
	{ GC_FLAGS ".mode", BIT_OFFSET, 0, GC_FLAGS },
	{ GC_FLAGS ".mode", BIT_SIZE, 2, NULL },
	{ GC_FLAGS ".during_gc", OFFSET, 0, GC_FLAGS }, /* the code shows which bit of that byte */
};

/* What one feature takes for granted. In a new series it works only if the DWARF shows all of it.
 */
struct assumption {
	enum vm_feature feature;
	struct constant constant;
};

#define AT(member, offset)                   \
	{                                    \
		member, OFFSET, offset, NULL \
	}
#define AFTER(type, earlier, member, distance)                      \
	{                                                           \
		type "." member, OFFSET, distance, type "." earlier \
	}
#define CALL_FLAG(name, mask) IS(VM_CALL_##name##_bit, __builtin_ctz(mask))
#define FIBER "rb_fiber_struct"

static const struct assumption assumptions[] = {
	{ VM_EXITS, AFTER(EC, "cfp", "tag", RUBY_EC_TAG_AFTER_CFP) },
	{ VM_EXITS, AFTER(EC, "cfp", "interrupt_flag", RUBY_EC_INTERRUPTS_AFTER_CFP) },

	{ VM_OPERANDS, AT("rb_call_data.ci", 0) },
	{ VM_OPERANDS, AT("rb_callinfo.mid", RUBY_CALL_INFO_METHOD) },
	{ VM_OPERANDS, AT("rb_callinfo.flag", RUBY_CALL_INFO_FLAGS) },
	{ VM_OPERANDS, CALL_FLAG(ARGS_SPLAT, RUBY_CALL_SPLAT) },
	{ VM_OPERANDS, CALL_FLAG(ARGS_BLOCKARG, RUBY_CALL_BLOCK_ARGUMENT) },
	{ VM_OPERANDS, CALL_FLAG(KW_SPLAT, RUBY_CALL_KEYWORD_SPLAT) },
	{ VM_OPERANDS, CALL_FLAG(FORWARDING, RUBY_CALL_FORWARDING) },
	{ VM_OPERANDS, AFTER(METHOD, "def", "called_id", RUBY_CALLED_ID_AFTER_DEF) },
	{ VM_OPERANDS, IS(RUBY_Qtrue, RUBY_QTRUE) },
	{ VM_OPERANDS, SAME_NAME(RUBY_SYMBOL_FLAG) },
	{ VM_OPERANDS, SAME_NAME(RUBY_FLONUM_FLAG) },
	{ VM_OPERANDS, SAME_NAME(RUBY_FL_FREEZE) },
	{ VM_OPERANDS, SAME_NAME(RUBY_T_BIGNUM) },

	{ VM_REASONS, AFTER(BODY, "jit_entry", "jit_entry_calls", RUBY_CALLS_AFTER_JIT_ENTRY) },
	{ VM_REASONS, AFTER(BODY, "iseq_encoded", "param.opt_num", RUBY_OPTIONALS_AFTER_ENCODED) },
	{ VM_REASONS, AFTER("rb_iseq_struct", "body", "aux.exec.global_trace_events",
			    RUBY_TRACE_EVENTS_AFTER_BODY) },

	{ VM_FIBERS, AFTER(FIBER, "cont.jit_cont", "prev", RUBY_JIT_CONT_BEFORE_PREV) },
	{ VM_FIBERS, AFTER(FIBER, "prev", "resuming_fiber", RUBY_RESUMING_FIBER_AFTER_PREV) },
	{ VM_FIBERS, AFTER(FIBER, "resuming_fiber", "status", RUBY_VALUE_SIZE) },
};
