/* From a native frame's registers to its caller's, on arm64. */
#pragma once

#include "abi.h"
#include "arch.h"
#include "unwinding.h"

#define SIGNAL_FP 544 /* where the kernel's rt_sigframe has x29 */
#define START_FRAME_BYTES 32
#define SYSCALL_CLONE 220
#define SYSCALL_CLONE3 435
#define YJIT_FRAME_WORDS 0 /* to search for its return address: it has a frame pointer */

struct frame_registers {
	__u64 ip, sp, fp;
	__u64 link;	  /* x30, which only a leaf has */
	__u64 is_in_call; /* `ip` is a return address */
};

static __always_inline void arch_first_frame(struct frame_registers *to, const struct pt_regs *regs)
{
	*to = (struct frame_registers){ regs->pc, regs->sp, regs->regs[FRAME_POINTER],
					.link = arch_unsaved_return(regs) };
}

/* An entry of the PLT is adrp, ldr and add, all of x16, and then `br x17`. */
static __always_inline bool is_in_plt(__u64 ip)
{
	const __u64 add_mask = 0xffffffffffc003ff, add_and_jump = 0xd61f022091000210;

	for (__s64 distance = -4; distance <= 12; distance += 4)
		if ((arch_user_word(ip + distance) & add_mask) == add_and_jump)
			return true;
	return false;
}

/* Linkers give none for the PLT, glibc where a thread is made, nor the kernel for a signal. */
static __always_inline struct unwind_rule
arch_rule_of_unknown(const struct frame_registers *registers, const struct pt_regs *regs)
{
	const __u64 sigreturn = 0xd4000001d2801168; /* mov x8, 139; svc 0 */

	if (arch_user_word(registers->ip) == sigreturn)
		return (struct unwind_rule){ .base = BASE_SIGNAL };
	if (registers->is_in_call)
		return (struct unwind_rule){ .base = BASE_UNKNOWN };
	if (regs->syscallno == SYSCALL_CLONE || regs->syscallno == SYSCALL_CLONE3)
		return (struct unwind_rule){ .base = regs->regs[0] ? BASE_SP : BASE_NONE };
	return (struct unwind_rule){ .base = is_in_plt(registers->ip) ? BASE_SP : BASE_UNKNOWN };
}

static __always_inline bool leave_signal_frame(struct frame_registers *registers)
{
	__u64 saved[4] = { 0 }; /* x29, x30, sp and pc */

	bpf_probe_read_user(saved, sizeof(saved), (void *)registers->sp + SIGNAL_FP);
	*registers = (struct frame_registers){ saved[3], saved[2], saved[0],
					       .link = arch_code_address(saved[1]) };
	return registers->ip;
}

/* A fiber's first function is entered by a return, with no frame pointer, and follows no call. */
static __always_inline bool begins_fiber(const struct frame_registers *registers)
{
	const __u32 indirect_call = 0x6b1;
	__u32 before = registers->fp ? 0 : arch_user_word(registers->ip - 4);

	return before && !IS_CALL(before) && before >> 21 != indirect_call;
}

/* Returns whether the registers are now the caller's. */
static __always_inline bool arch_step_by_rule(struct frame_registers *registers,
					      struct unwind_rule rule)
{
	__u64 from = rule.base == BASE_FP ? registers->fp : registers->sp;
	__u64 base = from + rule.words * 8L, bytes = (rule.saved & LINK_WORDS_MASK) * 8UL;
	__u64 slot = rule.saved & LINK_BELOW_CFA ? base - bytes : from + bytes - 8;
	__u64 record[2] = { 0, registers->link };

	if (rule.base == BASE_SIGNAL)
		return leave_signal_frame(registers);
	if ((rule.base != BASE_SP && rule.base != BASE_FP) || base < registers->sp)
		return false;
	if (rule.saved == LINK_UNSAVED
		    ? registers->is_in_call
		    : bpf_probe_read_user(record, sizeof(record), (void *)slot - 8) != 0)
		return false;
	registers->sp = base;
	registers->ip = arch_code_address(record[1]);
	registers->fp = rule.saved & LINK_AFTER_FP ? record[0] : registers->fp;
	registers->is_in_call = true;
	if (begins_fiber(registers))
		registers->ip = 0;
	return true;
}

/* Generated code has no frame in its first two instructions, nor after `ldp x29, x30`. */
static __always_inline bool arch_step_by_frame_pointer(struct frame_registers *registers)
{
	const __u32 push_record = 0xa9bf7bfd, pop_record = 0xa8c17bfd, ret = 0xd65f03c0;
	__u64 code = registers->is_in_call ? 0 : arch_user_word(registers->ip - 4);
	struct unwind_rule rule = { 2, BASE_FP, LINK_AFTER_FP | LINK_BELOW_CFA | 1 };

	if (code >> 32 == push_record || (__u32)code == pop_record || code >> 32 == ret)
		rule = (struct unwind_rule){ .base = BASE_SP };
	else if ((__u32)code == push_record)
		rule.base = BASE_SP;
	return arch_step_by_rule(registers, rule);
}

#define arch_step_from_yjit(registers, word) false
