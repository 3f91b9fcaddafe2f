/* What the two sides share to record JIT compilations. */
#pragma once

#include "bounds.h"
#include "kinds.h"
#include "records/operand.h"

#define WATCHED_RANGES 12
#define WATCHED_RANGE_WORDS 512
#define WATCHED_WORDS 1024
#define MAX_WORD_CHANGES 96
#define MAX_INSTRUCTION_OPERANDS 4
#define INSTRUCTIONS_PER_RECORD 32

enum watched_jit {
	WATCHED_YJIT,
	WATCHED_ZJIT,
	WATCHED_JITS,
};

/*
 * The value of the `compile_watches` map, whose key is the binary times WATCHED_JITS plus the JIT:
 * the memory that is compared before and after a compilation. Its words are numbered end to end.
 */
struct compile_watch {
	struct watched_range {
		__u64 address; /* in the file; a range lies in one page */
		__u32 first, count;
	} ranges[WATCHED_RANGES];
	__u64 always_sent[WATCHED_WORDS / 64]; /* a bit for each word */
	__u64 counters[WATCHED_WORDS / 64];
	__u32 word_count;
	__u32 time_word; /* compile_time_ns */
	/* The code block's write position, or 0 until the kernel side has seen which word it is. */
	__u64 position_address;
	__u64 outlined_address; /* the same of YJIT's outlined code, or 0 */
};

/* The value of the `instruction_shapes` map. */
struct instruction_shape {
	char types[MAX_INSTRUCTION_OPERANDS]; /* a letter of insn_op_types for each operand */
	__u32 peek;			      /* enum peek */
};

/* RECORD_COMPILE_INPUTS. A listing may follow, and then come the results. */
struct compile_inputs_record {
	__u32 type;
	__u32 process;
	__u32 task; /* the key of the `compilations` map */
	__u32 trigger;
	__u64 time_ns;
	__u64 stack, thread, operands;
	__u64 iseq;
	__u32 handler;
	__s32 position; /* in words; -1 if it is not known yet */
	struct operand_class self;
};

struct listed_instruction {
	__u32 handler;
	__u32 position;
	/*
	 * A literal has its class here. For a name, `name` is a string, and for a number it is the
	 * number. A call has its method, argc as `form` and enum call_trait as `flags`. A
	 * constant's path takes them all, with `form` set in each that is used.
	 */
	struct operand_class operands[MAX_INSTRUCTION_OPERANDS];
};

enum listing_state {
	LISTING_GOES_ON,
	LISTING_WHOLE,
	LISTING_CUT, /* it is too long, or the rest could not be read */
};

/* RECORD_LISTING. Only `count` instructions are sent. */
struct listing_record {
	__u32 type;
	__u32 process;
	__u32 task;
	__u16 count;
	__u16 state;
	struct listed_instruction instructions[INSTRUCTIONS_PER_RECORD];
};

enum compile_result_flags {
	RESULT_IS_STUB_EXIT = 1 << 0,
	RESULT_WORDS_UNKNOWN = 1 << 1, /* some could not be read, or too many changed */
	RESULT_EVENTS_UNKNOWN = 1 << 2,
};

/* RECORD_COMPILE_RESULTS. Only `change_count` changes are sent. */
struct compile_results_record {
	__u32 type;
	__u32 process;
	__u32 task;
	__u16 jit;
	__u16 flags;
	__u32 change_count;
	__s32 position;
	__u64 result;	/* what the JIT's function returned */
	__u64 probe_ns; /* of the VM's compile time, what the probes took */
	__u64 position_address;
	__u64 events[MAX_PERF_EVENTS];
	struct word_change {
		__u64 word, before, after;
	} changes[MAX_WORD_CHANGES];
};

/* RECORD_CODE_PATCH: an invalidation has overwritten the code at `position`, or all of it. */
struct code_patch_record {
	__u32 type;
	__u32 process;
	__u32 kind;
	__u32 is_all;
	__u64 position;
	__u64 time_ns;
};

/* The value of the `futile_stubs` map, by process: hits of stubs that could compile nothing. */
struct futile_stubs {
	__u64 count, ns;
};

_Static_assert(sizeof(struct compile_watch) == 16 * WATCHED_RANGES + WATCHED_WORDS / 4 + 24,
	       "no hidden padding");
_Static_assert(sizeof(struct compile_inputs_record) == 80, "no hidden padding");
_Static_assert(sizeof(struct listing_record) == 16 + 72 * INSTRUCTIONS_PER_RECORD,
	       "no hidden padding");
_Static_assert(sizeof(struct compile_results_record) ==
		       48 + 8 * MAX_PERF_EVENTS + 24 * MAX_WORD_CHANGES,
	       "no hidden padding");
_Static_assert(sizeof(struct code_patch_record) == 32, "no hidden padding");
