/* Why each sample in the interpreter was there. */
#pragma once

#include "analysis/exits/exit_costs.h"
#include "analysis/exits/site_cause.h"

/* X(NAME, its word in JSON, what it means) */
#define INTERPRETER_REASONS(X)                                                      \
	X(UNKNOWN, "unknown", "not known")                                          \
	X(SIDE_EXIT, "side_exit", "after a side exit")                              \
	X(NOT_HOT_YET, "not_hot_yet", "not called often enough")                    \
	X(ENTERED_ONCE, "entered_once", "a loop in a method that is seldom called") \
	X(NOT_COMPILABLE, "not_compilable", "the JIT cannot compile it")            \
	X(INVALIDATED, "invalidated", "its code was thrown away")                   \
	X(NO_CODE_MEMORY, "no_code_memory", "the JIT is out of memory")             \
	X(JIT_OFF, "jit_off", "no JIT was on")

#define AS_INTERPRETER_REASON(name, word, meaning) REASON_##name,

enum interpreter_reason {
	INTERPRETER_REASONS(AS_INTERPRETER_REASON) REASON_COUNT
};

extern const struct reason_words {
	const char *word, *meaning;
} reason_words[REASON_COUNT];

/* The parts of the keys below. */
enum {
	INTERPRETED_METHOD,
	INTERPRETED_REASON,
	INTERPRETED_STACK, /* these two are 0 in `methods` */
	INTERPRETED_SIGN,
};

struct interpreted {
	struct exit_costs costs; /* if these are not known, neither is any reason */
	struct exit_causes causes;
	struct tally methods; /* ranked */
	struct tally stacks;  /* merged; each ends in its Ruby frame */
	uint64_t by_reason[REASON_COUNT];
};

struct interpreted interpreted__of(const struct profile *profile,
				   const struct process_list *processes);
/* It suits __cleanup(). */
void interpreted__free(struct interpreted *interpreted);

/* The exit site that explains a row of `methods`, or NULL. */
const struct tally_row *interpreted__site(const struct interpreted *interpreted,
					  const struct tally_row *row);
