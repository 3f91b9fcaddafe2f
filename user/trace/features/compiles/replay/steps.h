/* Describes each step, with the earlier ones that left the JIT as this one found it. */
#pragma once

#include "trace/features/compiles/replay/replay_log.h"

void steps__add_constant(struct replay_log *log, uint64_t code, int64_t position,
			 const struct replay_item *value);
void steps__add_escape(struct replay_log *log, uint64_t code);
/* Of any step but a compilation. */
void steps__add(struct replay_log *log, const struct step_items *items);

struct replay_compilation {
	uint32_t process, compile; /* their events; 0 unless the filter picks it */
	const char *method;
	bool is_zjit, has_stats;
	enum compile_trigger trigger;
	int64_t position;
	const struct compile_measures *measures;
};

/* Completes the step whose items came last. This and the next accept a NULL log. */
void steps__add_compilation(struct replay_log *log, const struct replay_compilation *compilation);
/* The JIT has thrown all of its code away. */
void steps__discard_all(struct replay_log *log);
