/* The CPU time of the current process, as clock_gettime gives it to user space. */
#pragma once

#include "helpers/loops.h"

#define MAX_SUMMED_THREADS 65536
#define CPU_CLOCK_TRIES 3

struct runtime_sum {
	struct list_head *head, *node;
	__u64 ns;
};

static __always_inline long add_next_thread(__u32 index __attribute__((unused)),
					    struct runtime_sum *sum)
{
	struct list_head *node = sum->node;
	struct task_struct *thread;

	node = BPF_CORE_READ(node, next);
	if (!node || node == sum->head)
		return 1;
	thread = (void *)node - bpf_core_field_offset(struct task_struct, thread_node);
	sum->node = node;
	sum->ns += BPF_CORE_READ(thread, se.sum_exec_runtime);
	return 0;
}
DEFINE_LOOP(add_next_thread)

/* A seqlock_t begins with its count, which is odd while it is held. */
static __always_inline __u32 stats_sequence(struct signal_struct *signal)
{
	__u32 sequence = 0;

	bpf_core_read(&sequence, sizeof(sequence), &signal->stats_lock);
	return sequence;
}

/* An ending thread's time moves from the list to the sum. It is 0 if that keeps happening. */
static __always_inline __u64 process_cpu_ns(void)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct signal_struct *signal = BPF_CORE_READ(task, signal);
	struct list_head *head = (void *)signal + bpf_core_field_offset(signal->thread_head);

	for (int i = 0; i < CPU_CLOCK_TRIES; i++) {
		__u32 sequence = stats_sequence(signal);
		struct runtime_sum sum = { head, head, BPF_CORE_READ(signal, sum_sched_runtime) };

		RUN_LOOP(MAX_SUMMED_THREADS, add_next_thread, &sum);
		if (sequence % 2 == 0 && sequence == stats_sequence(signal))
			return sum.ns;
	}
	return 0;
}
