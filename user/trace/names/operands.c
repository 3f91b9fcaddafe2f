#include "trace/names/operands.h"

#include <bpf/bpf.h>
#include <stdlib.h>

#include "ruby/vm/operand_rules.h"
#include "util/number_map.h"

#define UNREADABLE "(unreadable)"

struct operand_table {
	struct dictionary *dictionary;
	struct operands_record *records;
	size_t count, capacity;
	struct number_map record_of_id;
	struct operand_table *successor;
};

void operands__install(int map, const struct known_binary *binary)
{
	const struct vm_instructions *instructions = &binary->ruby->instructions;

	/* Before 3.3 a class does not hold its name, and values are tagged in another way. */
	if (!binary->ruby->has_jit || binary->ruby->vm.layout.class_path == LAYOUT_ABSENT ||
	    (binary->ruby->vm.unverified & VM_OPERANDS))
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

struct operand_table *operands__new(struct dictionary *dictionary)
{
	return COPY_OF((struct operand_table){ .dictionary = dictionary });
}

void operands__free(struct operand_table *table)
{
	for (struct operand_table *next; table; table = next) {
		next = table->successor;
		free(table->records);
		number_map__free(&table->record_of_id);
		free(table);
	}
}

void operands__begin_renewal(struct operand_table *table)
{
	table->successor = operands__new(table->dictionary);
}

void operands__renew(struct operand_table *table)
{
	struct operand_table *successor = table->successor;

	free(table->records);
	number_map__free(&table->record_of_id);
	*table = *successor;
	free(successor);
}

void operands__add(struct operand_table *table, const struct operands_record *record, bool is_full)
{
	for (table = is_full ? table->successor : table; table; table = table->successor) {
		if (number_map__get(&table->record_of_id, record->id))
			continue;
		ARRAY_PUSH(table->records, table->count, table->capacity, *record);
		number_map__set(&table->record_of_id, record->id, table->count);
	}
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

struct operand_strings operands__use(const struct operand_table *table, uint64_t id)
{
	struct dictionary *dictionary = table->dictionary;
	uint32_t number = id ? number_map__get(&table->record_of_id, id) : 0;
	struct operand_strings strings = { 0 };
	const struct operands_record *record;
	struct text call;

	if (!number)
		return strings;
	record = &table->records[number - 1];
	for (size_t i = 0; i < MAX_OPERANDS; i++)
		strings.classes[i] = operands__use_class(dictionary, &record->classes[i]);
	call = record->call == CALL_NAME_SUPER ? text__of("super")
					       : dictionary__text(dictionary, record->call);
	strings.call = call.length ? dictionary__use_string(dictionary, call.bytes) : 0;
	strings.call_traits = record->call_traits;
	strings.evidence = record->evidence;
	return strings;
}
