/* What the native stack and a frame say about the VM's calls of JIT code and compilers. */
#pragma once

#include "core/walking.h"

static __always_inline const struct pt_regs *user_registers(void)
{
	return (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

/* Whether one of those calls returns to this address in the file. */
int is_jit_return(__u32 binary, __u64 address);

/* What has called the native code that a thread is in. */
enum native_caller {
	CALLER_UNKNOWN,
	CALLER_INTERPRETER,
	CALLER_JIT,
	CALLER_JIT_AT_PC, /* which saved the frame's pc for this very call */
};

/* It uses walk->frames. */
int find_native_caller(struct walk *walk, __u32 binary, __u64 sp);

/*
 * Wakes user space now and then if the thread is where an exit leaves it, so that it can look for a
 * burst of them. Call it after walk_stack, which it leaves walk->frames unfit for.
 */
int hint_at_exit(struct walk *walk, struct process_entry *process, __u64 ip, __u64 sp);

/*
 * The first gives the first address in the VM's file that is on top of the native stack, or 0. The
 * second says whether any there is in a compiler. They use walk->frames.
 */
__u64 nearest_caller_in_vm(struct walk *walk, __u64 sp);
int is_called_by_compiler(struct walk *walk, __u64 sp);

/* In some builds YJIT's code GC calls the function that the VM calls for a TracePoint. */
static __always_inline __u32 invalidation_kind_of(const struct pt_regs *regs,
						  union probe_cookie cookie,
						  const struct process_entry *process)
{
	const struct binary_entry *binary = bpf_map_lookup_elem(&binaries, &process->binary);

	if (binary && cookie.role == PROBE_YJIT_INVALIDATION &&
	    cookie.detail == INVALIDATION_TRACEPOINT &&
	    in_range(&binary->vm.compiler, arch_return_address(regs) - process->bias))
		return INVALIDATION_CODE_GC;
	return cookie.detail;
}

/* The address of the record that has a frame's pc and iseq in its place, or 0. */
static __always_inline __u64 zjit_record_of(struct walk *walk, __u64 frame)
{
	__u64 above = walk->jit == RUNS_ZJIT && ruby_vm__may_have_zjit_records(&walk->vm)
			      ? peek_word(walk, frame + walk->vm.layout.frame_jit_return)
			      : 0;

	return above > RUBY_ZJIT_NO_RECORD ? peek_word(walk, above - RUBY_VALUE_SIZE) : 0;
}

static __always_inline __u64 iseq_of(struct walk *walk, __u64 frame)
{
	__u64 record = zjit_record_of(walk, frame);

	return peek_word(walk, record ? record + walk->vm.layout.zjit_frame_iseq
				      : frame + walk->vm.layout.frame_iseq);
}

static __always_inline __u64 pc_of(struct walk *walk, __u64 frame)
{
	__u64 record = zjit_record_of(walk, frame);

	return peek_word(walk, record ? record + walk->vm.layout.zjit_frame_pc
				      : frame + walk->vm.layout.frame_pc);
}

/* Whether a frame's method has been compiled. */
static __always_inline bool has_entry(struct walk *walk, __u64 frame)
{
	const struct ruby_layout *layout = &walk->vm.layout;

	return peek_word(walk, peek_word(walk, iseq_of(walk, frame) + layout->iseq_body) +
				       layout->body_jit_entry);
}

/* YJIT marks the frames that it runs. For ZJIT, only the method can tell. */
static __always_inline bool has_jit_code(struct walk *walk, __u64 frame)
{
	return walk->jit == RUNS_YJIT ? peek_word(walk, frame + walk->vm.layout.frame_jit_return)
				      : has_entry(walk, frame);
}
