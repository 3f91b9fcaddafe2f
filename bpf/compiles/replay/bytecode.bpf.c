#include "compiles/replay/bytecode.h"

#include "compiles/replay/values.h"

#define MAX_BLOCK_DEPTH 64
#define MAX_LIST_LENGTH 4096
#define CALLS_AFTER_CONSTANT 6

__noinline int find_outer_code(struct walk *walk, struct step_reader *reader, __u64 iseq,
			       __u64 body)
{
	__u64 outer;

	if (!walk || !reader)
		return 0;
	outer = read_word(walk, body + walk->vm.layout.body_local);
	for (int depth = 0; iseq != outer; depth++) {
		if (depth == MAX_BLOCK_DEPTH)
			return (int)fail(walk, WALK_ERROR_BAD_ISEQ);
		iseq = peek(body + walk->vm.layout.body_parent);
		body = peek(iseq + walk->vm.layout.iseq_body);
		reader->item.code.depth++;
	}
	reader->item.code.outer_type = read_int(walk, body + walk->vm.layout.body_type);
	return 0;
}

static __always_inline void send_parameters(struct walk *walk, struct step_reader *reader,
					    __u64 body)
{
	struct item_parameters *parameters = &reader->item.parameters;
	__u64 keyword = read_word(walk, body + RUBY_BODY_KEYWORD);
	__u64 optional = read_word(walk, body + RUBY_BODY_OPTIONAL_TABLE);

	walk->failed |= bpf_probe_read_user(parameters->fields, sizeof(parameters->fields),
					    (void *)(body + RUBY_BODY_PARAMETERS));
	if (optional)
		ADD_JOB(JOB_WORDS, USE_OPTIONAL, optional,
			parameters->fields[RUBY_PARAMETER_OPTIONAL_COUNT] + 1);
	if (keyword) {
		parameters->has_keyword = true;
		walk->failed |= bpf_probe_read_user(parameters->keyword,
						    sizeof(parameters->keyword), (void *)keyword);
		ADD_JOB(JOB_NAMES, USE_KEYWORD, read_word(walk, keyword + RUBY_KEYWORD_NAMES),
			parameters->keyword[0]);
		ADD_JOB(JOB_VALUES, USE_DEFAULT, read_word(walk, keyword + RUBY_KEYWORD_DEFAULTS),
			parameters->keyword[0] - parameters->keyword[1]);
	}
	send_item(walk, reader, ITEM_PARAMETERS);
}

__noinline int do_code(struct walk *walk, struct step_reader *reader)
{
	const struct ruby_layout *layout;
	struct item_code *code;
	__u64 key, body, path;

	if (!walk || !reader)
		return 0;
	key = code_key(walk, reader->job.a);
	if (walk->failed || !is_news(walk, ITEM_CODE, key))
		return 0;
	layout = &walk->vm.layout;
	code = &reader->item.code;
	body = read_word(walk, reader->job.a + layout->iseq_body);
	path = read_word(walk, body + layout->body_path);
	if ((object_flags(walk, path) & RUBY_T_MASK) == RUBY_T_ARRAY)
		path = walk_array_entry(walk, path, 0);
	code->key = key;
	code->path = walk_send_string(walk, path);
	code->label = walk_send_string(walk, read_word(walk, body + layout->body_label));
	code->line = (__s32)read_int(walk, body + layout->body_first_line);
	code->type = read_int(walk, body + layout->body_type);
	code->length = read_int(walk, body + layout->body_length);
	code->locals = read_int(walk, body + reader->layout.body_local_count);
	code->stack_max = read_int(walk, body + reader->layout.body_stack_max);
	code->attributes = read_int(walk, body + layout->body_builtin_attrs);
	find_outer_code(walk, reader, reader->job.a, body);
	send_item(walk, reader, ITEM_CODE);
	ADD_JOB(JOB_INSTRUCTION, 0, body);
	send_parameters(walk, reader, body);
	return 0;
}

static __always_inline __u64 operand_count(const struct instruction_shape *shape)
{
	__u64 count = 0;

	while (count < MAX_INSTRUCTION_OPERANDS && shape->types[count])
		count++;
	return count;
}

/*
 * ZJIT knows the class of a constant without a profile. Which call has it as its receiver is not
 * worked out: each of the next few is looked up on it, and `initialize` on its instances.
 */
__noinline int do_known_calls(struct walk *walk, struct step_reader *reader)
{
	const struct instruction_shape *shape;
	__u64 body, pc, entry, calls;
	struct call_info call;

	if (!walk || !reader)
		return 0;
	body = reader->job.a;
	calls = reader->job.c;
	pc = read_word(walk, body + walk->vm.layout.body_encoded) + reader->job.b * RUBY_VALUE_SIZE;
	if (reader->job.b >= read_int(walk, body + walk->vm.layout.body_length) ||
	    !(shape = shape_at(walk, reader, pc)))
		return 0;
	entry = shape->types[0] == 'K' ? peek(peek(pc + RUBY_VALUE_SIZE)) : 0;
	if (entry) {
		reader->constants[1] = calls < CALLS_AFTER_CONSTANT ? reader->constants[0] : 0;
		reader->constants[0] = peek(entry + RUBY_CONSTANT_ENTRY_VALUE);
		calls = 0;
	}
	ADD_JOB(JOB_KNOWN_CALLS, USE_CALLEE, body, reader->job.b + 1 + operand_count(shape),
		calls + (shape->peek == PEEK_CALL && calls < CALLS_AFTER_CONSTANT));
	if (shape->peek != PEEK_CALL || calls >= CALLS_AFTER_CONSTANT)
		return 0;
	call = read_call(walk, pc + RUBY_VALUE_SIZE);
	for (int i = 0; i < KEPT_CONSTANTS && reader->constants[i]; i++) {
		__u64 class = reader->constants[i];

		if (!(call.flags & RUBY_CALL_ON_SELF))
			class = class_of(walk, reader, class);
		else if (call.method != reader->layout.id_initialize ||
			 (object_flags(walk, class) & RUBY_T_MASK) != RUBY_T_CLASS)
			continue;
		ADD_JOB(JOB_METHOD, USE_CALLEE, class, call.method, class);
	}
	return 0;
}

__noinline int do_instruction(struct walk *walk, struct step_reader *reader)
{
	struct item_instruction *instruction;
	const struct instruction_shape *shape;
	__u64 body, pc, entry, count;

	if (!walk || !reader)
		return 0;
	body = reader->job.a;
	if (reader->job.b == read_int(walk, body + walk->vm.layout.body_length))
		return send_item(walk, reader, ITEM_CODE_END);
	pc = read_word(walk, body + walk->vm.layout.body_encoded) + reader->job.b * RUBY_VALUE_SIZE;
	shape = shape_at(walk, reader, pc);
	if (!shape || reader->job.b > MAX_CODE_WORDS) {
		walk->failed = 1;
		return send_item(walk, reader, ITEM_CODE_END);
	}
	instruction = &reader->item.instruction;
	instruction->handler = read_word(walk, pc) - walk->bias;
	instruction->position = reader->job.b;
	entry = walk_line_entry(walk, body, reader->job.b);
	instruction->line = (__s32)peek(entry + walk->vm.layout.line_entry_line);
	instruction->events = peek(entry + RUBY_LINE_ENTRY_EVENTS - sizeof(__u32)) >> 32;
	count = operand_count(shape);
	ADD_JOB(JOB_INSTRUCTION, 0, body, reader->job.b + 1 + count);
	for (__u64 i = 0; i < count; i++) {
		pc += RUBY_VALUE_SIZE;
		instruction->operands[i] = peek(pc);
		ADD_JOB(JOB_OPERAND, USE_OPERAND + i, pc, shape->types[i]);
	}
	return send_item(walk, reader, ITEM_INSTRUCTION);
}

static __always_inline int send_call(struct walk *walk, struct step_reader *reader, __u64 data)
{
	struct call_info call = read_call(walk, reader->job.a);
	__u64 info = read_word(walk, data), keywords = 0;

	if (!(info & RUBY_CALL_INFO_PACKED))
		keywords = read_word(walk, info + RUBY_CALL_INFO_KEYWORDS);
	if (keywords)
		ADD_JOB(JOB_VALUES, reader->job.use, keywords + RUBY_CALL_KEYWORD_SYMBOLS,
			read_int(walk, keywords));
	reader->item.call.flags = call.flags;
	reader->item.call.argc = call.argc;
	reader->item.call.name = call.method ? walk_send_id_name(walk, call.method) : 0;
	return send_item(walk, reader, ITEM_CALL);
}

/* The types are the letters of insn_op_types. Those that are not here are told by their word. */
__noinline int do_operand(struct walk *walk, struct step_reader *reader)
{
	__u64 word, entry;
	__u32 use;

	if (!walk || !reader)
		return 0;
	use = reader->job.use;
	word = read_word(walk, reader->job.a);
	if (reader->job.b == 'C')
		return send_call(walk, reader, word);
	if (reader->job.b == 'V') {
		ADD_JOB(JOB_VALUE, use, word);
	} else if (reader->job.b == 'I') {
		ADD_JOB(JOB_NAMES, use, reader->job.a, 1);
	} else if (reader->job.b == 'H') {
		ADD_JOB(JOB_CASES, use, read_word(walk, word + RUBY_HASH_ENTRIES),
			read_word(walk, word + RUBY_HASH_ENTRY_BOUND));
	} else if (reader->job.b == 'K') {
		entry = read_word(walk, word);
		if (entry)
			ADD_JOB(JOB_VALUE, USE_CONSTANT,
				read_word(walk, entry + RUBY_CONSTANT_ENTRY_VALUE),
				read_word(walk, entry + reader->layout.constant_cref) != 0);
		ADD_JOB(JOB_NAMES, use, read_word(walk, word + RUBY_CONSTANT_CACHE_SEGMENTS),
			MAX_LIST_LENGTH);
	}
	return walk->failed ? send_item(walk, reader, ITEM_WORD) : 0;
}

/* Does the first entry of a list, and leaves a job for the rest. */
__noinline int do_list(struct walk *walk, struct step_reader *reader)
{
	struct step_job job;
	__u64 word;

	if (!walk || !reader || !reader->job.b)
		return 0;
	job = reader->job;
	word = read_word(walk, job.a + (job.kind == JOB_CASES ? RUBY_HASH_ENTRY_KEY : 0));
	walk->failed |= job.b > MAX_LIST_LENGTH;
	if (walk->failed)
		return send_item(walk, reader, ITEM_WORD);
	if (job.kind == JOB_NAMES && !word)
		return 0;
	ADD_JOB(job.kind, job.use,
		job.a + (job.kind == JOB_CASES ? RUBY_HASH_ENTRY_SIZE : RUBY_VALUE_SIZE),
		job.b - 1);
	if (job.kind == JOB_CASES)
		ADD_JOB(JOB_WORDS, job.use, job.a + RUBY_HASH_ENTRY_KEY + RUBY_VALUE_SIZE, 1);
	if (job.kind == JOB_CASES || job.kind == JOB_VALUES) {
		ADD_JOB(JOB_VALUE, job.use, word);
		return 0;
	}
	reader->item.word = job.kind == JOB_NAMES ? walk_send_id_name(walk, word) : word;
	/* Some of the VM's own IDs have no name. */
	walk->failed = 0;
	return send_item(walk, reader, ITEM_WORD);
}
