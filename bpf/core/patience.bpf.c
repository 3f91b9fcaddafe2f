#include "core/patience.h"

/* What is never readable is waited for once in this long, after a first few times. */
#define IMPATIENT_NS 4000000000ULL
#define VAIN_WAITS_AHEAD 8

static __always_inline long is_past(__u32 turn __attribute__((unused)), const __u64 *time_ns)
{
	return bpf_ktime_get_ns() >= *time_ns ? 1 : 0;
}
DEFINE_LOOP(is_past)

/* The first two add up to the most that a hit is charged, and a budget allows only those. */
static __always_inline __u64 wait_ns(__u32 try, bool has_budget)
{
	if (try < 2)
		return try ? LONGEST_WALK_NS / 5 * 4 : LONGEST_WALK_NS / 5;
	return try < MAX_PAGE_WAITS && !has_budget ? 16 * LONGEST_WALK_NS : 0;
}

__noinline int wait_for_pages(__u32 try, int has_budget)
{
	__u64 now = bpf_ktime_get_ns(), until_ns = now + wait_ns(try, has_budget);
	__u64 owed_ns = shared.impatient_ns > now ? shared.impatient_ns - now : 0;

	if (settings.diagnose || owed_ns > VAIN_WAITS_AHEAD * IMPATIENT_NS)
		return false;
	if (until_ns == now) {
		shared.impatient_ns = now + owed_ns + IMPATIENT_NS;
		return false;
	}
	RUN_LOOP(MAX_LOOP_TURNS, is_past, &until_ns);
	return true;
}
