/* The maps and globals that the programs share. The linker merges these weak definitions. */
#pragma once

#include "arch.h"
#include "core/kernel.h"
#include "helpers/loops.h"
#include "map_entries.h"
#include "walker/walk.h"

#define DEFINE_MAP(name, kind, entries, key_type, value_type, flags) \
	struct {                                                     \
		__uint(type, BPF_MAP_TYPE_##kind);                   \
		__uint(max_entries, entries);                        \
		__uint(map_flags, flags);                            \
		__type(key, key_type);                               \
		__type(value, value_type);                           \
	} name __weak SEC(".maps")

DEFINE_MAP(binaries, ARRAY, MAX_BINARIES, __u32, struct binary_entry, 0);
DEFINE_MAP(processes, HASH, MAX_PROCESSES, __u32, struct process_entry, 0);
DEFINE_MAP(family, HASH, MAX_FAMILY, __u32, __u8, 0);
/* A binary's id by its inode. The address of each one's dynamic section is a key too. */
DEFINE_MAP(ruby_files, HASH, 2 * MAX_BINARIES, __u64, __u32, 0);
DEFINE_MAP(programs_seen, LRU_HASH, MAX_SEEN_PROGRAMS, __u64, __u32, 0);
DEFINE_MAP(armed, HASH, MAX_PROCESSES, __u32, __u64, 0);
DEFINE_MAP(waiting, HASH, MAX_WAITING_THREADS, __u32, struct wait_entry, 0);
DEFINE_MAP(sleepers, LRU_HASH, MAX_WAITING_THREADS, struct sleeper_key, __u32, 0);
/* A drain visits every bucket, so counts go to a small map first. */
DEFINE_MAP(counts_even, HASH, MAX_COUNTS, struct count_key, __u64, 0);
DEFINE_MAP(counts_odd, HASH, MAX_COUNTS, struct count_key, __u64, 0);
DEFINE_MAP(more_counts_even, HASH, MAX_COUNTS, struct count_key, __u64, 0);
DEFINE_MAP(more_counts_odd, HASH, MAX_COUNTS, struct count_key, __u64, 0);
/* Only a map that can be mapped starts at the start of a line of the CPU's cache. */
DEFINE_MAP(frame_cache, ARRAY, FRAME_CACHE_SLOTS, __u32, struct cached_frame, BPF_F_MMAPABLE);
DEFINE_MAP(last_frames, ARRAY, LAST_FRAME_SLOTS, __u32, struct cached_frame, BPF_F_MMAPABLE);
DEFINE_MAP(sent_cache, ARRAY, SENT_CACHE_SLOTS, __u32, __u64, 0);
DEFINE_MAP(walks, ARRAY, MAX_WALK_SLOTS, __u32, struct walk, 0);
DEFINE_MAP(walk_logs, ARRAY, 1, __u32, struct walk_log, 0); /* under --diagnose, one a walk */

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 22);
} records __weak SEC(".maps");

/* Wakes the keeper, with the pid of a process in debt, of a tracer that is being stopped, or 0. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 12);
} alarms __weak SEC(".maps");

/* This stays empty: see keep_ordinary_stack. */
DEFINE_MAP(no_programs, PROG_ARRAY, 1, __u32, __u32, 0);

extern const volatile struct settings settings;
extern struct shared_state shared;

/*
 * Every uprobe program starts with this. From Linux 6.13 a large frame goes on a per-CPU stack,
 * which another task overwrites when it preempts the program, and that can crash the kernel. A
 * program that contains a tail call keeps the ordinary stack. This one never finds a target.
 */
static __always_inline void keep_ordinary_stack(void *context)
{
	bpf_tail_call(context, &no_programs, 0);
}

#define SLOTS_PER_CPU 2

static __always_inline struct cpu_tally *own_tally(void)
{
	__u32 slot = bpf_get_smp_processor_id() * SLOTS_PER_CPU % settings.walk_slots;

	return &shared.claims[slot & (MAX_WALK_SLOTS - 1)].tally;
}

/* No program takes this long, unless it was preempted, which cost the process no CPU time. */
#define LONGEST_WALK_NS 1000000

static __always_inline __u64 time_run(__u64 started_ns, __u64 now)
{
	return now - started_ns < LONGEST_WALK_NS ? now - started_ns : LONGEST_WALK_NS;
}

/* Gives that time, and counts it as rbloupe's. */
static __always_inline __u64 time_spent(__u64 started_ns, __u64 now)
{
	__u64 spent = time_run(started_ns, now);

	__sync_fetch_and_add(&own_tally()->bpf_ns, spent);
	return spent;
}

/* What will tell that a task has only just come back from a hit: see is_in_probe. */
static __always_inline __u64 mark_of_hit(const struct pt_regs *regs, union probe_cookie cookie)
{
	return cookie.stepped ? arch_ip(regs) : arch_scratch_checksum(regs);
}

/* Gives a uprobe's cookie, and counts its trap. */
static __always_inline union probe_cookie take_hit(struct pt_regs *regs)
{
	union probe_cookie cookie = { .bits = bpf_get_attach_cookie(regs) };
	struct cpu_tally *tally = own_tally();

	__sync_fetch_and_add(&tally->traps[cookie.stepped & 1], 1);
	tally->last_hit = mark_of_hit(regs, cookie);
	return cookie;
}

static __always_inline void count_loss(enum loss what)
{
	__sync_fetch_and_add(&shared.lost[what], 1);
}

/* False if the ring is full. */
static __always_inline bool send_signal(enum record_type type, __u32 process, __u64 wakeup)
{
	struct signal_record record = { type, process };

	return bpf_ringbuf_output(&records, &record, sizeof(record), wakeup) == 0;
}

#define wake_user_space(type, process) send_signal(type, process, BPF_RB_FORCE_WAKEUP)

static __always_inline void wake_keeper(__u32 alarm)
{
	bpf_ringbuf_output(&alarms, &alarm, sizeof(alarm), BPF_RB_FORCE_WAKEUP);
}
