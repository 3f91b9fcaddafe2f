#include "trace/features/compiles/replay/bytecode.h"

#include "ruby_internals.h"
#include "trace/features/compiles/replay/steps.h"
#include "trace/features/compiles/replay/values.h"

#define INSTRUCTIONS_PER_PART 1024
#define LITERAL (KEEP_NUMBER | KEEP_NAME)

/* An instruction, and the items that follow it. */
struct listed_items {
	struct replay_log *log;
	uint64_t code;
	const struct replay_item *items;
	size_t count;
};

/* The words or the values among some items that have one use. */
static json_t *list_of(const struct listed_items *listed, enum item_use use, bool as_names)
{
	json_t *list = json_array();

	for (size_t i = 0; i < listed->count; i++) {
		const struct replay_item *item = &listed->items[i];

		if (item->use != use || (item->tag != ITEM_WORD && item->tag != ITEM_VALUE))
			continue;
		if (as_names)
			json_array_append_new(
				list, replay_log__name(listed->log, item->tag == ITEM_WORD
									    ? item->word
									    : item->value.detail));
		else
			json_array_append_new(list,
					      item->tag == ITEM_WORD
						      ? json_integer((json_int_t)item->word)
						      : values__value(listed->log, item, LITERAL));
	}
	return list;
}

static json_t *only_one(json_t *list)
{
	json_t *first = json_incref(json_array_get(list, 0));

	json_decref(list);
	return first ?: json_null();
}

static json_t *describe_call(const struct listed_items *listed, enum item_use use)
{
	json_t *call = json_object();

	for (size_t i = 0; i < listed->count; i++) {
		const struct replay_item *item = &listed->items[i];

		if (item->tag != ITEM_CALL || item->use != use)
			continue;
		set_unless_plain(call, "name", replay_log__name(listed->log, item->call.name));
		json_object_set_new(call, "flags", json_integer((json_int_t)item->call.flags));
		json_object_set_new(call, "argc", json_integer((json_int_t)item->call.argc));
	}
	set_unless_plain(call, "keywords", list_of(listed, use, true));
	return call;
}

/* The distance is from the traced process, so the sum may wrap. */
static json_int_t target_of(uint64_t next, uint64_t distance)
{
	uint64_t target = next + distance;

	return (json_int_t)target;
}

/* Keys and their targets. Only which keys are numbers matters, so the others are null. */
static json_t *describe_cases(const struct listed_items *listed, enum item_use use, int64_t next)
{
	json_t *cases = json_array();

	for (size_t i = 0; i + 1 < listed->count; i++) {
		const struct replay_item *key = &listed->items[i];
		bool is_number = key->value.word & RUBY_FIXNUM_FLAG;

		if (key->tag != ITEM_VALUE || key->use != use)
			continue;
		if (is_number)
			replay_log__learn(listed->log, FACT_CASE_KEY, listed->code, key->value.word,
					  true);
		json_array_append_new(cases,
				      json_pack("[oI]",
						is_number ? values__value(listed->log, key, LITERAL)
							  : json_null(),
						target_of(next, (int64_t)key[1].word >> 1)));
	}
	return cases;
}

/* The types are the letters of insn_op_types. */
static json_t *describe_operand(const struct listed_items *listed, const char *types, size_t index)
{
	const struct item_instruction *instruction = &listed->items->instruction;
	uint64_t next = instruction->position + 1 + strnlen(types, MAX_INSTRUCTION_OPERANDS);
	uint64_t word = instruction->operands[index];
	enum item_use use = USE_OPERAND + index;

	switch (types[index]) {
	case 'L':
	case 'N':
		return json_integer((json_int_t)word);
	case 'O':
		return json_integer(target_of(next, word));
	case 'V':
		return only_one(list_of(listed, use, false));
	case 'I':
		return only_one(list_of(listed, use, true));
	case 'K':
		return list_of(listed, use, true);
	case 'C':
		return describe_call(listed, use);
	case 'H':
		return describe_cases(listed, use, (int64_t)next);
	default:
		return json_boolean(word);
	}
}

static json_t *describe_instruction(const struct listed_items *listed)
{
	const struct vm_instructions *known = &listed->log->ruby->instructions;
	const struct item_instruction *instruction = &listed->items->instruction;
	const char *types;
	size_t opcode = 0;
	json_t *list;

	/* The kernel side lists no instruction that it has not been given. */
	while (opcode + 1 < known->count && known->items[opcode].handler != instruction->handler)
		opcode++;
	types = listed->log->sites->shapes[opcode].types;
	list = json_pack("[ibss%]", instruction->line, instruction->events != 0,
			 vm_instructions__plain_name(known->items[opcode].name), types,
			 strnlen(types, MAX_INSTRUCTION_OPERANDS));
	for (size_t i = 0; i < MAX_INSTRUCTION_OPERANDS && types[i]; i++)
		json_array_append_new(list, describe_operand(listed, types, i));
	return list;
}

static json_t *numbers_of(const __s32 *numbers, size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, json_integer(numbers[i]));
	return list;
}

static void add_parameters(const struct listed_items *listed, json_t *object)
{
	const struct item_parameters *parameters = &listed->items->parameters;

	json_object_set_new(object, "parameters",
			    numbers_of(parameters->fields, ARRAY_SIZE(parameters->fields)));
	set_unless_plain(object, "optional", list_of(listed, USE_OPTIONAL, false));
	if (parameters->has_keyword)
		json_object_set_new(
			object, "keyword",
			json_pack("{sososo}", "numbers",
				  numbers_of(parameters->keyword, ARRAY_SIZE(parameters->keyword)),
				  "names", list_of(listed, USE_KEYWORD, true), "defaults",
				  list_of(listed, USE_DEFAULT, false)));
}

static const char *type_name(uint32_t type)
{
	static const char *const names[] = { "top",    "method", "block", "class", "rescue",
					     "ensure", "eval",	 "main",  "plain" };

	return names[type < ARRAY_SIZE(names) ? type : 0];
}

static bool starts_part(const struct replay_item *item)
{
	return item->tag == ITEM_PARAMETERS || item->tag == ITEM_INSTRUCTION ||
	       item->tag == ITEM_CODE_END;
}

static void add_body(struct listed_items whole, json_t *object)
{
	const struct item_code *code = &whole.items->code;
	json_t *instructions = json_array(), *parts = json_array();
	struct listed_items part = whole;

	json_object_update_new(object, json_pack("{sssIsssIsIsI}", "type", type_name(code->type),
						 "depth", (json_int_t)code->depth, "outer_type",
						 type_name(code->outer_type), "locals",
						 (json_int_t)code->locals, "stack_max",
						 (json_int_t)code->stack_max, "attributes",
						 (json_int_t)code->attributes));
	for (size_t at = 1; at < whole.count; at += part.count) {
		part.items = &whole.items[at];
		part.count = 1;
		while (at + part.count < whole.count && !starts_part(&part.items[part.count]))
			part.count++;
		if (part.items->tag == ITEM_PARAMETERS)
			add_parameters(&part, object);
		else if (part.items->tag == ITEM_INSTRUCTION)
			json_array_append_new(instructions, describe_instruction(&part));
		if (json_array_size(instructions) < INSTRUCTIONS_PER_PART)
			continue;
		json_array_append_new(parts,
				      reference(replay_log__keep(
					      whole.log, json_pack("{ssso}", "is", "part",
								   "instructions", instructions))));
		instructions = json_array();
	}
	set_unless_plain(object, "first_parts", parts);
	json_object_set_new(object, "instructions", instructions);
}

/* What had happened to it before the JIT first met it becomes steps of its own. */
static void add_past(struct listed_items whole)
{
	struct replay_log *log = whole.log;
	uint64_t position = 0;

	if (replay_log__fact(log, FACT_ESCAPED, whole.code, 0))
		steps__add_escape(log, whole.code);
	for (size_t i = 0; i < whole.count; i++) {
		const struct replay_item *item = &whole.items[i];

		if (item->tag == ITEM_INSTRUCTION)
			position = item->instruction.position;
		else if (item->tag == ITEM_WORD && item->use == USE_OPERAND)
			replay_log__learn(log, FACT_CONSTANT_NAME, item->word, 0, true);
		else if (item->tag == ITEM_VALUE && item->use == USE_CONSTANT)
			steps__add_constant(log, whole.code, (int64_t)position, item);
	}
}

size_t bytecode__take(struct replay_log *log, const struct replay_item *items, size_t count)
{
	const struct item_code *code = &items->code;
	struct listed_items whole = { log, code->key, items, 0 };
	bool is_whole = true, has_ended = false;
	json_t *object;

	while (whole.count < count && !has_ended) {
		const struct replay_item *item = &items[whole.count++];

		is_whole &= !item->unreadable || item->tag == ITEM_VALUE;
		has_ended = item->tag == ITEM_CODE_END;
	}
	if (replay_log__fact(log, FACT_CODE, code->key, 0))
		return whole.count;
	object = json_pack("{sssososi}", "is", "code", "label", replay_log__name(log, code->label),
			   "path", replay_log__name(log, code->path), "line", code->line);
	if (is_whole && has_ended)
		add_body(whole, object);
	replay_log__learn(log, FACT_CODE, code->key, 0, replay_log__keep(log, object));
	add_past(whole);
	return whole.count;
}
