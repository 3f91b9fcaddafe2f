/* Where each of the VM's instructions finds the values that decide how it is compiled. */
#pragma once

#include "records/operand.h"
#include "util/common.h"

/* False for an instruction without such values. Its trace_ and zjit_ twins have the same. */
bool operand_rules__find(const char *instruction, struct instruction_entry *entry);
