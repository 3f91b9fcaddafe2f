/* The walker as the programs use it: claim scratch space, walk, count, release. */
#pragma once

#include "arch.h"
#include "core/platform.h"
#include "core/tasks.h"
#include "walker/hash.h"

int walk_find_context(struct walk *walk);
int walk_find_resumers(struct walk *walk);
int walk_read_gc(struct walk *walk);
int walk_stack(struct walk *walk);
int walk_name_path(struct walk *walk, __u64 body);
int walk_push(struct walk *walk, __u64 entry);
__u64 walk_array_entry(struct walk *walk, __u64 array, __u64 index);
__u64 walk_line_entry(struct walk *walk, __u64 body, __u64 position);
__u64 walk_send_class_name(struct walk *walk, __u64 class);
__u64 walk_send_id_name(struct walk *walk, __u64 id);
__u64 walk_send_stack(struct walk *walk);
__u64 walk_send_string(struct walk *walk, __u64 string);
__u64 walk_send_thread(struct walk *walk);
/* The epoch for which an object is sure to stay in place. */
__u64 walk_epoch_of(struct walk *walk, __u64 object);

/* Gives the index of a slot in `walks` that nothing else is using, or -1. */
int claim_walk_slot(void);
/* Sends the stack and its thread, and completes `key` with their ids. Non-zero on failure. */
int finish_walk(struct walk *walk, struct count_key *key);
/* Adds to a count. Non-zero on failure. The caller holds a slot, which the drain waits for. */
int add_count(struct count_key *key, __u64 amount);

static __always_inline void release_walk_slot(__u32 slot)
{
	__sync_fetch_and_add(&shared.claims[slot % MAX_WALK_SLOTS].ticket, 1);
}

/* As peek_word, for where there is no walk. */
static __always_inline __u64 peek(__u64 address)
{
	__u64 value = 0;

	bpf_probe_read_user(&value, sizeof(value), (void *)address);
	return value;
}

static __always_inline bool in_range(const struct address_range *range, __u64 address)
{
	return address - range->start < range->end - range->start;
}

static __always_inline enum running_jit read_jit(const struct ruby_vm *vm, __u64 bias)
{
	__u8 enabled = 0;

	if (vm->yjit_enabled)
		bpf_probe_read_user(&enabled, sizeof(enabled), (void *)(bias + vm->yjit_enabled));
	if (enabled)
		return RUNS_YJIT;
	return vm->zjit_entry && peek(bias + vm->zjit_entry) ? RUNS_ZJIT : RUNS_NO_JIT;
}

int prepare_walk(struct walk *walk, struct process_entry *process, __u32 slot);

/* Prepares the slot for the current task and finds its context. NULL if there is no such slot. */
static __always_inline struct walk *begin_context(__u32 slot, struct process_entry *process)
{
	struct walk *walk = bpf_map_lookup_elem(&walks, &slot);

	return prepare_walk(walk, process, slot) ? NULL : walk;
}

/* The same, ready for walk_stack. */
static __always_inline struct walk *begin_walk(__u32 slot, struct process_entry *process)
{
	struct walk *walk = begin_context(slot, process);

	walk_find_resumers(walk);
	return walk;
}
