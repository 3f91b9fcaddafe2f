#include "ruby/arch/frame_rules.h"

#include <dwarf.h>

#include "abi.h"
#include "registers.h"
#include "util/common.h"

#define WORD 8
#define UNCHANGED 0
#define UNDEFINED (-1)
#define ELSEWHERE (-2)

/* How many words below the CFA the caller's register is, or one of the three above. */
static int64_t place_of(Dwarf_Frame *frame, int number)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return ELSEWHERE;
	if (!count)
		return ops ? UNDEFINED : UNCHANGED;
	if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst ||
	    ops[1].number % WORD || -ops[1].number / WORD > INT16_MAX)
		return ELSEWHERE;
	return (int64_t)(-ops[1].number / WORD);
}

static struct unwind_rule rule_of_base(Dwarf_Frame *frame)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || count != 1 || ops->atom != DW_OP_bregx ||
	    (ops->number != STACK_POINTER && ops->number != FRAME_POINTER) || ops->number2 % WORD ||
	    ops->number2 / WORD > INT16_MAX)
		return (struct unwind_rule){ 0 };
	return (struct unwind_rule){ (int16_t)(ops->number2 / WORD),
				     .base = ops->number == STACK_POINTER ? BASE_SP : BASE_FP };
}

/* DWARF numbers the registers as instructions do. gcc saves the two at its frame's bottom. */
struct unwind_rule frame_rules__reduce(Dwarf_Frame *frame)
{
	int64_t link = place_of(frame, LINK_REGISTER), fp = place_of(frame, FRAME_POINTER);
	struct unwind_rule rule = rule_of_base(frame);
	bool is_signal;

	if (dwarf_frame_info(frame, NULL, NULL, &is_signal) != LINK_REGISTER || is_signal)
		return (struct unwind_rule){ 0 };
	if (link == UNDEFINED)
		return (struct unwind_rule){ .base = BASE_NONE };
	if (link == UNCHANGED && fp == UNCHANGED)
		return rule;
	if (link <= 0 || (fp != UNCHANGED && fp != link + 1))
		return (struct unwind_rule){ 0 };
	if (link <= LINK_WORDS_MASK)
		rule.saved = LINK_BELOW_CFA | link;
	else if (link <= rule.words && rule.words - link < LINK_WORDS_MASK)
		rule.saved = rule.words - link + 1;
	else
		return (struct unwind_rule){ 0 };
	rule.saved |= fp == UNCHANGED ? 0 : LINK_AFTER_FP;
	return rule.base == BASE_UNKNOWN ? (struct unwind_rule){ 0 } : rule;
}
