/*
 * Counts the returns from JIT code to the interpreter. The probes are in the VM's C code, where it
 * gets Qundef from JIT code: user/ruby/code/exit_sites.c finds the places.
 */
#include "core/account.h"
#include "core/patience.h"
#include "frames/calls.h"
#include "frames/endpoints.h"
#include "frames/jit_calls.h"
#include "frames/operands.h"

#define MAX_FAILED_STUBS 1024
/* Rails has hundreds of sites in each worker, and two that share a slot are always walked. */
#define WALKED_EXIT_SLOTS 16384
#define WALKED_THREAD_SLOTS 1024
/* Where the count is an estimate anyway, a site's walks thin out to one in this many exits. */
#define MOST_EXITS_PER_WALK 48
#define THINNING 12 /* more exits for each walk, after each walk */
#define NO_EXIT EXIT_KIND_COUNT
#define READ_WORD(address) read_word(walk, address)

/* An exit that was walked. `check` ties the key to its site, so a torn copy matches nothing. */
struct walked_exit {
	__u64 stack, operands, endpoint;
	__u32 check;
	__u32 walks;
};

/* The thread of one, tied to its id likewise. */
struct walked_thread {
	__u64 thread, check;
};

/* The threads whose next return from JIT code comes from a stub that failed, with the opening. */
DEFINE_MAP(failed_stubs, LRU_HASH, MAX_FAILED_STUBS, __u32, __u16, 0);
DEFINE_MAP(walked_exits, ARRAY, WALKED_EXIT_SLOTS, __u32, struct walked_exit, 0);
DEFINE_MAP(walked_threads, ARRAY, WALKED_THREAD_SLOTS, __u32, struct walked_thread, 0);

/* The probes may have come out between the stub and its exit, and gone in again since. */
static __always_inline bool take_failed_stub(const struct process_entry *process, __u16 opening)
{
	__u32 thread = bpf_get_current_pid_tgid();
	__u16 *noted =
		process->has_failed_stub ? bpf_map_lookup_elem(&failed_stubs, &thread) : NULL;
	bool failed = noted && *noted == opening;

	if (noted)
		bpf_map_delete_elem(&failed_stubs, &thread);
	return failed;
}

/* For an entry that failed, the result is None unless a caller has inlined entry_stub_hit_body. */
static __always_inline void note_stub(struct process_entry *process, __u64 result, __u16 opening)
{
	__u32 thread = bpf_get_current_pid_tgid();

	if (result && !arch_is_stub_exit_code(result))
		return;
	process->has_failed_stub = true;
	bpf_map_update_elem(&failed_stubs, &thread, &opening, BPF_ANY);
}

/*
 * On a shared path, the return address below the stack pointer may be left from an earlier call of
 * the same function. The frame is then one that C code has just pushed, and that has no JIT code.
 */
static __always_inline bool is_fresh_frame(struct walk *walk)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 body;

	if (!(read_word(walk, read_word(walk, walk->cfp + layout->frame_ep)) &
	      RUBY_FRAME_FLAG_FINISH))
		return false;
	if (walk->jit == RUNS_YJIT)
		return !read_word(walk, walk->cfp + layout->frame_jit_return);
	body = read_word(walk, read_word(walk, walk->cfp + layout->frame_iseq) + layout->iseq_body);
	return !read_word(walk, body + layout->body_jit_entry);
}

static __always_inline bool is_exception_return(const struct pt_regs *regs, struct walk *walk)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 popped = walk->cfp - layout->frame_size;

	return arch_may_be_exception_return(regs, read_word(walk, walk->cfp + layout->frame_sp)) &&
	       arch_is_exception_return_code(peek_word(walk, popped + layout->frame_jit_return));
}

static __always_inline __u32 kind_of_exit(const struct pt_regs *regs, __u32 role, struct walk *walk,
					  __u32 binary)
{
	bool is_yjit = walk->jit == RUNS_YJIT;

	if (role == PROBE_SHARED_PATH &&
	    !is_jit_return(binary, arch_last_return(regs, READ_WORD) - walk->bias))
		return NO_EXIT;
	if (!walk->cfp)
		return EXIT_KIND_UNCLASSIFIED;
	if (is_yjit && is_exception_return(regs, walk))
		return EXIT_KIND_EXCEPTION_RETURN;
	if (role == PROBE_SHARED_PATH && is_fresh_frame(walk))
		return NO_EXIT;
	if (is_yjit && arch_left_through_branch_stub(regs))
		return EXIT_KIND_STUB;
	return is_yjit && arch_left_through_traced_return(
				  regs, READ_WORD(walk->cfp + walk->vm.layout.frame_pc))
		       ? EXIT_KIND_UNCLASSIFIED
		       : EXIT_KIND_SIDE;
}

static __always_inline __u32 check_of(__u64 site, const struct count_key *key)
{
	return mix(mix(mix(site, key->stack), key->operands), key->endpoint) >> 32;
}

/* It changes whenever the address of the site's code may have been used again. */
static __always_inline __u64 site_of(struct walk *walk, const struct count_key *key)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 site = mix(walk->cache_seed, key->detail);

	if (!key->handler)
		return site;
	site = mix(site, walk_epoch_of(walk, peek_word(walk, walk->cfp + layout->frame_iseq)));
	return mix(site, peek_word(walk, walk->cfp + layout->frame_pc));
}

static __always_inline struct walked_thread *walked_thread_of(const struct walk *walk)
{
	return bpf_map_lookup_elem(&walked_threads, &(__u32){ walk->tid % WALKED_THREAD_SLOTS });
}

static __always_inline __u64 thread_check_of(const struct walk *walk, __u64 thread)
{
	return mix(mix(walk->cache_seed, walk->tid), thread);
}

/*
 * Mostly gives an exit the callers, endpoint and operands of the last one that was walked at its
 * site, in any thread, and then returns 0. Else it returns how many have been walked there, with
 * this one.
 */
__noinline int recall_exit(struct walk *walk, struct count_key *key, __u64 site)
{
	const volatile struct walked_exit *walked =
		bpf_map_lookup_elem(&walked_exits, &(__u32){ site % WALKED_EXIT_SLOTS });
	const volatile struct walked_thread *own = walk ? walked_thread_of(walk) : NULL;
	__u32 walks;

	if (!key || !walked || !own)
		return 1;
	key->stack = walked->stack;
	key->operands = walked->operands;
	key->endpoint = walked->endpoint;
	key->thread = own->thread;
	walks = walked->check == check_of(site, key) ? walked->walks : 0;
	if (walks && own->check == thread_check_of(walk, key->thread) &&
	    bpf_get_prandom_u32() % (walks * THINNING))
		return 0;
	key->stack = key->thread = key->operands = key->endpoint = 0;
	return walks + (walks * THINNING < MOST_EXITS_PER_WALK);
}

__noinline int remember_exit(struct walk *walk, __u32 walks)
{
	struct walked_thread *own = walk ? walked_thread_of(walk) : NULL;
	const struct count_key *key;
	struct walked_exit *walked;
	__u64 site;

	if (!own || walk->missed)
		return 0;
	key = &walk->key;
	site = site_of(walk, key);
	walked = bpf_map_lookup_elem(&walked_exits, &(__u32){ site % WALKED_EXIT_SLOTS });
	if (!walked)
		return 0;
	*walked = (struct walked_exit){ key->stack, key->operands, key->endpoint,
					check_of(site, key), walks };
	*own = (struct walked_thread){ key->thread, thread_check_of(walk, key->thread) };
	return 0;
}

/* Only a side exit has a handler, and a stack. Non-zero on failure. */
static __always_inline int describe_exit(struct walk *walk, struct count_key *key, __u32 binary)
{
	if (!key->handler) {
		key->thread = walk_send_thread(walk);
		return walk->unsent != 0;
	}
	walk->leaf_position = LEAF_AT_INSTRUCTION;
	walk_find_resumers(walk);
	walk_stack(walk);
	if (finish_walk(walk, key))
		return -1;
	add_endpoint(walk, key);
	add_exit_operands(walk, key, binary);
	return 0;
}

/* This is all that JIT code tests. Only the thread itself clears it, which it has yet to do. */
static __always_inline bool has_interrupt(struct walk *walk)
{
	return read_int(walk, walk->ec + walk->vm.layout.ec_cfp + RUBY_EC_INTERRUPTS_AFTER_CFP);
}

/* Sets the key's detail, which may be NO_EXIT, and its handler. */
static __always_inline void classify(const struct pt_regs *regs, __u32 role, struct walk *walk,
				     struct count_key *key, __u32 binary)
{
	__u64 pc, handler;

	walk->cfp = read_word(walk, walk->ec + walk->vm.layout.ec_cfp);
	key->detail = kind_of_exit(regs, role, walk, binary);
	if (key->detail != EXIT_KIND_SIDE)
		return;
	pc = read_word(walk, walk->cfp + walk->vm.layout.frame_pc);
	handler = pc ? read_word(walk, pc) - walk->bias : 0;
	if (!in_range(&walk->vm.code, handler)) {
		key->detail =
			EXIT_KIND_UNCLASSIFIED; /* Each side exit leaves pc at an instruction. */
		return;
	}
	key->handler = handler;
	key->detail |= has_interrupt(walk) ? EXIT_HAD_INTERRUPT : 0;
}

/*
 * Begins walk->key. Gives -1 on failure, 0 if the key is complete, and else what recall_exit does.
 * Inlined, it would hold its share of BPF's stack through the walk.
 */
static __noinline int examine_exit(const struct pt_regs *regs, __u32 role, struct walk *walk,
				   __u32 binary, bool may_recall)
{
	struct count_key *key = &walk->key;
	bool is_stub = role == PROBE_STUB_RESULT;

	*key = (struct count_key){ .kind = COUNT_EXITS,
				   .process = walk->process,
				   .detail = is_stub ? EXIT_KIND_STUB : NO_EXIT };
	if (!walk->jit)
		return 0; /* RJIT shares the call sites. */
	if (!is_stub)
		classify(regs, role, walk, key, binary);
	if (walk->failed)
		return -1;
	if (key->detail == NO_EXIT)
		return 0;
	return may_recall ? recall_exit(walk, key, site_of(walk, key)) : 1;
}

/* Gives the kind of exit that it counted, or NO_EXIT, or -1 on failure. */
static __always_inline int count_exit(const struct pt_regs *regs, union probe_cookie cookie,
				      struct process_entry *process, __u32 slot)
{
	const struct probe_account *account = account_of(cookie);
	__u32 role = take_failed_stub(process, cookie.opening) ? PROBE_STUB_RESULT : cookie.role;
	bool is_inexact = account && account->is_inexact;
	struct walk *walk = NULL;
	int status = -1;

	for (__u32 try = 0; try <= MAX_PAGE_WAITS; try++) {
		walk = begin_context(slot, process);
		if (!walk)
			return -1;
		status = examine_exit(regs, role, walk, process->binary, is_inexact);
		if (status > 0)
			status = describe_exit(walk, &walk->key, process->binary)
					 ?: remember_exit(walk, status);
		if (!walk->missed || is_inexact || !wait_for_pages(try, account != NULL))
			break;
	}
	if (status || walk->key.detail == NO_EXIT)
		return status ?: NO_EXIT;
	status = (int)(walk->key.detail & EXIT_KIND_MASK);
	walk->key.detail |= account ? account->sample << EXIT_KIND_BITS : 0;
	return add_count(&walk->key, 1) ? -1 : status;
}

/* This is all that most hits cost. */
static __always_inline bool may_be_exit(const struct pt_regs *regs, union probe_cookie cookie,
					struct process_entry *process)
{
	struct binary_entry *binary = bpf_map_lookup_elem(&binaries, &process->binary);
	__u64 result = arch_register(regs, cookie.detail);

	if (cookie.role == PROBE_STUB_RESULT) {
		note_stub(process, result, cookie.opening);
		return false;
	}
	if (cookie.role == PROBE_SHARED_PATH) {
		result = arch_last_return(regs, peek);
		return !result || is_jit_return(process->binary, result - process->bias);
	}
	return binary && result == (__u64)binary->vm.layout.qundef &&
	       (cookie.role != PROBE_SLOW_PATH || arch_has_zero_flag(regs));
}

SEC("uprobe")
int on_jit_return(struct pt_regs *regs)
{
	struct probe_account *account;
	struct process_entry *process;
	union probe_cookie cookie;
	__u64 started_ns = 0;
	int kind = NO_EXIT;

	keep_ordinary_stack(regs);
	cookie = take_hit(regs);
	process = probed_process(cookie, PROGRAM_JIT_RETURN, arch_ip(regs));
	if (!process || !add_account(&cookie, process))
		return 0;
	account = account_of(cookie);
	if ((account ? account->counting : !cookie.account) && may_be_exit(regs, cookie, process)) {
		int slot = claim_walk_slot();

		started_ns = bpf_ktime_get_ns();
		kind = slot < 0 ? -1 : count_exit(regs, cookie, process, slot);
		if (kind < 0)
			count_loss(LOSS_EXITS);
		if (slot >= 0)
			release_walk_slot(slot);
	}
	if (account)
		charge(account, cookie, started_ns, kind == EXIT_KIND_SIDE);
	else if (started_ns)
		time_spent(started_ns, bpf_ktime_get_ns());
	return 0;
}
