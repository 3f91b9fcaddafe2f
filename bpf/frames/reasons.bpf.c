#include "frames/reasons.h"

#include "frames/jit_calls.h"

#define UNCOMPILED_SLOTS 8192

/* What the last sample found of a method that the interpreter had begun, or of one frame of it. */
struct uncompiled_method {
	__u32 check;
	__u32 calls;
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

/* A slot that was another's is cleared. */
static __always_inline struct uncompiled_method *last_seen(__u64 hash)
{
	struct uncompiled_method *last =
		bpf_map_lookup_elem(&uncompiled_methods, &(__u32){ hash % UNCOMPILED_SLOTS });

	if (last && last->check != hash >> 32)
		*last = (struct uncompiled_method){ .check = hash >> 32 };
	return last;
}

/*
 * A frame that is further back than it was, with no call in between, has looped. But the VM counts
 * a call only after it has pushed the frame, so where a call can begin, it must go back twice.
 */
static __always_inline bool has_looped(struct walk *walk, struct uncompiled_method *last,
				       __u64 body, __u32 calls)
{
	__u64 encoded = body + walk->vm.layout.body_encoded;
	__u32 position = peek_word(walk, leaf_frame(walk) + walk->vm.layout.frame_pc) -
			 peek_word(walk, encoded);
	bool had_gone_back = calls == last->calls && last->has_gone_back;
	bool goes_back = calls == last->calls && position < last->position;

	last->calls = calls;
	last->position = position;
	last->has_gone_back = had_gone_back || goes_back;
	return goes_back &&
	       (had_gone_back ||
		(position && !(__u32)peek_word(walk, encoded + RUBY_OPTIONALS_AFTER_ENCODED)));
}

static __always_inline __u32 proof_from_last_sample(struct walk *walk, __u64 body, __u32 calls)
{
	__u64 hash = mix(mix(walk->cache_seed, body),
			 peek_word(walk, body + walk->vm.layout.body_encoded));
	struct uncompiled_method *frame = last_seen(mix(hash, leaf_frame(walk)));
	bool is_loop = frame && has_looped(walk, frame, body, calls);
	struct uncompiled_method *method = last_seen(hash);

	if (!method)
		return 0;
	if (calls < method->calls)
		method->proof = SIGN_RESET;
	else if (is_loop && !method->proof)
		method->proof = SIGN_LOOP;
	method->calls = calls;
	return method->proof;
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
