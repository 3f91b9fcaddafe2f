#include "profile/jit_counters.h"

#include <string.h>

#include "util/text.h"

/* It clears the JIT's struct of counters and its exits by instruction. These are kept elsewhere. */
bool jit_counters__is_resettable(const char *name)
{
	static const char *const spared[] = {
		"code_region_bytes",   "code_region_size",
		"compiled_page_count", "context_cache_bytes",
		"context_data_bytes",  "freed_code_size",
		"freed_page_count",    "inline_code_size",
		"iseq_alloc_count",    "live_iseq_count",
		"live_page_count",     "object_shape_count",
		"out_of_code_memory",  "outlined_code_size",
		"total_mem_bytes",     "vm_insn_count",
		"vm_insns_count",      "yjit_alloc_size",
		"zjit_alloc_bytes",    NULL,
	};

	return !text__is_among(name, spared);
}

/* exit_from_branch_stub shares the prefix, but is no instruction's and counts no side exits. */
bool jit_counters__counts_side_exits(const char *name)
{
	return text__after(name, EXIT_PREFIX) && strcmp(name, "exit_from_branch_stub") != 0;
}

bool jit_counters__runs_without_jit(const char *name)
{
	static const char *const names[] = { "iseq_alloc_count",   "live_iseq_count",
					     "object_shape_count", "total_insn_count",
					     "total_insns_count",  "vm_insn_count",
					     "vm_insns_count",	   NULL };

	return text__is_among(name, names);
}
