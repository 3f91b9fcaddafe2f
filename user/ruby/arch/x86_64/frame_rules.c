#include "ruby/arch/frame_rules.h"

#include <dwarf.h>

#include "abi.h"
#include "util/common.h"

/* As DWARF numbers them. */
#define DWARF_RBP 6
#define DWARF_RSP 7
#define DWARF_RIP 16

#define WORD 8
#define PLT_THRESHOLD_AT 4

struct expression {
	Dwarf_Op *ops;
	size_t count;
	Dwarf_Op room[3];
};

static bool is_made_of(const struct expression *expression, const uint8_t *atoms, size_t count)
{
	for (size_t i = 0; i < count && i < expression->count; i++)
		if (atoms[i] && expression->ops[i].atom != atoms[i])
			return false;
	return expression->count == count;
}

/* An atom of 0 stands for any. */
#define IS(expression, ...) \
	is_made_of(expression, (const uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

static struct unwind_rule rule_of(enum frame_base base, Dwarf_Word offset)
{
	int64_t words = (int64_t)offset / WORD;

	if (offset % WORD || words < INT16_MIN || words > INT16_MAX)
		return (struct unwind_rule){ 0 };
	return (struct unwind_rule){ .base = base, .words = (int16_t)words };
}

/* rsp + 8 + ((rip & 15) >= threshold) * 8 */
static struct unwind_rule rule_of_plt(const struct expression *cfa)
{
	if (!IS(cfa, DW_OP_breg7, DW_OP_breg16, DW_OP_lit15, DW_OP_and, 0, DW_OP_ge, DW_OP_lit3,
		DW_OP_shl, DW_OP_plus) ||
	    cfa->ops[0].number != WORD || cfa->ops[PLT_THRESHOLD_AT].atom < DW_OP_lit0 ||
	    cfa->ops[PLT_THRESHOLD_AT].atom > DW_OP_lit15)
		return (struct unwind_rule){ 0 };
	return (struct unwind_rule){
		.base = BASE_PLT, .words = (int16_t)(cfa->ops[PLT_THRESHOLD_AT].atom - DW_OP_lit0)
	};
}

/* The stored addresses are those of OpenSSL's assembly, and of a stack that gcc has realigned. */
static struct unwind_rule rule_of_base(Dwarf_Frame *frame)
{
	struct expression cfa;

	if (dwarf_frame_cfa(frame, &cfa.ops, &cfa.count))
		return (struct unwind_rule){ 0 };
	if (IS(&cfa, DW_OP_bregx) && cfa.ops[0].number == DWARF_RSP)
		return rule_of(BASE_SP, cfa.ops[0].number2);
	if (IS(&cfa, DW_OP_bregx) && cfa.ops[0].number == DWARF_RBP)
		return rule_of(BASE_FP, cfa.ops[0].number2);
	if (IS(&cfa, DW_OP_breg7, DW_OP_deref, DW_OP_plus_uconst) && cfa.ops[2].number == WORD)
		return rule_of(BASE_AT_SP, cfa.ops[0].number);
	if (IS(&cfa, DW_OP_breg6, DW_OP_deref))
		return rule_of(BASE_AT_FP, cfa.ops[0].number);
	return rule_of_plt(&cfa);
}

static bool find_register(Dwarf_Frame *frame, int number, struct expression *place)
{
	return dwarf_frame_register(frame, number, place->room, &place->ops, &place->count) == 0;
}

/* 0 if it is not stored there. */
static uint64_t words_below_base(const struct expression *place)
{
	if (!IS(place, DW_OP_call_frame_cfa, DW_OP_plus_uconst) || place->ops[1].number % WORD)
		return 0;
	return -place->ops[1].number / WORD;
}

static uint8_t saved_frame_pointer(Dwarf_Frame *frame)
{
	struct expression place;
	uint64_t words;

	if (!find_register(frame, DWARF_RBP, &place))
		return FP_LOST;
	if (!place.count)
		return place.ops ? FP_LOST : FP_UNCHANGED;
	/* libdw puts the CFA before a register's expression. */
	if (IS(&place, DW_OP_call_frame_cfa, DW_OP_breg6) && !place.ops[1].number)
		return FP_AT_FP;
	words = words_below_base(&place);
	return words && words < FP_AT_FP ? words : FP_LOST;
}

struct unwind_rule frame_rules__reduce(Dwarf_Frame *frame)
{
	struct expression return_address;
	struct unwind_rule rule;
	bool is_signal;

	if (dwarf_frame_info(frame, NULL, NULL, &is_signal) != DWARF_RIP ||
	    !find_register(frame, DWARF_RIP, &return_address))
		return (struct unwind_rule){ 0 };
	if (is_signal)
		return (struct unwind_rule){ .base = BASE_SIGNAL };
	if (!return_address.count && return_address.ops)
		return (struct unwind_rule){ .base = BASE_NONE };
	if (words_below_base(&return_address) != 1)
		return (struct unwind_rule){ 0 };
	rule = rule_of_base(frame);
	if (rule.base != BASE_UNKNOWN)
		rule.saved = saved_frame_pointer(frame);
	return rule;
}
