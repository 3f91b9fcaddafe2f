/* How the kernel side learns an instruction's operands, and how it describes their classes. */
#pragma once

#include <linux/types.h>

#define MAX_OPERANDS 2

/* Which values decide how an instruction is compiled. */
enum operand_rule {
	OPERANDS_STACK,	  /* `count` of them, the first `depth` from the top of the stack */
	OPERANDS_SELF,	  /* the frame's self */
	OPERANDS_CALL,	  /* the receiver, which lies under the call's arguments */
	OPERANDS_SUPER,	  /* the same, but the call does not name its method */
	OPERANDS_LITERAL, /* the top of the stack, if `<<` comes next: YJIT compiles both as one */
	OPERANDS_NONE,
};

/* What is looked at to tell why an instruction exits. The result is an enum exit_evidence. */
enum exit_check {
	CHECK_NOTHING,
	CHECK_SUM,
	CHECK_DIFFERENCE,
	CHECK_PRODUCT,
	CHECK_DIVISOR,
	CHECK_SHIFT,
	CHECK_LITERAL_SHIFT,
	CHECK_SUCCESSOR,
	CHECK_RACTORS,
	CHECK_FROZEN_AND_RACTORS,
	CHECK_REST,
	CHECK_FLIP_FLOP,
	CHECK_BLOCK_PARAMETER,
};

/* The key of the `instructions` map. */
struct instruction_key {
	__u32 binary;
	__u32 handler; /* as an address in the file */
};

struct instruction_entry {
	__u8 rule;
	__u8 depth;
	__u8 count;
	__u8 length;	/* in words, with the handler's; 0 where nothing needs it */
	__u8 call_data; /* which of those words points to an rb_call_data; 0 for none */
	__u8 check;
};

enum class_form {
	CLASS_NONE,
	CLASS_UNREADABLE,
	CLASS_OTHER, /* past MAX_SITE_VARIANTS */
	CLASS_FIXNUM,
	CLASS_BIGNUM,
	CLASS_FLONUM,
	CLASS_SYMBOL,
	CLASS_NIL,
	CLASS_TRUE,
	CLASS_FALSE,
	CLASS_HIDDEN, /* an object of the VM's own, which has no class */
	CLASS_NAMED,  /* these have the name of a class, and may have the flags below */
	CLASS_OF_CLASS,
	CLASS_FORM_COUNT,
};

enum class_flags {
	CLASS_IS_SINGLETON = 1 << 0, /* the name is that of the class under the singleton class */
	CLASS_IS_ANONYMOUS = 1 << 1, /* the name, if any, is that of the nearest named superclass */
};

struct operand_class {
	__u64 name; /* a string */
	__u32 form;
	__u32 flags;
};

/* In place of a string's id, which is odd. */
#define CALL_NAME_SUPER 2

/* RECORD_OPERANDS. It holds names of classes and of a method, and never a value. */
struct operands_record {
	__u32 type;
	__u16 call_traits;
	__u16 evidence;
	__u64 id;
	__u64 call; /* a string: the method's name */
	struct operand_class classes[MAX_OPERANDS];
};

_Static_assert(sizeof(struct instruction_key) == 8, "no hidden padding");
_Static_assert(sizeof(struct instruction_entry) == 6, "no hidden padding");
_Static_assert(sizeof(struct operands_record) == 24 + 16 * MAX_OPERANDS, "no hidden padding");
