/* Numbers from Ruby's internals that are the same from 2.5 on. What differs is in layout.h. */
#pragma once

#define RUBY_VALUE_SIZE 8

/* enum ruby_value_type and enum ruby_fl_type, in RBasic's first word */
#define RUBY_T_MASK 0x1f
#define RUBY_T_OBJECT 0x01
#define RUBY_T_CLASS 0x02
#define RUBY_T_MODULE 0x03
#define RUBY_T_STRING 0x05
#define RUBY_T_ARRAY 0x07
#define RUBY_T_HASH 0x08
#define RUBY_T_BIGNUM 0x0a
#define RUBY_T_DATA 0x0c
#define RUBY_T_IMEMO 0x1a
#define RUBY_T_ICLASS 0x1c
#define RUBY_T_MOVED 0x1e
#define RUBY_MOVED_DESTINATION 16 /* struct RMoved's, from 3.0 */
#define RUBY_FL_FREEZE (1 << 11)
#define RUBY_FL_USHIFT 12
#define RUBY_FL_USER1 (1 << (RUBY_FL_USHIFT + 1))
#define RUBY_FL_PROMOTED (1 << 5) /* the object is old; before 3.3 it needs the next bit too */
#define RUBY_FL_PROMOTED1 (1 << 6)
#define RUBY_BASIC_CLASS 8 /* struct RBasic's klass */
#define RUBY_IMMEDIATE_MASK 0x07

#define RUBY_STRING_NOEMBED RUBY_FL_USER1	      /* RSTRING_NOEMBED */
#define RUBY_STRING_LENGTH_SHIFT (RUBY_FL_USHIFT + 2) /* RSTRING_EMBED_LEN_SHIFT */
#define RUBY_ARRAY_EMBED RUBY_FL_USER1		      /* RARRAY_EMBED_FLAG */
#define RUBY_ARRAY_LENGTH_SHIFT (RUBY_FL_USHIFT + 3)  /* RARRAY_EMBED_LEN_SHIFT */

/* enum ruby_special_consts, with flonums */
#define RUBY_FIXNUM_FLAG 0x01
#define RUBY_FLONUM_FLAG 0x02
#define RUBY_SYMBOL_FLAG 0x0c
#define RUBY_SYMBOL_MASK 0xff
#define RUBY_SYMBOL_SHIFT 8 /* RUBY_SPECIAL_SHIFT: a static Symbol has its ID above this */
#define RUBY_QTRUE 0x14

/* struct rb_callinfo and enum vm_call_flag_bits, from 3.3 */
#define RUBY_CALL_INFO_PACKED 0x01 /* CI_EMBED_FLAG: 32 bits of ID, 16 of flags and 15 of argc */
#define RUBY_CALL_INFO_METHOD 16
#define RUBY_CALL_INFO_FLAGS 24
#define RUBY_CALL_INFO_ARGC 32
#define RUBY_CALL_SPLAT (1 << 0)
#define RUBY_CALL_BLOCK_ARGUMENT (1 << 1)
#define RUBY_CALL_KEYWORD_SPLAT (1 << 6)
#define RUBY_CALL_FORWARDING (1 << 13)
#define RUBY_CONSTANT_CACHE_SEGMENTS 8 /* in struct iseq_inline_constant_cache, from 3.2 */
#define RUBY_CALLED_ID_AFTER_DEF 8     /* in rb_callable_method_entry_t */

/* From 3.3, an st_table or an ar_table follows struct RHash. */
#define RUBY_HASH_IS_LARGE (1 << (RUBY_FL_USHIFT + 3)) /* RHASH_ST_TABLE_FLAG */
#define RUBY_HASH_ENTRIES_BOUND 64		       /* in the st_table, as is the next */
#define RUBY_HASH_ENTRIES 72
#define RUBY_HASH_PAIRS 32 /* in the ar_table */
#define RUBY_HASH_PAIR_COUNT 8

#define RUBY_LAST_LOCAL 3 /* in words below ep */

/* rb_method_definition_t */
#define RUBY_DEF_BODY 8
#define RUBY_DEF_SERIAL_AFTER_ID 8 /* method_serial, from original_id */

/* enum imemo_type */
#define RUBY_IMEMO_MASK 0x0f
#define RUBY_IMEMO_CREF 1
#define RUBY_IMEMO_SVAR 2
#define RUBY_IMEMO_MENT 6
#define RUBY_IMEMO_ISEQ 7

/*
 * The flags at ep[0]: VM_FRAME_MAGIC_*, VM_FRAME_FLAG_* and VM_ENV_FLAG_*. The magics leave out
 * their top digit, which differs between 2.5 and 2.6 for RESCUE and DUMMY.
 */
#define RUBY_FRAME_MAGIC_MASK 0x0fff0001
#define RUBY_FRAME_MAGIC_METHOD 0x01110001
#define RUBY_FRAME_MAGIC_BLOCK 0x02220001
#define RUBY_FRAME_MAGIC_CLASS 0x03330001
#define RUBY_FRAME_MAGIC_TOP 0x04440001
#define RUBY_FRAME_MAGIC_CFUNC 0x05550001
#define RUBY_FRAME_MAGIC_IFUNC 0x06660001
#define RUBY_FRAME_MAGIC_EVAL 0x07770001
#define RUBY_FRAME_MAGIC_RESCUE 0x08880001
#define RUBY_FRAME_MAGIC_DUMMY 0x09990001
#define RUBY_FRAME_FLAG_FINISH 0x0020
#define RUBY_FRAME_FLAG_BMETHOD 0x0040
#define RUBY_FRAME_FLAG_CFRAME 0x0080
#define RUBY_FRAME_FLAG_MODIFIED_BLOCK_PARAM 0x0200
#define RUBY_ENV_FLAG_LOCAL 0x0002
#define RUBY_ENV_TAG_MASK 0x03 /* GC_GUARDED_PTR_REF clears these in ep[-1] */

#define RUBY_CALLS_AFTER_JIT_ENTRY 8	/* jit_entry_calls, in rb_iseq_constant_body */
#define RUBY_OPTIONALS_AFTER_ENCODED 20 /* param.opt_num, likewise */
#define RUBY_TRACE_EVENTS_AFTER_BODY 12 /* global_trace_events, in rb_iseq_t from 4.0 */
#define RUBY_IFUNC_FUNCTION 16		/* func, in struct vm_ifunc */
/* The RUBY_EVENT_* flags of lines, calls, returns, blocks and coverage. */
#define RUBY_EVENTS_IN_METHODS 0x30319
#define RUBY_EC_TAG_AFTER_CFP 8		/* in rb_execution_context_t */
#define RUBY_EC_INTERRUPTS_AFTER_CFP 16 /* its interrupt_flag, from 3.1 */

/* struct rb_captured_block, and the tag of a block handler that points to one */
#define RUBY_BLOCK_ENVIRONMENT 8
#define RUBY_BLOCK_CODE 16
#define RUBY_HANDLER_MASK 0x03
#define RUBY_HANDLER_ISEQ 0x01

/* After 4.0, jit_return points just above the address of ZJIT's record of the frame. */
#define RUBY_ZJIT_NO_RECORD 1 /* ZJIT_JIT_RETURN_C_FRAME */

/* enum rb_iseq_type */
#define RUBY_ISEQ_TOP 0
#define RUBY_ISEQ_METHOD 1
#define RUBY_ISEQ_BLOCK 2
#define RUBY_ISEQ_CLASS 3
#define RUBY_ISEQ_RESCUE 4
#define RUBY_ISEQ_ENSURE 5
#define RUBY_ISEQ_EVAL 6
#define RUBY_ISEQ_MAIN 7
#define RUBY_ISEQ_PLAIN 8

/* The table from IDs to names, in symbol.c */
#define RUBY_ID_SCOPE_SHIFT 4
#define RUBY_ID_ENTRY_UNIT 512
#define RUBY_ID_ENTRY_SIZE 2
#define RUBY_DARRAY_DATA 16 /* behind its rb_darray_meta_t */

/* struct succ_index_table and struct succ_dict_block, in iseq.c */
#define RUBY_RANK_IMMEDIATE_POSITIONS 54 /* IMMEDIATE_TABLE_SIZE */
#define RUBY_RANK_IMMEDIATE_PER_WORD 9
#define RUBY_RANK_IMMEDIATE_BITS 7
#define RUBY_RANK_BLOCK_POSITIONS 512
#define RUBY_RANK_SMALL_BITS 9

/* enum gc_mode, in the low bits of rb_objspace_t's flags */
#define RUBY_GC_MODE_MASK 0x03
#define RUBY_GC_MODE_NONE 0
#define RUBY_GC_MODE_MARKING 1
#define RUBY_GC_MODE_SWEEPING 2
#define RUBY_GC_MODE_COMPACTING 3

/* From 3.0, in rb_thread_t and rb_fiber_t */
#define RUBY_SCHEDULER_BEFORE_NAME 16
#define RUBY_RESUMING_FIBER_AFTER_PREV 8
#define RUBY_JIT_CONT_BEFORE_PREV 16	     /* from 3.3 */
#define RUBY_FIBER_VM_STACK_SIZE (128 << 10) /* unless the environment sets it */
#define RUBY_POOL_VM_STACK_SIZE 56	     /* in struct fiber_pool, from 2.7 to 3.2 */

/* enum rb_thread_status */
#define RUBY_THREAD_STATUS_MASK 0x03
#define RUBY_THREAD_RUNNABLE 0
#define RUBY_THREAD_KILLED 3
