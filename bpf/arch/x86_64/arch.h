/* What the programs know about x86-64: registers, and the code that YJIT generates to leave. */
#pragma once

#include "core/kernel.h"
#include "ruby_vm.h"

#define ZERO_FLAG (1 << 6)
#define LOWEST_CODE (1 << 16) /* the usual vm.mmap_min_addr */
#define LONGEST_INSTRUCTION 15
#define INSTRUCTION_ALIGNMENT 1
#define SYSCALL_MPROTECT 10
#define SYSCALL_FUTEX 202
#define SYSCALL_RESTART 219

/* The most JIT code between the saving of a frame's pc and the call that it is saved for. */
#define CALL_CODE_BYTES 160
/* JIT code pops rbx, r12 and r13 as it leaves, and under --yjit-perf rbp twice. */
#define PLAIN_POPS 3
#define FRAME_POINTER_POPS 5

#define arch_ip(regs) ((regs)->ip)
#define arch_sp(regs) ((regs)->sp)
#define arch_has_zero_flag(regs) ((regs)->flags & ZERO_FLAG)
#define arch_is_in_mprotect(regs) ((regs)->orig_ax == SYSCALL_MPROTECT)
#define arch_code_address(word) (word) /* of a return address on the stack */

static __always_inline __u64 arch_thread_pointer(struct task_struct *task)
{
	return task->thread.fsbase;
}

static __always_inline bool arch_is_kernel_address(__u64 address)
{
	return (__s64)address < 0;
}

static __always_inline bool arch_is_in_system_call(const struct pt_regs *regs)
{
	return (__s64)regs->orig_ax >= 0;
}

/* Whether the task has trapped on a breakpoint. The kernel soon sets ip back to its start. */
static __always_inline bool arch_is_at_breakpoint(const struct pt_regs *regs)
{
	const __u8 breakpoint = 0xcc;
	__u8 code[2] = { 0 };

	bpf_probe_read_user(code, sizeof(code), (void *)regs->ip - 1);
	return code[0] == breakpoint || code[1] == breakpoint;
}

/* Of registers that an emulated instruction keeps, and that other code soon changes. */
static __always_inline __u64 arch_scratch_checksum(const struct pt_regs *regs)
{
	return regs->ax + regs->cx * 3 + regs->dx * 5 + regs->si * 7 + regs->di * 11;
}

/* The address that a task sleeps on, or 0. A wait with a timeout resumes as restart_syscall. */
static __always_inline __u64 arch_awaited_futex(const struct pt_regs *regs)
{
	return regs->orig_ax == SYSCALL_FUTEX || regs->orig_ax == SYSCALL_RESTART ? regs->di : 0;
}

static __always_inline bool arch_futex_has_timeout(const struct pt_regs *regs)
{
	return regs->r10;
}

/* Numbered as in an instruction's encoding. */
static __always_inline __u64 arch_register(const struct pt_regs *regs, __u32 number)
{
	/* Each digit, from the right, is a register's word in pt_regs. rsp is never asked for. */
	__u64 word = 0x01236789ed405cbaULL >> number % 16 * 4 & 0xf;
	__u64 value = 0;

	bpf_probe_read_kernel(&value, sizeof(value), (const __u64 *)regs + word);
	return value;
}

/* Whether these bytes begin `mov [register + byte], register`, which writes at `address`. */
static __always_inline bool arch_stores_to(const struct pt_regs *regs, const __u8 *code,
					   __u64 address)
{
	const __u8 wide = 0x48, store = 0x89, byte_offset = 1, has_index = 4;
	__u8 base = code[2] & 7;

	if ((code[0] & ~7) != wide || code[1] != store || code[2] >> 6 != byte_offset)
		return false;
	return address == arch_register(regs, (code[0] & 1) << 3 | base) +
				  (__s8)(base == has_index ? code[4] : code[3]);
}

static __always_inline __u64 arch_first_argument(const struct pt_regs *regs)
{
	return regs->di;
}

/* One of the first three, from 0. */
static __always_inline __u64 arch_argument(const struct pt_regs *regs, __u32 index)
{
	return arch_register(regs, 0x267 >> index * 4); /* rdi, rsi, rdx */
}

static __always_inline __u64 arch_result(const struct pt_regs *regs)
{
	return regs->ax;
}

/* At the first instruction of a function. */
static __always_inline __u64 arch_return_address(const struct pt_regs *regs)
{
	__u64 address = 0;

	bpf_probe_read_user(&address, sizeof(address), (void *)regs->sp);
	return address;
}

/* A return address stays below the stack pointer until the next call. Signals skip that word. */
#define arch_last_return(regs, word_at) word_at((regs)->sp - sizeof(__u64))

/* Every return address is on the stack. */
#define arch_unsaved_return(regs) 0

/* Where a call from YJIT's code returns to, given where that code has its own return address. */
static __always_inline __u64 arch_return_to_yjit(const struct pt_regs *regs __attribute__((unused)),
						 __u64 entry_slot)
{
	__u64 address = 0;

	bpf_probe_read_user(&address, sizeof(address), (__u64 *)entry_slot - (PLAIN_POPS + 1));
	return address;
}

#define arch_loads_constant(code, value) (*(const __u64 *)(code) == (value))

/* Whether these bytes, which are at `address`, begin a call through rax or into the range. */
static __always_inline bool arch_is_call_into(const __u8 *code, __u64 address,
					      const struct address_range *range)
{
	const __u16 call_rax = 0xd0ff;
	const __u8 call = 0xe8, length = 5;

	if (code[0] != call)
		return *(const __u16 *)code == call_rax;
	return address + length + *(const __s32 *)(code + 1) - range->start <
	       range->end - range->start;
}

/* YJIT and ZJIT keep the execution context in r12. */
static __always_inline bool arch_may_be_jit_code(const struct pt_regs *regs, __u64 ec)
{
	return regs->r12 == ec;
}

/* The first eight bytes of generated code, after the counter that --yjit-stats adds to it. */
static __always_inline __u64 arch_code_after_counter(__u64 address)
{
	const __u8 lock_prefix = 0xf0, move_to_register = 0xb8, wide = 0x48;
	__u64 word = 0;
	__u8 code[16] __attribute__((aligned(8)));

	/* A read that faults costs more than the rest of an exit's count, and most would. */
	if (address < LOWEST_CODE || bpf_probe_read_user(code, sizeof(code), (void *)address))
		return 0;
	if (code[0] == wide && code[10] == lock_prefix)
		address += 15;
	else if ((code[0] & ~7) == move_to_register && code[5] == lock_prefix)
		address += 10;
	else
		return *(__u64 *)code;
	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/* gen_stub_exit is those pops and `mov eax, Qundef`. Their number, or 0 for any other code. */
static __always_inline __u32 arch_stub_exit_pops(__u64 address)
{
	__u64 code = arch_code_after_counter(address);

	if (code == 0x0024b85d415c415bULL)
		return PLAIN_POPS;
	return code == 0xb85d5d5d415c415bULL ? FRAME_POINTER_POPS : 0;
}

static __always_inline bool arch_is_stub_exit_code(__u64 address)
{
	return arch_stub_exit_pops(address) != 0;
}

/* A branch stub jumps through rcx to where the compiler sent it, and no exit code changes rcx. */
static __always_inline bool arch_left_through_branch_stub(const struct pt_regs *regs)
{
	return arch_is_stub_exit_code(regs->cx);
}

/*
 * gen_full_cfunc_return calls rb_full_cfunc_return(ec, value), and leaves as a stub does. That
 * call's return address is still below the stack pointer, under the entry's and the popped words.
 */
static __always_inline bool arch_traced_return_popped(const struct pt_regs *regs, __u32 pops)
{
	const __u64 arguments = 0xc68948e7894c; /* mov rdi, r12; mov rsi, rax */
	const __u32 near_call = 5, far_call = 12, argument_bytes = 6;
	__u64 after = 0, near = 0, far = 0;

	bpf_probe_read_user(&after, sizeof(after), (void *)(regs->sp - (pops + 2) * sizeof(after)));
	if (arch_stub_exit_pops(after) != pops)
		return false;
	after -= argument_bytes;
	bpf_probe_read_user(&near, argument_bytes, (void *)(after - near_call));
	bpf_probe_read_user(&far, argument_bytes, (void *)(after - far_call));
	return near == arguments || far == arguments;
}

#define arch_left_through_traced_return(regs, pc)       \
	(arch_traced_return_popped(regs, PLAIN_POPS) || \
	 arch_traced_return_popped(regs, FRAME_POINTER_POPS))

/* gen_leave_exception pushes a frame's value through rcx on its caller's stack, which is at `sp`.
 */
#define arch_may_be_exception_return(regs, sp) ((regs)->cx == (sp))

static __always_inline bool arch_is_exception_return_code(__u64 address)
{
	return arch_code_after_counter(address) == 0x48018948084d8b49ULL;
}
