#include "frames/jit_calls.h"

/* How far up the native stack to look for the code that called a library function. */
#define NATIVE_STACK_WORDS 48
/* The native frames of rb_vm_exec, from its tag on, and of vm_exec_core fit in this many words. */
#define FRAME_WORDS 80
/*
 * A process gives one hint for this many samples, and may be a few ahead. Hints in the method of
 * the last one are counted apart, so that a site that exits all the time leaves some for the
 * others.
 */
#define SAMPLES_PER_HINT 256
#define HINTS_AHEAD 3

__noinline int is_jit_return(__u32 binary, __u64 address)
{
	const struct binary_entry *entry = bpf_map_lookup_elem(&binaries, &binary);

	for (int i = 0; entry && i < MAX_JIT_CALLS && entry->jit_returns[i]; i++)
		if (entry->jit_returns[i] == address)
			return true;
	return false;
}

/* Whether the code before this return address has the frame's pc, with no other call in between. */
__noinline int has_saved_pc(struct walk *walk, __u64 returns_to)
{
	__u64 pc, start = returns_to - CALL_CODE_BYTES;

	if (!walk)
		return false;
	pc = peek_word(walk, peek_word(walk, walk->ec + walk->vm.layout.ec_cfp) +
				     walk->vm.layout.frame_pc);
	if (!pc || bpf_probe_read_user(walk->frames, CALL_CODE_BYTES, (void *)start))
		return false;
	for (int i = CALL_CODE_BYTES - 8; i >= 0; i -= INSTRUCTION_ALIGNMENT) {
		if (arch_loads_constant(walk->frames + i, pc))
			return true;
		if (arch_is_call_into(walk->frames + i, start + i - walk->bias, &walk->vm.code))
			return false;
	}
	return false;
}

/*
 * The innermost tag is in the frame of the rb_vm_exec that runs the Ruby code. The first return
 * address below it that is the interpreter's, or that of a call of JIT code, says which of the two
 * is at work. A word that is left from an earlier call can mislead, so this is only a guess.
 */
static __always_inline int find_caller(struct walk *walk, __u32 binary, __u64 sp, __u64 *slot)
{
	__u64 *words = (__u64 *)walk->frames;
	__u64 tag = peek_word(walk, walk->ec + walk->vm.layout.ec_cfp + RUBY_EC_TAG_AFTER_CFP);

	if (bpf_probe_read_user(words, FRAME_WORDS * 8, (__u64 *)tag - FRAME_WORDS))
		return CALLER_UNKNOWN;
	for (int i = FRAME_WORDS - 1; i >= 0 && (tag -= 8) >= sp; i--) {
		__u64 address = arch_code_address(words[i]) - walk->bias;

		*slot = tag;
		if (in_range(&walk->vm.code, address) && is_jit_return(binary, address))
			return CALLER_JIT;
		if (in_range(&walk->vm.interpreter, address))
			return CALLER_INTERPRETER;
	}
	return in_range(&walk->vm.interpreter, arch_unsaved_return(user_registers()) - walk->bias)
		       ? CALLER_INTERPRETER
		       : CALLER_UNKNOWN;
}

__noinline int find_native_caller(struct walk *walk, __u32 binary, __u64 sp)
{
	__u64 slot = 0;
	int caller = walk ? find_caller(walk, binary, sp, &slot) : CALLER_UNKNOWN;

	if (caller == CALLER_JIT && has_saved_pc(walk, arch_return_to_yjit(user_registers(), slot)))
		return CALLER_JIT_AT_PC;
	return caller;
}

__noinline int hint_at_exit(struct walk *walk, struct process_entry *process, __u64 ip, __u64 sp)
{
	__u16 *debts, *debt;
	__u32 method;
	__u64 frame;

	if (!walk || !process)
		return 0;
	debts = process->hint_debts;
	debts[0] -= debts[0] != 0;
	debts[1] -= debts[1] != 0;
	if (!walk->cfp || in_range(&process->jit_code, ip))
		return 0;
	frame = walk->cfp + (walk->leaf_is_c ? walk->vm.layout.frame_size : 0);
	method = iseq_of(walk, frame);
	debt = method == process->hinted_method ? &debts[1] : &debts[0];
	if (*debt > HINTS_AHEAD * SAMPLES_PER_HINT)
		return 0;
	if (!walk->jit || !has_jit_code(walk, frame))
		return 0;
	if (in_range(&walk->vm.interpreter, ip - walk->bias) ||
	    find_caller(walk, process->binary, sp, &frame) == CALLER_INTERPRETER) {
		*debt += SAMPLES_PER_HINT;
		process->hinted_method = method;
		wake_user_space(RECORD_EXIT_HINT, process->id);
	}
	return 0;
}

static __always_inline __u64 first_on_stack(struct walk *walk, __u64 sp,
					    const struct address_range *range)
{
	__u64 *words = (__u64 *)walk->frames;

	if (bpf_probe_read_user(words, NATIVE_STACK_WORDS * 8, (void *)sp))
		return 0;
	for (int i = 0; i < NATIVE_STACK_WORDS; i++)
		if (in_range(range, arch_code_address(words[i]) - walk->bias))
			return arch_code_address(words[i]) - walk->bias;
	return 0;
}

__noinline __u64 nearest_caller_in_vm(struct walk *walk, __u64 sp)
{
	return walk ? first_on_stack(walk, sp, &walk->vm.code) : 0;
}

__noinline int is_called_by_compiler(struct walk *walk, __u64 sp)
{
	return walk && first_on_stack(walk, sp, &walk->vm.compiler);
}
