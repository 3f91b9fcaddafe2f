#include "frames/reasons.h"

#include "frames/jit_calls.h"

#define UNCOMPILED_SLOTS 4096

/* What the last sample found of a method that the interpreter had begun. */
struct uncompiled_method {
	__u32 check;
	__u32 calls;
	__u32 frame; /* the low bits of its address */
	__u32 position;
	__u16 has_gone_back; /* in this call */
	__u16 proof;	     /* SIGN_LOOP or SIGN_RESET, or 0 */
};

DEFINE_MAP(uncompiled_methods, ARRAY, UNCOMPILED_SLOTS, __u32, struct uncompiled_method, 0);
DEFINE_MAP(function_kinds, HASH, MAX_BINARIES *MAX_FUNCTION_PAGES, struct function_page_key,
	   struct function_page, BPF_F_NO_PREALLOC);

/* The last that the walk took, which is not walk->cfp while that is being pushed. */
static __always_inline __u64 leaf_frame(const struct walk *walk)
{
	return walk->stack_end - walk->frame_count * walk->vm.layout.frame_size;
}

/*
 * A frame that goes back twice, with no call in between, has looped. Once is not enough, since the
 * VM counts a call only after it has pushed the frame.
 */
static __always_inline __u32 proof_from_last_sample(struct walk *walk, __u64 body, __u32 calls)
{
	__u64 code = peek_word(walk, body + walk->vm.layout.body_encoded);
	__u64 hash = mix(mix(walk->cache_seed, body), code);
	struct uncompiled_method *last =
		bpf_map_lookup_elem(&uncompiled_methods, &(__u32){ hash % UNCOMPILED_SLOTS });
	struct uncompiled_method now = {
		hash >> 32,
		calls,
		leaf_frame(walk),
		peek_word(walk, leaf_frame(walk) + walk->vm.layout.frame_pc) - code,
		0,
		0
	};

	if (!last)
		return 0;
	if (last->check == now.check)
		now.proof = calls < last->calls ? SIGN_RESET : last->proof;
	if (last->check == now.check && calls == last->calls && now.frame == last->frame) {
		now.has_gone_back = last->has_gone_back || now.position < last->position;
		if (last->has_gone_back && now.position < last->position && !now.proof)
			now.proof = SIGN_LOOP;
	}
	*last = now;
	return now.proof;
}

__noinline int why_interpreted(struct walk *walk)
{
	const struct ruby_layout *layout;
	__u64 threshold, iseq, body, entry;
	bool is_yjit;
	__u32 calls;

	if (!walk)
		return SIGN_NONE;
	layout = &walk->vm.layout;
	is_yjit = walk->jit == RUNS_YJIT;
	if (!walk->jit)
		return SIGN_JIT_OFF;
	threshold = is_yjit ? walk->vm.call_thresholds[1] : walk->vm.call_thresholds[0];
	if (!threshold || walk->leaf_is_c || walk->failed)
		return SIGN_NONE;
	iseq = walk->current.iseq;
	if (peek_word(walk, iseq + walk->vm.iseq_trace_events) & RUBY_EVENTS_IN_METHODS)
		return SIGN_TRACED;
	body = peek_word(walk, iseq + layout->iseq_body);
	entry = peek_word(walk, body + layout->body_jit_entry);
	if (is_yjit ? walk->current.jit_return : entry)
		return SIGN_LEFT_JIT;
	calls = peek_word(walk, body + layout->body_jit_entry + RUBY_CALLS_AFTER_JIT_ENTRY);
	if (!entry && calls >= (__u32)peek_word(walk, walk->bias + threshold))
		return SIGN_REFUSED;
	return proof_from_last_sample(walk, body, calls) ?: entry ? SIGN_NONE : SIGN_COLD;
}

/* Whether the innermost frame is that of a C method or a C block from outside the VM's binary. */
static __always_inline bool is_in_extension(struct walk *walk)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 magic = walk->environment.flags & RUBY_FRAME_MAGIC_MASK, function;

	if (magic == RUBY_FRAME_MAGIC_IFUNC)
		function = peek_word(walk, walk->current.iseq + RUBY_IFUNC_FUNCTION);
	else if (magic == RUBY_FRAME_MAGIC_CFUNC)
		function =
			peek_word(walk, peek_word(walk, walk->current.method + layout->method_def) +
						RUBY_DEF_BODY);
	else
		return false;
	return function && !in_range(&walk->vm.code, function - walk->bias);
}

static __always_inline int kind_of_function(const struct walk *walk, __u32 binary, __u64 address)
{
	__u64 step = (address - walk->vm.code.start) / FUNCTION_STEP;
	struct function_page_key key = { binary, step / STEPS_PER_PAGE };
	const struct function_page *page =
		address ? bpf_map_lookup_elem(&function_kinds, &key) : NULL;

	return page ? page->kinds[step % STEPS_PER_PAGE] : 0;
}

/* A library function, such as malloc or memcpy, counts for the function that called it. */
__noinline int why_native(struct walk *walk, __u32 binary, __u64 ip, __u64 sp)
{
	bool has_c_leaf, is_extension;
	__u64 address;
	int kind;

	if (!walk)
		return NATIVE_OTHER;
	has_c_leaf = walk->frame_count && walk->leaf_is_c && !walk->failed;
	is_extension = has_c_leaf && is_in_extension(walk);
	address = ip - walk->bias;
	if (!in_range(&walk->vm.code, address)) {
		if (is_extension)
			return NATIVE_EXTENSION;
		address = nearest_caller_in_vm(walk, sp);
	}
	kind = kind_of_function(walk, binary, address);
	if (kind && kind != NATIVE_C_METHOD && kind != MARKS_JIT_CODE)
		return kind;
	if (has_c_leaf)
		return is_extension ? NATIVE_EXTENSION : NATIVE_C_METHOD;
	/* A thread that runs no Ruby, and no code of the VM's, is a library's own. */
	if (!walk->ec && !address)
		return NATIVE_EXTENSION;
	return kind && walk->frame_count ? NATIVE_C_METHOD : NATIVE_OTHER;
}

__noinline int why_gc(struct walk *walk, __u32 binary, __u64 ip)
{
	if (!walk || !in_range(&walk->vm.code, ip - walk->bias))
		return GC_WORK_ANY;
	return kind_of_function(walk, binary, ip - walk->bias) == MARKS_JIT_CODE
		       ? GC_WORK_MARKING_JIT_CODE
		       : GC_WORK_ANY;
}
