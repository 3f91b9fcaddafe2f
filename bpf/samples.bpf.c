/* On each tick of a CPU's clock, counts the running thread's Ruby stack and where it was. */
#include "allocations.h"
#include "core/arrivals.h"
#include "core/debts.h"
#include "core/stolen_time.h"
#include "cpu_limits.h"
#include "frames/endpoints.h"
#include "frames/jit_calls.h"
#include "frames/operands.h"
#include "frames/reasons.h"
#include "frames/requests.h"
#include "helpers/mappings.h"
#include "moments.h"
#include "native/native_frames.h"
#include "waits.h"

#define SAMPLES_AFTER_COMPILER 6
/* The most code that lies between the start of a frame's push and its end. */
#define PUSH_CODE_BYTES 256

/* The kernel's struct bpf_perf_event_data, as far as it is used. */
struct bpf_perf_event_data {
	struct pt_regs regs;
};

/*
 * JIT code is in anonymous memory. Other generated code, such as libffi's, can be far away with
 * libraries in between, so the process's range grows only by areas that touch it.
 */
static __always_inline bool is_jit_code(struct process_entry *process, struct walk *walk,
					const struct pt_regs *user)
{
	struct address_range *known = &process->jit_code;
	struct mapped_area found = { 0 };

	if (in_range(known, arch_ip(user)))
		return true;
	if (in_range(&walk->vm.code, arch_ip(user) - walk->bias) ||
	    !arch_may_be_jit_code(user, walk->ec))
		return false;
	if (find_mapping(arch_ip(user), &found) || !found.is_anonymous)
		return false;
	if (found.start > known->end || found.end < known->start)
		*known = (struct address_range){ found.start, found.end };
	if (found.start < known->start)
		known->start = found.start;
	if (found.end > known->end)
		known->end = found.end;
	return true;
}

/*
 * The compiler also spends time in malloc and mprotect. Without unwinding, the stack can show a
 * return address that is long dead, so for malloc it counts only just after a sample in the
 * compiler.
 */
static __always_inline bool is_compiling(struct process_entry *process, struct walk *walk,
					 const struct pt_regs *user, bool in_kernel)
{
	if (in_range(&walk->vm.compiler, arch_ip(user) - walk->bias)) {
		process->compiling = SAMPLES_AFTER_COMPILER;
		return true;
	}
	if (in_range(&walk->vm.code, arch_ip(user) - walk->bias))
		return false;
	if (in_kernel && arch_is_in_mprotect(user))
		return is_called_by_compiler(walk, arch_sp(user));
	return process->compiling &&
	       in_range(&walk->vm.compiler, nearest_caller_in_vm(walk, arch_sp(user)));
}

/* While one thread runs the GC, others may be busy outside the GVL. */
static __always_inline bool is_collecting(struct walk *walk)
{
	return walk->during_gc && walk->thread &&
	       (walk->vm.layout.thread_blocking_region == LAYOUT_ABSENT ||
		!peek_word(walk, walk->thread + walk->vm.layout.thread_blocking_region));
}

/* Where the thread is in user space, as far as that shows without its Ruby stack. */
static __always_inline enum place user_place(struct process_entry *process, struct walk *walk,
					     const struct pt_regs *user, bool in_kernel)
{
	if (process->compiling)
		process->compiling--;
	if (is_collecting(walk))
		return PLACE_GC;
	if (in_range(&walk->vm.interpreter, arch_ip(user) - walk->bias))
		return PLACE_INTERPRETER;
	if (walk->jit && is_jit_code(process, walk, user))
		return PLACE_JIT;
	if (walk->jit && is_compiling(process, walk, user, in_kernel))
		return PLACE_JIT_COMPILE;
	return PLACE_NATIVE;
}

struct store_search {
	const struct pt_regs *user;
	const __u8 *code;
	__u64 address;
	bool found;
};

static __always_inline long look_for_store(__u32 index, struct store_search *search)
{
	const __u8 *code = search->code + index * INSTRUCTION_ALIGNMENT % PUSH_CODE_BYTES;

	search->found = arch_stores_to(search->user, code, search->address);
	return search->found;
}
DEFINE_LOOP(look_for_store)

/*
 * Before 3.0 a frame is made current first and filled in afterwards, `ep` last. Until then it holds
 * an earlier call, which may look sound, so only the code that is about to run can tell.
 */
static __always_inline bool is_pushing_frame(struct walk *walk, const struct pt_regs *user)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	struct store_search search = { .user = user, .code = walk->frames };

	if (walk->vm.context.access != CONTEXT_GLOBAL ||
	    !in_range(&walk->vm.code, arch_ip(user) - walk->bias) ||
	    bpf_probe_read_user(walk->frames, PUSH_CODE_BYTES + 8, (void *)arch_ip(user)))
		return false;
	search.address = peek_word(walk, walk->ec + layout->ec_cfp) + layout->frame_ep;
	RUN_LOOP(PUSH_CODE_BYTES / INSTRUCTION_ALIGNMENT, look_for_store, &search);
	return search.found;
}

/* Whether the interpreter has pushed the frame of a compiled method, and has yet to enter it. */
static __always_inline bool is_entering_jit(struct walk *walk, __u64 frame)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 body =
		peek_word(walk, peek_word(walk, frame + layout->frame_iseq) + layout->iseq_body);

	return !peek_word(walk, frame + layout->frame_jit_return) &&
	       peek_word(walk, body + layout->body_jit_entry) &&
	       peek_word(walk, frame + layout->frame_pc) ==
		       peek_word(walk, body + layout->body_encoded) &&
	       !(peek_word(walk, peek_word(walk, frame + layout->frame_ep)) &
		 RUBY_FRAME_FLAG_FINISH);
}

/* Sets what the leaf frame's pc is good for. Under a JIT, gives an enum native_caller. */
__noinline int locate_leaf(struct walk *walk, __u32 binary, __u32 place, __u64 sp)
{
	int caller = place == PLACE_INTERPRETER ? CALLER_INTERPRETER : CALLER_UNKNOWN;
	__u64 frame;

	if (!walk)
		return CALLER_UNKNOWN;
	walk->leaf_position = place == PLACE_JIT	   ? LEAF_STALE
			      : place == PLACE_JIT_COMPILE ? LEAF_AT_INSTRUCTION
			      : place == PLACE_NATIVE	   ? LEAF_STALE_IF_JIT
							   : LEAF_PAST_INSTRUCTION;
	if ((place != PLACE_INTERPRETER && place != PLACE_NATIVE) || !walk->jit)
		return CALLER_UNKNOWN;
	frame = peek_word(walk, walk->ec + walk->vm.layout.ec_cfp);
	if (!peek_word(walk, frame + walk->vm.layout.frame_pc))
		return CALLER_UNKNOWN;
	caller = caller ?: find_native_caller(walk, binary, sp);
	if (caller == CALLER_INTERPRETER && is_entering_jit(walk, frame))
		walk->leaf_position = LEAF_HALF_PUSHED;
	else if (caller == CALLER_INTERPRETER || caller == CALLER_JIT_AT_PC)
		walk->leaf_position = LEAF_PAST_INSTRUCTION;
	return caller;
}

static __always_inline enum frame_marker gc_marker(__u64 mode)
{
	if (mode == RUBY_GC_MODE_MARKING)
		return MARKER_GC_MARKING;
	if (mode == RUBY_GC_MODE_SWEEPING)
		return MARKER_GC_SWEEPING;
	return mode == RUBY_GC_MODE_COMPACTING ? MARKER_GC_COMPACTING : MARKER_GC;
}

/* Whether the innermost frame is the interpreter's, or is about to be. */
static __always_inline bool is_leaf_interpreted(struct walk *walk, enum native_caller caller)
{
	if (walk->leaf_is_c)
		return false;
	if (caller == CALLER_INTERPRETER || !walk->jit)
		return true;
	return !(walk->jit == RUNS_YJIT && walk->current.jit_return) && !has_entry(walk, walk->cfp);
}

/* How many samples this one stands for. It is 0 if another does for it. */
static __always_inline __u32 weight_by_depth(struct walk *walk, struct process_entry *process)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 bytes = peek_word(walk, walk->ec + layout->ec_vm_stack) -
		      peek_word(walk, walk->ec + layout->ec_cfp) +
		      peek_word(walk, walk->ec + layout->ec_vm_stack_size) * RUBY_VALUE_SIZE;
	__u64 frames = bytes / layout->frame_size + walk->resumer_frames;
	__u32 weight, step;

	if (frames < settings.affordable_frames || walk->failed)
		return 1;
	weight = (frames < MAX_STACK_DEPTH ? frames : MAX_STACK_DEPTH - 1) /
			 settings.affordable_frames +
		 1;
	step = (1ULL << 32) / weight;
	process->walk_credit += step;
	return (__u32)(process->walk_credit + mix(settings.seed, process->id)) < step ? weight : 0;
}

/*
 * Whether the time was that of a probe's hit. The kernel returns from one with interrupts off, so a
 * sample that is due then lands on the program's next instruction.
 */
static __always_inline bool is_in_probe(struct bpf_perf_event_data *context, __u64 last_hit)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *user = (void *)bpf_task_pt_regs(task);

	if (!task->utask)
		return false;
	if (task->utask->active_uprobe)
		return true;
	if (arch_is_in_system_call(user))
		return false;
	if (arch_is_kernel_address(arch_ip(&context->regs)) && arch_is_at_breakpoint(user))
		return true;
	return last_hit && (last_hit == arch_scratch_checksum(user) ||
			    arch_ip(user) - last_hit <= LONGEST_INSTRUCTION);
}

static __always_inline int count_tracer_sample(const struct process_entry *process)
{
	struct count_key key = { .kind = COUNT_TRACER_SAMPLES, .process = process->id };

	return add_count(&key, 1);
}

static __always_inline int take_sample(struct bpf_perf_event_data *context,
				       struct process_entry *process, __u32 slot)
{
	const struct pt_regs *saved = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	struct walk *walk = begin_walk(slot, process);
	bool in_kernel = arch_is_kernel_address(arch_ip(&context->regs));
	enum native_caller caller;
	struct count_key *key;
	enum place place;
	__u32 weight;

	if (!walk)
		return -1;
	key = &walk->key;
	*key = (struct count_key){ .kind = COUNT_SAMPLES };
	if (settings.wall)
		sample_waits(walk);
	weight = weight_by_depth(walk, process);
	if (!weight)
		return 0;
	place = user_place(process, walk, saved, in_kernel);
	caller = locate_leaf(walk, process->binary, place, arch_sp(saved));
	if (is_pushing_frame(walk, saved))
		walk->leaf_position = LEAF_HALF_PUSHED;
	walk_stack(walk);
	if (place == PLACE_GC)
		walk_push(walk, gc_marker(walk->gc_mode));
	else if (place == PLACE_JIT_COMPILE)
		walk_push(walk, MARKER_JIT_COMPILE);
	if (settings.native)
		push_native_frames(context, walk, process, place);

	if (place != PLACE_GC && place != PLACE_JIT_COMPILE && in_kernel)
		place = PLACE_KERNEL;
	/* The VM's helpers are part of the interpreter when they work for its frame. */
	else if (place == PLACE_NATIVE && in_range(&walk->vm.code, arch_ip(saved) - walk->bias) &&
		 is_leaf_interpreted(walk, caller))
		place = PLACE_INTERPRETER;
	if (place == PLACE_INTERPRETER)
		key->detail = why_interpreted(walk);
	else if (place == PLACE_NATIVE)
		key->detail = why_native(walk, process->binary, arch_ip(saved), arch_sp(saved));
	else if (place == PLACE_GC)
		key->detail = why_gc(walk, process->binary, arch_ip(saved));
	key->detail = key->detail << PLACE_BITS | place;
	if (finish_walk(walk, key))
		return -1;
	add_endpoint(walk, key);
	settle_requests(walk);
	follow_thread(walk);
	add_dispatch(walk, key, process->binary);
	if (settings.hints && place != PLACE_JIT_COMPILE)
		hint_at_exit(walk, process, arch_ip(saved), arch_sp(saved));
	if (settings.wall && !settings.native && place != PLACE_GC && place != PLACE_JIT_COMPILE)
		count_preemptions(walk);
	return add_count(key, weight) ?: send_sample(walk, weight);
}

/* The thread has waited this long for a CPU of the hypervisor's. */
static __always_inline int count_stolen(struct process_entry *process, __u32 slot, __u64 ns)
{
	struct walk *walk = begin_walk(slot, process);

	if (!walk)
		return -1;
	walk->key = (struct count_key){ .kind = COUNT_WAIT_NS, .detail = WAIT_CPU };
	walk->leaf_position = LEAF_STALE_IF_JIT;
	walk_stack(walk);
	if (finish_walk(walk, &walk->key))
		return -1;
	add_endpoint(walk, &walk->key);
	return add_count(&walk->key, ns);
}

SEC("perf_event")
int on_sample(struct bpf_perf_event_data *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_tally *tally = own_tally();
	__u64 started_ns = bpf_ktime_get_ns(), last_hit = tally->last_hit, stolen_ns;
	struct process_entry *process;
	int slot;

	tally->last_hit = 0;
	/* A task that is ending or executing may have let go of the memory that the VM was in. */
	process = task->mm && !task_is_executing(task) ? current_process() : NULL;
	if (!process) {
		time_spent(started_ns, bpf_ktime_get_ns());
		return 0;
	}
	stolen_ns = stolen_ns_of(context, tally, started_ns);
	if (!stolen_ns)
		earn_by_sample(process);
	if (!stolen_ns && settings.allocations)
		sample_allocations(process);
	read_cpu_limit(process);
	slot = claim_walk_slot();
	if (stolen_ns) {
		if (settings.wall && (slot < 0 || count_stolen(process, slot, stolen_ns)))
			count_loss(LOSS_WAITS);
	} else if (slot < 0 ||
		   (is_in_probe(context, last_hit) ? count_tracer_sample(process)
						   : take_sample(context, process, slot))) {
		count_loss(LOSS_SAMPLES);
	}
	if (slot >= 0)
		release_walk_slot(slot);
	tally->samples++;
	tally->overhead_ns += time_spent(started_ns, bpf_ktime_get_ns());
	return 0;
}
