#include "trace/names/operands.h"

#include <bpf/bpf.h>
#include <stdlib.h>

#include "ruby/vm/operand_rules.h"

#define UNREADABLE "(unreadable)"

void operands__install(int map, const struct known_binary *binary)
{
	const struct vm_instructions *instructions = &binary->ruby->instructions;

	/* Before 3.3 a class does not hold its name, and values are tagged in another way. */
	if (!binary->ruby->has_jit || binary->ruby->vm.layout.class_path == LAYOUT_ABSENT)
		return;
	for (size_t i = 0; i < instructions->count; i++) {
		const struct vm_instruction *instruction = &instructions->items[i];
		struct instruction_key key = { binary->id, instruction->handler };
		struct instruction_entry entry;

		if (operand_rules__find(instruction->name, &entry))
			bpf_map_update_elem(map, &key, &entry, BPF_NOEXIST);
	}
}

void operands__uninstall(int map, const struct known_binary *binary)
{
	const struct vm_instructions *instructions = &binary->ruby->instructions;

	for (size_t i = 0; i < instructions->count; i++)
		bpf_map_delete_elem(map, &(struct instruction_key){
						 binary->id, instructions->items[i].handler });
}

void operands__add(struct operand_table *operands, const struct operands_record *record)
{
	if (number_map__get(&operands->record_of_id, record->id))
		return;
	ARRAY_PUSH(operands->records, operands->count, operands->capacity, *record);
	number_map__set(&operands->record_of_id, record->id, operands->count);
}

static void word_named_class(struct buffer *text, const struct dictionary *dictionary,
			     const struct operand_class *class)
{
	struct text name = dictionary__text(dictionary, class->name);

	if (class->name && !name.length) {
		buffer__add(text, UNREADABLE);
		return;
	}
	if (class->form == CLASS_OF_CLASS)
		buffer__add(text, "#<Class:");
	if (class->flags & CLASS_IS_ANONYMOUS)
		buffer__add(text, name.length ? "anonymous subclass of " : "anonymous");
	buffer__append(text, name.bytes, name.length);
	if (class->flags & CLASS_IS_SINGLETON)
		buffer__add(text, " (singleton)");
	if (class->form == CLASS_OF_CLASS)
		buffer__add(text, ">");
}

void operands__word_class(struct buffer *text, const struct dictionary *dictionary,
			  const struct operand_class *class)
{
	static const char *const fixed[CLASS_FORM_COUNT] = {
		[CLASS_UNREADABLE] = UNREADABLE, [CLASS_OTHER] = "(other classes)",
		[CLASS_FIXNUM] = "Integer",	 [CLASS_BIGNUM] = "Integer (Bignum)",
		[CLASS_FLONUM] = "Float",	 [CLASS_SYMBOL] = "Symbol",
		[CLASS_NIL] = "NilClass",	 [CLASS_TRUE] = "TrueClass",
		[CLASS_FALSE] = "FalseClass",	 [CLASS_HIDDEN] = "(internal object)",
	};

	if (class->form == CLASS_NONE || class->form >= CLASS_FORM_COUNT)
		return;
	if (fixed[class->form])
		buffer__add(text, fixed[class->form]);
	else
		word_named_class(text, dictionary, class);
}

uint32_t operands__use_class(struct dictionary *dictionary, const struct operand_class *class)
{
	__cleanup(buffer__free) struct buffer text = { 0 };

	operands__word_class(&text, dictionary, class);
	return text.length ? dictionary__use_string(dictionary, text.bytes) : 0;
}

struct operand_strings operands__use(const struct operand_table *operands,
				     struct dictionary *dictionary, uint64_t id)
{
	uint32_t number = id ? number_map__get(&operands->record_of_id, id) : 0;
	struct operand_strings strings = { 0 };
	const struct operands_record *record;
	struct text call;

	if (!number)
		return strings;
	record = &operands->records[number - 1];
	for (size_t i = 0; i < MAX_OPERANDS; i++)
		strings.classes[i] = operands__use_class(dictionary, &record->classes[i]);
	call = record->call == CALL_NAME_SUPER ? text__of("super")
					       : dictionary__text(dictionary, record->call);
	strings.call = call.length ? dictionary__use_string(dictionary, call.bytes) : 0;
	strings.call_traits = record->call_traits;
	strings.evidence = record->evidence;
	return strings;
}

void operands__free(struct operand_table *operands)
{
	free(operands->records);
	number_map__free(&operands->record_of_id);
}
