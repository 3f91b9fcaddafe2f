/* Makes the evidence of a failure as it happens. Each gives NULL if it cannot be kept. */
#pragma once

#include "diagnose/evidence.h"
#include "ruby/binary.h"

/* From the kernel side's log of a walk in `vm`, whose memory is not read. */
struct evidence *capture__walk(const struct walk_log *log, const struct live_vm *vm,
			       const char *path);

/* Checks the layout against the live process once more, and keeps what that reads. */
struct evidence *capture__layout(const struct ruby_binary *binary, const struct live_vm *vm,
				 const char *path);
