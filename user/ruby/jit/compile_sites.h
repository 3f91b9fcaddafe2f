/* What --compiles needs to know of a binary, which is found only when it is asked for. */
#pragma once

#include "records/compile.h"
#include "records/replay.h"
#include "ruby/binary.h"
#include "ruby/jit/compile_effects.h"

struct compile_sites {
	struct probe_sites sites;
	/* Why compilations, or their invalidations, cannot be recorded. Empty if they can. */
	char reason[256], invalidations_reason[WATCHED_JITS][256];
	struct compile_effects effects[WATCHED_JITS];
	/* By opcode, as binary->instructions has them; NULL if they are not known. */
	struct instruction_shape *shapes;
	/* Under --for-replay. The layout is zeroed unless the reason is empty. */
	struct replay_layout replay;
	char no_replay_reason[256];
};

/* Never NULL. `fd` is the file that `binary` was learned from, which must outlive the result. */
struct compile_sites *compile_sites__find(const struct ruby_binary *binary, int fd,
					  bool for_replay);
void compile_sites__free(struct compile_sites *found);
