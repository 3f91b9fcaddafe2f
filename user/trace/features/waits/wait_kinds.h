/* Tells from its stack what a blocked thread waits for, and whether it merely has no work. */
#pragma once

#include "trace/names/dictionary.h"

struct waiter {
	uint64_t stack;
	uint32_t thread_flags; /* enum thread_record_flags */
	bool is_in_endpoint;
};

/* `seen` is what the kernel or the VM says. Only a kind that is blocked can change. */
enum wait wait_kinds__judge(const struct dictionary *dictionary, struct waiter waiter,
			    enum wait seen);

/* Whether a fiber with this stack has handed a wait to a scheduler. */
bool wait_kinds__is_scheduled(const struct dictionary *dictionary, uint64_t stack);
