/*
 * What the two sides share under --for-replay. A replay log is all that the JIT has read, as a
 * series of steps. The kernel side sends each step as a run of items, from ITEM_STEP to ITEM_END.
 */
#pragma once

#include <linux/types.h>

#define ITEMS_PER_RECORD 32
#define ITEM_CODE_BYTES 56
#define MAX_STEP_VALUES 32
#define MAX_STEP_ITEMS (1 << 18)
#define MAX_CODE_WORDS 65535 /* as in YJIT */
#define STUB_BYTES 40
#define MAX_WRITTEN_BYTES (1 << 20)

/* The classes of the values that are no objects. */
enum special_class {
	SPECIAL_INTEGER,
	SPECIAL_FLOAT,
	SPECIAL_SYMBOL,
	SPECIAL_NIL,
	SPECIAL_TRUE,
	SPECIAL_FALSE,
	SPECIAL_CLASSES,
};

/* The value of the `replay_layouts` map, by binary: what only --for-replay needs of a Ruby. */
struct replay_layout {
	__u64 special_classes[SPECIAL_CLASSES]; /* the variables that hold them, in the file */
	__u64 plain_new;			/* rb_class_new_instance_pass_kw */
	__u64 shape_tree; /* rb_shape_tree, or a pointer to it; 0 without --for-replay */
	__u32 shape_tree_is_pointer;
	__u32 shape_index_mask; /* SHAPE_ID_OFFSET_MASK */
	/* Offsets in rb_shape_t, a class, an iseq's body and a constant cache's entry. */
	__u32 shape_parent, shape_type;
	__u32 class_methods, class_origin;
	__u32 body_local_count, body_stack_max;
	__u32 constant_cref;
	/* IDs that the JIT looks up of its own accord. */
	__u32 id_respond_to_missing, id_method_missing, id_to_ary, id_initialize, unused;
};

/* What the JIT looks at, when it compiles or profiles an instruction. */
enum peek {
	PEEK_NOTHING,
	PEEK_SELF,
	PEEK_SHIFTED, /* the top, if the next instruction calls it with this literal */
	PEEK_TOP,
	PEEK_TWO,
	PEEK_EXPANDED, /* the top, and whether it converts to an Array */
	PEEK_CALL,     /* the receiver, the arguments and the callee */
	PEEK_SUPER,
	PEEK_YIELD, /* the arguments and the block */
	PEEK_BLOCK,
};

/* The steps beside compilations. Each has a probe, with this as its detail. */
enum step_kind {
	STEP_COMPILE,
	STEP_PROFILE,
	STEP_CONSTANT_CACHED,
	STEP_CONSTANT_CHANGED,
	STEP_METHOD_CHANGED,
	STEP_ESCAPE,	/* a frame's environment has moved to the heap */
	STEP_SINGLETON, /* an instance of a class has been given a singleton class */
	STEP_KINDS,
};

enum item_tag {
	ITEM_STEP,
	ITEM_END,
	ITEM_CLASS, /* these two define what other items refer to, and can come anywhere */
	ITEM_SHAPE,
	ITEM_CODE, /* with what follows, up to ITEM_CODE_END */
	ITEM_PARAMETERS,
	ITEM_INSTRUCTION,
	ITEM_CALL,
	ITEM_CODE_END,
	ITEM_VALUE,
	ITEM_WORD,
	ITEM_METHOD,
	ITEM_MACHINE_CODE,
	ITEM_WRITTEN, /* ends what a compilation's results add to its step */
};

/* What a value, a word or a method is to its step or its code. */
enum item_use {
	USE_OPERAND, /* and the next three: of the last instruction */
	USE_CONSTANT = USE_OPERAND + 4,
	USE_OPTIONAL,
	USE_KEYWORD,
	USE_DEFAULT,
	USE_SELF,
	USE_STACK,
	USE_BLOCK,
	USE_CALLEE,
	USE_NAMED_CALLEE, /* one that an argument names */
	USE_SUPER,
	USE_CALLER, /* the method that calls super */
	USE_STUB,   /* YJIT's Branch or Entry */
	USE_INLINE,
	USE_OUTLINED,
};

/* Names are the ids of strings. A code is known by a hash of where its instructions are. */
struct replay_item {
	__u16 tag;
	__u16 use;
	__u32 unreadable;
	union {
		struct item_step {
			__u64 code;
			__s64 position;
			__u64 class, name;
			__u64 depth; /* of the stack, in an exception handler */
			__u32 kind;
			__u32 target;		   /* which of a branch's two */
			__u32 handler, call_flags; /* of the instruction */
		} step;
		struct item_class {
			__u64 address, flags, name;
			__u64 super;	      /* the next that is no module's */
			__u64 attached_class; /* of a metaclass */
			__u64 is_main, allocator;
		} class;
		struct item_shape {
			__u64 index, parent, name, type;
		} shape;
		struct item_code {
			__u64 key, label, path;
			__s32 line;
			__u32 type, depth, outer_type; /* blocks around it, and what they are in */
			__u32 length, locals, stack_max, attributes;
		} code;
		struct item_parameters {
			__s32 fields[8];  /* from param.flags to param.block_start */
			__s32 keyword[4]; /* the numbers of param.keyword */
			__u64 has_keyword;
		} parameters;
		struct item_instruction {
			__u64 handler, position;
			__s32 line;
			__u32 events;
			__u64 operands[4];
		} instruction;
		struct item_call {
			__u64 name, flags, argc;
		} call;
		struct item_value {
			__u64 word, flags, class;
			__u64 detail; /* a Symbol's name, a length, or a block's code */
			__u64 has_cref;
		} value;
		__u64 word;
		struct item_method {
			__u64 class, name;
			__u64 holder; /* its defined_class; 0 if there is no such method */
			__u64 owner, original_name;
			__u64 detail; /* a code, an arity, a name, or an optimized type and index */
			__u32 flags, type, is_alias, is_plain_new;
		} method;
		struct item_machine_code {
			__u32 position, count;
			__u8 bytes[ITEM_CODE_BYTES];
		} machine_code;
		struct item_written {
			__u64 before[2], after[2]; /* the write positions, inline and outlined */
			__u64 is_copied;
		} written;
	};
};

/* RECORD_REPLAY. Only `count` items are sent. */
struct replay_record {
	__u32 type;
	__u32 process;
	__u64 count;
	struct replay_item items[ITEMS_PER_RECORD];
};

_Static_assert(sizeof(struct replay_layout) == 120, "no hidden padding");
_Static_assert(sizeof(struct replay_item) == 72, "no hidden padding");
