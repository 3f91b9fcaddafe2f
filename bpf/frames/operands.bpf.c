/*
 * Names the classes of an instruction's operands, and finds calls made through dynamic dispatch.
 * A class is read from its live object each time, so one that the GC moves or frees leaves nothing
 * stale behind.
 */
#include "frames/operands.h"

#include "core/walking.h"

#include "frames/calls.h"
#include "frames/exit_checks.h"
#include "frames/jit_calls.h"

#define MAX_SUPERCLASSES 128
#define MAX_CALL_LENGTH 3
#define KNOWN_CALL_SLOTS 4096
#define UNKNOWN_CALL 2 /* every id is odd */

/* The first eight bytes of a name. */
#define NAME_SEND 0x646e6573ULL			    /* "send" */
#define NAME_UNDERSCORED_SEND 0x5f5f646e65735f5fULL /* "__send__" */

/* The operands that some sites have shown since the last drain. */
struct site_variants {
	__u64 generation;
	__u64 ids[MAX_SITE_VARIANTS];
};

DEFINE_MAP(instructions, HASH, MAX_KNOWN_INSTRUCTIONS, struct instruction_key,
	   struct instruction_entry, BPF_F_NO_PREALLOC);
/* The record's id for a call site, callee and class, or 0 if that is no dispatch: see cache.h. */
DEFINE_MAP(known_calls, ARRAY, KNOWN_CALL_SLOTS, __u32, struct cached_frame, 0);
DEFINE_MAP(site_variants, ARRAY, SITE_VARIANT_SLOTS, __u32, struct site_variants, 0);

static __always_inline enum class_form special_form(const struct ruby_layout *layout, __u64 value)
{
	if (value & RUBY_FIXNUM_FLAG)
		return CLASS_FIXNUM;
	if (value & RUBY_FLONUM_FLAG)
		return CLASS_FLONUM;
	if ((value & RUBY_SYMBOL_MASK) == RUBY_SYMBOL_FLAG)
		return CLASS_SYMBOL;
	if (value == (__u64)layout->qnil)
		return CLASS_NIL;
	if (value == RUBY_QTRUE)
		return CLASS_TRUE;
	if (!value)
		return CLASS_FALSE;
	return value & RUBY_IMMEDIATE_MASK ? CLASS_HIDDEN : CLASS_NONE;
}

/* Goes from walk->cursor up to the first class with a lasting name, and gives non-zero there. */
__noinline int step_to_named_class(struct walk *walk, struct operand_class *class)
{
	__u64 flags, type;

	if (!walk || !class || !walk->cursor)
		return 1;
	flags = read_word(walk, walk->cursor);
	type = flags & RUBY_T_MASK;
	if (type == RUBY_T_CLASS && (flags & walk->vm.layout.singleton_flag)) {
		class->flags |= CLASS_IS_SINGLETON;
	} else if (type == RUBY_T_CLASS || type == RUBY_T_MODULE) {
		class->name = walk_send_class_name(walk, walk->cursor);
		if (!class->name)
			class->flags |= CLASS_IS_ANONYMOUS;
		if (class->name || type == RUBY_T_MODULE)
			return 1;
	} else if (type != RUBY_T_ICLASS) {
		walk->failed = 1;
	}
	walk->cursor = read_word(walk, walk->cursor + walk->vm.layout.class_super);
	return walk->failed != 0;
}

struct class_search {
	struct walk *walk;
	struct operand_class class;
};

static __always_inline long try_class(__u32 index __attribute__((unused)),
				      struct class_search *search)
{
	return step_to_named_class(search->walk, &search->class) ? 1 : 0;
}
DEFINE_LOOP(try_class)

static __always_inline void describe_object(struct class_search *search, __u64 object)
{
	struct walk *walk = search->walk;
	__u64 type = read_word(walk, object) & RUBY_T_MASK;

	walk->cursor = read_word(walk, object + RUBY_BASIC_CLASS);
	search->class.form = CLASS_NAMED;
	if (type == RUBY_T_CLASS || type == RUBY_T_MODULE) {
		search->class.form = CLASS_OF_CLASS;
		walk->cursor = object;
	} else if (type == RUBY_T_BIGNUM) {
		search->class.form = CLASS_BIGNUM;
	} else if (type == RUBY_T_IMEMO || !walk->cursor) {
		search->class.form = CLASS_HIDDEN;
	} else if (!type || type > RUBY_T_IMEMO) {
		walk->failed = 1; /* freed, or moved by a compaction that is under way */
	}
	if (search->class.form >= CLASS_NAMED && !walk->failed)
		RUN_LOOP(MAX_SUPERCLASSES, try_class, search);
	if (search->class.form == CLASS_NAMED && !search->class.name)
		walk->failed = 1;
}

__noinline int describe_class(struct walk *walk, struct operand_class *to, __u64 class)
{
	struct class_search search = { .walk = walk, .class.form = CLASS_NAMED };

	if (!walk || !to)
		return 0;
	walk->failed = 0;
	walk->cursor = class;
	RUN_LOOP(MAX_SUPERCLASSES, try_class, &search);
	*to = walk->failed || !search.class.name
		      ? (struct operand_class){ .form = CLASS_UNREADABLE }
		      : search.class;
	return 0;
}

__noinline int describe_operand(struct walk *walk, __u32 index, __u64 address)
{
	struct class_search search = { .walk = walk };
	__u64 value;

	if (!walk)
		return 0;
	walk->failed = 0;
	value = read_word(walk, address);
	search.class.form = special_form(&walk->vm.layout, value);
	if (search.class.form == CLASS_NONE)
		describe_object(&search, value);
	if (walk->failed)
		search.class = (struct operand_class){ .form = CLASS_UNREADABLE };
	walk->operands.classes[index % MAX_OPERANDS] = search.class;
	return 0;
}

static __always_inline void begin_record(struct walk *walk, const struct call_info *call, int rule)
{
	struct operands_record *record = &walk->operands;

	*record =
		(struct operands_record){ .type = RECORD_OPERANDS, .call_traits = traits_of(call) };
	if (rule == OPERANDS_SUPER)
		record->call = CALL_NAME_SUPER;
	else if (call->method)
		record->call = walk_send_id_name(walk, call->method);
}

/* Sets the id of walk->operands, and gives it. */
static __always_inline __u64 hash_record(struct walk *walk)
{
	struct operands_record *record = &walk->operands;
	__u64 hash = mix(mix(walk->seed, record->call),
			 (__u32)record->evidence << 16 | record->call_traits);

	for (int i = 0; i < MAX_OPERANDS; i++)
		hash = mix(mix(hash, record->classes[i].name),
			   (__u64)record->classes[i].form << 32 | record->classes[i].flags);
	record->id = hash | 1;
	return record->id;
}

/* Sites that share a slot share its room, and a race admits a few more: neither misnames. */
__noinline int admit_variant(__u64 site, __u64 id)
{
	__u32 slot = (site >> 8) % SITE_VARIANT_SLOTS, generation = shared.generation;
	struct site_variants *variants = bpf_map_lookup_elem(&site_variants, &slot);

	if (!variants)
		return 0;
	if (variants->generation != generation)
		*variants = (struct site_variants){ .generation = generation };
	for (int i = 0; i < MAX_SITE_VARIANTS; i++) {
		if (!variants->ids[i])
			variants->ids[i] = id;
		if (variants->ids[i] == id)
			return 1;
	}
	return 0;
}

/* The site that ends the first `depth` frames. */
static __always_inline __u64 site_at(const struct walk *walk, __u64 depth, __u32 handler)
{
	__u64 leaf = depth - 1;

	WALK_BOUND(leaf);
	return leaf < MAX_STACK_ENTRIES
		       ? mix(walk->stack.entries[leaf], (__u64)walk->process << 32 | handler)
		       : 0;
}

/* Sends walk->operands for such a site, and gives its id or 0. */
__noinline __u64 finish_record(struct walk *walk, __u64 depth, __u32 handler)
{
	__u64 site = walk ? site_at(walk, depth, handler) : 0;

	if (!walk || !site)
		return 0;
	hash_record(walk);
	if (walk->operands.classes[0].form && !admit_variant(site, walk->operands.id)) {
		walk->operands.classes[0] = (struct operand_class){ .form = CLASS_OTHER };
		walk->operands.classes[1] = (struct operand_class){ .form = CLASS_NONE };
		hash_record(walk);
	}
	if (!walk->unsent)
		send_once(walk, walk->operands.id, &walk->operands, sizeof(walk->operands));
	return walk->unsent ? 0 : walk->operands.id;
}

static __always_inline struct instruction_entry *instruction_at(struct walk *walk, __u32 binary,
								__u64 pc)
{
	__u64 handler = peek_word(walk, pc) - walk->bias;
	struct instruction_key key = { binary, handler };

	if (!in_range(&walk->vm.code, handler))
		return NULL;
	return bpf_map_lookup_elem(&instructions, &key);
}

/* The entry for the instruction at *pc. For a literal's shift, it moves *pc to the shift. */
static __always_inline bool exit_instruction(struct walk *walk, __u32 binary, __u64 *pc,
					     struct instruction_entry *instruction)
{
	struct instruction_entry *entry = instruction_at(walk, binary, *pc);

	if (!entry)
		return false;
	*instruction = *entry;
	if (entry->rule != OPERANDS_LITERAL)
		return true;
	*pc += (__u64)entry->length * RUBY_VALUE_SIZE;
	entry = instruction_at(walk, binary, *pc);
	if (!entry || entry->check != CHECK_SHIFT)
		return false;
	instruction->call_data = entry->call_data;
	return true;
}

__noinline int add_exit_operands(struct walk *walk, struct count_key *key, __u32 binary)
{
	struct instruction_entry instruction;
	struct call_info call = { 0 };
	__u64 pc, first, depth;

	if (!walk || !key || !walk->cfp)
		return 0;
	walk->failed = 0;
	pc = read_word(walk, walk->cfp + walk->vm.layout.frame_pc);
	if (!exit_instruction(walk, binary, &pc, &instruction))
		return 0;
	if (instruction.call_data)
		call = read_call(walk, pc + (__u64)instruction.call_data * RUBY_VALUE_SIZE);
	depth = instruction.depth;
	if (instruction.rule == OPERANDS_CALL || instruction.rule == OPERANDS_SUPER)
		depth = 1ULL + call.argc +
			!!(call.flags & (RUBY_CALL_BLOCK_ARGUMENT | RUBY_CALL_FORWARDING));
	first = read_word(walk, walk->cfp + walk->vm.layout.frame_sp) - depth * RUBY_VALUE_SIZE;
	if (instruction.rule == OPERANDS_SELF)
		first = walk->cfp + walk->vm.layout.frame_self;
	if (walk->failed)
		return 0;
	begin_record(walk, &call, instruction.rule);
	walk->operands.evidence = check_exit(walk, instruction.check, first, instruction.length);
	if (instruction.rule != OPERANDS_NONE)
		describe_operand(walk, 0, first);
	if (instruction.count > 1)
		describe_operand(walk, 1, first + RUBY_VALUE_SIZE);
	key->operands = finish_record(walk, walk->stack.depth, key->handler);
	return 0;
}

/* Reads the call that the instruction before `pc` makes. Gives its rule, or -1 if it makes none. */
static __always_inline int call_before(struct walk *walk, __u32 binary, __u64 pc,
				       struct call_info *call)
{
	for (__u64 length = 2; length <= MAX_CALL_LENGTH; length++) {
		__u64 start = pc - length * RUBY_VALUE_SIZE;
		const struct instruction_entry *entry = instruction_at(walk, binary, start);

		if (entry && entry->length == length && entry->call_data) {
			*call = read_call(walk, start + (__u64)entry->call_data * RUBY_VALUE_SIZE);
			return entry->rule;
		}
	}
	return -1;
}

/* The name by which a method's frame was called. A holder of `$~` may stand in for its entry. */
static __always_inline __u64 called_id(struct walk *walk, __u64 frame)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 entry =
		read_word(walk, read_word(walk, frame + layout->frame_ep) - 2ULL * RUBY_VALUE_SIZE);

	if ((read_word(walk, entry) >> RUBY_FL_USHIFT & RUBY_IMEMO_MASK) == RUBY_IMEMO_SVAR)
		entry = read_word(walk, entry + layout->svar_method);
	return read_word(walk, entry + layout->method_def + RUBY_CALLED_ID_AFTER_DEF);
}

/* Whether `send` or method_missing stands between a call and a callee with another name. */
static __always_inline bool is_redirected(struct walk *walk, __u64 caller,
					  const struct call_info *call)
{
	__u64 arguments = read_word(walk, caller + walk->vm.layout.frame_sp) + RUBY_VALUE_SIZE;
	__u64 name;

	if (read_word(walk, arguments) == (call->method << RUBY_SYMBOL_SHIFT | RUBY_SYMBOL_FLAG))
		return true;
	if (!walk_send_id_name(walk, call->method))
		return false;
	name = walk->string.bytes[0];
	return name == NAME_SEND || (name == NAME_UNDERSCORED_SEND && walk->string.length == 8);
}

/*
 * JIT code dispatches dynamically through rb_vm_send and its kin, which set FINISH on the callee's
 * frame. So does every call from C, and C runs without a frame of its own in operators, implicit
 * conversions, hooks and interrupts. Those call another method than the instruction names.
 *
 * Begins the record, and gives the address of the receiver, or 0. Describing that from here would
 * nest one frame too many: see platform.h.
 */
__noinline __u64 find_dispatch(struct walk *walk, __u64 index, __u32 binary)
{
	const struct ruby_layout *layout;
	struct call_info call = { 0 };
	__u64 callee, caller;
	bool is_its_callee;
	int rule;

	if (!walk)
		return 0;
	layout = &walk->vm.layout;
	walk->failed = 0;
	caller = walk->stack_end - index * layout->frame_size;
	callee = caller - layout->frame_size;
	rule = call_before(walk, binary, pc_of(walk, caller), &call);
	if (rule < 0)
		return 0;
	if (rule == OPERANDS_SUPER)
		is_its_callee = read_word(walk, callee + layout->frame_self) ==
				read_word(walk, caller + layout->frame_self);
	else
		is_its_callee = called_id(walk, callee) == call.method ||
				is_redirected(walk, caller, &call);
	if (!is_its_callee || walk->failed)
		return 0;
	begin_record(walk, &call, rule);
	return callee + layout->frame_self;
}

/* A module is described by its own name, and may have no singleton class to stand for that. */
static __always_inline __u64 class_that_names(struct walk *walk, __u64 object)
{
	return (peek_word(walk, object) & RUBY_T_MASK) == RUBY_T_MODULE
		       ? object
		       : peek_word(walk, object + RUBY_BASIC_CLASS);
}

/*
 * Gives the id that is known for the call of frame `index`, or 0 for no dispatch, or UNKNOWN_CALL.
 * It leaves the call's key in walk->identity, and the receiver's class in walk->loop_start.
 */
__noinline __u64 recall_dispatch(struct walk *walk, __u64 index, __u64 depth)
{
	const struct ruby_layout *layout;
	const volatile struct cached_frame *known;
	__u64 caller, callee, self, form, id, epoch;

	if (!walk)
		return 0;
	layout = &walk->vm.layout;
	caller = walk->stack_end - index * layout->frame_size;
	callee = caller - layout->frame_size;
	/* ZJIT leaves no mark on the frames that it runs. */
	if (walk->jit == RUNS_YJIT && !peek_word(walk, caller + layout->frame_jit_return))
		return 0;
	self = peek_word(walk, callee + layout->frame_self);
	form = special_form(layout, self);
	walk->loop_start = form ? 0 : class_that_names(walk, self);
	walk->identity = mix(mix(mix(walk->cache_seed, pc_of(walk, caller)),
				 peek_word(walk, peek_word(walk, callee + layout->frame_ep) -
							 2ULL * RUBY_VALUE_SIZE)),
			     form ?: walk->loop_start);
	known = bpf_map_lookup_elem(&known_calls, &(__u32){ walk->identity % KNOWN_CALL_SLOTS });
	if (!known)
		return UNKNOWN_CALL;
	id = known->frame;
	epoch = known->check ^ id ^ walk->identity;
	if (epoch != walk->old_epoch && epoch != walk->young_epoch)
		return UNKNOWN_CALL;
	return !id || admit_variant(site_at(walk, depth, 0), id) ? id : UNKNOWN_CALL;
}

/* The key holds the addresses of the class, the callee's method entry and the caller's code. */
__noinline int remember_dispatch(struct walk *walk, __u64 index, __u64 id)
{
	const struct ruby_layout *layout;
	struct cached_frame *known;
	__u64 caller, entry, epoch;

	if (!walk || walk->failed || walk->unsent ||
	    (id && walk->operands.classes[0].form == CLASS_OTHER))
		return 0;
	layout = &walk->vm.layout;
	caller = walk->stack_end - index * layout->frame_size;
	entry = peek_word(walk, peek_word(walk, caller - layout->frame_size + layout->frame_ep) -
					2ULL * RUBY_VALUE_SIZE);
	epoch = walk_epoch_of(walk, walk->loop_start);
	if (epoch != walk_epoch_of(walk, entry) ||
	    epoch != walk_epoch_of(walk, iseq_of(walk, caller)))
		epoch = walk->young_epoch;
	known = bpf_map_lookup_elem(&known_calls, &(__u32){ walk->identity % KNOWN_CALL_SLOTS });
	if (known)
		*known = (struct cached_frame){ walk->identity ^ epoch ^ id, id };
	return 0;
}

__noinline int add_dispatch(struct walk *walk, struct count_key *key, __u32 binary)
{
	if (!walk || !key || !walk->entered_count || !walk->jit)
		return 0;
	for (__u64 back = 1; back <= KEPT_ENTERED_FRAMES && back <= walk->entered_count; back++) {
		struct entered_frame frame =
			walk->entered[(walk->entered_count - back) % KEPT_ENTERED_FRAMES];
		__u64 id = recall_dispatch(walk, frame.index, frame.depth);

		if (id == UNKNOWN_CALL) {
			__u64 receiver = find_dispatch(walk, frame.index, binary);

			if (receiver)
				describe_operand(walk, 0, receiver);
			id = receiver ? finish_record(walk, frame.depth, 0) : 0;
			remember_dispatch(walk, frame.index, id);
		}
		if (id) {
			key->operands = id;
			key->handler = frame.depth;
			break;
		}
	}
	return 0;
}
