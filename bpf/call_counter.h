/*
 * Counts the calls that wait in one request, with no walk. The size of the stack tells one site of
 * a call from another, and the values on top of it tell a new call from one that waits again. A
 * walked wait then gives a site its name.
 */
#pragma once

#include "core/walking.h"

/* Of the value stack, this much has an object that is new in each call that does any work. */
#define CALL_WORDS 96
/*
 * After a request with N times as many waits, the next is counted with a chance of 1 in N. Most
 * counting is spared where requests seldom wait for I/O.
 */
#define AFFORDABLE_WAITS 32
#define AFFORDABLE_WITHOUT_IO 3
#define FEW_IO_WAITS 3
#define MOST_COUNTED_WAITS 16384

struct call_values {
	__u64 words[CALL_WORDS];
};

/* Only the scheduler's hook uses it, which cannot interrupt itself. */
DEFINE_MAP(call_values, PERCPU_ARRAY, 1, __u32, struct call_values, 0);

/* What lies below the stack's start may not be readable. */
static __noinline __u64 hash_values(__u64 start, __u64 end)
{
	struct call_values *values = bpf_map_lookup_elem(&call_values, &(__u32){ 0 });
	__u64 size = end - start < sizeof(*values) ? end - start : sizeof(*values), hash = 0;

	WALK_BOUND(size);
	if (!values || size > sizeof(*values))
		return 0;
	bpf_probe_read_user(values, size, (void *)(end - size));
	for (__u64 i = 0; i < CALL_WORDS && i < size / RUBY_VALUE_SIZE; i++)
		hash = hash * 31 + values->words[i];
	return hash;
}

/* A single call goes without saying. */
static __noinline void send_calls(struct request_watch *watch, __u32 tid, __u32 index)
{
	struct site_calls *site = &watch->counter.sites[index % COUNTED_SITES];
	struct calls_record record = { RECORD_CALLS, watch->process, tid, *site };

	if (site->calls > 1 && watch->counter.from_ns &&
	    platform_send(NULL, &record, sizeof(record)))
		watch->counter.from_ns = 0;
	*site = (struct site_calls){ 0 };
}

/* As the thread leaves the CPU in a request that is counted. */
static __always_inline void count_call(struct request_watch *watch, __u32 tid)
{
	struct call_counter *counter = &watch->counter;
	__u64 frame = peek(watch->place.cfp), values = peek(frame + watch->place.frame_sp);
	__u64 start = watch->place.stack_start, hash = hash_values(start, values);
	__u32 site = (__u32)mix(frame - start, values - start) | 1;

	if (counter->waits > MOST_COUNTED_WAITS || !values)
		counter->from_ns = 0;
	if (site == counter->site && hash == counter->hash)
		return;
	counter->site = site;
	counter->hash = hash;
	for (int i = 0; i < COUNTED_SITES; i++) {
		if (counter->sites[i].site == site) {
			counter->sites[i].calls++;
			return;
		}
	}
	send_calls(watch, tid, ++counter->newest);
	counter->sites[counter->newest % COUNTED_SITES] = (struct site_calls){ site, 1 };
}

/* Returns whether each wait of the request was seen, which it is not while the hook rests. */
static __always_inline bool end_counting(struct request_watch *watch, __u32 tid)
{
	for (__u32 i = 0; i < COUNTED_SITES; i++)
		send_calls(watch, tid, i);
	return watch->counter.from_ns && watch->counter.from_ns >= shared.wait_window.from_ns;
}

/* `from_ns` is a time before the request began, since which no wait has gone unread; or 0. */
static __always_inline void begin_counting(struct call_counter *counter, __u64 from_ns)
{
	__u64 affordable =
		counter->io_waits > FEW_IO_WAITS ? AFFORDABLE_WAITS : AFFORDABLE_WITHOUT_IO;
	bool is_chosen = mix(settings.seed, from_ns) % (counter->waits + 1ULL) <= affordable;

	counter->from_ns = settings.wall && is_chosen ? from_ns : 0;
	counter->waits = counter->io_waits = counter->site = 0;
}
