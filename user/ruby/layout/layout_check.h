/* Checks a layout against a running VM, by reading things whose values are known. */
#pragma once

#include "ruby/binary.h"
#include "ruby/vm/threads.h"

enum layout_verdict {
	LAYOUT_UNDECIDED, /* the VM is starting or ending */
	LAYOUT_RIGHT,
	LAYOUT_WRONG,
};

struct layout_check {
	enum layout_verdict verdict;
	const char *failure;	   /* of a wrong layout: what did not hold */
	struct ruby_layout layout; /* a right one, with its thread fields moved or left out */
	const char *left_out;	   /* what cannot be had for that reason, or NULL */
	bool doubts_gc; /* in a new series, the collector is not where its code seemed to say */
};

/* One look. A process that changes meanwhile can fail it, so look again before believing that. */
struct layout_check layout_check__run(const struct ruby_binary *binary, const struct live_vm *vm);
