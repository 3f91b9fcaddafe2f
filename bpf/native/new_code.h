/* Has user space look at a process's mappings, when a sample shows code that may be new to it. */
#pragma once

#include "core/maps.h"

/* For the instruction at which the current task is. */
int report_new_leaf(__u32 process, __u64 ip);
/* For a return address that is in no known file. */
int report_new_caller(__u32 process, __u64 address);
