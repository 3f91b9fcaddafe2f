/*
 * Keeps a walk's first failure in its log. Without one, which the kernel's verifier knows as it
 * loads the programs, none of this code is left.
 */
#pragma once

#include "walker/walk.h"

#define WALK_INLINE static inline __attribute__((always_inline))

_Static_assert(LOGGED_FRAME_BYTES == FRAMES_PER_READ * MAX_FRAME_SIZE, "one read of frames");

/* The log, while it has no failure. */
WALK_INLINE struct walk_log *open_log(struct walk *walk)
{
	struct walk_log *log = platform_log(walk);

	return log && log->stage == WALK_STAGE_NONE ? log : 0;
}

WALK_INLINE void log_start(struct walk *walk)
{
	struct walk_log *log = platform_log(walk);

	if (log)
		log->stage = log->error = log->count = log->context_count = log->frames_size = 0;
}

/* Call it before walk->failed is set: what follows a failure is only its consequence. */
WALK_INLINE void log_error(struct walk *walk, enum walk_error error)
{
	struct walk_log *log = open_log(walk);

	if (log && !walk->failed)
		log->error = error;
}

/* What has been read so far is needed for every frame. */
WALK_INLINE void log_context_found(struct walk *walk)
{
	struct walk_log *log = open_log(walk);

	if (log)
		log->context_count = log->count;
}

WALK_INLINE void log_frame_start(struct walk *walk, __u32 index)
{
	struct walk_log *log = open_log(walk);

	if (!log)
		return;
	log->count = log->context_count;
	log->error = WALK_ERROR_UNREADABLE;
	log->frame = index;
}

WALK_INLINE void log_frames_read(struct walk *walk, __u64 address, __u64 size)
{
	struct walk_log *log = open_log(walk);

	if (!log)
		return;
	log->frames_address = address;
	log->frames_size = walk->failed ? 0 : size;
}

/* A failure can be run again only in the stack that the thread's own context leads to. */
WALK_INLINE void log_failure(struct walk *walk, enum walk_stage stage)
{
	struct walk_log *log = open_log(walk);

	if (!log || walk->unsent || walk->resumers_left)
		return;
	log->stage = stage;
	platform_copy(log->frames, walk->frames, LOGGED_FRAME_BYTES);
}
