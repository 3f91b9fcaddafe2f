/* What the samples in native code were doing. */
#pragma once

#include "profile/model.h"

/* Why a recording from before these were kept has none, nor reasons for the interpreter. */
#define NO_DETAILS "the recording is from an older rbloupe"

struct native_time {
	const char *reason; /* why it is not known; else NULL */
	const char *caveat; /* a sentence, or NULL */
	uint64_t by_kind[NATIVE_KIND_COUNT];
};

struct native_time native_time__of(const struct process_list *processes);
