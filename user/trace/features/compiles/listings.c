#include "trace/features/compiles/listings.h"

#include <inttypes.h>

#include "trace/names/operands.h"

/* A draft is an array of these. The last has no name if the listing is cut. */
struct draft_line {
	uint32_t position, name, operands;
};

static void add_name(struct buffer *text, const struct dictionary *dictionary, uint64_t id)
{
	struct text name = dictionary__text(dictionary, id);

	buffer__append(text, name.bytes, name.length);
}

static void add_call(struct buffer *text, const struct dictionary *dictionary,
		     const struct operand_class *call)
{
	add_name(text, dictionary, call->name);
	buffer__printf(text, "(%u%s%s)", call->form, call->flags & CALL_HAS_SPLAT ? ", *" : "",
		       call->flags & CALL_PASSES_BLOCK ? ", &" : "");
}

static void add_constant(struct buffer *text, const struct dictionary *dictionary,
			 const struct operand_class *names)
{
	for (size_t i = 0; i < MAX_INSTRUCTION_OPERANDS && names[i].form; i++) {
		buffer__add(text, i ? "::" : "");
		add_name(text, dictionary, names[i].name);
	}
	buffer__add(text, names[0].flags ? "::..." : "");
}

/* The VM hides the literals that it copies, which then have no class. */
static void add_literal(struct buffer *text, const struct dictionary *dictionary, const char *name,
			const struct operand_class *literal)
{
	bool is_hidden = literal->form == CLASS_HIDDEN;

	if (is_hidden && (strstr(name, "duparray") || strstr(name, "ary_freeze")))
		buffer__add(text, "Array");
	else if (is_hidden && strstr(name, "hash"))
		buffer__add(text, "Hash");
	else
		operands__word_class(text, dictionary, literal);
}

static void add_operand(struct buffer *text, const struct dictionary *dictionary, const char *name,
			const struct listed_instruction *instruction, const char *types,
			size_t index)
{
	const struct operand_class *operand = &instruction->operands[index];
	size_t length = 1 + strnlen(types, MAX_INSTRUCTION_OPERANDS);
	char type = types[index];

	/* The rest are caches and pointers into the VM. */
	if (!strchr("CHIKLNOV", type) && (type != 'S' || !operand->name))
		return;
	buffer__add(text, text->length ? ", " : "");
	if (type == 'V')
		add_literal(text, dictionary, name, operand);
	else if (type == 'C')
		add_call(text, dictionary, operand);
	else if (type == 'K')
		add_constant(text, dictionary, instruction->operands);
	else if (type == 'I')
		add_name(text, dictionary, operand->name);
	else if (type == 'H' || type == 'S')
		buffer__add(text, type == 'H' ? "Hash" : "{...}");
	else
		buffer__printf(text, "%" PRId64,
			       (int64_t)(operand->name +
					 (type == 'O' ? instruction->position + length : 0)));
}

void listings__add(struct listings *listings, struct buffer *draft,
		   const struct ruby_binary *binary, const struct instruction_shape *shapes,
		   const struct listing_record *record)
{
	const struct vm_instructions *known = &binary->instructions;
	__cleanup(buffer__free) struct buffer text = { 0 };

	for (size_t i = 0; i < record->count; i++) {
		const struct listed_instruction *instruction = &record->instructions[i];
		struct draft_line line = { .position = instruction->position };
		size_t opcode = 0;
		const char *name;

		/* The kernel side lists no instruction that it has not been given. */
		while (opcode + 1 < known->count &&
		       known->items[opcode].handler != instruction->handler)
			opcode++;
		name = vm_instructions__plain_name(known->items[opcode].name);
		buffer__truncate(&text, 0);
		for (size_t j = 0; j < MAX_INSTRUCTION_OPERANDS && shapes[opcode].types[j]; j++)
			add_operand(&text, listings->dictionary, name, instruction,
				    shapes[opcode].types, j);
		line.name = dictionary__use_string(listings->dictionary, name);
		line.operands =
			text.length ? dictionary__use_string(listings->dictionary, text.bytes) : 0;
		buffer__append(draft, &line, sizeof(line));
	}
	if (record->state == LISTING_CUT)
		buffer__append(draft, &(struct draft_line){ 0 }, sizeof(struct draft_line));
}

uint32_t listings__use(struct listings *listings, const struct buffer *draft)
{
	size_t known = listings->emitted.count;
	uint32_t id = interner__add(&listings->emitted, draft->bytes, draft->length) + 1;
	struct draft_line line;

	for (size_t at = 0; id > known && at < draft->length; at += sizeof(line)) {
		memcpy(&line, draft->bytes + at, sizeof(line));
		listeners__emit(listings->listeners,
				EVENT(instruction, .listing = id, .position = line.position,
				      .name = line.name, .operands = line.operands));
	}
	return id;
}

void listings__free(struct listings *listings)
{
	interner__free(&listings->emitted);
}
