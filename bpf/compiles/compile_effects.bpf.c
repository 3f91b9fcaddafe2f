#include "compiles/compile_effects.h"

#define PAGE_BYTES 4096
#define MAX_CODE_BYTES (1 << 20)

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} perf_events SEC(".maps");

__noinline int copy_watched_words(struct open_compilation *compilation, __u64 bias, int is_after)
{
	const struct compile_watch *watch =
		compilation ? bpf_map_lookup_elem(&compile_watches, &(__u32){ compilation->watch })
			    : NULL;
	struct word_copy *copy;
	__u64 unread = 0;

	if (!watch)
		return 0;
	copy = is_after ? &compilation->after : &compilation->before;
	for (int i = 0; i < WATCHED_RANGES && watch->ranges[i].count; i++) {
		const struct watched_range *range = &watch->ranges[i];
		__u64 count = (range->count - 1) % WATCHED_RANGE_WORDS + 1;
		long status =
			bpf_probe_read_user(&copy->words[range->first % WATCHED_WORDS],
					    count * sizeof(__u64), (void *)(bias + range->address));

		unread = unread << 1 | (__u64)status >> 63;
	}
	copy->unread = unread;
	return 0;
}

static __always_inline bool has_bit(const __u64 *bits, __u64 word)
{
	return bits[word / 64 % (WATCHED_WORDS / 64)] >> word % 64 & 1;
}

struct word_comparison {
	struct open_compilation *compilation;
	struct compile_watch *watch;
};

/* The write position has passed the code that was returned. Code memory starts on a page. */
static __always_inline bool may_be_position(__u64 before, __u64 after, __u64 code)
{
	return before && before < after && after <= (__u32)-1 && after - before < MAX_CODE_BYTES &&
	       (code - before) % PAGE_BYTES < after - before;
}

/* Gives non-zero if there is no room for more. */
__noinline int note_word(struct open_compilation *compilation, struct compile_watch *watch,
			 __u32 index)
{
	__u64 word = index % WATCHED_WORDS, count, before, after;
	struct compile_results_record *results;

	if (!compilation || !watch)
		return 1;
	results = &compilation->results;
	count = results->change_count;
	before = compilation->before.words[word];
	after = compilation->after.words[word];
	if (before == after && !has_bit(watch->always_sent, word))
		return 0;
	if (count >= MAX_WORD_CHANGES) {
		results->flags |= RESULT_WORDS_UNKNOWN;
		return 1;
	}
	results->changes[count] = (struct word_change){ word, before, after };
	results->change_count = count + 1;
	if (!has_bit(watch->counters, word) && may_be_position(before, after, results->result)) {
		compilation->position_word = word;
		compilation->position_candidates++;
	}
	return 0;
}

static __always_inline long compare_word(__u32 index, struct word_comparison *comparison)
{
	return note_word(comparison->compilation, comparison->watch, index) ? 1 : 0;
}
DEFINE_LOOP(compare_word)

/* No exported function of ZJIT reads its write position, so it is known by how it moves. */
static __always_inline void learn_position(struct compile_watch *watch, __u64 word)
{
	for (int i = 0; i < WATCHED_RANGES; i++)
		if (word - watch->ranges[i].first < watch->ranges[i].count)
			watch->position_address = watch->ranges[i].address +
						  (word - watch->ranges[i].first) * sizeof(__u64);
}

__noinline __u64 compare_watched_words(struct open_compilation *compilation)
{
	struct word_comparison comparison = { .compilation = compilation };
	struct compile_watch *watch;
	__u64 time;

	if (!compilation)
		return 0;
	watch = bpf_map_lookup_elem(&compile_watches, &(__u32){ compilation->watch });
	if (!watch)
		return 0;
	comparison.watch = watch;
	/* A page that was never touched cannot be read, and then it has not changed either. */
	if (compilation->before.unread != compilation->after.unread)
		compilation->results.flags |= RESULT_WORDS_UNKNOWN;
	RUN_LOOP(watch->word_count, compare_word, &comparison);
	if (!watch->position_address && compilation->results.result &&
	    compilation->position_candidates == 1)
		learn_position(watch, compilation->position_word);
	compilation->results.position_address = watch->position_address;
	time = watch->time_word % WATCHED_WORDS;
	return compilation->after.words[time] - compilation->before.words[time];
}

/* The events are pinned, so one that has lost its place on the hardware cannot be read. */
static __always_inline void read_events(struct open_compilation *compilation, bool accumulate)
{
	__u32 first = bpf_get_smp_processor_id() * MAX_PERF_EVENTS;

	for (__u32 i = 0; i < MAX_PERF_EVENTS && i < settings.perf_events; i++) {
		__u64 count = bpf_perf_event_read(&perf_events, first + i);

		compilation->results.flags |= (count >> 63) * RESULT_EVENTS_UNKNOWN;
		if (accumulate)
			compilation->results.events[i] += count - compilation->event_starts[i];
		compilation->event_starts[i] = count;
	}
}

/* These can be preempted. If that happens halfway, the counts may hold another task's. */
static __always_inline void set_events_running(struct open_compilation *compilation, bool run)
{
	__u32 switches = *(volatile __u32 *)&compilation->switches;

	compilation->events_run = false;
	read_events(compilation, !run);
	compilation->events_run = run;
	if (settings.perf_events && *(volatile __u32 *)&compilation->switches != switches)
		compilation->results.flags |= RESULT_EVENTS_UNKNOWN;
}

__noinline int start_perf_events(struct open_compilation *compilation)
{
	if (compilation)
		set_events_running(compilation, true);
	return 0;
}

__noinline int stop_perf_events(struct open_compilation *compilation)
{
	if (compilation)
		set_events_running(compilation, false);
	return 0;
}

static __always_inline void follow_switch(struct task_struct *task, bool is_leaving)
{
	struct open_compilation *compilation =
		bpf_map_lookup_elem(&compilations, &(__u32){ task->pid });

	if (!compilation)
		return;
	compilation->switches++;
	if (compilation->events_run)
		read_events(compilation, is_leaving);
}

/* The events belong to a CPU, so they follow the thread here. */
SEC("tp_btf/sched_switch")
int on_compiler_switch(__u64 *arguments)
{
	follow_switch((void *)arguments[1], true);
	follow_switch((void *)arguments[2], false);
	return 0;
}
