/* Whether the JIT is doing its job, judged on the time that it could have compiled. */
#pragma once

#include "analysis/figure.h"
#include "profile/model.h"

#define ADVICE_ENABLE_JIT "Start Ruby with --yjit, or from 3.3 call RubyVM::YJIT.enable."
#define ADVICE_MORE_MEMORY \
	"Raise --yjit-mem-size (--yjit-exec-mem-size on Ruby 3.3, or if it is set)."
#define ADVICE_GET_JIT "Use Ruby 3.3 or later, built with YJIT."

/* X(NAME, its word in JSON) */
#define JIT_ANSWERS(X)                        \
	X(YES, "yes")                         \
	X(PARTLY, "partly")                   \
	X(NO, "no")                           \
	X(LITTLE_TO_GAIN, "little_to_gain")   \
	X(WARMING_UP, "warming_up")           \
	X(OUT_OF_MEMORY, "out_of_memory")     \
	X(TOO_FEW_SAMPLES, "too_few_samples") \
	X(OFF, "off")                         \
	X(NOT_BUILT_IN, "no_jit")             \
	X(UNKNOWN, "unknown")

#define AS_JIT_ANSWER(name, word) JIT_ANSWER_##name,
enum jit_answer {
	JIT_ANSWERS(AS_JIT_ANSWER)
};

struct jit_verdict {
	enum jit_answer answer;
	size_t with_jit, without_jit; /* processes; the second has those that are not known too */
	unsigned int jits;	      /* RUNS_YJIT and RUNS_ZJIT */
	/* The samples of processes while their JIT was on, and three parts of them. */
	uint64_t samples, compiled, interpreted, compiling;
	uint64_t samples_without_jit, samples_before_jit; /* neither is judged */
	struct figure share; /* `compiled`, in percent of it and `interpreted`, at 95% */
	struct figure left;  /* `interpreted`, in percent of `samples`, likewise */
};

struct jit_verdict jit_verdict__of(const struct profile *profile,
				   const struct process_list *processes);

/* The verdict in words. The caller frees them. */
char *jit_verdict__headline(const struct jit_verdict *verdict);
char *jit_verdict__detail(const struct jit_verdict *verdict);
/* "good", "warn" or "unknown" */
const char *jit_answer__tone(enum jit_answer answer);

/* What to do if a JIT has run out of code memory, which the caller frees; else NULL. */
char *jit_verdict__memory_warning(const struct profile *profile,
				  const struct process_list *processes);
