/* What the programs know about arm64: registers, and the code that YJIT generates to leave. */
#pragma once

#include "core/kernel.h"
#include "registers.h"
#include "ruby_vm.h"

#define ZERO_FLAG (1 << 30)
#define LOWEST_CODE (1 << 15) /* the usual vm.mmap_min_addr */
#define LONGEST_INSTRUCTION 4
#define INSTRUCTION_ALIGNMENT 4
#define ADDRESS_BITS 48
#define IS_CALL(word) ((word) >> 26 == 0x25)
#define CALL_X16 0xd63f0200U
#define SYSCALL_MPROTECT 226
#define SYSCALL_FUTEX 98
#define SYSCALL_RESTART 128

/* The most JIT code between the saving of a frame's pc and the call that it is saved for. */
#define CALL_CODE_BYTES 256

/* These are in generated_code.bpf.c, so that the verifier checks each once. */
__u64 arch_user_word(__u64 address);
int arch_is_stub_exit_code(__u64 address);
int arch_is_exception_return_code(__u64 address);
int arch_has_traced_return(__u64 sp);
__u64 arch_return_into_frame(__u64 frame, __u64 fp, __u64 link);

#define arch_ip(user) ((user)->pc)
#define arch_sp(user) ((user)->sp)
#define arch_has_zero_flag(user) ((user)->pstate & ZERO_FLAG)
#define arch_is_in_mprotect(user) ((user)->syscallno == SYSCALL_MPROTECT)
/* A return address may have been signed, in its upper bits. */
#define arch_code_address(word) ((word) & ((1ULL << ADDRESS_BITS) - 1))

/* The kernel saves it at each switch, so it is 0 for a new program that has had none. */
static __always_inline __u64 arch_thread_pointer(struct task_struct *task)
{
	return task->thread.uw.tp_value;
}

static __always_inline bool arch_is_kernel_address(__u64 address)
{
	return (__s64)address < 0;
}

static __always_inline bool arch_is_in_system_call(const struct pt_regs *regs)
{
	return regs->syscallno >= 0;
}

static __always_inline bool arch_is_at_breakpoint(const struct pt_regs *regs)
{
	const __u32 uprobe_brk = 0xd42000a0;

	return (__u32)arch_user_word(regs->pc) == uprobe_brk;
}

/* Of registers that a simulated instruction keeps, and that other code soon changes. */
static __always_inline __u64 arch_scratch_checksum(const struct pt_regs *regs)
{
	return regs->regs[0] + regs->regs[1] * 3 + regs->regs[2] * 5 + regs->regs[3] * 7 +
	       regs->regs[8] * 11;
}

/* The address that a task sleeps on, or 0. A wait with a timeout resumes as restart_syscall. */
static __always_inline __u64 arch_awaited_futex(const struct pt_regs *regs)
{
	return regs->syscallno == SYSCALL_FUTEX || regs->syscallno == SYSCALL_RESTART
		       ? regs->orig_x0
		       : 0;
}

static __always_inline bool arch_futex_has_timeout(const struct pt_regs *regs)
{
	return regs->regs[3];
}

/* Number 31 is the stack pointer. */
static __always_inline __u64 arch_register(const struct pt_regs *regs, __u32 number)
{
	__u64 value = 0;

	bpf_probe_read_kernel(&value, sizeof(value), (const __u64 *)regs + number % REGISTER_COUNT);
	return value;
}

/* Whether these bytes begin a str, stur or stp of whole registers, one of them to `address`. */
static __always_inline bool arch_stores_to(const struct pt_regs *regs, const __u8 *code,
					   __u64 address)
{
	__u32 word = *(const __u32 *)code;
	__u64 distance = address - arch_register(regs, word >> 5);

	if (word >> 22 == 0x3e4)
		return distance == (word >> 10 & 0xfff) * 8UL;
	if ((word & 0xffe00c00) == 0xf8000000)
		return distance == (__u64)((__s32)(word << 11) >> 23);
	return word >> 22 == 0x2a4 && distance - ((__s32)(word << 10) >> 25) * 8L <= 8;
}

static __always_inline __u64 arch_first_argument(const struct pt_regs *regs)
{
	return regs->regs[FIRST_ARGUMENT];
}

/* One of the first three, from 0. */
static __always_inline __u64 arch_argument(const struct pt_regs *regs, __u32 index)
{
	return arch_register(regs, index);
}

static __always_inline __u64 arch_result(const struct pt_regs *regs)
{
	return regs->regs[RESULT_REGISTER];
}

/* At the first instruction of a function. */
static __always_inline __u64 arch_return_address(const struct pt_regs *regs)
{
	return regs->regs[LINK_REGISTER];
}

/* After a call has returned. */
#define arch_last_return(user, word_at) arch_return_address(user)

/* A leaf's return address is on no stack. */
#define arch_unsaved_return(user) arch_code_address(arch_return_address(user))

/* Where a call from YJIT's code returns to, given where that code has its own return address. */
#define arch_return_to_yjit(user, entry_slot)                               \
	arch_return_into_frame((entry_slot)-8, (user)->regs[FRAME_POINTER], \
			       arch_return_address(user))

/* Whether these bytes begin the movz and movk with which YJIT starts to load this value. */
static __always_inline bool arch_loads_constant(const __u8 *code, __u64 value)
{
	const __u64 registers = 0x1f0000001f, moves = 0xf2a00000d2800000;

	return (*(const __u64 *)code & ~registers) ==
	       (moves | (value & 0xffff) << 5 | (value & 0xffff0000) << 21);
}

/* Whether these bytes, which are at `address`, begin a call through x16 or into the range. */
static __always_inline bool arch_is_call_into(const __u8 *code, __u64 address,
					      const struct address_range *range)
{
	__u32 word = *(const __u32 *)code;

	if (!IS_CALL(word))
		return word == CALL_X16;
	return address + ((__s32)(word << 6) >> 4) - range->start < range->end - range->start;
}

/* YJIT and ZJIT keep the execution context in x20. */
static __always_inline bool arch_may_be_jit_code(const struct pt_regs *regs, __u64 ec)
{
	return regs->regs[20] == ec;
}

/* The probes on the stubs' own functions tell that. */
#define arch_left_through_branch_stub(user) false

/* A side exit has just stored the frame's pc from x11, and what is on the stack may be old. */
#define arch_left_through_traced_return(user, pc) \
	((user)->regs[CLUE_REGISTER] != (pc) && arch_has_traced_return((user)->sp))

/* gen_leave_exception moves its caller's stack pointer on through x11, and it is now at `sp`. */
#define arch_may_be_exception_return(user, sp) ((user)->regs[CLUE_REGISTER] == (sp))
