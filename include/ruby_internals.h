/* Numbers from Ruby's internals that --for-replay needs. They are the same in 3.4 and 4.0. */
#pragma once

#include "ruby_constants.h"

/* enum ruby_value_type and enum ruby_fl_type */
#define RUBY_T_FLOAT 0x04
#define RUBY_T_REGEXP 0x06
#define RUBY_T_HASH 0x08
#define RUBY_T_STRUCT 0x09
#define RUBY_T_SYMBOL 0x14
#define RUBY_FL_USER4 (1 << (RUBY_FL_USHIFT + 4)) /* in 4.0, ROBJECT_HEAP */
#define RUBY_SHAPE_SHIFT 32			  /* SHAPE_FLAG_SHIFT */

#define RUBY_STRUCT_LENGTH_MASK 0xfe000 /* RSTRUCT_EMBED_LEN_MASK */
#define RUBY_STRUCT_LENGTH_SHIFT 13
#define RUBY_STRUCT_LENGTH 16 /* as.heap.len */
#define RUBY_SYMBOL_STRING 24 /* struct RSymbol's fstr */
#define RUBY_DATA_POINTER 32  /* struct RTypedData's data */

/* The st_table behind an RHash, and its entries */
#define RUBY_HASH_ENTRY_BOUND 64
#define RUBY_HASH_ENTRIES 72
#define RUBY_HASH_ENTRY_SIZE 24
#define RUBY_HASH_ENTRY_KEY 8 /* the value follows */

/* Its inline and outlined code take turns, by halves of this: CodeBlock's page_size. */
#define YJIT_PAGE_BYTES(system_page) ((system_page) > 16384 ? (system_page) : 16384)

/* rb_shape_t */
#define RUBY_SHAPE_SIZE 40
#define RUBY_SHAPE_NAME 8 /* edge_name */
#define RUBY_SHAPE_IVAR 1 /* enum shape_type */
#define RUBY_NO_SHAPE 0xffffffff

/* struct rb_id_table, and its items: a 32-bit serial, whether it has collided, and a value */
#define RUBY_ID_TABLE_ITEMS 16
#define RUBY_ID_ITEM_SIZE 16

/* rb_method_entry_t, rb_method_definition_t and rb_method_type_t */
#define RUBY_METHOD_DEFINED_CLASS 8
#define RUBY_METHOD_VISIBILITY_SHIFT 16 /* two bits, and then METHOD_ENTRY_BASIC */
#define RUBY_DEF_TYPE_MASK 0x0f
#define RUBY_DEF_IS_OVERLOADED 0x10
#define RUBY_DEF_ARITY 24 /* body.cfunc.argc */
#define RUBY_METHOD_ISEQ 0
#define RUBY_METHOD_CFUNC 1
#define RUBY_METHOD_ATTRSET 2
#define RUBY_METHOD_IVAR 3
#define RUBY_METHOD_BMETHOD 4
#define RUBY_METHOD_ALIAS 6
#define RUBY_METHOD_OPTIMIZED 9

/* struct rb_block, and a block handler's tag */
#define RUBY_BLOCK_TYPE 24 /* 0 for an iseq */
#define RUBY_HANDLER_IFUNC 0x03
#define RUBY_ENV_DATA_WORDS 3 /* VM_ENV_DATA_SIZE */

/* struct rb_iseq_constant_body's param, and what it points to */
#define RUBY_BODY_PARAMETERS 16
#define RUBY_BODY_OPTIONAL_TABLE 48
#define RUBY_BODY_KEYWORD 56
#define RUBY_PARAMETER_OPTIONAL_COUNT 3 /* opt_num, among its ints */
#define RUBY_KEYWORD_NAMES 16
#define RUBY_KEYWORD_DEFAULTS 24
#define RUBY_LINE_ENTRY_EVENTS 8 /* in struct iseq_insn_info_entry */

#define RUBY_ID_EQUAL 140	   /* idEq; then come idEqq and idNeq */
#define RUBY_CALL_ON_SELF (1 << 2) /* VM_CALL_FCALL */
#define RUBY_CALL_INFO_KEYWORDS 8  /* kwarg: an int of their number, and then Symbols */
#define RUBY_CALL_KEYWORD_SYMBOLS 8
#define RUBY_CONSTANT_ENTRY_VALUE 8
