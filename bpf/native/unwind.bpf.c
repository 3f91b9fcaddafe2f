#include "native/unwind.h"

#include "frames/jit_calls.h"
#include "native/new_code.h"
#include "native/rules.h"

/* Without the places from which this Ruby calls JIT code, any of its addresses is taken for one. */
__noinline int may_return_from_jit(struct walk *walk, __u32 binary, __u64 address)
{
	const struct binary_entry *entry = bpf_map_lookup_elem(&binaries, &binary);

	if (!walk || !entry || !in_range(&walk->vm.code, address - walk->bias))
		return false;
	return !entry->jit_returns[0] || is_jit_return(binary, address - walk->bias);
}

/* YJIT's frame has only words that it pushed, so none is a return address left by a past call. */
__noinline int step_from_yjit(struct walk *walk, struct native_walk *native)
{
	const __u64 *words;

	if (!walk || !native)
		return false;
	words = (__u64 *)walk->frames;
	if (bpf_probe_read_user(walk->frames, YJIT_FRAME_WORDS * 8, (void *)native->registers.sp))
		return false;
	for (int i = 0; i < YJIT_FRAME_WORDS; i++)
		if (in_range(&walk->vm.code, words[i] - walk->bias) &&
		    may_return_from_jit(walk, native->binary, words[i]))
			return arch_step_from_yjit(&native->registers, i);
	return false;
}

/* Every frame of ZJIT's has a frame pointer. Its code calls its own, so the caller may be in no
 * file either. */
__noinline int step_from_linked_frame(struct walk *walk, struct native_walk *native)
{
	if (!walk || !native || !arch_step_by_frame_pointer(&native->registers))
		return false;
	return may_return_from_jit(walk, native->binary, native->registers.ip) ||
	       !facts_at(walk, native, native->registers.ip - 1).is_in_file;
}

static __always_inline bool step_from_jit(struct walk *walk, struct native_walk *native)
{
	if (!native->count && !native->leaf_is_jit)
		return false;
	if (native->has_yjit && YJIT_FRAME_WORDS > 0)
		return step_from_yjit(walk, native);
	return (native->has_yjit || native->has_zjit) && step_from_linked_frame(walk, native);
}

/* vm_exec may be two functions, and a run of JIT frames is as good as one. */
static __always_inline bool repeats_role(const struct native_walk *native, __u32 role)
{
	return native->count && (role == ROLE_ENTRY || role == ROLE_JIT) &&
	       native->frames[(native->count - 1) % MAX_UNWOUND_FRAMES].role == role;
}

static __always_inline void add_frame(struct native_walk *native, __u64 address,
				      union code_facts facts)
{
	if (repeats_role(native, facts.role))
		return;
	if (!facts.role && native->leaf_run == native->count)
		native->leaf_run++;
	native->frames[native->count++ % MAX_UNWOUND_FRAMES] =
		(struct unwound_frame){ address, facts.role, facts.is_in_vm, native->c_calls };
	native->c_calls += facts.role == ROLE_C_CALL;
	if (facts.role == ROLE_ENTRY) {
		native->entries++;
		native->c_calls = 0;
	}
}

__noinline int unwind_frame(struct walk *walk, struct native_walk *native, __u32 step)
{
	union code_facts facts = { .bits = 0 };
	__u64 address;
	bool has_caller;

	if (!walk || !native)
		return 1;
	address = native->registers.ip - native->registers.is_in_call;
	if (!in_range(&native->jit_code, address))
		facts = facts_at(walk, native, address);
	if (facts.rule.base == BASE_UNKNOWN)
		facts.rule = arch_rule_of_unknown(&native->registers, user_registers());
	has_caller = facts.is_in_file ? arch_step_by_rule(&native->registers, facts.rule)
				      : step_from_jit(walk, native);
	if (!facts.is_in_file && has_caller)
		facts.role = ROLE_JIT;
	else if (!facts.is_in_file && step)
		report_new_caller(walk->process, address);
	add_frame(native, address, facts);
	if (facts.role == ROLE_ENTRY && native->stops_at_entry)
		native->end = UNWINDING_AT_ENTRY;
	/* A fiber's first function has a return address of 0. */
	else if (facts.rule.base == BASE_NONE || (has_caller && !native->registers.ip))
		native->end = UNWINDING_AT_ROOT;
	else if (!has_caller)
		native->end = UNWINDING_LOST;
	return (int)native->end;
}

NATIVE_LOOP(unwind_frames, unwind_frame)

__noinline int unwind_stack(struct walk *walk, struct native_walk *native, int stops_at_entry)
{
	if (!walk || !native)
		return 0;
	native->count = native->entries = native->leaf_run = native->c_calls = 0;
	native->end = UNWINDING_GOES_ON;
	native->stops_at_entry = stops_at_entry;
	native->has_yjit = walk->jit == RUNS_YJIT;
	native->has_zjit = walk->jit == RUNS_ZJIT;
	arch_first_frame(&native->registers, user_registers());
	if (!find_regions(walk, native))
		native->has_yjit = native->has_zjit = false;
	unwind_frames(walk, native, MAX_UNWOUND_FRAMES);
	/* The _start of an old glibc has no table. */
	if (native->end == UNWINDING_LOST &&
	    bpf_get_current_task_btf()->mm->start_stack - native->registers.sp <= START_FRAME_BYTES)
		native->end = UNWINDING_AT_ROOT;
	return 0;
}
