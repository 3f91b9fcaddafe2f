/*
 * The layout record: all that differs between the structs of one Ruby and the next. The stack
 * walker reads it from a map, so one walker serves every version.
 *
 * A field is a byte offset into the struct that its name starts with, unless its comment says
 * otherwise. A field that a version does not have is LAYOUT_ABSENT.
 */
#pragma once

#include <linux/types.h>

#define LAYOUT_ABSENT (-1)

/* clang-format off */
#define LAYOUT_FIELDS(X)								\
	/* Values */									\
	X(qnil)									\
	X(qundef)									\
	X(last_operator_id)		/* tLAST_OP_ID: a larger ID has scope bits */	\
	X(singleton_flag)		/* FL_SINGLETON */				\
	/* rb_execution_context_t */							\
	X(ec_vm_stack)									\
	X(ec_vm_stack_size)								\
	X(ec_cfp)									\
	X(ec_fiber)			/* fiber_ptr */					\
	X(ec_thread)			/* thread_ptr */				\
	/* rb_control_frame_t */							\
	X(frame_size)			/* its size */					\
	X(frame_pc)									\
	X(frame_sp)									\
	X(frame_iseq)									\
	X(frame_self)									\
	X(frame_ep)									\
	X(frame_jit_return)								\
	/* struct zjit_jit_frame: the pc and iseq of a frame that ZJIT runs, after 4.0 */	\
	X(zjit_frame_pc)								\
	X(zjit_frame_iseq)								\
	/* struct rb_callinfo */							\
	X(call_info_argc)		/* absent where it is RUBY_CALL_INFO_ARGC */	\
	/* rb_iseq_t and struct rb_iseq_constant_body */				\
	X(iseq_body)									\
	X(body_type)									\
	X(body_length)			/* iseq_size */					\
	X(body_encoded)			/* iseq_encoded */				\
	X(body_path)			/* location.pathobj */				\
	X(body_label)			/* location.label */				\
	X(body_first_line)		/* location.first_lineno */			\
	X(first_line_size)		/* its size: 8 for a Fixnum, 4 for an int */	\
	X(body_lines)			/* insns_info.body; insns_info in 2.5 */	\
	X(body_line_count)		/* insns_info.size; insns_info_size in 2.5 */	\
	X(body_line_ranks)		/* insns_info.succ_index_table */		\
	X(body_parent)			/* parent_iseq */				\
	X(body_local)			/* local_iseq */				\
	X(body_builtin_attrs)								\
	X(c_trace_attr)			/* the value BUILTIN_ATTR_C_TRACE */		\
	X(body_jit_entry)								\
	/* struct iseq_insn_info_entry */						\
	X(line_entry_size)		/* its size */					\
	X(line_entry_line)		/* line_no */					\
	X(line_entry_position)		/* position, where there is no rank table */	\
	/* rb_callable_method_entry_t, rb_method_definition_t and struct vm_svar */	\
	X(method_def)									\
	X(method_owner)									\
	X(def_original_id)								\
	X(def_module)			/* original_module */				\
	X(def_serial)			/* absent where it follows original_id */	\
	X(svar_method)			/* cref_or_me */				\
	/* struct RString */								\
	X(string_length)		/* len, or as.heap.len */			\
	X(string_pointer)		/* as.heap.ptr */				\
	X(string_embedded)		/* the first embedded byte */			\
	X(string_length_mask)		/* RSTRING_EMBED_LEN_MASK, where flags hold it */ \
	/* struct RArray */								\
	X(array_length)			/* as.heap.len */				\
	X(array_pointer)		/* as.heap.ptr */				\
	X(array_embedded)		/* as.ary */					\
	X(array_length_mask)		/* RARRAY_EMBED_LEN_MASK */			\
	/* A class, with its rb_classext_t behind it in the same slot */		\
	X(class_path)			/* classpath */					\
	X(class_attached)		/* as.singleton_class.attached_object */	\
	X(class_permanent_bit)		/* permanent_classpath, as an offset in bits */	\
	X(class_super)									\
	/* rb_symbols_t */								\
	X(symbols_ids)									\
	/* What it leads to after 4.0: id_entry_dir, sym_id_entry and RTypedData */	\
	X(id_directory_size)		/* capa */					\
	X(id_directory_entries)								\
	X(id_entry_string)		/* str */					\
	X(data_pointer)			/* data, where IDs are behind it */		\
	/* rb_thread_t */								\
	X(thread_link)			/* lt_node; vmlt_node before 3.0 */		\
	X(thread_vm)									\
	X(thread_ractor)								\
	X(thread_ec)									\
	X(thread_name)									\
	X(thread_root_fiber)								\
	X(thread_status_bit)		/* status, as an offset in bits */		\
	X(thread_blocking_region)	/* blocking_region_buffer */			\
	X(thread_unblock)		/* unblock.func */				\
	X(thread_pthread)		/* thread_id, before there was `nt` */		\
	X(thread_native)		/* nt */					\
	X(thread_ready_link)		/* sched.node.readyq */				\
	/* struct rb_native_thread */							\
	X(native_pthread)		/* thread_id */					\
	X(native_tid)									\
	X(native_dedicated)								\
	/* rb_ractor_t */								\
	X(ractor_id)			/* pub.id */					\
	X(ractor_name)									\
	X(ractor_threads)		/* threads.set */				\
	X(ractor_link)			/* vmlr_node */					\
	X(ractor_objspace)		/* where each Ractor has its own heap */	\
	/* rb_vm_t */									\
	X(vm_threads)			/* living_threads, before Ractors */		\
	X(vm_ractors)			/* ractor.set */				\
	X(vm_main_thread)		/* ractor.main_thread, or main_thread */	\
	/* rb_objspace_t: these count from profile.count, and may be negative */	\
	X(gc_minor_count)		/* profile.minor_gc_count */			\
	X(gc_major_count)		/* profile.major_gc_count */			\
	X(gc_compact_count)		/* profile.compact_count */
/* clang-format on */

#define AS_LAYOUT_FIELD(name) __s32 name;
#define AS_ABSENT_FIELD(name) .name = LAYOUT_ABSENT,

struct ruby_layout {
	LAYOUT_FIELDS(AS_LAYOUT_FIELD)
};

/* For a field that is absent where it has its usual value. */
static inline __s32 layout__or_usual(__s32 field, __s32 usual)
{
	return field == LAYOUT_ABSENT ? usual : field;
}
