/* Tells the kernel side each instruction's operands, and names the classes that it sends back. */
#pragma once

#include "records/operand.h"
#include "trace/binaries/catalog.h"
#include "trace/names/dictionary.h"
#include "util/buffer.h"

struct operand_table;

/* Strings of the recording, or 0, an enum call_trait and an enum exit_evidence. */
struct operand_strings {
	uint32_t classes[MAX_OPERANDS];
	uint32_t call, call_traits, evidence;
};

/* Fills the `instructions` map for a binary. */
void operands__install(int map, const struct known_binary *binary);
void operands__uninstall(int map, const struct known_binary *binary);

struct operand_table *operands__new(struct dictionary *dictionary);
void operands__free(struct operand_table *table);

/* As for a dictionary: the second forgets all that has not been added since the first. */
void operands__begin_renewal(struct operand_table *table);
void operands__renew(struct operand_table *table);

/* With `is_full`, it is kept only for the renewal. */
void operands__add(struct operand_table *table, const struct operands_record *record, bool is_full);
/* Emits the strings that have not been emitted. An unknown id gives zeros. */
struct operand_strings operands__use(const struct operand_table *table, uint64_t id);
/* One class, added to a text or as a string of the recording. */
void operands__word_class(struct buffer *text, const struct dictionary *dictionary,
			  const struct operand_class *class);
uint32_t operands__use_class(struct dictionary *dictionary, const struct operand_class *class);
