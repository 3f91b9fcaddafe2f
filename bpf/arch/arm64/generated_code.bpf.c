/* Reads the code that YJIT generates on arm64, and its frames. */
#include "arch.h"

#define MOST_FRAMES_TO_JIT 24
/* YJIT pushes x29 with x30, and then three registers of 16 bytes each. */
#define YJIT_FRAME_BYTES 64
#define COUNTER_MOVES 5
#define TRACED_RETURN_WORDS 24 /* that rb_full_cfunc_return's frame has at most */

#define POP_X21 0xf84107f5U
#define LOAD_SP 0xf840826bU    /* ldur x11, [x19, 8] */
#define PUSH_VALUE 0xf8000160U /* stur x0, [x11] */
#define LOAD_QUNDEF 0xd2800480U

__noinline __u64 arch_user_word(__u64 address)
{
	__u64 word = 0;

	/* A read that faults costs more than the rest of an exit's count. */
	if (address >= LOWEST_CODE)
		bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

__noinline __u64 arch_return_into_frame(__u64 frame, __u64 fp, __u64 link)
{
	__u64 record[2] = { fp, link };

	for (int i = 0; i < MOST_FRAMES_TO_JIT && record[0] < frame; i++)
		if (bpf_probe_read_user(record, sizeof(record), (void *)record[0]))
			break;
	return record[0] == frame ? arch_code_address(record[1]) : 0;
}

/*
 * Where generated code goes on, after the counter that --yjit-stats adds to it: some moves, and a
 * loop of five instructions from ldaxr on.
 */
static __always_inline __u64 code_after_counter(__u64 address)
{
	const __u32 ldaxr = 0xc85ffd70, loop = 5, move_mask = 0xffe0001f, move = 0xd280000b;
	__u32 code[COUNTER_MOVES + 1] = { 0 };

	if (address < LOWEST_CODE || bpf_probe_read_user(code, sizeof(code), (void *)address))
		return 0;
	for (__u64 i = 1; i <= COUNTER_MOVES && (code[0] & move_mask) == move; i++)
		if (code[i] == ldaxr)
			return address + (i + loop) * 4;
	return address;
}

/* gen_stub_exit is three pops, the frame's two instructions, and `mov x0, Qundef`. */
__noinline int arch_is_stub_exit_code(__u64 address)
{
	__u64 code = code_after_counter(address);

	return (__u32)arch_user_word(code) == POP_X21 &&
	       (__u32)arch_user_word(code + 20) == LOAD_QUNDEF;
}

__noinline int arch_is_exception_return_code(__u64 address)
{
	return arch_user_word(code_after_counter(address)) == ((__u64)PUSH_VALUE << 32 | LOAD_SP);
}

static __always_inline bool follows_call(__u64 address)
{
	__u32 word = arch_user_word(address - 4);

	return IS_CALL(word) || word == CALL_X16;
}

/*
 * gen_full_cfunc_return calls rb_full_cfunc_return(ec, value), and leaves as a stub does. That
 * call's return address is still somewhere in the frame that it had.
 */
__noinline int arch_has_traced_return(__u64 sp)
{
	for (__u64 i = 1; i <= TRACED_RETURN_WORDS; i++) {
		__u64 after = arch_code_address(arch_user_word(sp - YJIT_FRAME_BYTES - i * 8));

		if (after % INSTRUCTION_ALIGNMENT == 0 && arch_is_stub_exit_code(after) &&
		    follows_call(after))
			return true;
	}
	return false;
}
