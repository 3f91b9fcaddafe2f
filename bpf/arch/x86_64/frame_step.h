/* From a native frame's registers to its caller's, on x86-64. */
#pragma once

#include "abi.h"
#include "core/kernel.h"
#include "unwinding.h"

/* Where the kernel's ucontext_t has rbp, rsp and rip. */
#define SIGNAL_FP 120
#define SIGNAL_SP 160
#define SIGNAL_IP 168
#define START_FRAME_BYTES 32 /* _start aligns the stack, and pushes two words */
#define SYSCALL_CLONE 56
#define SYSCALL_CLONE3 435
#define PLT_ENTRY_BYTES 16
/* YJIT pushes three or five words as it is entered, and at most ten more around a call. */
#define YJIT_FRAME_WORDS 16

struct frame_registers {
	__u64 ip, sp;
	__u64 fp;
	__u64 fp_address; /* if not 0, where `fp` has yet to be read from: few frames need it */
	__u64 is_in_call; /* `ip` is a return address */
};

static __always_inline void arch_first_frame(struct frame_registers *to, const struct pt_regs *regs)
{
	*to = (struct frame_registers){ .ip = regs->ip, .sp = regs->sp, .fp = regs->bp };
}

/* glibc gives none where a thread is made, and has pushed nothing. */
static __always_inline struct unwind_rule
arch_rule_of_unknown(const struct frame_registers *registers, const struct pt_regs *regs)
{
	if (registers->ip != regs->ip ||
	    (regs->orig_ax != SYSCALL_CLONE && regs->orig_ax != SYSCALL_CLONE3))
		return (struct unwind_rule){ .base = BASE_UNKNOWN };
	return (struct unwind_rule){ .words = 1, .base = regs->ax ? BASE_SP : BASE_NONE };
}

static __always_inline __u64 stack_word(__u64 address)
{
	__u64 value;

	bpf_probe_read_user(&value, sizeof(value), (void *)address);
	return value;
}

static __always_inline __u64 frame_pointer(struct frame_registers *registers)
{
	if (registers->fp_address)
		registers->fp = stack_word(registers->fp_address);
	registers->fp_address = 0;
	return registers->fp;
}

/* 0 if the rule does not tell. */
static __always_inline __u64 frame_base(struct frame_registers *registers, struct unwind_rule rule)
{
	__s64 bytes = rule.words * 8L;

	if (rule.base == BASE_SP)
		return registers->sp + bytes;
	if (rule.base == BASE_FP)
		return frame_pointer(registers) + bytes;
	if (rule.base == BASE_AT_SP)
		return stack_word(registers->sp + bytes) + 8;
	if (rule.base == BASE_AT_FP)
		return stack_word(frame_pointer(registers) + bytes);
	if (rule.base == BASE_PLT)
		return registers->sp +
		       (registers->ip % PLT_ENTRY_BYTES >= (__u64)rule.words ? 16 : 8);
	return 0;
}

static __always_inline bool return_to(struct frame_registers *registers, __u64 base)
{
	if (base <= registers->sp)
		return false;
	registers->sp = base;
	registers->is_in_call = true;
	return !bpf_probe_read_user(&registers->ip, sizeof(registers->ip), (void *)base - 8);
}

static __always_inline bool leave_signal_frame(struct frame_registers *registers)
{
	registers->ip = stack_word(registers->sp + SIGNAL_IP);
	registers->fp_address = registers->sp + SIGNAL_FP;
	registers->sp = stack_word(registers->sp + SIGNAL_SP);
	registers->is_in_call = false;
	return registers->ip;
}

/* Returns whether the registers are now the caller's. */
static __always_inline bool arch_step_by_rule(struct frame_registers *registers,
					      struct unwind_rule rule)
{
	__u64 base;

	if (rule.base == BASE_SIGNAL)
		return leave_signal_frame(registers);
	base = frame_base(registers, rule);
	if (rule.saved == FP_LOST)
		registers->fp = registers->fp_address = 0;
	else if (rule.saved == FP_AT_FP)
		registers->fp_address = frame_pointer(registers);
	/* An epilogue's rule still names a slot that has been popped, which stays as it was. */
	else if (rule.saved != FP_UNCHANGED)
		registers->fp_address = base - rule.saved * 8UL;
	return return_to(registers, base);
}

static __always_inline bool arch_step_by_frame_pointer(struct frame_registers *registers)
{
	return arch_step_by_rule(registers, (struct unwind_rule){ 2, BASE_FP, 2 });
}

/* `word` is where the return address is. YJIT has a frame pointer only under --yjit-perf. */
static __always_inline bool arch_step_from_yjit(struct frame_registers *registers, __u32 word)
{
	__u64 base = registers->sp + (word + 1) * 8UL;

	if (word && frame_pointer(registers) == base - 16)
		registers->fp_address = base - 16;
	return return_to(registers, base);
}
