#include "profile/jit_counters.h"

#include "analysis/jit_stats.h"

static bool is_one_of(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

/* It clears the JIT's struct of counters and its exits by instruction. These are kept elsewhere. */
bool counter_resets__clears(const char *name)
{
	static const char *const spared[] = {
		"code_region_bytes",   "code_region_size",   "compiled_page_count",
		"context_cache_bytes", "context_data_bytes", "freed_code_size",
		"freed_page_count",    "inline_code_size",   "iseq_alloc_count",
		"live_iseq_count",     "live_page_count",    "object_shape_count",
		"out_of_code_memory",  "outlined_code_size", "total_mem_bytes",
		"vm_insn_count",       "vm_insns_count",     "yjit_alloc_size",
		"zjit_alloc_bytes",
	};

	return !is_one_of(name, spared, ARRAY_SIZE(spared));
}

static bool only_rises(const char *name)
{
	static const char *const names[] = { "compile_time_ns",	    "compiled_block_count",
					     "compiled_iseq_count", "invalidation_count",
					     "yjit_insns_count",    "zjit_insn_count" };

	return is_one_of(name, names, ARRAY_SIZE(names)) || jit_stats__counts_side_exits(name);
}

void counter_resets__watch(struct readings *readings, struct counter *counter, const char *name,
			   const struct event_stat *event)
{
	counter->previous = counter->last;
	counter->reading = readings->count;
	if (event->withdrawn || event->value >= counter->last ||
	    readings->last_fall == readings->count || !only_rises(name))
		return;
	readings->was_reset = true;
	readings->last_fall = readings->count;
	/* Those that did not fall were cleared too, and have caught up. */
	for (size_t i = 0; i < readings->counter_count; i++) {
		struct counter *each = &readings->counters[i];
		uint64_t held = each->reading == readings->count ? each->previous : each->last;

		if (__builtin_add_overflow(each->cleared, held, &each->cleared))
			each->cleared = 0;
	}
}
