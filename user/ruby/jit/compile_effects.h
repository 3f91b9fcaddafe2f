/* Which of a JIT's variables to compare across a compilation, and what their changes mean. */
#pragma once

#include "records/compile.h"
#include "ruby/jit/jit_counters.h"
#include "ruby/jit/yjit_code.h"

struct compile_effects {
	struct compile_watch watch;
	const struct counter_source *counters[WATCHED_WORDS]; /* by word, or NULL */
	uint64_t code_gc_address;			      /* of YJIT's code_gc_count, or 0 */
	const struct yjit_code *code;			      /* NULL unless its sizes are known */
};

/* False if the JIT's compile time cannot be found. `counters` must outlive `effects`. */
bool compile_effects__prepare(struct compile_effects *effects, const struct jit_counters *counters,
			      enum watched_jit jit);

struct compile_measures {
	enum compile_outcome outcome;
	bool has_counters, has_bytes;
	bool code_gc_before, code_gc_during; /* before: since the process's last compilation */
	int64_t time_ns;		     /* by the VM's clock, less the probes' */
	int64_t inline_bytes, outlined_bytes;
	int64_t blocks, branches;  /* only YJIT counts them */
	struct address_range code; /* the write positions of the inline code; empty if not known */
};

/* The watched words of one process, each as the last compilation that sent it left it. */
struct latest_words {
	uint64_t words[WATCHED_WORDS];
};

/* Takes out of `results` what another thread's compilation has reported, and updates `latest`. */
struct compile_measures compile_effects__measure(const struct compile_effects *effects,
						 enum compile_trigger trigger,
						 struct compile_results_record *results,
						 struct latest_words *latest);
