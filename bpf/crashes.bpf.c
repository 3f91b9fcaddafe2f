/*
 * Sends the Ruby stack of a thread that takes a signal that can crash it. Which of those was a
 * crash, user/trace/features/crashes.c decides: Ruby survives some, and answers the rest with
 * another.
 */
#include "core/arrivals.h"
#include "frames/jit_calls.h"

#define SIGKILL 9
#define SIGSTOP 19
#define STOP_SIGNALS 4 /* from that one on */
/* SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV and SIGSYS. */
#define FAULT_SIGNALS (1U << 4 | 1U << 5 | 1U << 6 | 1U << 7 | 1U << 8 | 1U << 11 | 1U << 31)
#define SA_ONSTACK 0x08000000

static __always_inline bool is_in_c_method(const struct walk *walk)
{
	return walk->frame_count && !walk->failed &&
	       (walk->environment.flags & RUBY_FRAME_MAGIC_MASK) == RUBY_FRAME_MAGIC_CFUNC;
}

/* A return address on the native stack may be long dead, so it can only raise a doubt. */
static __always_inline enum compiler_verdict
judge_compiler(const struct process_entry *process, struct walk *walk, const struct pt_regs *user)
{
	__u64 ip = arch_ip(user);

	if (!walk->jit)
		return COMPILER_OUTSIDE;
	if (in_range(&walk->vm.compiler, ip - walk->bias))
		return COMPILER_INSIDE;
	if (in_range(&walk->vm.interpreter, ip - walk->bias) || in_range(&process->jit_code, ip))
		return COMPILER_OUTSIDE;
	/* A JIT compiles only the innermost frame. */
	if (is_in_c_method(walk) && !is_called_by_compiler(walk, arch_sp(user)))
		return COMPILER_OUTSIDE;
	return COMPILER_UNKNOWN;
}

static __always_inline void add_stack(struct fault_record *record, struct process_entry *process,
				      const struct pt_regs *user, __u32 slot)
{
	struct walk *walk = begin_walk(slot, process);
	struct count_key key = { 0 };

	if (!walk)
		return;
	if (in_range(&walk->vm.interpreter, arch_ip(user) - walk->bias))
		walk->leaf_position = LEAF_PAST_INSTRUCTION;
	else if (in_range(&walk->vm.compiler, arch_ip(user) - walk->bias))
		walk->leaf_position = LEAF_STALE;
	else
		walk->leaf_position = LEAF_STALE_IF_JIT;
	walk_stack(walk);
	record->compiler = judge_compiler(process, walk, user);
	record->ruby_position = walk->cfp + (peek(walk->cfp + walk->vm.layout.frame_pc) << 16);
	if (walk->ec && !arch_is_in_system_call(user))
		record->flags |= FAULT_WAS_RUNNING_RUBY;
	if (finish_walk(walk, &key))
		return;
	record->stack = key.stack;
	record->thread = key.thread;
}

/* Every thread takes a SIGKILL as its process ends, whatever ended it. */
static __always_inline bool is_wanted(struct task_struct *task, __u32 signal,
				      const struct pt_regs *user)
{
	if (signal != SIGKILL)
		return signal < 32 && (FAULT_SIGNALS >> signal & 1);
	return task->signal->group_exit_code == SIGKILL &&
	       (task->pid == task->tgid || !arch_is_in_system_call(user));
}

SEC("tp_btf/signal_deliver")
int on_signal(__u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *user = (void *)bpf_task_pt_regs(task);
	struct fault_record record = { .type = RECORD_FAULT, .signal = arguments[0] };
	struct k_sigaction *action = (void *)arguments[2];
	struct process_entry *process;
	int slot;

	if (record.signal - SIGSTOP < STOP_SIGNALS && task_pid(task) == settings.tracer)
		wake_keeper(settings.tracer);
	if (!is_wanted(task, record.signal, user))
		return 0;
	process = task->mm ? current_process() : NULL;
	if (!process)
		return 0;
	record.process = process->id;
	record.tid = task->pid;
	record.time_ns = bpf_ktime_get_ns();
	record.native_sp = arch_sp(user);
	if (!BPF_CORE_READ(action, sa.sa_handler))
		record.flags |= FAULT_IS_FATAL;
	if (arch_sp(user) - task->sas_ss_sp < task->sas_ss_size)
		record.flags |= FAULT_ON_SIGNAL_STACK;
	if (task->sas_ss_size && (BPF_CORE_READ(action, sa.sa_flags) & SA_ONSTACK))
		record.flags |= FAULT_SWITCHES_STACK;
	slot = claim_walk_slot();
	if (slot >= 0) {
		add_stack(&record, process, user, slot);
		release_walk_slot(slot);
	}
	bpf_ringbuf_output(&records, &record, sizeof(record), 0);
	return 0;
}
