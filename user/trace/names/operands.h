/* Tells the kernel side each instruction's operands, and words the classes that it sends back. */
#pragma once

#include "operand_records.h"
#include "trace/binaries/catalog.h"
#include "trace/names/dictionary.h"
#include "util/buffer.h"
#include "util/number_map.h"

/* A zeroed struct is empty. */
struct operand_table {
	struct operands_record *records;
	size_t count, capacity;
	struct number_map record_of_id;
};

/* Strings of the recording, or 0, an enum call_trait and an enum exit_evidence. */
struct operand_strings {
	uint32_t classes[MAX_OPERANDS];
	uint32_t call, call_traits, evidence;
};

/* Fills the `instructions` map for a binary. */
void operands__install(int map, const struct known_binary *binary);
void operands__uninstall(int map, const struct known_binary *binary);

void operands__add(struct operand_table *operands, const struct operands_record *record);
/* Emits the strings that have not been emitted. An unknown id gives zeros. */
struct operand_strings operands__use(const struct operand_table *operands,
				     struct dictionary *dictionary, uint64_t id);
/* One class, added to a text or as a string of the recording. */
void operands__word_class(struct buffer *text, const struct dictionary *dictionary,
			  const struct operand_class *class);
uint32_t operands__use_class(struct dictionary *dictionary, const struct operand_class *class);
void operands__free(struct operand_table *operands);
