/* Reduces what DWARF says about a native frame to the rule that the kernel side follows. */
#pragma once

#include <elfutils/libdw.h>

#include "unwinding.h"

/* Its base is BASE_UNKNOWN if no rule says the same. */
struct unwind_rule frame_rules__reduce(Dwarf_Frame *frame);
