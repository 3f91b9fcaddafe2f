/* Why a sample is in the interpreter, or in native code. Call these after walk_stack. */
#pragma once

#include "core/maps.h"

/* Gives an enum interpreter_sign. */
int why_interpreted(struct walk *walk);
/* Gives an enum native_kind. It uses walk->frames. */
int why_native(struct walk *walk, __u32 binary, __u64 ip, __u64 sp);
/* Gives an enum gc_work. */
int why_gc(struct walk *walk, __u32 binary, __u64 ip);
