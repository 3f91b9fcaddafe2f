#include "ruby/vm/operand_rules.h"

#include <string.h>

#include "ruby/vm/instructions.h"

#define TOP(depth_, count_) .rule = OPERANDS_STACK, .depth = (depth_), .count = (count_)
#define CALLS(length_, word) .length = (length_), .call_data = (word)
#define OPERATOR TOP(2, 2), CALLS(2, 1)
#define LITERAL(length_) \
	.rule = OPERANDS_LITERAL, .depth = 1, .length = (length_), .check = CHECK_LITERAL_SHIFT

/* As insns.def has them in 3.3, 3.4 and 4.0. Each name has a space before and after it. */
static const struct {
	const char *names;
	struct instruction_entry entry;
} rules[] = {
	{ " opt_eq opt_lt opt_le opt_gt opt_ge opt_and opt_or opt_aref opt_regexpmatch2 ",
	  { OPERATOR } },
	{ " opt_plus ", { OPERATOR, .check = CHECK_SUM } },
	{ " opt_minus ", { OPERATOR, .check = CHECK_DIFFERENCE } },
	{ " opt_mult ", { OPERATOR, .check = CHECK_PRODUCT } },
	{ " opt_div opt_mod ", { OPERATOR, .check = CHECK_DIVISOR } },
	{ " opt_ltlt ", { OPERATOR, .check = CHECK_SHIFT } },
	{ " opt_succ ", { TOP(1, 1), CALLS(2, 1), .check = CHECK_SUCCESSOR } },
	{ " opt_neq ", { TOP(2, 2), CALLS(3, 2) } },
	{ " opt_aset ", { TOP(3, 2), CALLS(2, 1) } },
	{ " opt_aset_with ", { TOP(2, 1), CALLS(3, 2) } },
	{ " opt_aref_with ", { TOP(1, 1), CALLS(3, 2) } },
	{ " opt_length opt_size opt_empty_p opt_not opt_nil_p objtostring ",
	  { TOP(1, 1), CALLS(2, 1) } },
	{ " opt_send_without_block ", { .rule = OPERANDS_CALL, CALLS(2, 1) } },
	{ " send sendforward opt_new ", { .rule = OPERANDS_CALL, CALLS(3, 1) } },
	{ " invokesuper invokesuperforward ", { .rule = OPERANDS_SUPER, CALLS(3, 1) } },
	{ " getinstancevariable definedivar ", { .rule = OPERANDS_SELF, .check = CHECK_RACTORS } },
	{ " setinstancevariable ", { .rule = OPERANDS_SELF, .check = CHECK_FROZEN_AND_RACTORS } },
	{ " opt_getconstant_path ", { .rule = OPERANDS_NONE, .check = CHECK_RACTORS } },
	{ " getspecial ", { .rule = OPERANDS_NONE, .check = CHECK_FLIP_FLOP } },
	{ " getblockparamproxy ", { .rule = OPERANDS_NONE, .check = CHECK_BLOCK_PARAMETER } },
	{ " expandarray ", { TOP(1, 1), .check = CHECK_REST } },
	{ " splatarray opt_case_dispatch checktype definesmethod ", { TOP(1, 1) } },
	{ " concatarray concattoarray checkmatch newrange ", { TOP(2, 2) } },
	{ " splatkw getconstant ", { TOP(2, 1) } },
	{ " putobject ", { LITERAL(2) } },
	{ " putobject_INT2FIX_0_ putobject_INT2FIX_1_ ", { LITERAL(1) } },
};

bool operand_rules__find(const char *instruction, struct instruction_entry *entry)
{
	__cleanup(cleanup_free) char *word =
		xasprintf(" %s ", vm_instructions__plain_name(instruction));

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		if (strstr(rules[i].names, word)) {
			*entry = rules[i].entry;
			return true;
		}
	}
	return false;
}
