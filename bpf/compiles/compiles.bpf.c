/*
 * Records JIT compilations. The probes are at the entry and the returns of each function through
 * which the JIT is asked to compile: user/ruby/jit/compile_sites.c finds the places.
 */
#include "core/walking.h"

#include "compiles/compile_effects.h"
#include "compiles/listing.h"
#include "compiles/replay/steps.h"
#include "frames/jit_calls.h"

#define REMEMBERED 1024

/* Stays zeroed: a compilation is too large for the stack. */
DEFINE_MAP(blank_compilation, ARRAY, 1, __u32, struct open_compilation, 0);
/* Stubs that failed last time. One that does so again and again is only counted. */
DEFINE_MAP(failing_stubs, LRU_HASH, REMEMBERED, __u64, __u8, 0);
DEFINE_MAP(futile_stubs, HASH, MAX_PROCESSES, __u32, struct futile_stubs, BPF_F_NO_PREALLOC);
/* The kind of each thread's latest invalidation. */
DEFINE_MAP(invalidation_kinds, LRU_HASH, REMEMBERED, __u32, __u32, 0);

static __always_inline __u32 this_task(void)
{
	return bpf_get_current_pid_tgid();
}

/* The key of the watch for the JIT that is on, or -1. */
static __always_inline long watch_of(const struct process_entry *process)
{
	const struct binary_entry *binary =
		bpf_map_lookup_elem(&binaries, &(__u32){ process->binary });
	enum running_jit jit =
		binary ? process->jit ?: read_jit(&binary->vm, process->bias) : RUNS_NO_JIT;

	if (!jit)
		return -1;
	return (long)process->binary * WATCHED_JITS +
	       (jit == RUNS_YJIT ? WATCHED_YJIT : WATCHED_ZJIT);
}

static __always_inline enum compile_trigger trigger_of(const struct pt_regs *regs, __u32 detail,
						       enum watched_jit jit)
{
	/* The entry points end in `bool jit_exception`. */
	__u8 is_handler = arch_argument(regs, jit == WATCHED_YJIT ? 2 : 1);

	if (detail == COMPILE_TRIGGER_ENTRY && is_handler)
		return COMPILE_TRIGGER_EXCEPTION;
	if (detail == COMPILE_TRIGGER_ENTRY_STUB && jit == WATCHED_ZJIT)
		return COMPILE_TRIGGER_CALL;
	return detail;
}

static __always_inline struct open_compilation *begin(const struct pt_regs *regs, __u32 detail,
						      const struct process_entry *process)
{
	const struct open_compilation *blank =
		bpf_map_lookup_elem(&blank_compilation, &(__u32){ 0 });
	struct open_compilation *compilation = NULL;
	long watch = watch_of(process);
	__u32 task = this_task();

	if (watch < 0)
		return NULL;
	if (blank && bpf_map_update_elem(&compilations, &task, blank, BPF_ANY) == 0)
		compilation = bpf_map_lookup_elem(&compilations, &task);
	if (!compilation) {
		count_loss(LOSS_COMPILES);
		return NULL;
	}
	compilation->stack_pointer = arch_sp(regs);
	compilation->return_address = arch_return_address(regs);
	compilation->arguments[0] = arch_first_argument(regs);
	compilation->arguments[1] = arch_argument(regs, 1);
	compilation->stub = mix(mix(settings.seed, process->id), arch_first_argument(regs));
	compilation->watch = watch;
	compilation->results.type = RECORD_COMPILE_RESULTS;
	compilation->results.jit = (__u32)watch % WATCHED_JITS;
	compilation->inputs.type = RECORD_COMPILE_INPUTS;
	compilation->inputs.process = compilation->results.process = process->id;
	compilation->inputs.task = compilation->results.task = task;
	compilation->inputs.trigger = trigger_of(regs, detail, compilation->results.jit);
	compilation->inputs.time_ns = bpf_ktime_get_ns();
	return compilation;
}

/* Where the innermost frame is in its instructions, in words, or -1. */
static __always_inline __s32 locate(struct walk *walk, struct open_compilation *compilation)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 frame = peek(walk->ec + layout->ec_cfp), body, position;

	compilation->inputs.iseq = peek(frame + layout->frame_iseq);
	body = peek(compilation->inputs.iseq + layout->iseq_body);
	compilation->encoded = peek(body + layout->body_encoded);
	compilation->length = (__u32)peek(body + layout->body_length);
	position = (peek(frame + layout->frame_pc) - compilation->encoded) / RUBY_VALUE_SIZE;
	return position < compilation->length ? (__s32)position : -1;
}

static __always_inline int send_inputs(struct walk *walk, struct open_compilation *compilation,
				       __u32 binary, bool has_pc)
{
	struct compile_inputs_record *inputs = &compilation->inputs;
	struct count_key *key = &walk->key;

	*key = (struct count_key){ 0 };
	walk->leaf_position = has_pc ? LEAF_AT_INSTRUCTION : LEAF_STALE;
	walk_stack(walk);
	if (finish_walk(walk, key))
		return -1;
	inputs->position = locate(walk, compilation);
	if (!has_pc)
		inputs->position = -1;
	if (inputs->position >= 0) {
		key->handler =
			peek(compilation->encoded + (__u64)inputs->position * RUBY_VALUE_SIZE) -
			walk->bias;
		add_exit_operands(walk, key, binary);
	}
	describe_operand(walk, 0, walk->cfp + walk->vm.layout.frame_self);
	inputs->self = walk->operands.classes[0];
	inputs->stack = key->stack;
	inputs->thread = key->thread;
	inputs->operands = key->operands;
	inputs->handler = key->handler;
	if (walk->unsent || platform_send(walk, inputs, sizeof(*inputs)))
		return -1;
	if (settings.for_replay)
		send_compile_step(walk, compilation, binary);
	list_instructions(walk, compilation, binary);
	return 0;
}

static __always_inline bool is_stub(const struct open_compilation *compilation)
{
	return compilation->inputs.trigger == COMPILE_TRIGGER_ENTRY_STUB ||
	       compilation->inputs.trigger == COMPILE_TRIGGER_CALL;
}

/* At a branch, the frame is not up to date until the position probe. */
static __always_inline bool is_described_at_entry(const struct open_compilation *compilation)
{
	if (is_stub(compilation))
		return !bpf_map_lookup_elem(&failing_stubs, &compilation->stub);
	return compilation->inputs.trigger != COMPILE_TRIGGER_BRANCH;
}

/* Returns whether it is to be recorded. If not, it has been counted as futile. */
__noinline int measure(struct open_compilation *compilation, __u64 bias, __u64 result)
{
	struct futile_stubs none = { 0 }, *futile;
	__u32 process;
	bool failed;
	__u64 ns, stub;

	if (!compilation)
		return false;
	process = compilation->inputs.process;
	stub = compilation->stub;
	compilation->results.result = result;
	if (compilation->results.jit == WATCHED_YJIT && arch_is_stub_exit_code(result))
		compilation->results.flags |= RESULT_IS_STUB_EXIT;
	copy_watched_words(compilation, bias, true);
	ns = compare_watched_words(compilation);
	failed = !ns || (compilation->results.flags & RESULT_IS_STUB_EXIT);
	if (is_stub(compilation) && failed)
		bpf_map_update_elem(&failing_stubs, &stub, &(__u8){ 1 }, BPF_ANY);
	if (compilation->is_described || (is_stub(compilation) && !failed))
		return true;
	bpf_map_update_elem(&futile_stubs, &process, &none, BPF_NOEXIST);
	futile = bpf_map_lookup_elem(&futile_stubs, &process);
	if (futile) {
		__sync_fetch_and_add(&futile->count, 1);
		__sync_fetch_and_add(&futile->ns, ns);
	}
	return false;
}

static __always_inline int send_results(struct walk *walk, struct open_compilation *compilation,
					__u32 binary)
{
	struct compile_results_record *results = &compilation->results;
	__u64 count = results->change_count;

	results->position = locate(walk, compilation);
	if (settings.for_replay)
		send_written_code(walk, compilation, binary);
	WALK_BOUND(count);
	if (count > MAX_WORD_CHANGES)
		return -1;
	return platform_send(walk, results,
			     sizeof(*results) - sizeof(results->changes) +
				     count * sizeof(results->changes[0]))
		       ? -1
		       : 0;
}

/* Sends what has not been sent: the inputs, and at the end the results. */
static __always_inline void report(struct open_compilation *compilation,
				   struct process_entry *process, bool is_end)
{
	/* ZJIT sets the pc of a frame that JIT code has pushed only once it is in its stub. */
	bool has_pc = is_end || compilation->inputs.trigger != COMPILE_TRIGGER_CALL;
	int slot = claim_walk_slot(), status = -1;
	struct walk *walk = slot < 0 ? NULL : begin_walk(slot, process);

	if (walk && (compilation->is_described ||
		     send_inputs(walk, compilation, process->binary, has_pc) == 0))
		status = is_end ? send_results(walk, compilation, process->binary) : 0;
	if (slot >= 0)
		release_walk_slot(slot);
	compilation->is_described = true;
	/* Its results would be of no use. */
	if (status) {
		count_loss(LOSS_COMPILES);
		compilation->inputs.process = 0;
	}
}

__noinline int note_invalidation(struct process_entry *process, __u32 role, __u32 detail)
{
	struct code_patch_record record = { .type = RECORD_CODE_PATCH, .kind = detail };
	const struct compile_watch *watch;
	__u32 task = this_task(), *kind;
	long key;

	if (!process || (key = watch_of(process)) < 0)
		return 0;
	record.process = process->id;
	record.time_ns = bpf_ktime_get_ns();
	if (role == PROBE_CODE_PATCH) {
		watch = bpf_map_lookup_elem(&compile_watches, &(__u32){ key });
		kind = bpf_map_lookup_elem(&invalidation_kinds, &task);
		if (!watch || !watch->position_address || !kind)
			return 0;
		record.kind = *kind;
		record.position = peek(process->bias + watch->position_address);
	} else {
		bpf_map_update_elem(&invalidation_kinds, &task, &record.kind, BPF_ANY);
		record.is_all =
			role == PROBE_YJIT_INVALIDATION && (key & 1) == WATCHED_YJIT &&
			(detail == INVALIDATION_TRACEPOINT || detail == INVALIDATION_CODE_GC);
		if (!record.is_all)
			return 0;
	}
	if (bpf_ringbuf_output(&records, &record, sizeof(record), BPF_RB_NO_WAKEUP))
		count_loss(LOSS_COMPILES);
	return 0;
}

/* The VM calls YJIT's hooks whichever JIT is on, just before ZJIT's. */
static __always_inline void note_hook(const struct pt_regs *regs, enum step_kind kind,
				      struct process_entry *process)
{
	struct walk *walk;
	int slot;

	if (!settings.for_replay || watch_of(process) < 0)
		return;
	slot = claim_walk_slot();
	walk = slot < 0 ? NULL : begin_walk(slot, process);
	if (walk)
		send_other_step(walk, process->binary, kind, arch_first_argument(regs),
				arch_argument(regs, kind == STEP_CONSTANT_CACHED ? 2 : 1));
	else
		count_loss(LOSS_COMPILES);
	if (slot >= 0)
		release_walk_slot(slot);
}

/* The compilation that this probe is a step of, or NULL. A call inside one is only part of it. */
static __always_inline struct open_compilation *
step_of(const struct pt_regs *regs, union probe_cookie cookie, struct process_entry *process)
{
	struct open_compilation *open = bpf_map_lookup_elem(&compilations, &(__u32){ this_task() });

	if (open && (open->results.process != process->id || arch_sp(regs) > open->stack_pointer))
		open = NULL;
	if (cookie.role == PROBE_COMPILE_BEGIN)
		return open && arch_sp(regs) < open->stack_pointer
			       ? NULL
			       : begin(regs, cookie.detail, process);
	if (cookie.role == PROBE_COMPILE_POSITION)
		return open && !open->is_described ? open : NULL;
	return open && arch_sp(regs) == open->stack_pointer ? open : NULL;
}

static __always_inline int take_step(struct pt_regs *regs, union probe_cookie cookie,
				     struct process_entry *process)
{
	struct open_compilation *compilation;
	__u64 started_ns;
	bool wanted;

	if (cookie.role < PROBE_COMPILE_BEGIN) {
		note_invalidation(process, cookie.role,
				  invalidation_kind_of(regs, cookie, process));
		return 0;
	}
	if (cookie.role == PROBE_REPLAY_STEP) {
		note_hook(regs, cookie.detail, process);
		return 0;
	}
	compilation = step_of(regs, cookie, process);
	if (!compilation)
		return 0;
	started_ns = bpf_ktime_get_ns();
	if (cookie.role != PROBE_COMPILE_BEGIN)
		stop_perf_events(compilation);
	if (cookie.role == PROBE_COMPILE_END)
		wanted = compilation->inputs.process &&
			 measure(compilation, process->bias, arch_result(regs));
	else
		wanted =
			cookie.role == PROBE_COMPILE_POSITION || is_described_at_entry(compilation);
	if (wanted)
		report(compilation, process, cookie.role == PROBE_COMPILE_END);
	if (cookie.role == PROBE_COMPILE_END) {
		bpf_map_delete_elem(&compilations, &(__u32){ this_task() });
		return 0;
	}
	if (cookie.role == PROBE_COMPILE_BEGIN)
		copy_watched_words(compilation, process->bias, false);
	else
		compilation->results.probe_ns = bpf_ktime_get_ns() - started_ns;
	start_perf_events(compilation);
	return 0;
}

SEC("uprobe")
int on_compile(struct pt_regs *regs)
{
	struct process_entry *process;
	union probe_cookie cookie;
	__u64 started_ns;

	keep_ordinary_stack(regs);
	cookie = take_hit(regs);
	process = probed_process(cookie, PROGRAM_COMPILE, arch_ip(regs));
	if (!process)
		return 0;
	started_ns = bpf_ktime_get_ns();
	take_step(regs, cookie, process);
	time_spent(started_ns, bpf_ktime_get_ns());
	return 0;
}
