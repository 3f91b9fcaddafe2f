/*
 * Samples allocations. The probe is hit when a pool of the heap needs another page, and the object
 * that needed it stands for those since the last hit. Only some hits are walked, as the budget
 * allows. user/trace/features/allocations/ is the other side. To find the probe's place, the
 * emulator runs the binary's allocator with and without a free slot, until the two ways part.
 */
#include "allocations.h"

#include "core/account.h"
#include "core/debts.h"
#include "frames/endpoints.h"
#include "frames/operands.h"
#include "records/allocation.h"

/* A walk stands for more objects as the debt grows: for so many more at the credit's end. */
#define LEAST_STRIDE 256
#define STRIDE_AT_CREDIT 4096
#define MOST_STRIDE (1 << 28)
#define MOST_DEBT_FOR_CLASSES_NS 20000000
#define LEAST_TURN_NS 250000
#define CLASS_SLOTS 16384
#define FIRST_HITS 4 /* of a class */

DEFINE_MAP(allocators, ARRAY, MAX_BINARIES, __u32, struct allocator, 0);
DEFINE_MAP(allocation_states, HASH, MAX_PROCESSES, __u32, struct allocation_state, 0);
DEFINE_MAP(class_hits, ARRAY, CLASS_SLOTS, __u32, __u64, 0);
/* By walk slot. It is too large for the stack under a walk. */
DEFINE_MAP(allocation_records, ARRAY, MAX_WALK_SLOTS, __u32, struct allocation_record, 0);

static __always_inline __u64 held_at(const struct pt_regs *regs, __u32 place)
{
	if (place < HELD_IN_STACK)
		return arch_register(regs, place);
	return place == HELD_NOWHERE ? 0 : peek(arch_sp(regs) + (place - HELD_IN_STACK) * 8ULL);
}

static __always_inline __u64 address_of(const struct pt_regs *regs, const struct pool_word *word,
					__u64 pool)
{
	return arch_register(regs, word->base) + word->offset + pool * word->stride;
}

struct class_finding {
	const struct pt_regs *regs;
	const struct allocator *allocator;
	__u64 bias, class;
	enum class_form form;
};

static __always_inline long try_caller(__u32 index, struct class_finding *finding)
{
	const struct allocator_caller *caller;
	__u64 type;

	WALK_BOUND(index);
	caller = &finding->allocator->callers[index % ALLOCATOR_CALLERS];
	for (int i = 0; i < ALLOCATOR_DEPTH; i++)
		if (caller->returns[i] &&
		    arch_code_address(held_at(finding->regs, caller->returns_at[i])) !=
			    finding->bias + caller->returns[i])
			return 0;
	type = held_at(finding->regs, caller->flags_at) & RUBY_T_MASK;
	finding->class = type >= RUBY_T_IMEMO ? 0 : held_at(finding->regs, caller->class_at);
	finding->form = finding->class ? CLASS_NAMED : CLASS_HIDDEN;
	return 1;
}
DEFINE_LOOP(try_caller)

/* Returns the class, or an enum class_form other than CLASS_NAMED. */
static __noinline __u64 find_class(const struct pt_regs *regs, const struct allocator *allocator,
				   __u64 bias)
{
	struct class_finding finding = { regs, allocator, bias, .form = CLASS_UNREADABLE };

	RUN_LOOP(allocator->caller_count, try_caller, &finding);
	return finding.class ?: finding.form;
}

static __always_inline bool is_rare(__u64 class, __u32 process)
{
	__u32 slot = mix(mix(settings.seed, class), process) % CLASS_SLOTS;
	__u64 *hits = bpf_map_lookup_elem(&class_hits, &slot);

	return hits && (++*hits <= FIRST_HITS || !(*hits & (*hits - 1)));
}

/* How many objects a walk now would stand for; 0 if it is too soon for one. */
static __always_inline __u32 take_due(struct pool_state *pool, __u64 debt_ns)
{
	__u64 debt = debt_ns * 256 / CREDIT_NS;
	__u64 stride = LEAST_STRIDE + STRIDE_AT_CREDIT * debt * debt / 256 / 256;
	__u32 weight = pool->unsampled;

	if (weight < stride * pool->due / 256 && weight < MOST_STRIDE)
		return 0;
	pool->unsampled = 0;
	pool->due = 128 + bpf_get_prandom_u32() % 256;
	return weight;
}

static __noinline struct allocation_state *state_of(__u32 process)
{
	static const struct allocation_state fresh;
	struct allocation_state *state = bpf_map_lookup_elem(&allocation_states, &process);

	if (state)
		return state;
	bpf_map_update_elem(&allocation_states, &process, &fresh, BPF_NOEXIST);
	return bpf_map_lookup_elem(&allocation_states, &process);
}

struct chosen_object {
	__u64 class, number;
	__u32 weight;
	__u16 pool, is_for_class;
};

/* A hit just after a GC is no fair sample: it is of whatever follows the GC's cause. */
static __noinline bool choose(const struct pt_regs *regs, struct process_entry *process,
			      struct chosen_object *chosen)
{
	const struct allocator *allocator = bpf_map_lookup_elem(&allocators, &process->binary);
	struct allocation_state *state = state_of(process->id);
	__u64 index, objects, debt_ns = debt_of(process, DEBT_ALLOCATION_WALKS);
	struct pool_state *pool;
	bool is_fair;

	if (!allocator || !state)
		return false;
	index = arch_register(regs, allocator->pool_register);
	WALK_BOUND(index);
	if (index >= HEAP_POOLS)
		return false;
	pool = &state->pools[index];
	state->totals_address = address_of(regs, &allocator->totals[0], 0);
	state->totals_stride = allocator->totals[0].stride;
	chosen->pool = index;
	chosen->number = peek(state->totals_address + index * state->totals_stride);
	if (allocator->totals[1].stride)
		chosen->number += peek(address_of(regs, &allocator->totals[1], index));
	objects = chosen->number - pool->total;
	pool->total = chosen->number;
	if (objects > MOST_PER_PAGE || !objects)
		return false;
	is_fair = peek(address_of(regs, &allocator->last_page, index));
	if (is_fair || pool->was_fair)
		pool->unsampled += objects;
	else
		pool->hidden += objects;
	pool->was_fair = is_fair;
	if (!is_fair)
		return false;
	chosen->weight = take_due(pool, debt_ns);
	if (!chosen->weight && !settings.rare_classes)
		return false;
	chosen->class = find_class(regs, allocator, process->bias);
	if (!settings.rare_classes || !is_rare(chosen->class, process->id) || chosen->weight ||
	    debt_ns > MOST_DEBT_FOR_CLASSES_NS)
		return chosen->weight;
	pool->unsampled -= objects;
	chosen->weight = objects;
	return chosen->is_for_class = true;
}

static __always_inline int send_object(struct process_entry *process, __u32 slot,
				       const struct chosen_object *chosen)
{
	struct allocation_record *record = bpf_map_lookup_elem(&allocation_records, &slot);
	struct walk *walk = begin_walk(slot, process);

	if (!walk || !record)
		return -1;
	*record = (struct allocation_record){ RECORD_ALLOCATION,
					      process->id,
					      chosen->pool,
					      chosen->is_for_class,
					      chosen->weight,
					      chosen->number,
					      .class.form = chosen->class,
					      .key.kind = COUNT_ALLOCATIONS };
	walk->leaf_position = LEAF_PAST_INSTRUCTION;
	walk_stack(walk);
	if (finish_walk(walk, &record->key))
		return -1;
	add_endpoint(walk, &record->key);
	if (chosen->class >= CLASS_FORM_COUNT)
		describe_class(walk, &record->class, chosen->class);
	return platform_send(walk, record, sizeof(*record)) != 0;
}

SEC("uprobe")
int on_allocation(struct pt_regs *regs)
{
	struct chosen_object chosen = { 0 };
	struct process_entry *process;
	union probe_cookie cookie;
	__u64 started_ns;
	int slot;

	keep_ordinary_stack(regs);
	cookie = take_hit(regs);
	process = probed_process(cookie, PROGRAM_ALLOCATION, arch_ip(regs));
	if (!process)
		return 0;
	started_ns = bpf_ktime_get_ns();
	if (!is_in_debt(process, PROGRAM_ALLOCATION) && choose(regs, process, &chosen)) {
		slot = claim_walk_slot();
		if (slot < 0 || send_object(process, slot, &chosen))
			count_loss(LOSS_ALLOCATIONS);
		if (slot >= 0)
			release_walk_slot(slot);
		charge_debt(process, DEBT_ALLOCATION_WALKS,
			    time_spent(started_ns, bpf_ktime_get_ns()));
		started_ns = 0;
	}
	/* A trap that comes this seldom finds cold caches, and costs twice what was measured. */
	charge_probe(process, DEBT_ALLOCATION_HITS, PROGRAM_ALLOCATION, RECORD_ALLOCATION_DEBT,
		     cost_of_hit(cookie, started_ns, bpf_ktime_get_ns()) +
			     shared.trap_ns[cookie.stepped & 1]);
	return 0;
}

/* The hits may have three quarters of the income, and the walks get what those leave. */
__noinline int sample_allocations(struct process_entry *process)
{
	__u64 income = shared.allocations_income_ns, for_hits = income * 3 / 4;
	struct allocation_state *state;
	__u32 id;

	if (!process)
		return 0;
	if (debt_of(process, DEBT_ALLOCATION_HITS) < for_hits)
		for_hits = debt_of(process, DEBT_ALLOCATION_HITS);
	repay(process, DEBT_ALLOCATION_HITS, for_hits);
	repay(process, DEBT_ALLOCATION_WALKS, income - for_hits);
	/* It goes back in at each drain if it can, so that each second has samples of its own. */
	clear_if_paid(process, DEBT_ALLOCATION_HITS, PROGRAM_ALLOCATION, CREDIT_NS - LEAST_TURN_NS);
	id = process->id;
	state = bpf_map_lookup_elem(&allocation_states, &id);
	for (__u64 i = 0; state && i < HEAP_POOLS; i++)
		state->pools[i].last_total = peek(state->totals_address + i * state->totals_stride)
						     ?: state->pools[i].last_total;
	return 0;
}
