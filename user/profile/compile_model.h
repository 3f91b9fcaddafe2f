/* What a profile holds of JIT compilations. Names are the profile's. */
#pragma once

#include "event/event.h"
#include "profile/id_map.h"

struct listing {
	struct listing_line {
		uint64_t position;
		uint32_t name, operands;
	} * lines;
	size_t count, capacity;
	bool is_cut;
};

struct compile_change {
	uint32_t name;
	bool is_perf; /* of --event-names, and not one of the VM's counters */
	int64_t change;
};

struct compile {
	uint64_t id, at_ns;
	uint32_t thread, stack;
	uint32_t listing; /* plus one; or 0 */
	int64_t position; /* negative if it is not known */
	uint32_t insn, self, receiver, argument, call;
	enum compile_trigger trigger;
	enum compile_outcome outcome;
	bool has_counters, has_bytes;
	int64_t time_ns, inline_bytes, outlined_bytes;
	size_t first_change, change_count;
	/* The patches of its code, here or in forks, and the first of them. */
	uint64_t invalidations, invalidated_ns;
	uint32_t invalidated_in; /* a process */
	int invalidation;	 /* enum invalidation_kind, or INVALIDATION_CODE_GC */
};

/* A process's part. The reasons are NULL without a compile_recording event. */
struct compile_recording {
	bool missed;
	const char *reason, *yjit_invalidations_reason, *zjit_invalidations_reason;
	uint64_t futile_count, futile_ns;
	uint32_t *indexes; /* of its compilations */
	size_t count, capacity;
};

struct compile_store {
	const char *filter, *event_names; /* NULL without the option */
	struct compile *items;
	size_t count, capacity;
	struct compile_change *changes;
	size_t change_count, change_capacity;
	struct listing *listings;
	size_t listing_count, listing_capacity;
	struct id_map ids, listing_ids;
};

void compile_store__free(struct compile_store *store);
