/*
 * Counts the returns from JIT code to the interpreter. The probes are in the VM's C code, where it
 * gets Qundef from JIT code: user/ruby/exit_sites.c finds the places.
 */
#include "account.h"
#include "operands.h"
#include "walking.h"

#define MAX_FAILED_ENTRIES 1024

/* The threads whose next return from JIT code comes from an entry that could not be compiled. */
DEFINE_MAP(failed_entries, LRU_HASH, MAX_FAILED_ENTRIES, __u32, __u8, 0);

static __always_inline bool take_failed_entry(void)
{
	__u32 thread = bpf_get_current_pid_tgid();

	return bpf_map_lookup_elem(&failed_entries, &thread) &&
	       bpf_map_delete_elem(&failed_entries, &thread) == 0;
}

/* The result is None from entry_stub_hit_body, or its caller's if that has inlined it. */
static __always_inline void note_entry_stub(__u64 result)
{
	__u32 thread = bpf_get_current_pid_tgid();
	__u8 failed = 1;

	if (!result || arch_is_stub_exit_code(result))
		bpf_map_update_elem(&failed_entries, &thread, &failed, BPF_ANY);
}

static __always_inline enum exit_kind yjit_exit_kind(const struct pt_regs *regs, struct walk *walk)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 popped = walk->cfp - layout->frame_size;

	if (take_failed_entry() || arch_left_through_branch_stub(regs))
		return EXIT_KIND_STUB;
	if (!walk->cfp || arch_left_through_traced_return(regs))
		return EXIT_KIND_UNCLASSIFIED;
	if (arch_left_through_exception_return(regs, peek(popped + layout->frame_jit_return),
					       peek(walk->cfp + layout->frame_sp)))
		return EXIT_KIND_EXCEPTION_RETURN;
	return EXIT_KIND_SIDE;
}

static __always_inline int count_exit(const struct pt_regs *regs, struct process_entry *process,
				      __u32 slot)
{
	struct walk *walk = begin_walk(slot, process);
	struct count_key key = { .kind = COUNT_EXITS, .detail = EXIT_KIND_SIDE };
	__u64 handler;

	if (!walk)
		return -1;
	walk->leaf_position = LEAF_AT_INSTRUCTION;
	walk_stack(walk);
	if (runs_yjit(&walk->vm, walk->bias))
		key.detail = yjit_exit_kind(regs, walk);
	else if (!runs_zjit(&walk->vm, walk->bias))
		return 0; /* RJIT shares the call sites. */
	handler = peek(peek(walk->cfp + walk->vm.layout.frame_pc)) - walk->bias;
	if (in_range(&walk->vm.code, handler))
		key.handler = handler;
	else if (key.detail == EXIT_KIND_SIDE) /* Each of those leaves pc at an instruction. */
		key.detail = EXIT_KIND_UNCLASSIFIED;
	if (finish_walk(walk, &key))
		return -1;
	if (key.detail == EXIT_KIND_SIDE)
		add_exit_operands(walk, &key, process->binary);
	return add_count(&key, 1);
}

static __always_inline bool is_exit(const struct pt_regs *regs, union probe_cookie cookie,
				    const struct process_entry *process)
{
	struct binary_entry *binary = bpf_map_lookup_elem(&binaries, &process->binary);
	__u64 result = arch_register(regs, cookie.detail);

	if (cookie.role == PROBE_ENTRY_STUB) {
		note_entry_stub(result);
		return false;
	}
	return binary && result == (__u64)binary->vm.layout.qundef &&
	       (cookie.role != PROBE_SLOW_PATH || (regs->flags & ZERO_FLAG));
}

SEC("uprobe")
int on_jit_return(struct pt_regs *regs)
{
	struct probe_account *account;
	struct process_entry *process;
	union probe_cookie cookie;
	__u64 started_ns = 0;

	keep_ordinary_stack(regs);
	cookie = take_hit(regs);
	account = account_of(cookie);
	process = task_process(bpf_get_current_task_btf());
	if (process && process->binary == cookie.binary &&
	    (account ? account->counting : !cookie.account) && is_exit(regs, cookie, process)) {
		int slot = claim_walk_slot();

		started_ns = bpf_ktime_get_ns();
		if (slot < 0 || count_exit(regs, process, slot))
			count_loss(LOSS_EXITS);
		if (slot >= 0)
			release_walk_slot(slot);
	}
	if (account)
		charge(account, cookie, started_ns);
	return 0;
}
