/* Capstone's forms of x86-64's registers and operands, as rbloupe's. */
#pragma once

#include <capstone/capstone.h>

#include "ruby/arch/instruction.h"

int operands__register(unsigned int name);
struct operand operands__convert(const cs_insn *raw, const cs_x86_op *from);
