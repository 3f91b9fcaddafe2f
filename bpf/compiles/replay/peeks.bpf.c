#include "compiles/replay/peeks.h"

#include "compiles/replay/values.h"

/* `send` and `respond_to?` look up the method that their first argument names. */
static __always_inline void add_named_callee(struct walk *walk, struct step_reader *reader,
					     __u64 class, __u64 argument)
{
	__u64 id = argument >> RUBY_SYMBOL_SHIFT;

	if ((object_flags(walk, argument) & RUBY_T_MASK) == RUBY_T_SYMBOL)
		id = read_word(walk, argument + RUBY_SYMBOL_STRING + RUBY_VALUE_SIZE);
	else if ((argument & RUBY_SYMBOL_MASK) != RUBY_SYMBOL_FLAG)
		return;
	ADD_JOB(JOB_METHOD, USE_NAMED_CALLEE, class, reader->layout.id_respond_to_missing, class);
	if (id >> RUBY_ID_SCOPE_SHIFT)
		ADD_JOB(JOB_METHOD, USE_NAMED_CALLEE, class, id, class);
}

static __always_inline void add_super(struct walk *walk, struct step_reader *reader, __u64 class)
{
	const struct ruby_layout *layout = &walk->vm.layout;
	__u64 method = walk->current.method, holder, definition, origin;

	if (!is_imemo(object_flags(walk, method), RUBY_IMEMO_MENT))
		return;
	holder = read_word(walk, method + RUBY_METHOD_DEFINED_CLASS);
	definition = read_word(walk, method + layout->method_def);
	origin = read_word(walk, holder + reader->layout.class_origin);
	ADD_JOB(JOB_METHOD, USE_SUPER, class, read_word(walk, definition + layout->def_original_id),
		read_word(walk, origin + layout->class_super));
	ADD_JOB(JOB_METHOD, USE_CALLER, class,
		read_word(walk, method + layout->method_def + RUBY_CALLED_ID_AFTER_DEF), holder);
}

/* Gives how many values the call has on the stack. */
__noinline __u64 add_callees(struct walk *walk, struct step_reader *reader, __u64 pc, __u64 sp)
{
	const struct instruction_shape *shape = walk && reader ? shape_at(walk, reader, pc) : NULL;
	__u64 count, class;
	struct call_info call;

	if (!shape)
		return 0;
	call = read_call(walk, pc + RUBY_VALUE_SIZE);
	reader->item.step.call_flags = call.flags;
	if (shape->peek == PEEK_YIELD)
		return call.argc;
	count = 1ULL + call.argc + !!(call.flags & RUBY_CALL_BLOCK_ARGUMENT);
	if (call.flags & RUBY_CALL_FORWARDING)
		return 0;
	sp -= count * RUBY_VALUE_SIZE;
	class = class_of(walk, reader, read_word(walk, sp));
	if (shape->peek == PEEK_SUPER) {
		add_super(walk, reader, class);
		return count;
	}
	if (call.argc)
		add_named_callee(walk, reader, class, read_word(walk, sp + RUBY_VALUE_SIZE));
	ADD_JOB(JOB_METHOD, USE_CALLEE, class, call.method, class);
	/* opt_neq names `==` first and `!=` second. What `===` and `!=` do rests on `==`. */
	if (shape->types[1] == 'C')
		ADD_JOB(JOB_METHOD, USE_CALLEE, class,
			read_call(walk, pc + 2ULL * RUBY_VALUE_SIZE).method, class);
	if (call.method == RUBY_ID_EQUAL + 1 || call.method == RUBY_ID_EQUAL + 2)
		ADD_JOB(JOB_METHOD, USE_CALLEE, class, RUBY_ID_EQUAL, class);
	return count;
}

/* Whether a literal is the argument of a call, whose receiver is then on the stack. */
static __always_inline bool is_before_call(struct walk *walk, struct step_reader *reader, __u64 pc,
					   const struct instruction_shape *literal)
{
	__u64 next = pc + (literal->types[0] ? 2ULL : 1ULL) * RUBY_VALUE_SIZE;
	const struct instruction_shape *shape = shape_at(walk, reader, next);

	return shape && shape->peek == PEEK_CALL &&
	       read_call(walk, next + RUBY_VALUE_SIZE).argc == 1;
}

__noinline int add_peeks(struct walk *walk, struct step_reader *reader, __u64 frame)
{
	const struct instruction_shape *shape;
	__u64 pc, sp, class, count = 0;

	if (!walk || !reader)
		return 0;
	pc = read_word(walk, frame + walk->vm.layout.frame_pc);
	sp = read_word(walk, frame + walk->vm.layout.frame_sp);
	shape = shape_at(walk, reader, pc);
	if (!shape)
		return 0;
	reader->item.step.handler = read_word(walk, pc) - walk->bias;
	if (shape->peek == PEEK_SELF)
		ADD_JOB(JOB_VALUE, USE_SELF, read_word(walk, frame + walk->vm.layout.frame_self));
	if (shape->peek == PEEK_YIELD || shape->peek == PEEK_BLOCK)
		ADD_JOB(JOB_BLOCK, USE_BLOCK, read_word(walk, frame + walk->vm.layout.frame_ep));
	if (shape->peek == PEEK_EXPANDED) {
		class = class_of(walk, reader, read_word(walk, sp - RUBY_VALUE_SIZE));
		ADD_JOB(JOB_METHOD, USE_CALLEE, class, reader->layout.id_method_missing, class);
		ADD_JOB(JOB_METHOD, USE_CALLEE, class, reader->layout.id_to_ary, class);
	}
	if (shape->peek >= PEEK_TOP && shape->peek <= PEEK_EXPANDED)
		count = shape->peek == PEEK_TWO ? 2 : 1;
	else if (shape->peek == PEEK_SHIFTED)
		count = is_before_call(walk, reader, pc, shape);
	else if (shape->peek >= PEEK_CALL && shape->peek <= PEEK_YIELD)
		count = add_callees(walk, reader, pc, sp);
	if (count > MAX_STEP_VALUES)
		walk->failed = 1;
	else if (count)
		ADD_JOB(JOB_VALUES, USE_STACK, sp - count * RUBY_VALUE_SIZE, count);
	return 0;
}
