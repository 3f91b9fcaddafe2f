/* The few kernel structs that the programs read. CO-RE finds their fields in the running kernel. */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "arch_types.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	int counter;
} atomic_t;

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct list_head {
	struct list_head *next;
};

typedef struct {
} seqlock_t;

struct signal_struct {
	struct list_head thread_head;
	seqlock_t stats_lock;
	atomic_t live;
	int group_exit_code;
	struct task_struct *group_exec_task;
	unsigned int flags;
	unsigned long long sum_sched_runtime;
};

struct rq {
	__u64 clock;
	__u64 prev_steal_time_rq;
};

struct hrtimer {
	__s64 _softexpires;
};

struct hw_perf_event {
	struct hrtimer hrtimer;
	__u64 sample_period;
};

struct perf_event {
	struct hw_perf_event hw;
};

/* What the context of a program on a perf event really is. */
struct bpf_perf_event_data_kern {
	struct perf_event *event;
};

struct cfs_rq {
	struct rq *rq;
	int throttle_count;
};

struct cfs_bandwidth {
	__s64 period;
	__u64 quota;
	int nr_periods;
	int nr_throttled;
};

struct task_group {
	struct task_group *parent;
	struct cfs_bandwidth cfs_bandwidth;
};

struct sched_info {
	unsigned long long run_delay;
	unsigned long long last_queued;
};

struct sched_entity {
	struct cfs_rq *cfs_rq;
	__u64 sum_exec_runtime;
	__u64 prev_sum_exec_runtime; /* about when it last got a CPU */
};

struct rb_node {
	struct rb_node *rb_left, *rb_right;
};

struct rb_root {
	struct rb_node *rb_node;
};

struct maple_tree {
	void *ma_root;
};

struct mm_struct {
	struct rb_root mm_rb;
	struct maple_tree mm_mt;
	unsigned long arg_start;
	unsigned long arg_end;
	unsigned long env_end;
	unsigned long start_stack;
	unsigned long exec_vm;
	unsigned long saved_auxv[1];
	struct file *exe_file;
};

struct inode {
	unsigned long i_ino;
	long long i_size;
};

struct file {
	struct inode *f_inode;
};

struct vm_area_struct {
	unsigned long vm_start;
	unsigned long vm_end;
	struct rb_node vm_rb;
	struct mm_struct *vm_mm;
	struct file *vm_file;
	const struct vm_operations_struct *vm_ops;
};

struct sigaction {
	void *sa_handler;
	unsigned long sa_flags;
};

struct k_sigaction {
	struct sigaction sa;
};

struct uprobe_task {
	struct uprobe *active_uprobe;
};

struct task_struct {
	unsigned int __state;
	unsigned int flags;
	int pid;
	int tgid;
	int exit_code;
	unsigned int in_execve : 1;
	__u64 self_exec_id;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct signal_struct *signal;
	struct mm_struct *mm;
	unsigned long sas_ss_sp;
	unsigned long sas_ss_size;
	struct sched_entity se;
	struct sched_info sched_info;
	struct task_group *sched_task_group;
	bool throttled;
	struct list_head thread_node;
	struct uprobe_task *utask;
	struct thread_struct thread;
};

/* Its name before Linux 5.17. */
struct signal_struct___older {
	struct task_struct *group_exit_task;
};

#pragma clang attribute pop

/* The helpers that Linux 5.15 lacks. */
enum bpf_func_id___optional {
	BPF_FUNC_find_vma___optional,
	BPF_FUNC_loop___optional,
};

/* A constant to the verifier. User space reads the same list. */
#define kernel_has_helper(name) \
	bpf_core_enum_value_exists(enum bpf_func_id___optional, BPF_FUNC_##name##___optional)

#define SIGNAL_GROUP_EXIT 0x04 /* in signal_struct's flags */
#define PF_EXITING 0x00000004  /* in task_struct's flags */
#define PF_KTHREAD 0x00200000
#define TASK_RUNNING 0
#define MAX_PID_NS_LEVEL 32
